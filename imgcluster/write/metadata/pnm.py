"""PBM, PGM, PPM and PFM, whose only metadata is comments."""

import re

from imgcluster.containers.pnm import PNM_COMMENT, pnm_header, pnm_raster_bytes
from imgcluster.write.metadata.policy import COPY, filtered_comment, padding_only


def stripped(data: bytes) -> bytes:
    if data[1:2] in b"123":  # The samples are text too.
        kept = _without_comments(data)
        if re.search(rb"[^\sP\d]", PNM_COMMENT.sub(b"", kept).rstrip(b"\0\x1a")):
            raise ValueError("there is other text among its numbers")
        return kept
    parts, start = [], 0
    while (header := pnm_header(data, start)) and header[1] not in b"123":
        start = header.end() + pnm_raster_bytes(*header.groups())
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

    return PNM_COMMENT.sub(replacement, text)
