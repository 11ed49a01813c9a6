"""Palettes as pictures of swatches."""

import io

import numpy as np

from imgcluster.color import LUMA, with_alpha
from imgcluster.text import markup
from imgcluster.types import Palette

_COLUMNS = 16
_SWATCH = 80


def write_svg(palette: Palette, title: str) -> bytes:
    width, height = _SWATCH * min(len(palette), _COLUMNS), _SWATCH * -(-len(palette) // _COLUMNS)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="12" '
        f'text-anchor="middle"><title>{markup(title)}</title>'
    ]
    for index, (color, code) in enumerate(
        zip(with_alpha(palette.colors), palette.hex, strict=True)
    ):
        y, x = (_SWATCH * place for place in divmod(index, _COLUMNS))
        ink = "black" if color[:3] @ LUMA > 128 or color[3] < 128 else "white"
        parts.append(
            f'<g><title>{markup(palette.names[index] or code)}</title><rect x="{x}" y="{y}" '
            f'width="{_SWATCH}" height="{_SWATCH}" fill="{code[:7]}" '
            f'fill-opacity="{color[3] / 255:.3g}"/><text x="{x + _SWATCH // 2}" '
            f'y="{y + _SWATCH - 8}" fill="{ink}">{code}</text></g>'
        )
    return "\n".join([*parts, "</svg>\n"]).encode()


def _square_side(columns: int) -> int:
    return max(4, min(64, 1024 // columns))


def is_swatch_sheet(path: str) -> bool:
    """Say whether a file is made of plain squares, as `write_png` draws them."""
    from PIL import Image

    try:
        with Image.open(path, formats=["PNG"]) as image:
            sides = [_square_side(n) for n in range(1, 257) if n * _square_side(n) == image.width]
            if not sides or image.height > 2 * image.width:
                return False
            pixels = np.asarray(image)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return any(
        np.array_equal(pixels, pixels[::side, ::side].repeat(side, 0).repeat(side, 1))
        for side in sides
    )


def write_png(palette: Palette, _: str) -> bytes:
    """Draw plain squares, the last stretched to end its row, so that the file reads back."""
    from imgcluster.results import indexed_image

    columns = min(len(palette), max(_COLUMNS, int(len(palette) ** 0.5)))
    cells = np.arange(-(-len(palette) // columns) * columns).reshape(-1, columns)
    side = _square_side(columns)
    indices = np.minimum(cells, len(palette) - 1).repeat(side, 0).repeat(side, 1)
    stream = io.BytesIO()
    image = indexed_image(indices, palette.colors)
    if image.mode == "P" and palette.colors.shape[1] == 4:  # Pillow 12 would pad an RGBA table.
        image.putpalette(palette.colors[:, :3].tobytes())
        image.info["transparency"] = palette.colors[:, 3].tobytes()
    image.save(stream, "PNG")
    return stream.getvalue()
