"""Which entry of a palette each colour takes."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.search import Assignment, assign, nearest
from imgcluster.color import take_rows, with_alpha
from imgcluster.features.colors import color_points
from imgcluster.types import Clustering, index_type

HALF_ALPHA = 128


class NearestEntry:
    """The nearest entry, except that transparent stays transparent and opaque stays opaque."""

    def __init__(self, colors: NDArray[np.uint8], space: str, method: Clustering | None) -> None:
        """``method`` brings a fit's own notion of nearness: its metric, or its samples."""
        colors, self._space = with_alpha(colors), space
        self.dtype = index_type(len(colors))
        self._points = color_points(colors, space, 4)
        self._transparent = int(colors[:, 3].argmin())
        is_opaque = colors[:, 3] == 255
        self._opaque = np.flatnonzero(is_opaque).astype(np.int32)
        # Whether every entry is either opaque or transparent.
        self.is_hard = not (colors[:, 3] % 255).any() and bool(is_opaque.any())
        self._has_transparent = not colors[:, 3].all()
        self._manhattan = bool(method and method.manhattan)
        self._rule = Clustering(self._points[is_opaque, :3].astype(float), (), self._manhattan)
        if method and method.samples is not None and method.sample_labels is not None:
            usable = is_opaque[method.sample_labels]
            labels = np.searchsorted(self._opaque, method.sample_labels[usable]).astype(np.int32)
            if usable.any():
                samples = method.samples[usable, :3]
                self._rule = replace(self._rule, samples=samples, sample_labels=labels)

    def _assign_opaque(self, colors: NDArray[np.uint8]) -> Assignment:
        labels, distances = assign(color_points(colors, self._space, 3), self._rule)
        is_all = len(self._opaque) == len(self._points)
        return labels if is_all else np.take(self._opaque, labels), distances

    def _assign_soft(self, colors: NDArray[np.uint8]) -> Assignment:
        points = color_points(colors, self._space, 4)
        if not self.is_hard:
            return nearest(points, self._points, self._manhattan)
        # The entries are opaque or transparent, and alpha alone decides which. By distance,
        # a colour far from every opaque entry would vanish.
        labels = self._assign_opaque(colors)[0]
        labels[(colors[:, 3] < HALF_ALPHA) & self._has_transparent] = self._transparent
        return labels, np.square(points - take_rows(self._points, labels)).sum(1)

    def label_opaque(self, colors: NDArray[np.uint8]) -> NDArray[Any]:
        """Label (n, 3 or 4) colours as if all were opaque."""
        if not len(self._opaque):
            return np.zeros(len(colors), self.dtype)
        return self._assign_opaque(colors)[0].astype(self.dtype)

    def relabel_translucent(self, colors: NDArray[np.uint8], labels: NDArray[Any]) -> None:
        """Correct, in place, the labels of those (n, 4) colours that are not opaque."""
        alpha = colors[:, 3].copy()
        labels[alpha == 0] = self._transparent
        soft = np.flatnonzero(alpha - np.uint8(1) < 254)  # 1..254, since 0 wraps round to 255
        if len(soft):
            labels[soft] = self._assign_soft(take_rows(colors, soft))[0]

    def assign(self, colors: NDArray[np.uint8]) -> Assignment:
        """Return the labels and distances of visible (n, 4) colours."""
        soft = np.flatnonzero(colors[:, 3] != 255)
        if len(soft) == len(colors):
            return self._assign_soft(colors)
        labels, distances = self._assign_opaque(colors)
        if len(soft):
            labels[soft], distances[soft] = self._assign_soft(take_rows(colors, soft))
        return labels, distances
