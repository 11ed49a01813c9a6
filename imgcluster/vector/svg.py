"""SVG with a layer for each label. Outlines follow pixel edges, so layers meet without gaps."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from html import escape
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_hex, with_alpha
from imgcluster.kernels import rings as kernel
from imgcluster.text import printable
from imgcluster.vector.rings import strips, walks


def _path_data(
    name: str, labels: NDArray[Any], is_drawn: NDArray[np.bool_]
) -> dict[int, bytearray]:
    """Return the outlines of each label that is drawn and has pixels."""
    paths: dict[int, bytearray] = defaultdict(bytearray)
    for strip in strips(name, labels):
        runs = np.concatenate([strip.ends, strip.holes])
        runs = runs[is_drawn[strip.runs.labels[runs]]]
        # NumPy sorts short integers by radix.
        runs = runs[np.argsort(strip.runs.labels[runs].astype(np.uint16), kind="stable")]
        for batch in walks(labels, strip.origins(runs), has_junctions=False):
            text = np.empty(kernel.CORNER_BYTES * len(batch.points), np.uint8)
            stops, owners = np.empty_like(batch.stops), strip.runs.labels[runs[batch.origins]]
            kernel.write_rings(batch.points, batch.stops, text, stops)
            lasts = np.append(np.flatnonzero(np.diff(owners)), len(owners) - 1)
            places = pairwise([0, *stops[lasts].tolist()])
            for label, (start, stop) in zip(owners[lasts].tolist(), places, strict=True):
                paths[label] += text.data[start:stop]
    return paths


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


def write_svg(
    write: Callable[[Any], object],
    name: str,
    labels: NDArray[Any],
    colors: NDArray[np.uint8],
    dpi: tuple[float, float] | None,
    names: Sequence[str] = (),
) -> None:
    """A layer takes its label's name, or else its number and colour. Label -1 has none."""
    size, colors = (labels.shape[0], labels.shape[1]), with_alpha(colors)
    paths = _path_data(name, np.ascontiguousarray(labels), np.append(colors[:, 3] > 0, False))
    attributes = ' shape-rendering="crispEdges" fill-rule="evenodd"'
    write(opening_tag(size, dpi, size, attributes).encode())
    for label in sorted(paths):
        fill, alpha = to_hex(colors[label, :3]), colors[label, 3]
        opacity = f' fill-opacity="{alpha / 255:.3g}"' if alpha < 255 else ""
        title = escape(printable(names[label])) if any(names[label : label + 1]) else ""
        title = title or f"{label} {fill}"
        write(
            f'<g id="label-{label}" inkscape:groupmode="layer" inkscape:label="{title}">'
            f'<path fill="{fill}"{opacity} d="'.encode()
        )
        write(paths.pop(label))
        write(b'"/></g>\n')
    write(b"</svg>\n")
