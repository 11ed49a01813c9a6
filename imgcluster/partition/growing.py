"""Growing strokes into regions, by a random walk over superpixels.

As in Grady, "Multilabel Random Walker Image Segmentation Using Prior Models" (2005), a piece takes
the label whose strokes a walk from it most likely reaches first, and what the piece looks like is
a weak shortcut to the strokes that look alike. Walks seldom cross the borders that `merging` keeps
longest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Floats
from imgcluster.frozen import frozen
from imgcluster.partition import merging
from imgcluster.partition.cues import ColorClusterer, Graph
from imgcluster.partition.deep_merging import TokenSource, piece_tokens
from imgcluster.partition.graph import Labels, relabel
from imgcluster.partition.levels import Level, color_models, moments, pyramid, refine, sharpened
from imgcluster.partition.segments import region_graph
from imgcluster.partition.superpixels import WORKING_PIXELS

_PIECES = 1000
_LEAST_CONDUCTANCE = 1e-4
_STROKE_PULL = 1e3
_WIDEST_GAP = np.radians(215)  # in a backdrop's strokes, as seen from the others
_SPLIT_SAMPLES = 48  # stroke pixels of each label, in a piece that holds several
_OBJECT_MARGIN = 0.15  # It makes up for the frame's pull.


class Walk(NamedTuple):
    """Chosen on BSDS500 train with generated strokes; see ``benchmarks/examples.py cutouts``."""

    # How much each difference between two neighbours resists a step.
    lightness: float
    chroma: float
    histogram: float
    merge_cost: float
    tokens: float
    leniency: float  # This share of the median resistance is forgiven, for busy pictures.
    # How fast the likeness of any two pieces falls with each difference.
    color_falloff: float
    texture_falloff: float
    token_falloff: float
    ridge: float
    likeness_pull: float
    frame_pull: float  # toward a backdrop, for each pixel on the picture's edge
    strangeness: float  # A piece that is like no stroke leans this far toward a backdrop.


_PLAIN = Walk(0.1, 0.27, 0.33, 8.0, 0.0, 0.27, 2.8, 1.25, 0.0, 1.1, 0.0016, 0.00075, 0.04)
_DEEP = Walk(0.3, 0.4, 0.5, 7.5, 8.0, 0.5, 0.16, 0.0, 0.8, 0.033, 0.017, 0.00075, 0.15)


@frozen()
class Terrain:
    """All that growing needs to know of a picture, whatever its strokes."""

    levels: list[Level]
    planes: Floats  # (3, h, w) of the smallest level
    pieces: Labels  # on that level
    graph: Graph
    conductances: NDArray[np.float64]  # for each pair of the graph
    likeness: Floats  # (n, n)
    walk: Walk


def _merge_costs(graph: Graph) -> Floats:
    """Return, for each border, the highest cost that merging pays before it is gone."""
    merges, _ = merging.merge_order(graph, merging.fitted_network("regions"))
    ends, last = graph.pairs.T.copy(), np.zeros(len(graph.pairs), np.intp)
    for kept, absorbed in merges[:, :2].astype(int).tolist():
        last += ends[0] != ends[1]
        ends[ends == absorbed] = kept
    return np.asarray(np.maximum.accumulate(merges[:, 2])[last - 1])


def terrain(
    full: Level,
    space: str,
    cluster: ColorClusterer,
    source: TokenSource | None,
    seed: int,
    jobs: int | None,
) -> Terrain:
    levels, walk = pyramid(full, WORKING_PIXELS, jobs), _DEEP if source else _PLAIN
    level = whole = levels[-1]
    if level.valid is not None:  # Walks cross gaps, so that an island needs no stroke of its own.
        whole = Level(level.pixels[:] * level.valid[:][..., None], None)
    wanted = max(min(_PIECES, whole.area // 8), 2)
    pieces, graph = region_graph(whole, space, wanted // 2, cluster, seed)  # two for each region
    means = graph.nodes / graph.nodes[:, :1]
    colors, textures = np.split(np.sqrt(means[:, 11:]), 2, axis=1)
    first, second = graph.pairs.T
    gaps = (means[first, 3:6] - means[second, 3:6]) * [walk.lightness, walk.chroma, walk.chroma]
    resistance = np.linalg.norm(gaps, axis=1)
    resistance += walk.histogram * np.linalg.norm(colors[first] - colors[second], axis=1)
    resistance += walk.merge_cost * np.maximum(_merge_costs(graph) + 0.1, 0)
    exponents = walk.color_falloff * (colors @ colors.T - 1)
    exponents += walk.texture_falloff * (textures @ textures.T - 1)
    if source:
        tokens = piece_tokens(graph, level.size, source)
        flat = tokens.reshape(len(tokens), -1)
        distances = np.maximum(1 - flat @ flat.T / tokens.shape[1], 0)
        resistance += walk.tokens * np.sqrt(distances[first, second])
        exponents -= walk.token_falloff * distances
    if len(resistance):
        resistance -= walk.leniency * np.median(resistance)
    conductances = graph.borders[:, 0] / 10 * (np.exp(-resistance) + _LEAST_CONDUCTANCE)
    return Terrain(
        levels, whole.planes(space), pieces, graph, conductances, np.exp(exponents), walk
    )


def _backdrop(places: NDArray[np.intp], labels: Labels) -> int | None:
    """Return the label whose strokes surround those of all the others, if there is one.

    Only then is the picture's frame likely to be that label's: sky and ground share it.
    """
    for label in np.unique(labels):
        own = labels == label
        if own.all():
            break
        angles = np.sort(np.arctan2(*(places[:, own].T - places[:, ~own].mean(1)).T))
        widest = np.diff(angles, append=angles[0] + 2 * np.pi).max()
        if widest < _WIDEST_GAP and places[:, own].var(1).sum() > places[:, ~own].var(1).sum():
            return int(label)
    return None


def _walk(ground: Terrain, counts: NDArray[np.intp], backdrop: int | None) -> Labels:
    """Return each piece's label, given its (n, k) pixels of each label's strokes."""
    walk, graph, (count, k) = ground.walk, ground.graph, counts.shape
    seeds = np.flatnonzero(counts.any(1))
    shares = counts[seeds] / counts[seeds].sum(1, keepdims=True)
    usual = np.full(k, 1 / k)
    if backdrop is not None:
        usual[backdrop] += walk.strangeness
    likeness = ground.likeness[:, seeds].astype(np.float64)
    duals = np.linalg.solve(likeness[seeds] + walk.ridge * np.eye(len(seeds)), shares - usual)
    pulls = (walk.likeness_pull * graph.nodes[:, 0] / graph.nodes[:, 0].mean()).astype(np.float64)
    targets = pulls[:, None] * (likeness @ duals + usual)
    if backdrop is not None:
        pieces = ground.pieces
        frame = np.concatenate([pieces[0], pieces[-1], pieces[:, 0], pieces[:, -1]])
        to_frame = walk.frame_pull * np.bincount(frame, minlength=count)
        pulls += to_frame
        targets[:, backdrop] += to_frame
    pulls[seeds] += _STROKE_PULL
    targets[seeds] += _STROKE_PULL * shares
    system = np.zeros((count, count))
    system[*graph.pairs.T] = system[*graph.pairs.T[::-1]] = -ground.conductances
    np.fill_diagonal(system, pulls - system.sum(1))
    chances = np.linalg.solve(system, targets)
    if backdrop is not None:
        chances[:, backdrop] -= _OBJECT_MARGIN
    chances[:, ~counts.any(0)] = -np.inf
    return np.asarray(chances.argmax(1), np.int32)


def _split_contested(
    ground: Terrain,
    owners: Labels,
    counts: NDArray[np.intp],
    places: NDArray[np.intp],
    labels: Labels,
) -> tuple[Labels, Labels]:
    """Share each piece that holds strokes of several labels among them, by colour and place."""
    pieces, added = ground.pieces.copy(), list[int]()
    marked = ground.pieces[*places]

    def points(at: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.vstack([ground.planes[:, *at], at]).T

    for piece in np.flatnonzero(np.count_nonzero(counts, axis=1) > 1):
        inside = np.array(np.divmod(np.flatnonzero(ground.pieces == piece), pieces.shape[1]))
        rivals, distances = np.flatnonzero(counts[piece]), []
        for label in rivals:
            strokes = places[:, (marked == piece) & (labels == label)]
            some = points(strokes[:, :: 1 + strokes.shape[1] // _SPLIT_SAMPLES])
            distances.append(np.square(points(inside)[:, None] - some).sum(2).min(1))
        pieces[*inside] = len(owners) + len(added) + np.argmin(distances, axis=0)
        added += rivals.tolist()
    return pieces, np.append(owners, added).astype(np.int32)


def grow(ground: Terrain, marks: NDArray[np.uint8], jobs: int | None) -> Labels:
    """Return labels at full size. In ``marks``, 0 is unmarked and n is label n - 1.

    Marked pixels keep their label. All of them must be valid, and there must be one.
    """
    full, level = ground.levels[0], ground.levels[-1]
    k, marked = int(marks.max()), np.flatnonzero(marks)
    stroke_labels = marks.reshape(-1)[marked].astype(np.int32) - 1
    rows, columns = np.divmod(marked, full.size[1])
    rows, columns = rows * level.size[0] // full.size[0], columns * level.size[1] // full.size[1]
    cells, labels = np.divmod(np.unique((rows * level.size[1] + columns) * k + stroke_labels), k)
    places, count = np.array(np.divmod(cells, level.size[1])), len(ground.graph.nodes)
    counts = np.bincount(ground.pieces[*places] * k + labels, minlength=count * k).reshape(count, k)
    owners = _walk(ground, counts, _backdrop(places, labels))
    pieces, owners = _split_contested(ground, owners, counts, places, labels)
    level.masked(pieces)
    # The pieces' borders suited the pieces. Those between labels now move to suit the labels.
    models = color_models(moments(ground.planes, pieces, len(owners)), noise=20, tolerance=1)
    refine(np.moveaxis(ground.planes, 0, 2), pieces, owners, models, smoothness=0.5, sweeps=4)
    grown = relabel(sharpened(ground.levels, pieces, owners, jobs), owners)
    grown.reshape(-1)[marked] = stroke_labels
    return grown
