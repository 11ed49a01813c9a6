"""From a drawing's inks to labels, curves and the SVG, a band of rows at a time."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import without_needless_alpha
from imgcluster.errors import InputError
from imgcluster.features.coverage import BAND_PIXELS, HALO, NO_INK, bands, block_blends, own_rows
from imgcluster.features.display import displayed
from imgcluster.frozen import frozen
from imgcluster.options.table import Options
from imgcluster.parallel import chunks
from imgcluster.pipeline.drawings import Drawing, draw, photo_drawing, scaled
from imgcluster.results import Traced
from imgcluster.runs import Runs, sums_by
from imgcluster.tiles import Window
from imgcluster.types import Palette, Picture
from imgcluster.vector import curves, pieces
from imgcluster.vector.borders import Borders, trace_borders
from imgcluster.vector.layers import encode_layers

_SHEET_SIDE = 750  # The pixels of a smaller photograph would show on the page.
_SHEET_PIXELS = 500_000  # Artwork of several bands is reduced to this: labels of about 0.1 mm.
_THIN_HALO = 3  # times the least width: how far away the disc that takes a thin part is looked for


@frozen()
class _Band:
    """The final labels of some rows. All but the runs include the halo."""

    window: Window
    labels: NDArray[np.uint8]
    blends: NDArray[np.uint8]
    runs: Runs


@frozen()
class _Outlines:
    borders: Borders
    curves: curves.Curves
    areas: NDArray[np.float64]  # of each ink, in pixels
    whole: _Band | None  # if the picture is one band


def _bands(drawing: Drawing, width: float) -> Iterator[_Band]:
    """Label the bands, with nothing thinner than ``width``. The plane ends as their labels."""
    scale, middle, last = drawing.scale, drawing.scale // 2, None
    # Without finer labels, curves may pass this much inside them.
    margin = 1 + drawing.precision.tolerance if scale == 1 else 0
    for window in bands(drawing.pixels, HALO + ceil(_THIN_HALO * width)):
        labels, blends = drawing.label(window)
        if last:  # Only now has no other band a use for what these rows held.
            drawing.plane[last[0]] = last[1]
        if width:
            before, labels = labels, labels.copy()
            pieces.remove_thin(labels, width * scale + margin)
            blends = curves.forgetting_changes(blends, before, labels)
        runs = pieces.without_specks(labels, drawing.speck * scale**2, drawing.palette.colors)
        top, stop = window.core[0].start * scale, window.core[0].stop * scale
        last = own_rows(window), labels[top + middle : stop : scale, middle::scale].copy()
        yield _Band(window, labels, blends, runs.between(top, stop))
        del labels, blends, runs
    assert last
    drawing.plane[last[0]] = last[1]


def _outlines(name: str, drawing: Drawing, width: float) -> _Outlines:
    stitcher, whole, areas = None, None, np.zeros(len(drawing.palette))
    size, scale = (drawing.plane.shape[0], drawing.plane.shape[1]), drawing.scale
    for band in _bands(drawing, width):
        areas += sums_by(band.runs.labels, band.runs.lengths, len(areas)) / scale**2
        if band.runs.size[0] == size[0] * scale:
            whole = band
        else:
            from imgcluster.vector.stitching import Stitcher

            stitcher = stitcher or Stitcher(name, size, scale, drawing.precision)
            stitcher.add(band.runs, band.labels, band.blends, band.window.core[0].start * scale)
        del band
    if stitcher:
        return _Outlines(*stitcher.finish(), areas, None)
    assert whole
    borders = trace_borders(name, whole.runs)
    fitted = curves.fit_curves(borders, whole.labels, whole.blends, drawing.precision)
    return _Outlines(borders, fitted, areas, whole)


def _least_width(drawing: Drawing, picture: Picture, options: Options) -> float:
    """Return ``min_width`` in the drawing's pixels."""
    return (options.min_width or 0) * len(drawing.plane) / picture.size[0]


