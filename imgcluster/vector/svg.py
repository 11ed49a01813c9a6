"""SVG with a layer for each label. Outlines follow pixel edges, so layers meet without gaps."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_hex, with_alpha
from imgcluster.text import printable
from imgcluster.vector.borders import Borders, Indices, batches, trace_borders


def _path_data(borders: Borders, rings: Indices) -> str:
    rows, counts = borders.ring_points(rings)
    points = borders.points[rows]
    firsts = np.cumsum(counts) - counts
    following = np.arange(1, len(points) + 1)
    following[firsts + counts - 1] = firsts
    is_across = points[following, 1] == points[:, 1]  # of the edge that leaves each point
    is_turn = np.empty(len(points), bool)
    is_turn[following] = is_across != is_across[following]
    points, is_across = points[is_turn], is_across[is_turn]
    counts = np.add.reduceat(is_turn, firsts, dtype=np.intp)
    firsts = np.cumsum(counts) - counts
    # Each ring is its first corner, then the length of every side but the closing one.
    lengths = np.diff(points.sum(1), prepend=0)
    lengths[firsts] = points[firsts, 1]
    numbers = np.insert(lengths, firsts, points[firsts, 0])
    template = "".join(
        "M%d %d" + "h%dv%d" * pairs + "h%dz" if across else "M%d %d" + "v%dh%d" * pairs + "v%dz"
        for pairs, across in zip(
            (counts // 2 - 1).tolist(), is_across[firsts].tolist(), strict=True
        )
    )
    return template % tuple(numbers.tolist())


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
    parts = [opening_tag(size, dpi, size, ' shape-rendering="crispEdges" fill-rule="evenodd"')]
    colors, borders = with_alpha(colors), trace_borders(name, indices)
    order = np.argsort(borders.piece_labels.astype(indices.dtype), kind="stable")
    for pieces in np.split(order, np.flatnonzero(np.diff(borders.piece_labels[order])) + 1):
        label = borders.piece_labels[pieces[0]]
        fill, alpha = to_hex(colors[label, :3]), colors[label, 3]
        if alpha:
            opacity = f' fill-opacity="{alpha / 255:.3g}"' if alpha < 255 else ""
            title = escape(printable(names[label])) if any(names[label : label + 1]) else ""
            title = title or f"{label} {fill}"
            rings = batches(borders.rings_of(pieces), borders.ring_starts)
            parts += [
                f'<g id="label-{label}" inkscape:groupmode="layer" inkscape:label="{title}">'
                f'<path fill="{fill}"{opacity} d="',
                *(_path_data(borders, batch) for batch in rings),
                '"/></g>\n',
            ]
    return "".join([*parts, "</svg>\n"]).encode()
