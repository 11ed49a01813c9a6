"""What `trace` draws: the inks of artwork or of a photograph, and where they lie in each band."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import with_alpha
from imgcluster.features import coverage
from imgcluster.features.coverage import MAX_INKS, NO_INK
from imgcluster.features.inks import WEB_SAFE, Artwork, Inks, find_artwork
from imgcluster.features.paper import evenly_lit, paper_gains
from imgcluster.frozen import frozen
from imgcluster.options.table import Options
from imgcluster.parallel import chunks, thread_map
from imgcluster.pipeline.inks import chosen_inks
from imgcluster.pipeline.nearest_entry import NearestEntry
from imgcluster.tiles import Window
from imgcluster.types import Palette, Picture
from imgcluster.vector import curves

Colors = NDArray[np.uint8]  # (n, 4)

# These are tuned on benchmarks/tracing.py.
_PHOTO_COLORS = 16
_PHOTO_PIXELS = 2_000_000  # A larger photograph is traced at this size.
_PAGE_PIXELS = 5_000_000  # and an unevenly lit page at this
_PHOTO_BLUR = 1.2  # pixels
_PHOTO_SPECK, _PHOTO_SPECK_SHARE = 12, 1 / 25_000  # pixels, or of all pixels
_FINE_PIXELS = 10_000_000  # Larger artwork has one label a pixel, not nine.
_STRAY_BLENDS = 8  # A picture without anti-aliasing may have a few pixels that look like it.
_COARSE_SHARE = 0.8  # of the blends are in quarters, if each pixel had only four samples
_SHADED_EDGES = coverage.Tolerances(smooth=0, radius=4, blend=30, chroma=1, reach=2)


@frozen()
class Drawing:
    """Inks, and where they lie."""

    palette: Palette  # RGBA
    precision: curves.Precision
    speck: float  # pixels; a smaller piece is an accident
    scale: int  # labels along a pixel's side
    pixels: NDArray[np.uint8]  # (h, w, channels): what the bands are cut from
    # Returns a band's labels and its blends (see `Coverage`), halo included.
    label: Callable[[Window], tuple[NDArray[np.uint8], NDArray[np.uint8]]]
    # (h, w). The caller may overwrite the rows that no band still to be labelled covers.
    plane: NDArray[np.uint8]


def _with_transparent(palette: Palette, is_needed: bool) -> Palette:
    """Return the visible entries as RGBA, then a transparent one if needed."""
    colors = with_alpha(palette.colors)
    visible = np.flatnonzero(colors[:, 3])
    colors, names = colors[visible], tuple(palette.names[entry] for entry in visible)
    if is_needed or not len(colors):
        colors, names = np.vstack([colors, np.zeros(4, np.uint8)]), (*names, "")
    return Palette(colors, names=names)


def _from_blends(
    palette: Palette,
    artwork: Artwork,
    blends_of: Callable[[Window], NDArray[np.uint8]],
    precision: curves.Precision,
    options: Options,
) -> Drawing:
    is_noisy, plane = precision is curves.NOISY, artwork.unmixer.cores
    scale = 1 if plane.size > _FINE_PIXELS else 3
    faintest = 255 if options.min_width else 90 if is_noisy else 45

    def label(band: Window) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        blends = blends_of(band)
        if scale == 1:
            return np.where(blends[..., 2] < 128, blends[..., 0], blends[..., 1]), blends
        return curves.fine_labels(blends, faintest, precision is curves.CRISP), blends

    speck = 3 if is_noisy else 0.7
    return Drawing(palette, precision, speck, scale, artwork.unmixer.pixels, label, plane)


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


def _precision(unmixer: coverage.Unmixer) -> curves.Precision:
    if not unmixer.tolerances.is_exact:
        return curves.NOISY
    if unmixer.tolerances is WEB_SAFE:
        return curves.COARSE
    partial, quartered = unmixer.edge_counts()
    if partial <= _STRAY_BLENDS:
        return curves.STEPPED
    return curves.COARSE if quartered > _COARSE_SHARE * partial else curves.CRISP


def _flat_drawing(artwork: Artwork, options: Options) -> Drawing:
    """Edges are placed by the picture's own inks, whatever colours they then take."""
    unmixer, palette, entries = artwork.unmixer, Palette(artwork.colors), None
    if options.palette or options.k or options.lock is not None:
        is_visible = artwork.colors[:, 3] > 0
        palette = _with_transparent(_asked_inks(artwork.inks, options), not is_visible.all())
        entries = _entries(artwork.colors, palette, options)

    def blends_of(band: Window) -> NDArray[np.uint8]:
        blends = unmixer.coverage(band).blends
        if entries is not None:
            curves.relabel(blends, entries)
        return blends

    return _from_blends(palette, artwork, blends_of, _precision(unmixer), options)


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
    colors = np.ascontiguousarray(pixels).reshape(-1, pixels.shape[2])
    return _entries(colors, palette, options).reshape(pixels.shape[:2])


