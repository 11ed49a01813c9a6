"""A paint-by-numbers page: outlines, a number in each area, and a key of the colours.

Lengths on the page are in millimetres.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_hex
from imgcluster.types import Palette
from imgcluster.vector.borders import OUTSIDE, trace_borders
from imgcluster.vector.curves import Precision, fit_curves, forgetting_changes
from imgcluster.vector.layers import as_xml, open_paths
from imgcluster.vector.pieces import make_room, remove_thin

# A4 is 210 x 297 and Letter 216 x 279; this fits both, inside a printer's margins.
_PAGE_WIDTH, _PAGE_HEIGHT, _MARGIN = 188, 254, 2
_SMALLEST_NUMBER, _LARGEST_NUMBER = 2.5, 4.5  # font sizes; the first is 7 points
_DIGIT_WIDTH, _DIGIT_HEIGHT = 0.64, 0.73  # in ems, of the widest common sans-serif
_CLEARANCE = 0.3  # between a number and an outline
_FINEST_BRUSH = 0.8
_LINE_WIDTH = 0.2
_KEY_ROW, _KEY_COLUMNS, _KEY_NAME = 7.5, 5, 14  # its height, and the letters of a name


def _text_radius(numbers: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return the radius, in ems, of the disc round each number."""
    digits = np.floor(np.log10(np.maximum(numbers, 1))) + 1
    return np.asarray(np.hypot(digits * _DIGIT_WIDTH, _DIGIT_HEIGHT) / 2)


def _key(colors: NDArray[np.uint8], names: Sequence[str], top: float, columns: int) -> str:
    parts = []
    shrink = _KEY_COLUMNS / columns
    for place, (color, name) in enumerate(zip(colors, names, strict=True)):
        row, column = divmod(place, columns)
        x = _MARGIN + column * (_PAGE_WIDTH - 2 * _MARGIN) / columns
        y = top + row * _KEY_ROW * shrink
        short = name if len(name) <= _KEY_NAME else name[: _KEY_NAME - 1] + "…"
        opacity = f' fill-opacity="{color[3] / 255:.3g}"' if color[3] < 255 else ""
        parts.append(
            f'<g transform="translate({x:.1f} {y:.1f}) scale({shrink:.3g})">'
            f'<text x="5" y="4.1" text-anchor="end" font-weight="bold">{place + 1}</text>'
            f'<rect x="6" width="6" height="6" fill="{to_hex(color[:3])}"{opacity} stroke="#000" '
            f'stroke-width="{_LINE_WIDTH}"/>'
            f'<text x="13" y="4" font-size="2.6">{as_xml(short or to_hex(color))}</text></g>\n'
        )
    return "".join(parts)


def encode_sheet(
    name: str,
    labels: NDArray[np.uint8],
    blends: NDArray[np.uint8],
    precision: Precision,
    palette: Palette,
) -> str:
    """Lay out a page from what `fit_curves` takes. Transparent areas get no number."""
    colors, names = palette.colors, palette.names
    columns = max(_KEY_COLUMNS, round(np.sqrt(len(colors) * 0.6)))
    key_height = -(-len(colors) // columns) * _KEY_ROW * _KEY_COLUMNS / columns + 4
    room = np.array([_PAGE_HEIGHT - key_height, _PAGE_WIDTH]) - 2 * _MARGIN
    pitch = float((room / labels.shape).min())  # of the labels, on the page
    before, labels = labels, labels.copy()
    remove_thin(labels, _FINEST_BRUSH / pitch)
    is_paint = colors[:, 3] > 0
    radii = _text_radius(np.cumsum(is_paint, dtype=int)) * _SMALLEST_NUMBER + _CLEARANCE
    radii = np.where(is_paint, radii, _FINEST_BRUSH / 2) / pitch
    spots, depths = make_room(labels, radii, _FINEST_BRUSH / pitch, colors)
    spot_labels = labels.reshape(-1)[spots]
    is_used = is_paint & np.isin(np.arange(len(colors)), spot_labels)
    numbers = np.cumsum(is_used, dtype=int)[spot_labels]
    sizes = (depths * pitch - _CLEARANCE) / _text_radius(numbers)
    sizes = np.floor(np.clip(sizes, _SMALLEST_NUMBER, _LARGEST_NUMBER) * 10) / 10

    borders = trace_borders(name, labels)
    curves = fit_curves(borders, labels, forgetting_changes(blends, before, labels), precision)
    on_page = curves.segments * (pitch * len(labels) / len(blends))
    left = (_PAGE_WIDTH - pitch * labels.shape[1]) / 2
    curves.segments[:] = on_page + complex(left, _MARGIN)
    is_drawn = (borders.sides[:, 1] != OUTSIDE) | is_paint[
        borders.piece_labels[borders.sides[:, 0]]
    ]
    outlines = open_paths(curves, is_drawn, 2)

    rows, places = np.divmod(spots, labels.shape[1])
    xs, ys = (
        left + (places + 0.5) * pitch,
        _MARGIN + (rows + 0.5) * pitch + sizes * _DIGIT_HEIGHT / 2,
    )
    texts = "".join(
        f'<text x="{xs[i]:.2f}" y="{ys[i]:.2f}" font-size="{sizes[i]:g}">{numbers[i]}</text>\n'
        for i in np.flatnonzero(is_paint[spot_labels])
    )
    used = np.flatnonzero(is_used)
    key = _key(colors[used], [names[i] for i in used], _MARGIN + pitch * len(labels) + 4, columns)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_PAGE_WIDTH}mm" '
        f'height="{_PAGE_HEIGHT}mm" viewBox="0 0 {_PAGE_WIDTH} {_PAGE_HEIGHT}" '
        'font-family="Helvetica, Arial, sans-serif">\n'
        f'<rect width="{_PAGE_WIDTH}" height="{_PAGE_HEIGHT}" fill="#fff"/>\n'
        f'<path id="outlines" fill="none" stroke="#444" stroke-width="{_LINE_WIDTH}" '
        f'stroke-linejoin="round" stroke-linecap="round" d="{outlines}"/>\n'
        f'<g id="numbers" text-anchor="middle" fill="#444">\n{texts}</g>\n'
        f'<g id="key" font-size="3.2">\n{key}</g>\n</svg>\n'
    )
