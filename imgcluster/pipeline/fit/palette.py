"""From a histogram of colours to a palette."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster, coarse_size
from imgcluster.cluster.pinning import pin
from imgcluster.cluster.repair import all_used
from imgcluster.cluster.search import Assignment, nearest
from imgcluster.cluster.summary import Curve
from imgcluster.color import LUMA, with_alpha, without_needless_alpha
from imgcluster.errors import InputError
from imgcluster.features.colors import color_points, point_colors
from imgcluster.models import PaletteModel
from imgcluster.options.table import Options
from imgcluster.pipeline.nearest_entry import NearestEntry
from imgcluster.types import (
    FEW_ENTRIES,
    SMALL_PICTURE,
    Clustering,
    ColorHistogram,
    Histogram,
    Layout,
    Method,
    Palette,
    Picture,
    Summary,
)

Colors = NDArray[np.uint8]  # (n, 4)

# Turns RGBA into one number: its luma in thousandths, then its own bytes to break ties.
_ORDER = (np.rint(1000 * np.append(LUMA, 0)).astype(np.int64) << 32) + [1, 1 << 8, 1 << 16, 1 << 24]
_PINNING_PASSES = 6
# An icon is small, and repeats its colours. Trading centres would be half of its time.
_ICON_PIXELS, _ICON_REPEATS = 128 * 128, 8
_LARGE_PALETTE = 512  # Past this, rounding to whole levels costs more error than a fast fit does.


def _palette_model(
    palette: Palette,
    space: str,
    layouts: frozenset[Layout],
    fit: Clustering | None = None,
    fuzziness: float | None = None,
) -> PaletteModel:
    points = color_points(palette.colors, space, palette.colors.shape[1]).astype(float)
    return PaletteModel(
        palette=palette,
        centers=palette.colors.astype(float),
        space=space,
        clustering=replace(fit, centers=points) if fit else Clustering(points),
        layouts=layouts,
        fuzziness=fuzziness,
    )


def given_palette_model(picture: Picture, options: Options) -> PaletteModel | None:
    """Return the palette that the options give whole; None if one has to be fitted."""
    model, layouts = options.model, frozenset([picture.layout])
    if isinstance(model, PaletteModel):
        return model
    if model:
        return _palette_model(
            model.palette, model.space, layouts, model.clustering, model.fuzziness
        )
    if options.palette and options.k is None and not options.chooses_k:
        return _palette_model(options.palette, options.space, layouts)
    return None


def fit_palette(name: str, histogram: Histogram, options: Options) -> PaletteModel:
    return PaletteFitter(name, histogram, options)(options.k)


def _dark_to_bright(colors: Colors) -> NDArray[np.intp]:
    """Order colours by luma, the transparent entry last."""
    keys: NDArray[np.int64] = colors @ _ORDER
    keys[colors[:, 3] == 0] += 1 << 60
    return keys.argsort(kind="stable")


class PaletteFitter:
    """Fits palettes of any size to one histogram."""

    def __init__(self, name: str, histogram: Histogram, options: Options) -> None:
        self._name, self._options, self._layouts = name, options, histogram.layouts
        summary, alpha = histogram.summary, histogram.summary.points[:, 3]
        self._fixed = np.empty((0, 4), np.uint8) if options.lock is None else options.lock
        # Alpha is the top byte, and whole words compare several times as fast.
        words = np.ascontiguousarray(summary.points).view("<u4")
        lowest, need = words.min(initial=0xFF000000) >> 24, words.max(initial=0) >> 24
        if lowest == 0:
            if self._fixed[:, 3].all():  # Otherwise a locked colour is the transparent entry.
                self._fixed = np.vstack([np.zeros(4, np.uint8), self._fixed])
            summary = summary.take(np.flatnonzero(alpha))
        self._visible, pixels = summary, float(summary.weights.sum())
        self._is_small = pixels < SMALL_PICTURE
        is_whole = isinstance(histogram, ColorHistogram) and histogram.is_whole
        self._is_icon = is_whole and _ICON_REPEATS * len(summary) <= pixels <= _ICON_PIXELS
        self._width = 4 if min(lowest, self._fixed[:, 3].min(initial=255)) < 255 else 3
        self._is_integral = options.space == "rgb" and self._width == 3  # Points are levels.
        # Opaque pixels need an opaque entry, and others at least one that is not transparent.
        is_met = (self._fixed[:, 3] >= (255 if need == 255 else min(need, 1))).any()
        needed = len(self._fixed) if is_met else len(self._fixed) + 1
        self.fewest = 1 if options.palette else max(1, needed)

    def _points(self, colors: Colors) -> NDArray[np.float32]:
        return color_points(colors, self._options.space, self._width)

    @cached_property
    def curve(self) -> Curve:
        # On this grid, colours that were counted in a table are in order already.
        span = 256 if self._is_integral else 0
        return Curve(Summary(self._points(self._visible.points), self._visible.weights), span=span)

    def __call__(self, k: int | None) -> PaletteModel:
        """Return a model of ``k`` entries; of as many as suit the colours if that is None."""
        options = self._options
        if options.chooses_k and len(self._visible):
            from imgcluster.cluster.choosing import choose

            chosen = choose(self.curve, options.max_k, options.fitting).k
            k = max(chosen + (self._fixed[:, 3] == 0).sum(), self.fewest)
        if options.palette:
            return _palette_model(
                self._best_entries(options.palette, k), options.space, self._layouts
            )
        if not len(self._visible):
            k = k or len(self._fixed)
        if k is not None and k < self.fewest:
            raise InputError(
                f"{self._name}: needs {self.fewest} colours to keep its transparency and any "
                "locked colours; raise -k, or flatten it with --background"
            )
        colors, fit = self._all_colors(k), None
        if colors is None:
            colors, fit = self._fitted(k or 1)
        palette = Palette(without_needless_alpha(colors))
        fuzziness = options.fitting.model_fuzziness
        return _palette_model(palette, options.space, self._layouts, fit, fuzziness)

    def _all_colors(self, k: int | None) -> Colors | None:
        """Return every colour, fixed or seen, in order; None if there are more than ``k``."""
        if len(self._visible) > (k or 0):
            return None
        colors = self._visible.points
        if len(self._fixed):
            colors = np.unique(np.vstack([self._fixed, colors]), axis=0)
        return colors[_dark_to_bright(colors)] if len(colors) <= (k or 1) else None

    def _weighted_curve(self, k: int) -> Curve:
        if not self._options.accents:
            return self.curve
        from imgcluster.features.accents import favoring_accents

        return favoring_accents(self.curve, k, self._options.space)

    def _fitted(self, k: int) -> tuple[Colors, Clustering]:
        space, locked = self._options.space, len(self._fixed)
        is_fast = self._is_small or k > _LARGE_PALETTE
        method = replace(
            self._options.fitting,
            is_fast=is_fast,
            only_merges=self._is_icon and k <= FEW_ENTRIES and self._options.method == Method.name,
            is_rounded=self._is_integral,
        )
        if not isinstance(method.init, str):
            method = replace(method, init=self._start(method.init))
            if self._options.k and k != locked + len(method.init):
                raise InputError(
                    f"{self._name}: its transparency takes one of the {k} colours; leave out -k"
                )
            k = locked + len(method.init)
        curve, fixed = self._weighted_curve(k), self._points(self._fixed).astype(float)
        if method.traits.uses_sklearn:
            fit = cluster(curve, k - locked, method)
            centers = np.vstack([fixed, fit.centers])
        else:
            fit = cluster(curve, k, method, fixed)
            centers = fit.centers
        if self._width == 4:
            passes = _PINNING_PASSES if method.traits.is_lloyd else 0
            centers = pin(curve.coarsened(2 * coarse_size(k)), centers, locked, passes)
        colors = np.concatenate([self._fixed, point_colors(centers[locked:], space)])
        if fit.samples is not None and fit.sample_labels is not None:
            order = _dark_to_bright(colors)
            # A picture has no place for noise, which takes its nearest centre.
            labels = np.where(
                fit.sample_labels < 0, nearest(fit.samples, fit.centers)[0], fit.sample_labels
            )
            labels = np.argsort(order).astype(np.int32)[locked + labels]
            return colors[order], replace(fit, sample_labels=labels)
        real = self._visible.take(self.curve.order) if self.curve.is_reordered else self._visible
        if method.traits.centers_are_points:  # Pinning alpha may have moved one off its pixel.
            colors[locked:] = real.points[nearest(centers[locked:], self.curve.summary.points)[0]]
            if real.points[:, 3].max() == 255 > colors[:, 3].max():
                colors[-1] = real.points[real.points[:, 3].argmax()]

        def assign(pixels: Colors, entries: Colors) -> Assignment:
            if self._width == 3 and not fit.manhattan:  # All is opaque, so any entry will do.
                return nearest(self._points(pixels), self._points(entries))
            return NearestEntry(entries, space, fit).assign(pixels)

        return all_used(colors, k, locked, real, assign, _dark_to_bright), fit

    def _start(self, centers: NDArray[np.float64]) -> NDArray[np.float64]:
        if centers.shape[1] not in (1, 3, 4) or centers.min() < 0 or centers.max() > 255:
            raise InputError(f"{self._name}: --init centres must be its colours, in 0..255")
        levels = np.repeat(centers, 3, axis=1) if centers.shape[1] == 1 else centers
        if self._options.space == "rgb" and self._width == 3:
            return levels[:, :3]
        return self._points(np.rint(levels).astype(np.uint8)).astype(float)

    def _best_entries(self, palette: Palette, k: int | None) -> Palette:
        """Return the ``k`` entries with the least squared error, in their order."""
        from imgcluster.cluster.robust import best_candidates

        if k is None or k >= len(palette) or not len(self._visible):
            return palette.take(np.arange(len(palette))[:k])
        curve, colors = self._weighted_curve(k), with_alpha(palette.colors)
        usable = np.flatnonzero(colors[:, 3] == 255 if self._width == 3 else colors[:, 3])
        if not len(usable):
            return palette
        start = np.resize(cluster(curve, k, Method()).centers, (k, self._width))
        points = curve.coarsened(coarse_size(k))
        chosen, _ = best_candidates(points, self._points(colors[usable]), start, 0, Method(), True)
        opaque, alpha = np.flatnonzero(colors[usable, 3] == 255), self._visible.points[:, 3]
        if len(opaque) and not np.isin(chosen, opaque).any() and alpha.max() == 255:
            pixel = self._points(self._visible.points[alpha.argmax(), None])
            closest = nearest(pixel, self._points(colors[usable[opaque]]))[0]
            chosen[colors[usable[chosen], 3].argmax()] = opaque[closest[0]]
        return palette.take(np.sort(usable[chosen]))
