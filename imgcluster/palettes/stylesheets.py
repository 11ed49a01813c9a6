"""Palettes as the custom properties of a stylesheet: plain CSS, or a Tailwind 4 theme."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from imgcluster.color import linear_to_srgb, xyz_to_srgb
from imgcluster.errors import InputError
from imgcluster.palettes.entries import Entry, collect, decoded_text
from imgcluster.text import printable
from imgcluster.types import Palette

_MOST_NESTING = 50


def _properties(palette: Palette, selector: str, unnamed: str) -> bytes:
    lines: dict[str, str] = {}
    for number, (name, color) in enumerate(zip(palette.names, palette.hex, strict=True), 1):
        slug = "-".join(re.findall(r"[^\W_]+", name.lower())) or f"{unnamed}{number}"
        while slug in lines:
            slug += f"-{number}"
        lines[slug] = f"  --color-{slug}: {color};\n"
    return f"{selector} {{\n{''.join(lines.values())}}}\n".encode()


def write_css(palette: Palette, _: str) -> bytes:
    return _properties(palette, ":root", "")


def write_tailwind(palette: Palette, _: str) -> bytes:
    return _properties(palette, "@theme", "palette-")


def read(data: bytes) -> Palette:
    """Read every custom property that holds a colour, in order, at any depth of rules."""
    found: dict[Entry, None] = {}
    for declaration in _declarations(decoded_text(data), _MOST_NESTING):
        if declaration.name.startswith("--") and (color := _color(declaration)):
            name = re.sub(r"^--(colou?r-)?", "", declaration.name)
            found[color, name] = None
    if not found:
        raise InputError("no custom property holds a colour; write them like --brand: #e4002b;")
    return collect(
        (color, "" if name in (str(number), f"palette-{number}") else name)
        for number, (color, name) in enumerate(found, 1)
    )


def _declarations(content: str | Iterable[Any], depth: int) -> Iterator[Any]:
    import tinycss2

    if not depth:
        raise InputError(f"nests rules over {_MOST_NESTING} deep; check that it is a stylesheet")
    for node in tinycss2.parse_blocks_contents(content, skip_comments=True):
        if node.type == "declaration":
            yield node
        elif getattr(node, "content", None):
            yield from _declarations(node.content, depth - 1)


def _color(declaration: Any) -> tuple[int, ...] | None:
    """Return a property's RGBA levels; None for other values, and for those that use variables."""
    from tinycss2 import color4, serialize

    tokens = [token for token in declaration.value if token.type not in ("whitespace", "comment")]
    color = color4.parse_color(tokens[0]) if len(tokens) == 1 else None
    if isinstance(color, color4.Color) and (levels := _srgb(color)) is not None:
        return tuple(round(255 * float(part)) for part in np.clip([*levels, color.alpha], 0, 1))
    # A mistyped code or a missing semicolon must not drop a colour in silence.
    is_mistyped = tokens and tokens[0].type == "hash" and (not tokens[1:] or ":" in tokens)
    if is_mistyped or isinstance(color, color4.Color):
        value = printable(serialize(declaration.value).strip()[:40])
        raise InputError(
            f"line {declaration.source_line}, {value!r}, is not an sRGB colour; write hex like "
            "#e4002b, and end it with ;"
        )
    return None


def _srgb(color: Any) -> Any:
    """Return red, green and blue in 0..1, or None for a colour in another RGB space."""
    if color.space in ("srgb", "hsl", "hwb"):
        return color.to("srgb").coordinates
    if color.space == "srgb-linear":
        return linear_to_srgb(np.array(color.to(color.space).coordinates))
    for white, spaces in {"d50": ("lab", "lch"), "d65": ("oklab", "oklch", "xyz")}.items():
        if color.space in (*spaces, f"xyz-{white}"):
            return xyz_to_srgb(color.to(f"xyz-{white}").coordinates, white)
    return None
