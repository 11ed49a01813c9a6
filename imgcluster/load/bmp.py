"""BMP. Pillow drops its profile and, before 13.1, misreads grey tables and some run lengths."""

import struct
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.containers import INCHES_PER_METER
from imgcluster.load.decoded import Decoded, LastChannel, Reading, real_dpi
from imgcluster.load.formats import ImageFile
from imgcluster.load.indexed import color_table, unpacked_indices
from imgcluster.load.refusals import UnsupportedError

_FILE_HEADER_BYTES = 14
# The version of the picture's header is told by its length.
_OLDEST, _WITH_ALPHA, _OS2, _NEWEST = 12, 56, 64, 124
_UNPACKED, _RUNS_OF_8, _RUNS_OF_4, _MASKS, _MASKS_WITH_ALPHA = 0, 1, 2, 3, 6  # compressions
_EMBEDDED_FORMATS = {4: "JPEG", 5: "PNG"}
_USUAL_MASKS = {16: (0x7C00, 0x3E0, 0x1F), 32: (0xFF0000, 0xFF00, 0xFF)}
_MASKS_AT, _COLOR_SPACE_AT, _PROFILE_AT = 54, 70, 126  # offsets in the file
_END_OF_ROW, _END_OF_PICTURE, _JUMP = 0, 1, 2  # escapes among run lengths


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    start, version = struct.unpack_from("<II", data, 10)
    if version == _OLDEST:
        width, height, bits = struct.unpack_from("<HH2xH", data, 18)
        compression = across = down = count = 0
    else:
        fields = struct.unpack_from("<ii2xHI4xiiI", data, 18)
        width, height, bits, compression, across, down, count = fields
    _check_decodable(version, bits, compression)
    if width <= 0 or not height:
        raise ValueError(f"its size is {width}x{height}")
    reading.check_size(width, abs(height))
    table_start, entry_bytes = _FILE_HEADER_BYTES + version, 3 if version == _OLDEST else 4
    table_end = table_start + entry_bytes * ((count or 1 << bits) if bits <= 8 else 0)
    if start <= table_start:  # Some writers forget to count the table.
        start = table_end
    if compression in (_RUNS_OF_8, _RUNS_OF_4):
        rows = _from_runs(data, start, abs(height), width, bits)
    else:
        rows = _stored_rows(data, start, abs(height), width * bits)
    if height > 0:  # Rows run upwards, unless the height is negative.
        rows = rows[::-1]
    if bits <= 8:
        entries = np.frombuffer(data[table_start : min(table_end, start)], np.uint8)
        entries = entries[: len(entries) // entry_bytes * entry_bytes].reshape(-1, entry_bytes)
        indices = unpacked_indices(rows, bits if compression == _UNPACKED else 8, width)
        decoded = Decoded(indices, color_table=color_table(entries[:256, 2::-1].tobytes()))
    else:
        masks = _masks(data, version, bits, compression)
        decoded = _from_masks(rows[:, : width * bits // 8].reshape(len(rows), width, -1), masks)
    return replace(
        decoded,
        profile=_profile(data) if version == _NEWEST else None,
        dpi=real_dpi((across, down), 1 / INCHES_PER_METER),
    )


def _check_decodable(version: int, bits: int, compression: int) -> None:
    depths = {
        _UNPACKED: (1, 2, 4, 8, 16, 24, 32),
        _RUNS_OF_8: (8,),
        _RUNS_OF_4: (4,),
        _MASKS: (16, 24, 32),
        _MASKS_WITH_ALPHA: (16, 32),
    }
    if bits in depths.get(compression, ()):
        return
    if compression in _EMBEDDED_FORMATS and version != _OS2:
        kind = f"wraps a {_EMBEDDED_FORMATS[compression]}"
    else:
        kind = f"has {bits} bits a pixel and compression {compression}"
    raise UnsupportedError(f"a BMP that {kind} is not read; save it as PNG")


def _stored_rows(data: bytes, start: int, height: int, row_bits: int) -> NDArray[np.uint8]:
    """Return the rows without their padding, which some writers omit from the last."""
    length, stride = -(-row_bits // 8), -(-row_bits // 32) * 4
    if start + (height - 1) * stride + length > len(data):
        raise EOFError("rows are missing")
    return np.ndarray((height, length), np.uint8, data, start, (stride, 1))


def _from_runs(data: bytes, at: int, height: int, width: int, bits: int) -> NDArray[np.uint8]:
    """Return run-length coded indices, a byte each. Pixels that are jumped over get index 0."""
    spread = [bytes([value] if bits == 8 else divmod(value, 16)) for value in range(256)]
    out = bytearray(height * width)
    row = column = 0
    while row < height and (row, column) < (height - 1, width):
        if at + 2 > len(data):
            raise EOFError("rows are missing")
        count, value = data[at], data[at + 1]
        at += 2
        if count:
            run = spread[value] * count
        elif value == _END_OF_PICTURE:
            break
        elif value == _END_OF_ROW:
            row, column = row + 1, 0
            continue
        elif value == _JUMP:
            row, column, at = row + data[at + 1], column + data[at], at + 2
            continue
        else:  # That many pixels follow as they are, padded to an even number of bytes.
            count, size = value, -(-value * bits // 8)
            if at + size > len(data):
                raise EOFError("rows are missing")
            run = data[at : at + size]
            if bits == 4:
                run = b"".join(spread[pair] for pair in run)
            at += size + size % 2
        count = max(0, min(count, width - column))
        out[row * width + column : row * width + column + count] = run[:count]
        column += count
    return np.frombuffer(out, np.uint8).reshape(height, width)


def _masks(data: bytes, version: int, bits: int, compression: int) -> tuple[int, ...]:
    """Return the bits of a pixel that hold red, green, blue and any alpha."""
    has_alpha_mask = (
        version >= _WITH_ALPHA and version != _OS2
    ) or compression == _MASKS_WITH_ALPHA
    alpha = struct.unpack_from("<I", data, _MASKS_AT + 12)[0] if has_alpha_mask else 0
    if compression == _UNPACKED:
        colors = _USUAL_MASKS[16 if bits == 16 else 32]
    else:
        colors = struct.unpack_from("<3I", data, _MASKS_AT)
    has_alpha = alpha and not alpha >> bits and not alpha & sum(colors)
    return (*colors, alpha) if has_alpha else colors


def _from_masks(pixels: NDArray[np.uint8], masks: tuple[int, ...]) -> Decoded:
    """Split (h, w, bytes) pixels into channels, scaled to 8 bits or to the deepest channel."""
    shifts = [max(0, (mask & -mask).bit_length() - 1) for mask in masks]
    tops = [mask >> shift for mask, shift in zip(masks, shifts, strict=True)]
    white = min(max(255, *tops), 65535)
    out = np.empty((*pixels.shape[:2], len(masks)), np.uint8 if white == 255 else np.uint16)
    numbers: Any = None
    for channel, (shift, top) in enumerate(zip(shifts, tops, strict=True)):
        if top == white == 255 and not shift % 8:
            out[..., channel] = pixels[..., shift // 8]
            continue
        if numbers is None:
            size = pixels.shape[2]
            numbers = np.pad(pixels, [(0, 0), (0, 0), (0, size % 2)]).view(f"<u{size + size % 2}")
        levels = numbers[..., 0] >> shift & top
        out[..., channel] = levels * np.float32(white / max(top, 1)) + np.float32(0.5)
    if len(masks) == 4 and not out[..., 3].any():  # As in browsers, an unfilled alpha is padding.
        out = out[..., :3]
    deep_white = None if white in (255, 65535) else white
    return Decoded(out, LastChannel.by_count(out.shape[2]), white=deep_white)


def _profile(data: bytes) -> bytes | None:
    if not data.startswith(b"DEBM", _COLOR_SPACE_AT):  # "MBED", stored backwards
        return None
    start, size = struct.unpack_from("<II", data, _PROFILE_AT)
    start += _FILE_HEADER_BYTES
    if start + size > len(data):
        raise EOFError("its profile is missing")
    return data[start : start + size]
