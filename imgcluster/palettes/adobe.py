"""Adobe's swatch exchange (ASE), swatches (ACO) and colour table (ACT). All are big-endian."""

import colorsys
import struct
from collections.abc import Iterator, Sequence

import numpy as np

from imgcluster.color import from_space, to_hex, with_alpha
from imgcluster.errors import InputError
from imgcluster.palettes.entries import Entry, collect
from imgcluster.text import printable
from imgcluster.types import Palette

_ASE_COLOR, _ASE_NORMAL = 1, 2
_ASE_CHANNELS = {b"RGB": 3, b"CMYK": 4, b"LAB": 3, b"GRAY": 1}
_NOT_TRANSPARENT = 0xFFFF


def _labels(palette: Palette) -> list[bytes]:
    """Return each name, or else the hex, as terminated UTF-16."""
    pairs = zip(palette.names, palette.colors, strict=True)
    names = (printable(name[:10000]) or to_hex(color[:3]) for name, color in pairs)
    return [(name + "\0").encode("utf-16-be") for name in names]


def _entry(fractions: Sequence[float], label: bytes) -> Entry:
    if not all(-0.01 <= fraction <= 1.01 for fraction in fractions):
        raise InputError("a colour is out of range; export it again")
    levels = [round(255 * min(max(fraction, 0), 1)) for fraction in fractions]
    name = label.decode("utf-16-be").rstrip("\0")
    return levels, "" if name == to_hex(levels) else name


def _from_inks(*inks: float) -> list[float]:
    return [(1 - ink) * (1 - inks[3]) for ink in inks[:3]]


def _from_lab(*lab: float) -> list[float]:
    return list(from_space(np.array([lab]), "lab-d50")[0] / 255)


def write_ase(palette: Palette, _: str) -> bytes:
    blocks = [b"ASEF" + struct.pack(">HHI", 1, 0, len(palette))]
    for color, label in zip(palette.colors, _labels(palette), strict=True):
        body = struct.pack(">H", len(label) // 2) + label
        body += struct.pack(">4s3fH", b"RGB ", *color[:3] / 255, _ASE_NORMAL)
        blocks.append(struct.pack(">HI", _ASE_COLOR, len(body)) + body)
    return b"".join(blocks)


def read_ase(data: bytes) -> Palette:
    if not data.startswith(b"ASEF"):
        raise InputError("not Adobe swatches; from Aseprite, export the palette as .gpl")
    return collect(_ase_entries(data))


def _ase_entries(data: bytes) -> Iterator[Entry]:
    start = 12
    for _ in range(struct.unpack_from(">I", data, 8)[0]):
        kind, length = struct.unpack_from(">HI", data, start)
        (body,) = struct.unpack_from(f"{length}s", data, start + 6)
        start += 6 + length
        if kind != _ASE_COLOR:  # the start or end of a group
            continue
        size = 2 * struct.unpack_from(">H", body)[0]
        label, model = struct.unpack_from(f"{size}s4s", body, 2)
        model = model.strip().upper()
        if model not in _ASE_CHANNELS:
            raise InputError("a colour is of an unknown kind; convert the swatches to RGB")
        values: Sequence[float] = struct.unpack_from(f">{_ASE_CHANNELS[model]}f", body, 6 + size)
        if model == b"CMYK":
            values = _from_inks(*values)
        elif model == b"LAB" and all(abs(value) < 200 for value in values):
            values = _from_lab(100 * values[0], *values[1:])
        yield _entry([*values] * (3 // len(values)), label)


def write_aco(palette: Palette, _: str) -> bytes:
    colors = [struct.pack(">5H", 0, *color[:3].astype(int) * 257, 0) for color in palette.colors]
    named = [
        color + struct.pack(">I", len(label) // 2) + label
        for color, label in zip(colors, _labels(palette), strict=True)
    ]
    heads = [struct.pack(">HH", version, len(palette)) for version in (1, 2)]
    return b"".join([heads[0], *colors, heads[1], *named])


def read_aco(data: bytes) -> Palette:
    version, count = struct.unpack_from(">HH", data)
    if version not in (1, 2):
        raise InputError("not Photoshop swatches; export it again")
    second = 4 + 10 * count  # The same colours again, with names.
    has_second = version == 1 and data[second : second + 2] == b"\0\2"
    return collect(_aco_entries(data[second:] if has_second else data))


def _aco_entries(data: bytes) -> Iterator[Entry]:
    version, count = struct.unpack_from(">HH", data)
    start = 4
    for _ in range(count):
        space, *values = struct.unpack_from(">5H", data, start)
        lightness, *chroma = struct.unpack_from(">Hhh", data, start + 2)
        start, label = start + 10, b""
        if version == 2:
            size = 2 * struct.unpack_from(">I", data, start)[0]
            (label,) = struct.unpack_from(f"{size}s", data, start + 4)
            start += 4 + size
        fractions = [value / 65535 for value in values]
        if space == 0:
            yield _entry(fractions[:3], label)
        elif space == 1:
            yield _entry(colorsys.hsv_to_rgb(*fractions[:3]), label)
        elif space == 2:  # 0 is full ink.
            yield _entry(_from_inks(*(1 - fraction for fraction in fractions)), label)
        elif space == 7:
            yield _entry(_from_lab(lightness / 100, chroma[0] / 100, chroma[1] / 100), label)
        elif space == 8:  # 10000 is full ink.
            yield _entry([1 - lightness / 10000] * 3, label)
        else:
            raise InputError("a colour comes from an ink library; convert the swatches to RGB")


def write_act(palette: Palette, _: str) -> bytes:
    transparent = np.flatnonzero(with_alpha(palette.colors)[:, 3] == 0)
    trailer = struct.pack(
        ">HH", len(palette), transparent[0] if len(transparent) else _NOT_TRANSPARENT
    )
    return palette.colors[:, :3].tobytes().ljust(768, b"\0") + trailer


def read_act(data: bytes) -> Palette:
    if len(data) not in (768, 772):
        raise InputError(f"has {len(data)} bytes, not a colour table's 768 or 772; export it again")
    count, transparent = struct.unpack(">HH", data[768:]) if data[768:] else (256, _NOT_TRANSPARENT)
    if count > 256:
        raise InputError(f"announces {count} colours in a table of 256; export it again")
    return collect(
        ((*data[3 * entry : 3 * entry + 3], 0 if entry == transparent else 255), "")
        for entry in range(count)
    )
