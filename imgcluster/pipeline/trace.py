"""From a picture to curves: its inks, their coverage, labels, borders and the SVG."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows, with_alpha, without_needless_alpha
from imgcluster.errors import InputError
from imgcluster.features import coverage
from imgcluster.features.coverage import MAX_INKS, NO_INK
from imgcluster.features.display import displayed
from imgcluster.features.inks import Artwork, Inks, find_artwork
from imgcluster.frozen import frozen
from imgcluster.options.table import Options
from imgcluster.parallel import chunks, thread_map
from imgcluster.pipeline.inks import chosen_inks
from imgcluster.pipeline.nearest_entry import NearestEntry
from imgcluster.results import Traced
from imgcluster.types import Palette, Picture
from imgcluster.vector import curves, pieces
from imgcluster.vector.borders import trace_borders
from imgcluster.vector.layers import encode_layers

Colors = NDArray[np.uint8]  # (n, 4)

# These are tuned on benchmarks/tracing.py.
_PHOTO_COLORS = 16
_PHOTO_PIXELS = 2_000_000  # A larger photograph is traced at this size.
_PHOTO_BLUR = 1.2  # pixels
_PHOTO_SPECK, _PHOTO_SPECK_SHARE = 12, 1 / 25_000  # pixels, or of all pixels
_FINE_PIXELS = 10_000_000  # Larger artwork has one label a pixel, not nine.
_SHADED_EDGES = coverage.Tolerances(smooth=0, radius=4, blend=30, chroma=1, reach=2)
_SHEET_SIDE = 750  # The pixels of a smaller photograph would show on the page.


@frozen()
class _Drawing:
    """Inks, and where they lie."""

    palette: Palette  # RGBA
    blends: NDArray[np.uint8]  # (h, w, 3); see `Coverage`
    labels: NDArray[np.uint8]  # (h, w) or (3h, 3w)
    precision: curves.Precision
    speck: float  # pixels; a smaller piece is an accident

    @property
    def scale(self) -> int:
        return len(self.labels) // len(self.blends)


def _with_transparent(palette: Palette, is_needed: bool) -> Palette:
    """Return the visible entries as RGBA, then a transparent one if needed."""
    colors = with_alpha(palette.colors)
    visible = np.flatnonzero(colors[:, 3])
    colors, names = colors[visible], tuple(palette.names[entry] for entry in visible)
    if is_needed or not len(colors):
        colors, names = np.vstack([colors, np.zeros(4, np.uint8)]), (*names, "")
    return Palette(colors, names=names)


def _from_blends(
    palette: Palette, blends: NDArray[np.uint8], precision: curves.Precision, options: Options
) -> _Drawing:
    is_noisy = precision is curves.NOISY
    if blends.size > 3 * _FINE_PIXELS:
        labels = np.where(blends[..., 2] < 128, blends[..., 0], blends[..., 1])
    else:
        faintest = 255 if options.min_width else 90 if is_noisy else 45
        labels = curves.fine_labels(blends, faintest)
    return _Drawing(palette, blends, labels, precision, 3 if is_noisy else 0.7)


def _entries(colors: Colors, palette: Palette, options: Options) -> NDArray[Any]:
    """Return the palette's entry for each of (n, 3 or 4) colours."""
    nearest = NearestEntry(palette.colors, options.space, None)

    def label(chunk: slice) -> NDArray[Any]:
        labels = nearest.label_opaque(colors[chunk])
        if colors.shape[1] == 4:
            nearest.relabel_translucent(colors[chunk], labels)
        return labels

    return np.concatenate(thread_map(label, chunks(len(colors)), options.jobs))


def _asked_inks(inks: Inks, options: Options) -> Palette:
    if not options.palette or not len(inks.colors):
        return Palette(chosen_inks(inks, options.k, options))
    given = _with_transparent(options.palette, False)
    entries = _entries(inks.colors, given, options)
    exact = Inks(given.colors[entries], inks.areas, np.zeros(len(entries)))
    best = chosen_inks(exact, options.k, options)
    return given.take(np.unique(entries[(exact.colors[:, None] == best).all(2).any(1)]))


def _flat_drawing(artwork: Artwork, options: Options) -> _Drawing:
    """Edges are placed by the picture's own inks, whatever colours they then take."""
    found, palette = artwork.coverage, Palette(artwork.colors)
    if options.palette or options.k or options.lock is not None:
        is_visible = artwork.colors[:, 3] > 0
        palette = _with_transparent(_asked_inks(artwork.inks, options), not is_visible.all())
        entries = _entries(artwork.colors, palette, options)
        curves.relabel(found.blends, entries)
    precision = curves.CRISP if found.is_smoothed else curves.STEPPED
    return _from_blends(
        palette, found.blends, precision if found.tolerances.is_exact else curves.NOISY, options
    )