def _shaded_drawing(picture: Picture, artwork: Artwork, options: Options) -> Drawing:
    """Artwork with gradients: they become bands, and its edges are still placed by coverage."""
    inks = artwork.inks
    solid = np.flatnonzero(inks.areas >= 0.01 * inks.areas.sum())
    known = (
        chosen_inks(inks.take(solid), (options.k or _PHOTO_COLORS) // 2 or 1, options)
        if _has_room(options)
        else _locked(options)
    )
    palette = _fitted_palette(picture, known, options)

    def blends_of(band: Window) -> NDArray[np.uint8]:
        cores = coverage.solid_cores(_nearest_labels(band.pixels, palette, options))
        coverage.grow_cores(band.pixels, palette.colors, cores, _SHADED_EDGES)
        return coverage.unmix(band, palette.colors, cores, len(palette), _SHADED_EDGES).blends

    drawing = _from_blends(palette, artwork, blends_of, curves.SHADED, options)
    return replace(drawing, speck=4)


def _locked(options: Options) -> Colors:
    return np.empty((0, 4), np.uint8) if options.lock is None else options.lock


def _has_room(options: Options) -> bool:
    """Say whether half the colours can be a drawing's own flat inks."""
    return not options.palette and len(_locked(options)) < (options.k or _PHOTO_COLORS) // 2


def scaled(picture: Picture, factor: float, options: Options) -> Picture:
    from imgcluster.features.resizing import cuts, resized

    box = max(round(picture.size[1] * factor), 1), max(round(picture.size[0] * factor), 1)
    return resized(picture, *cuts(picture, box, crops=False, enlarges=True), options.jobs)


def _reduced(picture: Picture, most_pixels: int, options: Options) -> Picture:
    factor = (most_pixels / (picture.size[0] * picture.size[1])) ** 0.5
    return scaled(picture, factor, options) if factor < 1 else picture


def _page(picture: Picture, small: Picture, options: Options) -> Artwork | None:
    """Return what is flat artwork once the light on its paper is even. A reduced copy tells."""
    if (gains := paper_gains(small.pixels[:])) is None:
        return None
    artwork = find_artwork(evenly_lit(small.pixels[:], gains))
    if artwork and artwork.is_flat and small is not picture:
        larger = find_artwork(evenly_lit(_reduced(picture, _PAGE_PIXELS, options).pixels[:], gains))
        artwork = larger if larger and larger.is_flat else artwork
    return artwork if artwork and artwork.is_flat else None


def photo_drawing(picture: Picture, options: Options, palette: Palette | None = None) -> Drawing:
    from imgcluster.reconstruct.specks import absorb_specks

    palette = palette or _fitted_palette(picture, _locked(options), options)
    coarseness = min(max(picture.size) / 500, 1)  # In a small picture, a pixel is already a detail.
    pixels, plane = picture.pixels[:], np.empty(picture.size, np.uint8)
    for band in coverage.bands(pixels):
        blurred = coverage.blurred(band.pixels, _PHOTO_BLUR * coarseness)[band.core]
        plane[coverage.own_rows(band)] = _nearest_labels(blurred, palette, options)
    speck = max(_PHOTO_SPECK * coarseness, _PHOTO_SPECK_SHARE * plane.size)
    absorb_specks(plane, int(speck), coverage.premultiplied(palette.colors))

    def label(band: Window) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        labels = plane[band.box[0]].copy()
        return labels, np.full((*labels.shape, 3), NO_INK, np.uint8)

    return Drawing(palette, curves.PAINTERLY, 0, 1, plane[..., None], label, plane)


def draw(picture: Picture, pixels: NDArray[np.uint8], options: Options) -> Drawing:
    """``pixels`` are those of the 8-bit picture, with any strides."""
    if not (artwork := find_artwork(pixels)):
        small = _reduced(picture, _PHOTO_PIXELS, options)
        if not (artwork := _page(picture, small, options)):
            return photo_drawing(small, options)
    if artwork.is_flat:
        return _flat_drawing(artwork, options)
    return _shaded_drawing(picture, artwork, options)
