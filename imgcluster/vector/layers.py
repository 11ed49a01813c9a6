"""Fitted borders as an SVG with a layer for each ink.

Two anti-aliased shapes that merely abut let a hairline of the background through. So the upper of
two neighbours draws the curve between them, and the lower runs on underneath it.
"""

import html
import re
from collections.abc import Sequence
from itertools import pairwise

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
_SEGMENT_BYTES = 80  # at most
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def as_xml(text: str) -> str:
    return html.escape(_NOT_IN_XML.sub(" ", text))


def subpaths(
    curves: Curves,
    uses: NDArray[np.int32],
    use_starts: NDArray[np.int32],
    chains: NDArray[np.int32],
    is_closed: bool,
    decimals: int,
    first_hidden: int,
) -> tuple[str, NDArray[np.int64]]:
    """Return the path data of chains of borders, and where each chain's starts; see the kernel."""
    rows = int(np.diff(curves.starts)[np.maximum(uses, ~uses)].sum())
    text, offsets = (
        np.empty(_SEGMENT_BYTES * rows + 1, np.uint8),
        np.zeros(len(chains) + 1, np.int64),
    )
    arrays = curves.segments, curves.starts, uses, use_starts, chains
    kernel.write(*arrays, first_hidden, is_closed, 10**decimals, text, offsets[1:])
    return text[: offsets[-1]].tobytes().decode(), offsets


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


def _with_underlaps(
    borders: Borders,
    curves: Curves,
    labels: NDArray[np.uint8],
    scale: int,
    ring_layers: NDArray[np.int32],
    covers: NDArray[np.int32],
) -> tuple[Curves, NDArray[np.int32]]:
    """Add a second course for each border that hides a ring; return what the rings follow."""
    uses, count = borders.ring_borders, len(borders.sides)
    used, is_forward = np.maximum(uses, ~uses), uses >= 0
    use_layers = np.repeat(ring_layers, np.diff(borders.ring_starts))
    piece_covers = np.append(covers[borders.piece_labels], -1)
    is_under = (piece_covers[borders.sides[used, is_forward.view(np.uint8)]] > use_layers) & (
        use_layers >= 0
    )
    sides, layers = np.zeros((2, count), np.int32)
    sides[used[is_under]] = np.where(is_forward[is_under], -1, 1)
    layers[used[is_under]] = use_layers[is_under]
    corners = np.where(np.isnan(curves.segments), curves.segments[:, 2:], curves.segments)
    steps = np.abs(np.diff(corners.reshape(-1), prepend=0)).reshape(-1, 3)
    steps[curves.starts[:-1]] = 0
    samples = np.add.reduceat(steps.sum(1) + 4, curves.starts[:-1]).astype(np.intp) * np.abs(sides)
    longest = int(samples.max()) + 2
    segments = np.empty((len(curves.segments) + samples.sum(), 3), complex)
    starts = np.empty(count + 1, np.int32)
    segments[: len(curves.segments)] = curves.segments
    kernel.underlap(
        curves.segments,
        curves.starts,
        sides,
        layers,
        labels,
        covers,
        scale,
        max(_UNDERLAP, _UNDERLAP_SHARE * max(labels.shape) / scale),
        np.empty(longest, complex),
        np.empty(longest),
        segments[len(curves.segments) :],
        starts,
    )
    both = Curves(segments, np.append(curves.starts[:-1], starts + curves.starts[-1]))
    used += is_under * np.int32(count)
    return both, np.where(is_forward, used, ~used)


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
) -> str:
    """Draw the labels in ``order``, bottom first. ``size`` is the picture's own."""
    colors, names = palette.colors, palette.names
    layers = np.full(len(colors), -1, np.int32)
    layers[list(order)] = np.arange(len(order))
    covers = np.where(colors[:, 3] == 255, layers, np.int32(-1))
    piece_layers, piece_covers = layers[borders.piece_labels], covers[borders.piece_labels]
    ring_layers = np.repeat(piece_layers, np.diff(borders.piece_rings))
    ring_layers[_covered_holes(borders, piece_layers, piece_covers)] = -1
    has_ground = bool(piece_covers.min() >= 0)  # Then the bottom layer fills the frame.
    if has_ground:
        ring_layers[ring_layers == 0] = -1
    curves, uses = _with_underlaps(borders, curves, labels, scale, ring_layers, covers)
    rings = np.argsort(ring_layers, kind="stable").astype(np.int32)
    firsts = np.searchsorted(ring_layers[rings], np.arange(len(order) + 1))
    text, offsets = subpaths(
        curves, uses, borders.ring_starts, rings[firsts[0] :], True, decimals, len(borders.sides)
    )
    paths = [text[start:stop] for start, stop in pairwise(offsets[firsts - firsts[0]].tolist())]
    height, width = labels.shape[0] // scale, labels.shape[1] // scale
    if has_ground:
        paths[0] = f"M0 0h{width}v{height}H0z"
    stretch = "" if (height, width) == size else ' preserveAspectRatio="none"'
    parts = [opening_tag(size, dpi, (height, width), stretch)]
    for number, (label, path) in enumerate(zip(order, paths, strict=True), 1):
        fill, alpha = to_hex(colors[label, :3]), colors[label, 3]
        opacity = f' fill-opacity="{alpha / 255:.3g}"' if alpha < 255 else ""
        name = as_xml(names[label] or to_hex(colors[label]))
        parts.append(
            f'<g id="ink-{number}" inkscape:groupmode="layer" inkscape:label="{name}">'
            f'<path fill="{fill}"{opacity} d="{path}"/></g>\n'
        )
    return "".join([*parts, "</svg>\n"])