def _fitted_palette(picture: Picture, known: Colors, options: Options) -> Palette:
    """Fit colours to a picture that is not flat, keeping ``known`` ones exactly."""
    from imgcluster.pipeline.describe.histogram import describe_colors
    from imgcluster.pipeline.fit.palette import fit_palette
    from imgcluster.pipeline.shares import as_opaque

    has_transparent = picture.has_alpha and bool(picture.pixels[:][..., 3].min() < 128)
    if options.palette and not options.k and len(options.palette) < MAX_INKS:
        return _with_transparent(options.palette, has_transparent)
    k = options.k or (MAX_INKS - 1 if options.palette else max(_PHOTO_COLORS, len(known)))
    fitting = replace(options, k=k, chooses_k=False, lock=known if len(known) else None)
    histogram = describe_colors(picture, fitting, picture)
    alpha, weights = histogram.summary.points[:, 3], histogram.summary.weights
    visible = histogram.summary.take(np.flatnonzero(alpha))
    if weights[alpha > 240].sum() > 0.8 * visible.weights.sum():  # Only its edges are soft.
        visible = as_opaque(histogram.summary.take(np.flatnonzero(alpha >= 128)))
    model = fit_palette(picture.name, replace(histogram, summary=visible), fitting)
    return _with_transparent(model.palette, has_transparent)


def _nearest_labels(
    pixels: NDArray[np.uint8], palette: Palette, options: Options
) -> NDArray[np.uint8]:
    return _entries(pixels.reshape(-1, pixels.shape[2]), palette, options).reshape(pixels.shape[:2])


