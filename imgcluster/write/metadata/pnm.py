"""PBM, PGM, PPM and PFM, whose only metadata is comments."""

import re

from imgcluster.write.metadata.policy import COPY, filtered_comment, padding_only

_COMMENT = re.compile(rb"#[^\r\n]*[\r\n]?")
_FIELD = rb"(?:\s|#[^\r\n]*+)++([-+.\deE]++)"
_BITMAP_HEADER = re.compile(rb"P(4)" + _FIELD * 2 + rb"(?:#[^\r\n]*+)?\s")
_HEADER = re.compile(rb"P([56fF])" + _FIELD * 3 + rb"(?:#[^\r\n]*+)?\s")


def stripped(data: bytes) -> bytes:
    if data[1:2] in b"123":  # The samples are text too.
        kept = _without_comments(data)
        if re.search(rb"[^\sP\d]", _COMMENT.sub(b"", kept).rstrip(b"\0\x1a")):
            raise ValueError("there is other text among its numbers")
        return kept
    parts, start = [], 0
    while header := _HEADER.match(data, start) or _BITMAP_HEADER.match(data, start):
        start = header.end() + _raster_bytes(*header.groups())
        parts += [_without_comments(header[0]), data[header.end() : start]]
        if between := re.compile(rb"\s+(?=P)").match(data, start):
            parts.append(between[0])
            start = between.end()
    if not parts:
        raise ValueError("its header is damaged")
    return b"".join([*parts, padding_only(data[start:])])


def _without_comments(text: bytes) -> bytes:
    def replacement(comment: re.Match[bytes]) -> bytes:
        is_whole_line = text[comment.start() - 1] in b"\r\n"
        return filtered_comment(comment[0], COPY) or (b"" if is_whole_line else b"\n")

    return _COMMENT.sub(replacement, text)


def _raster_bytes(kind: bytes, width: bytes, height: bytes, highest: bytes = b"1") -> int:
    if kind == b"4":
        return (int(width) + 7) // 8 * int(height)
    samples = int(width) * int(height) * (3 if kind in b"6F" else 1)
    if kind in b"fF":
        return 4 * samples
    return 2 * samples if int(highest) > 255 else samples
