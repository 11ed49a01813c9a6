"""Palette file formats, read and written side by side."""

import struct
from collections.abc import Callable
from pathlib import PurePath

from imgcluster.errors import InputError, OptionError, OutputError
from imgcluster.palettes import adobe, binary, json_format, lists, stylesheets, swatches, tables
from imgcluster.types import Palette

# By suffix: the writer, the most colours that the format holds, and whether it holds alpha.
_WRITERS: dict[str, tuple[Callable[[Palette, str], bytes], int, bool]] = {
    ".gpl": (lists.write_gpl, 1 << 16, False),
    ".ase": (adobe.write_ase, 1 << 16, False),
    ".aco": (adobe.write_aco, (1 << 16) - 1, False),
    ".act": (adobe.write_act, 256, False),
    ".pal": (lists.write_jasc, 256, False),
    ".txt": (lists.write_paint_net, 96, True),
    ".hex": (lists.write_hex, 1 << 16, False),
    ".json": (json_format.write, 1 << 16, True),
    ".csv": (tables.write, 1 << 16, True),
    ".tailwind.css": (stylesheets.write_tailwind, 1 << 16, True),
    ".css": (stylesheets.write_css, 1 << 16, True),
    ".svg": (swatches.write_svg, 1 << 16, True),
    ".png": (swatches.write_png, 1 << 16, True),
}
_READERS: dict[str, Callable[[bytes], Palette]] = {
    ".gpl": lists.read,
    ".pal": binary.read_pal,
    ".hex": lists.read,
    ".txt": lists.read_paint_net,
    ".ase": adobe.read_ase,
    ".aco": adobe.read_aco,
    ".act": adobe.read_act,
    ".json": json_format.read,
    ".csv": tables.read,
    ".css": stylesheets.read,
}
READ_SUFFIXES = tuple(_READERS)
WRITE_SUFFIXES = tuple(_WRITERS)


def palette_suffix(name: str) -> str:
    """Return the suffix that picks a file's format; ``tailwind.css`` counts as one."""
    dotted = "." + PurePath(name).name.lower()
    for suffix in _WRITERS:
        if dotted.endswith(suffix):
            return suffix
    raise OptionError(f"{name}: not a palette format; end it in one of {' '.join(_WRITERS)}")


def alpha_note(palette: Palette, name: str) -> list[str]:
    """Return a note if a file of this name cannot hold the palette's alpha."""
    is_lost = palette.colors.shape[1] == 4 and not _WRITERS[palette_suffix(name)][2]
    return [f"{name} holds the colours without their alpha; .json keeps it"] if is_lost else []


def encode_palette(palette: Palette, name: str) -> bytes:
    """Return the bytes of a palette file of this name."""
    suffix = palette_suffix(name)
    write, most, _ = _WRITERS[suffix]
    if len(palette) > most:
        raise OutputError(
            f"{name}: {suffix} holds {most} colours, not {len(palette)}; use .gpl, or a lower -k"
        )
    return write(palette, PurePath(name).name[: -len(suffix)] or "imgcluster")


def decode_palette(data: bytes, name: str) -> Palette:
    """Read the bytes of a palette file whose name ends in one of `READ_SUFFIXES`."""
    suffix = PurePath(name).suffix.lower()
    try:
        return _READERS[suffix](data)
    except UnicodeError:
        cause = (
            "a name is damaged; export it again"
            if suffix in (".ase", ".aco")
            else "not UTF-8 text; save it as UTF-8"
        )
    except struct.error:
        cause = "cut off or damaged; export it again"
    except (InputError, OptionError) as error:
        cause = str(error)
    raise InputError(f"{name}: {cause}")
