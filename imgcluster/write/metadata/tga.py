"""TGA: a free text before the pixels, and an extension area and developers' data after them."""

import struct

from imgcluster.write.metadata.policy import COPY, filtered_comment, padding_only

_HEADER = struct.Struct("<BBB2xHB4xHHBx")
_FOOTER = struct.Struct("<II18s")
_SIGNATURE = b"TRUEVISION-XFILE.\0"
_RUN_LENGTHS = 8  # a bit of the image type
# The extension area opens with its size and the author. Comments, date, job and software follow;
# then key colour, aspect and gamma; three offsets; and the kind of alpha.
_COMMENTS, _DATE, _KEY_COLOR, _OFFSETS, _ALPHA_KIND, _EXTENSION_BYTES = 43, 367, 470, 482, 494, 495
_COMMENT_LINE_BYTES = 81
_CORRECTION_BYTES = 2048


def stripped(data: bytes) -> bytes:
    text_bytes, has_colors, kind, colors, color_bits, width, height, bits = _HEADER.unpack_from(
        data
    )
    start = _HEADER.size + text_bytes
    end = start + colors * ((color_bits + 7) // 8) if has_colors else start
    if kind & _RUN_LENGTHS:
        end = _end_of_runs(data, end, width * height, (bits + 7) // 8)
    else:
        end += (width * (1 if bits == 1 else (bits + 7) // 8 * 8) + 7) // 8 * height
    text = filtered_comment(data[_HEADER.size : start], COPY)
    picture = b"".join([bytes([len(text)]), data[1 : _HEADER.size], text, data[start:end]])
    if len(data) < end + _FOOTER.size or not data.endswith(_SIGNATURE):
        return picture + padding_only(data[end:])
    offset = _FOOTER.unpack(data[-_FOOTER.size :])[0]
    if not end <= offset <= len(data) - _EXTENSION_BYTES:
        return picture + _FOOTER.pack(0, 0, _SIGNATURE)
    extension = _stripped_extension(data, offset, len(picture))
    return picture + extension + _FOOTER.pack(len(picture), 0, _SIGNATURE)


def _end_of_runs(data: bytes, start: int, pixels: int, pixel_bytes: int) -> int:
    while pixels > 0 and start < len(data):
        is_run, count = divmod(data[start], 128)
        start += 1 + pixel_bytes * (1 if is_run else count + 1)
        pixels -= count + 1
    return start


def _stripped_extension(data: bytes, old_start: int, new_start: int) -> bytes:
    """Return the extension area, followed by any table of colour corrections."""
    old = data[old_start : old_start + _EXTENSION_BYTES]
    comments = b"".join(
        filtered_comment(old[start : start + _COMMENT_LINE_BYTES], COPY).ljust(
            _COMMENT_LINE_BYTES, b"\0"
        )
        for start in range(_COMMENTS, _DATE, _COMMENT_LINE_BYTES)
    )
    table_start = int.from_bytes(old[_OFFSETS : _OFFSETS + 4], "little")
    table = data[table_start : table_start + _CORRECTION_BYTES] if table_start else b""
    offsets = struct.pack("<I8x", new_start + _EXTENSION_BYTES if table else 0)
    head = (old[:_COMMENTS] + comments).ljust(_KEY_COLOR, b"\0")
    return head + old[_KEY_COLOR:_OFFSETS] + offsets + old[_ALPHA_KIND:] + table
