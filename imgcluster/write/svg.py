"""SVG with a layer for each label. Outlines follow pixel edges, so layers meet without gaps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.measure import find_contours, regionprops

from imgcluster.color import to_hex, with_alpha


def _outline(mask: NDArray[np.bool_], top: int, left: int) -> str:
    """Return path data for a mask whose first pixel lies at ``top``, ``left``."""
    contours = find_contours(np.pad(mask, 1), 0.5)
    points = np.concatenate(contours)
    contour = np.repeat(np.arange(len(contours)), [len(ring) for ring in contours])
    # A contour joins the middles of pixel edges; between each two lies one pixel corner.
    is_step = contour[1:] == contour[:-1]
    corners = ((points[1:] + points[:-1]) / 2)[is_step].astype(int) + np.array([top, left])
    contour = contour[1:][is_step]
    # A closing line ends each ring, so only corners where the heading changes are needed.
    steps = np.diff(corners, axis=0)
    is_kept = np.ones(len(corners), bool)
    is_kept[1:-1] = (steps[1:] != steps[:-1]).any(1) | (contour[2:] != contour[:-2])
    corners, contour = corners[is_kept], contour[is_kept]
    steps = np.diff(corners, axis=0, prepend=0)
    starts = np.diff(contour, prepend=-1) > 0
    moves = (
        f"zM{x} {y}" if is_start else f"v{down}" if down else f"h{across}"
        for is_start, y, x, down, across in zip(
            starts.tolist(), *corners.T.tolist(), *steps.T.tolist(), strict=True
        )
    )
    return "".join(moves)[1:] + "z"


def encode_svg(
    indices: NDArray[Any], colors: NDArray[np.uint8], dpi: tuple[float, float] | None
) -> bytes:
    height, width = indices.shape
    across, down = (f"{width / dpi[0]:g}in", f"{height / dpi[1]:g}in") if dpi else (width, height)
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" '
        'xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" '
        f'width="{across}" height="{down}" viewBox="0 0 {width} {height}" '
        'shape-rendering="crispEdges" fill-rule="evenodd">'
    ]
    colors = with_alpha(colors)
    for region in regionprops(indices.astype(np.int32) + 1, cache=False):
        label = region.label - 1
        fill, alpha = to_hex(colors[label, :3]), colors[label, 3]
        if alpha:
            opacity = f' fill-opacity="{alpha / 255:.3g}"' if alpha < 255 else ""
            parts.append(
                f'<g id="label-{label}" inkscape:groupmode="layer" inkscape:label="{label} {fill}">'
                f'<path fill="{fill}"{opacity} d="{_outline(region.image, *region.bbox[:2])}"/></g>'
            )
    return "\n".join([*parts, "</svg>\n"]).encode()