def _shaded_drawing(picture: Picture, artwork: Artwork, options: Options) -> _Drawing:
    """Artwork with gradients: they become bands, and its edges are still placed by coverage."""
    inks = artwork.inks
    solid = np.flatnonzero(inks.areas >= 0.01 * inks.areas.sum())
    known = (
        chosen_inks(inks.take(solid), (options.k or _PHOTO_COLORS) // 2 or 1, options)
        if _has_room(options)
        else _locked(options)
    )
    palette, pixels = _fitted_palette(picture, known, options), picture.pixels[:]
    cores = coverage.solid_cores(_nearest_labels(pixels, palette, options))
    mixed = coverage.unmix(
        coverage.premultiplied(pixels), coverage.premultiplied(palette.colors), cores, _SHADED_EDGES
    )
    drawing = _from_blends(palette, mixed.blends, curves.SHADED, options)
    return replace(drawing, speck=4)


def _locked(options: Options) -> Colors:
    return np.empty((0, 4), np.uint8) if options.lock is None else options.lock


def _has_room(options: Options) -> bool:
    """Say whether half the colours can be a drawing's own flat inks."""
    return not options.palette and len(_locked(options)) < (options.k or _PHOTO_COLORS) // 2


def _scaled(picture: Picture, factor: float, options: Options) -> Picture:
    from imgcluster.features.resizing import cuts, resized

    box = max(round(picture.size[1] * factor), 1), max(round(picture.size[0] * factor), 1)
    return resized(picture, *cuts(picture, box, crops=False, enlarges=True), options.jobs)


def _photo_drawing(picture: Picture, options: Options, palette: Palette | None = None) -> _Drawing:
    from imgcluster.reconstruct.specks import absorb_specks

    if (factor := (_PHOTO_PIXELS / (picture.size[0] * picture.size[1])) ** 0.5) < 1:
        picture = _scaled(picture, factor, options)
    palette = palette or _fitted_palette(picture, _locked(options), options)
    coarseness = min(max(picture.size) / 500, 1)  # In a small picture, a pixel is already a detail.
    pixels = coverage.blurred(picture.pixels[:], _PHOTO_BLUR * coarseness)
    labels = _nearest_labels(pixels, palette, options)
    speck = max(_PHOTO_SPECK * coarseness, _PHOTO_SPECK_SHARE * labels.size)
    premultiplied = coverage.premultiplied(palette.colors)
    absorb_specks(labels, int(speck), premultiplied)
    blends = np.full((*labels.shape, 3), NO_INK, np.uint8)
    return _Drawing(palette, blends, labels, curves.PAINTERLY, 0)


def _drawing(picture: Picture, options: Options) -> _Drawing:
    artwork = find_artwork(picture.pixels[:])
    if artwork and artwork.is_flat:
        return _flat_drawing(artwork, options)
    if artwork and artwork.is_drawn:
        return _shaded_drawing(picture, artwork, options)
    return _photo_drawing(picture, options)


def _without_thin(drawing: _Drawing, picture: Picture, options: Options) -> _Drawing:
    if not options.min_width:
        return drawing
    width = options.min_width * len(drawing.blends) / picture.size[0]
    labels, scale = drawing.labels.copy(), drawing.scale
    # Without finer labels, curves may pass this much inside them.
    margin = 1 + drawing.precision.tolerance if scale == 1 else 0
    pieces.remove_thin(labels, width * scale + margin)
    blends = curves.forgetting_changes(drawing.blends, drawing.labels, labels)
    precision = curves.NOISY if drawing.precision is curves.CRISP else drawing.precision
    return replace(drawing, labels=labels, blends=blends, precision=precision)


def _shown(picture: Picture, options: Options) -> Picture:
    if picture.animation:
        raise InputError(f"{picture.name}: is an animation; save one frame, and trace that")
    if picture.is_measurement or not picture.value_range:
        raise InputError(
            f"{picture.name}: holds measurement data, not colours; use segment --svg, or if it is "
            "grey or RGB give --value-range, such as 0 4095"
        )
    return displayed(picture, options.jobs)


def _sheet(picture: Picture, drawing: _Drawing, options: Options) -> str:
    from imgcluster.vector.sheet import encode_sheet

    if drawing.precision is curves.PAINTERLY and max(picture.size) < _SHEET_SIDE:
        enlarged = _scaled(picture, _SHEET_SIDE / max(picture.size), options)
        drawing = _without_thin(
            _photo_drawing(enlarged, options, drawing.palette), picture, options
        )
    return encode_sheet(
        picture.name, drawing.labels, drawing.blends, drawing.precision, drawing.palette
    )


def trace_picture(picture: Picture, options: Options) -> Traced:
    shown = _shown(picture, options)
    drawing = _without_thin(_drawing(shown, options), shown, options)
    palette, labels, scale = drawing.palette, drawing.labels, drawing.scale
    runs = pieces.without_specks(labels, drawing.speck * scale**2, palette.colors)
    borders = trace_borders(picture.name, runs)
    fitted = curves.fit_curves(borders, labels, drawing.blends, drawing.precision)

    areas = np.bincount(runs.labels + 1, runs.lengths, len(palette) + 1)[1:] / scale**2
    alpha = palette.colors[:, 3]
    areas[alpha == 0] = 0
    # Bottom first: a translucent ink can hide nothing, and large areas are usually behind.
    order = [int(ink) for ink in np.lexsort([-areas, alpha == 255]) if areas[ink]]
    is_fine = drawing.precision is curves.CRISP and max(shown.size) < 1000
    svg = encode_layers(
        borders, fitted, labels, palette, order, scale, shown.size, shown.dpi, 2 if is_fine else 1
    )
    sheet = _sheet(shown, drawing, options) if options.sheet else None
    return _result(shown, drawing, order, areas, svg, sheet)


def _result(
    picture: Picture,
    drawing: _Drawing,
    order: list[int],
    areas: NDArray[np.float64],
    svg: str,
    sheet: str | None,
) -> Traced:
    """List the inks as the layers are, and then the transparent entry."""
    entries = np.array([*order, *np.flatnonzero(drawing.palette.colors[:, 3] == 0)], np.intp)
    palette = replace(drawing.palette, shares=areas / (areas.sum() or 1)).take(entries)
    palette = replace(palette, colors=without_needless_alpha(palette.colors))
    positions = np.zeros((len(areas), 1), np.uint8)
    positions[entries, 0] = np.arange(len(entries))
    middle, (height, width) = drawing.scale // 2, picture.size
    labels = drawing.labels[middle :: drawing.scale, middle :: drawing.scale]
    if labels.shape != picture.size:
        labels = labels[np.arange(height) * len(labels) // height]
        labels = labels.take(np.arange(width) * labels.shape[1] // width, axis=1)
    return Traced(
        name=picture.name,
        svg=svg,
        sheet=sheet,
        palette=palette,
        indices=take_rows(positions, labels)[..., 0],
        pixels=round(areas.sum() * height * width / drawing.blends[..., 0].size),
    )
