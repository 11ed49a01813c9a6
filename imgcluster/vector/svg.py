"""SVG with a layer for each label. Outlines follow pixel edges, so layers meet without gaps."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_hex, with_alpha
from imgcluster.kernels import rings as kernel
from imgcluster.text import printable
from imgcluster.vector.borders import Borders, trace_borders


def _point_counts(borders: Borders) -> NDArray[np.intp]:
    """Return how many points each ring has, counting its junctions twice."""
    uses = np.maximum(borders.ring_borders, ~borders.ring_borders)
    lengths = np.diff(borders.border_starts)[uses]
    return np.add.reduceat(lengths, borders.ring_starts[:-1], dtype=np.intp)


def _path_data(borders: Borders, rings: NDArray[np.intp], points: int) -> bytes:
    text = np.empty(kernel.CORNER_BYTES * points, np.uint8)
    arrays = borders.points, borders.border_starts, borders.ring_borders, borders.ring_starts
    return text[: kernel.write_rings(*arrays, rings, text)].tobytes()


def opening_tag(
    size: tuple[int, int], dpi: tuple[float, float] | None, grid: tuple[int, int], attributes: str
) -> str:
    """Open a document for a picture of this height and width, drawn in the units of ``grid``."""
    height, width = size
    across, down = (f"{width / dpi[0]:g}in", f"{height / dpi[1]:g}in") if dpi else (width, height)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" '
        'xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" '
        f'width="{across}" height="{down}" viewBox="0 0 {grid[1]} {grid[0]}"{attributes}>\n'
    )


def encode_svg(
    name: str,
    indices: NDArray[Any],
    colors: NDArray[np.uint8],
    dpi: tuple[float, float] | None,
    names: Sequence[str] = (),
) -> bytes:
    """A layer takes its label's name, or else its number and colour."""
    size = indices.shape[0], indices.shape[1]
    attributes = ' shape-rendering="crispEdges" fill-rule="evenodd"'
    parts = [opening_tag(size, dpi, size, attributes).encode()]
    colors, borders = with_alpha(colors), trace_borders(name, indices)
    point_counts = _point_counts(borders)
    order = np.argsort(borders.piece_labels.astype(indices.dtype), kind="stable")
    for pieces in np.split(order, np.flatnonzero(np.diff(borders.piece_labels[order])) + 1):
        label = borders.piece_labels[pieces[0]]
        fill, alpha = to_hex(colors[label, :3]), colors[label, 3]
        if alpha:
            opacity = f' fill-opacity="{alpha / 255:.3g}"' if alpha < 255 else ""
            title = escape(printable(names[label])) if any(names[label : label + 1]) else ""
            title = title or f"{label} {fill}"
            rings = borders.rings_of(pieces)
            parts += [
                f'<g id="label-{label}" inkscape:groupmode="layer" inkscape:label="{title}">'
                f'<path fill="{fill}"{opacity} d="'.encode(),
                _path_data(borders, rings, point_counts[rings].sum()),
                b'"/></g>\n',
            ]
    return b"".join([*parts, b"</svg>\n"])
