"""Fitted borders as an SVG with a layer for each ink.

Two anti-aliased shapes that merely abut let a hairline of the background through. So the upper of
two neighbours draws the curve between them, and the lower runs on underneath it.
"""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_hex
from imgcluster.kernels import paths as kernel
from imgcluster.types import Palette
from imgcluster.vector.borders import Borders
from imgcluster.vector.curves import Curves
from imgcluster.vector.svg import opening_tag

# In pixels, or as a share of the longer side: a large picture is usually shown reduced.
_UNDERLAP, _UNDERLAP_SHARE = 4.0, 1 / 150
_TEXT_BYTES = 1 << 18  # written at once, unless one subpath is longer
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def as_xml(text: str) -> str:
    return html.escape(_NOT_IN_XML.sub(" ", text))


class _Hiding(NamedTuple):
    """What lets a chain of borders run under its neighbours; see the kernel."""

    layers: NDArray[np.int32]
    side_covers: NDArray[np.int32]
    labels: NDArray[np.uint8]
    covers: NDArray[np.int32]
    scale: int
    most: float


def _subpaths(
    curves: Curves,
    uses: NDArray[np.int32],
    use_starts: NDArray[np.int32],
    is_closed: bool,
    decimals: int,
    hiding: _Hiding,
    chains: NDArray[np.int32],
) -> Iterator[tuple[int, str, NDArray[np.int64]]]:
    """Yield the path data in pieces: the first chain of each, its text, and each chain's start."""
    segments = curves.segments.view(np.float32)
    arrays = segments, curves.starts, uses, use_starts, is_closed, 10**decimals, *hiding
    text, offsets = np.empty(_TEXT_BYTES, np.uint8), np.zeros(len(chains) + 1, np.int64)
    first = 0
    while first < len(chains):
        if count := kernel.write(*arrays, chains[first:], text, offsets[1:]):
            yield first, str(text[: offsets[count]].data, "ascii"), offsets[: count + 1]
        else:
            text = np.empty(offsets[1], np.uint8)
        first += count


def open_paths(curves: Curves, is_drawn: NDArray[np.bool_], decimals: int) -> str:
    """Return path data with a subpath for each border that is drawn."""
    every = np.arange(len(is_drawn) + 1, dtype=np.int32)
    level = np.zeros((len(every), 2), np.int32)
    nothing = _Hiding(level.reshape(-1), level, np.zeros((1, 1), np.uint8), level[0], 1, 0)
    pieces = _subpaths(curves, every, every, False, decimals, nothing, every[:-1][is_drawn])
    return "".join(text for _, text, _ in pieces)


def _covered_holes(
    borders: Borders, layers: NDArray[np.int32], covers: NDArray[np.int32]
) -> NDArray[np.bool_]:
    rings = len(borders.ring_starts) - 1
    is_covered = np.zeros(rings, bool)
    kernel.find_covered_holes(
        borders.ring_borders,
        borders.ring_starts,
        borders.piece_rings,
        layers,
        covers,
        np.full(len(borders.sides), -1, np.int32),
        np.arange(rings, dtype=np.int32),
        np.full(rings, np.iinfo(np.int32).max, np.int32),
        is_covered.view(np.uint8),
    )
    return is_covered


def encode_layers(
    borders: Borders,
    curves: Curves,
    labels: NDArray[np.uint8],
    palette: Palette,
    order: Sequence[int],
    scale: int,
    size: tuple[int, int],
    dpi: tuple[float, float] | None,
    decimals: int,
) -> list[str]:
    """Draw the labels in ``order``, bottom first; return the file in parts.

    There are ``scale`` labels to a unit of the curves. ``size`` is the picture's own.
    """
    colors, names = palette.colors, palette.names
    layers = np.full(len(colors), -1, np.int32)
    layers[list(order)] = np.arange(len(order))
    covers = np.where(colors[:, 3] == 255, layers, np.int32(-1))
    piece_layers, piece_covers = layers[borders.piece_labels], covers[borders.piece_labels]
    ring_layers = piece_layers.repeat(borders.piece_rings[1:] - borders.piece_rings[:-1])
    ring_layers[_covered_holes(borders, piece_layers, piece_covers)] = -1
    height, width = labels.shape[0] // scale, labels.shape[1] // scale
    paths: list[list[str]] = [[] for _ in order]
    if piece_covers.min() >= 0:  # Then the bottom layer fills the frame.
        ring_layers[ring_layers == 0] = -1
        paths[0].append(f"M0 0h{width}v{height}H0z")
    rings = ring_layers.argsort(kind="stable").astype(np.int32)
    firsts = ring_layers[rings].searchsorted(np.arange(len(order) + 1))
    side_covers = np.append(piece_covers, np.int32(-1))[borders.sides]
    most = max(_UNDERLAP, _UNDERLAP_SHARE * max(height, width))
    hiding = _Hiding(ring_layers, side_covers, labels, covers, scale, most)
    for first, text, offsets in _subpaths(
        curves,
        borders.ring_borders,
        borders.ring_starts,
        True,
        decimals,
        hiding,
        rings[firsts[0] :],
    ):
        cuts = offsets.take(firsts - (firsts[0] + first), mode="clip").tolist()
        for path, start, stop in zip(paths, cuts, cuts[1:], strict=False):
            path.append(text[start:stop])
    stretch = "" if (height, width) == size else ' preserveAspectRatio="none"'
    parts = [opening_tag(size, dpi, (height, width), stretch)]
    for number, (label, path) in enumerate(zip(order, paths, strict=True), 1):
        color = to_hex(colors[label])
        opacity = f' fill-opacity="{colors[label, 3] / 255:.3g}"' if color[7:] else ""
        name = as_xml(names[label]) if names[label] else color
        opening = (
            f'<g id="ink-{number}" inkscape:groupmode="layer" inkscape:label="{name}">'
            f'<path fill="{color[:7]}"{opacity} d="'
        )
        parts += opening, *path, '"/></g>\n'
    return [*parts, "</svg>\n"]