def _shown(picture: Picture, options: Options) -> tuple[Picture, NDArray[np.uint8]]:
    """Return the picture in 8-bit colour, and its pixels. A large grey one is not copied."""
    if picture.animation:
        raise InputError(f"{picture.name}: is an animation; save one frame, and trace that")
    if picture.is_measurement or not picture.value_range:
        raise InputError(
            f"{picture.name}: holds measurement data, not colours; use segment --svg, or if it is "
            "grey or RGB give --value-range, such as 0 4095"
        )
    (height, width), pixels = picture.size, picture.pixels[:]
    is_plain = picture.value_range == (0, 255) and picture.nodata is None
    if is_plain and pixels.nbytes == height * width > BAND_PIXELS:
        lazy = replace(picture, strip_rows=BAND_PIXELS // width + 1)
        return displayed(lazy, options.jobs), np.broadcast_to(pixels, (height, width, 3))
    shown = displayed(picture, options.jobs)
    return shown, shown.pixels[:]


def _resampled(labels: NDArray[np.uint8], height: int, width: int) -> NDArray[np.uint8]:
    if labels.shape == (height, width):
        return labels
    out, columns = np.empty((height, width), np.uint8), np.arange(width) * labels.shape[1] // width
    for part in chunks(height, width):
        rows = np.arange(part.start, part.stop) * len(labels) // height
        out[part] = labels[rows].take(columns, axis=1)
    return out


def _sheet(picture: Picture, drawing: Drawing, whole: _Band | None, options: Options) -> str:
    from imgcluster.vector.sheet import encode_sheet

    precision = drawing.precision
    if precision is curves.PAINTERLY and max(picture.size) < _SHEET_SIDE:
        enlarged = scaled(picture, _SHEET_SIDE / max(picture.size), options)
        drawing = photo_drawing(enlarged, options, drawing.palette)
        first, *others = _bands(drawing, _least_width(drawing, picture, options))
        whole = None if others else first
    if whole:
        labels, blends = whole.labels, whole.blends
    elif precision is curves.PAINTERLY:
        labels, blends = drawing.plane, np.full((*drawing.plane.shape, 3), NO_INK, np.uint8)
    else:
        step = min(ceil((drawing.plane.size / _SHEET_PIXELS) ** 0.5), *drawing.plane.shape)
        blends, precision = block_blends(drawing.plane, step), curves.NOISY
        labels = curves.fine_labels(blends, 255, False)
    return encode_sheet(picture.name, labels, blends, precision, drawing.palette)


def trace_picture(picture: Picture, options: Options) -> Traced:
    shown, pixels = _shown(picture, options)
    drawing = draw(shown, pixels, options)
    if options.min_width and drawing.precision in (curves.CRISP, curves.COARSE):
        drawing = replace(drawing, precision=curves.NOISY)
    outlines = _outlines(picture.name, drawing, _least_width(drawing, shown, options))
    palette, areas, whole = drawing.palette, outlines.areas, outlines.whole
    alpha = palette.colors[:, 3]
    areas[alpha == 0] = 0
    # Bottom first: a translucent ink can hide nothing, and large areas are usually behind.
    order = [int(ink) for ink in np.lexsort([-areas, alpha == 255]) if areas[ink]]
    labels, scale = (whole.labels, drawing.scale) if whole else (drawing.plane, 1)
    is_fine = drawing.precision in (curves.CRISP, curves.COARSE) and max(shown.size) < 1000
    parts = encode_layers(
        outlines.borders,
        outlines.curves,
        labels,
        palette,
        order,
        scale,
        shown.size,
        shown.dpi,
        2 if is_fine else 1,
    )
    del outlines
    sheet = _sheet(shown, drawing, whole, options) if options.sheet else None
    return _result(shown, drawing, order, areas, "".join(parts), sheet)


def _result(
    picture: Picture,
    drawing: Drawing,
    order: list[int],
    areas: NDArray[np.float64],
    svg: str,
    sheet: str | None,
) -> Traced:
    """List the inks as the layers are, and then the transparent entry."""
    entries = np.array([*order, *np.flatnonzero(drawing.palette.colors[:, 3] == 0)], np.intp)
    colors, names = drawing.palette.colors[entries], drawing.palette.names
    shares = areas[entries] / (areas.sum() or 1)
    palette = Palette(without_needless_alpha(colors), shares, tuple(names[i] for i in entries))
    positions, plane = np.zeros(len(areas), np.uint8), drawing.plane
    positions[entries] = np.arange(len(entries))
    curves.relabel(plane, positions)
    indices = _resampled(plane, *picture.size)
    return Traced(
        name=picture.name,
        svg=svg,
        sheet=sheet,
        palette=palette,
        indices=indices,
        pixels=round(areas.sum() * indices.size / plane.size),
    )
