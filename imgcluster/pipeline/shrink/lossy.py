"""Choosing a ladder, and its setting, for a quality or a number of bytes.

The constants are chosen with benchmarks/shrink.py.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from imgcluster.options.table import Options
from imgcluster.pipeline.scene import Version, loss_of
from imgcluster.pipeline.search import Goal, greatest_setting, least_setting
from imgcluster.pipeline.shrink.ladders import CodecLadder, Ladder, PaletteLadder, TrueColorLadder
from imgcluster.pipeline.shrink.palettes import MOST_FLAT_COLORS
from imgcluster.pipeline.shrink.subject import Subject
from imgcluster.rasters import is_small
from imgcluster.reconstruct.quality import Loss, loss_at
from imgcluster.types import Picture
from imgcluster.write.lossless import smallest_png
from imgcluster.write.pictures import encode_picture

# The default aims of a photo and of a graphic, which is looked at more closely: the score, and
# the score of the loss over the whole picture.
_SCORES, _WHOLE_SCORES = (82, 88.5), (82, 91.8)
_PALETTE_SCORE = 80  # A palette that misses its aim will do down to this.
_SPOT_SHARE = 0.6  # For that, one dull speck counts less: true colours take twice the bytes.
_LEAST_RATES = (0.08, 0.015)  # Below these, many more bytes buy little.
_LAST_GAIN = 1.5  # The most points of score that they buy.
_SAMPLE_DOUBT = 3  # The whole picture may gain this many times what its sample does.
_DEFAULT_SLACK, _QUALITY_SLACK, _BYTES_SLACK = 0.1, 0.03, 0.03
_KEPT_VERSIONS = 3
_UNEVEN_COLORS = 6  # Up to this many, bytes do not rise steadily with the colours.


class Lossy(NamedTuple):
    data: bytes
    score: float


def _encoded(subject: Subject, version: Version, is_sample: bool) -> bytes:
    values, colors, data = version
    picture, options = subject.picture, subject.options
    if data:
        return data
    animation = None if is_sample else picture.animation
    if picture.format == "png" and not animation:
        return smallest_png(values, colors, picture.dpi, options.jobs, options.searches_k)
    assert colors is not None
    if animation:
        values = subject.frames_of(values[:])
    arguments = values, colors, picture.dpi, animation, options.jobs
    return encode_picture(picture.name, picture.format or "", *arguments, is_thorough=True)


class _Versions:
    """The last few versions that were made, of any ladder; of a large picture, only one."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Ladder, int, bool], Version] = {}

    def __call__(self, ladder: Ladder, setting: int, is_sample: bool) -> Version:
        key = ladder, setting, is_sample
        if key not in self._kept:
            is_large = not is_small(ladder.subject.part(is_sample).pixels.shape)
            for old in list(self._kept)[: None if is_large else 1 - _KEPT_VERSIONS]:
                del self._kept[old]
            self._kept[key] = ladder.version(setting, is_sample)
        return self._kept[key]


class _Trials:
    """One ladder's versions of a picture, with their losses and sizes.

    The caches do not refer to this object, so its arrays are freed as soon as it is.
    """

    def __init__(self, ladder: Ladder, versions: _Versions) -> None:
        self.ladder, self._subject = ladder, ladder.subject
        subject, version = ladder.subject, partial(versions, ladder)

        @cache
        def loss(setting: int, is_sample: bool) -> Loss:
            found = version(setting, is_sample)
            return loss_of(ladder.scene(is_sample), found, subject.options.jobs)

        self.loss, self._version = loss, version
        self._fitting: dict[int, bytes] = {}  # the last file that was within a limit

    def _data(self, setting: int, is_sample: bool) -> bytes:
        if not is_sample and setting in self._fitting:
            return self._fitting[setting]
        return _encoded(self._subject, self._version(setting, is_sample), is_sample)

    def _goal(self, measure: Callable[[int, bool], float], limit: float, slack: float) -> Goal:
        goal = Goal(lambda setting: measure(setting, False), limit, slack)
        if self._subject.is_sampled:
            return goal._replace(estimate=lambda setting: measure(setting, True))
        return goal

    def reaching(
        self, score: float, slack: float, whole_score: float = 0, highest: int | None = None
    ) -> int | None:
        """Return about the lowest setting that has both scores."""
        ladder, subject = self.ladder, self._subject
        # The sample leaves out flat tiles, which dilute the whole picture's loss.
        dilution = subject.sampler.detail_share**0.2

        def shortfall(setting: int, is_sample: bool) -> float:
            loss = self.loss(setting, is_sample)
            whole = loss.whole * dilution if is_sample else loss.whole
            return max(loss.worst / loss_at(score), whole / loss_at(whole_score))

        goal = self._goal(shortfall, 1, slack)
        return least_setting(goal, ladder.lowest_exact, highest or ladder.highest, ladder.start)

    def fitting(self, limit: int) -> int | None:
        """Return about the highest setting that takes at most ``limit`` bytes."""
        ladder, subject = self.ladder, self._subject
        detail_pixels = subject.sampler.detail_share * subject.scene.area
        scale = detail_pixels / subject.part(True).area

        @cache
        def size(setting: int, is_sample: bool) -> float:
            data = self._data(setting, is_sample)
            if is_sample:
                return len(data) * scale
            if len(data) <= limit:
                self._fitting = {setting: data}
            return len(data)

        goal = self._goal(size, limit, _BYTES_SLACK)
        if found := greatest_setting(goal, ladder.lowest, ladder.highest, ladder.start):
            return found
        if not isinstance(ladder, PaletteLadder) or size(ladder.lowest, False) > 2 * limit:
            return None
        # The fewest colours need the most dithering, so a few more may take fewer bytes.
        settings = range(_UNEVEN_COLORS, ladder.lowest, -1)
        return next((setting for setting in settings if size(setting, False) <= limit), None)

    def result(self, setting: int) -> Lossy:
        return Lossy(self._data(setting, False), self.loss(setting, False).score)


def _default_setting(trials: _Trials, degree: float) -> int | None:
    ladder = trials.ladder
    if not isinstance(ladder, PaletteLadder):
        return trials.reaching(_SCORES[0], _DEFAULT_SLACK)
    if len(ladder.subject.flat_colors) > MOST_FLAT_COLORS:
        return None
    score, whole_score, rate = (
        float(np.interp(degree, (0, 1), ends)) for ends in (_SCORES, _WHOLE_SCORES, _LEAST_RATES)
    )
    highest = ladder.setting_at(rate)
    if found := trials.reaching(score, _DEFAULT_SLACK, whole_score, highest):
        return found

    def shortfall(setting: int, is_sample: bool) -> float:
        loss = trials.loss(setting, is_sample)
        return _PALETTE_SCORE - loss._replace(spot=_SPOT_SHARE * loss.spot).score

    if (missing := shortfall(highest, False)) <= 0:
        return highest
    if missing > _LAST_GAIN:
        return None
    if not is_small(ladder.subject.scene.pixels.shape) and not ladder.subject.picture.animation:
        # Another whole trial is slow, so the sample is asked first.
        gain = shortfall(highest, True) - shortfall(ladder.highest, True)
        if missing > max(_SAMPLE_DOUBT * gain, _LAST_GAIN / _SAMPLE_DOUBT):
            return None
    return ladder.highest if shortfall(ladder.highest, False) <= 0 else None


def _asked_setting(trials: _Trials, quality: float) -> int | None:
    ladder, found = trials.ladder, trials.reaching(quality, _QUALITY_SLACK)
    if not found or not isinstance(ladder, PaletteLadder) or not ladder.is_near_best(found):
        return found
    # The next whole quality may need true colours, at twice the bytes. The best palette would then
    # be out of reach of every whole number, so this one stands for it.
    best = max(found, ladder.setting_at(min(_LEAST_RATES)))
    is_last = trials.loss(found, False).score < trials.loss(best, False).score < quality + 1
    return best if is_last else found


class Search:
    """Looks for lossy versions of one 8-bit picture, in the format of its file."""

    def __init__(self, shown: Picture, options: Options, is_lossy_codec: bool) -> None:
        self._subject = subject = Subject(shown, options)
        # The one with the smallest files comes first.
        self._ladders: list[type[Ladder]] = [CodecLadder if is_lossy_codec else PaletteLadder]
        if shown.format == "png" and not shown.animation:
            self._ladders.append(TrueColorLadder)
        versions = _Versions()
        self._trials = cache(lambda ladder: _Trials(ladder(subject), versions))

    def at_quality(self, quality: float | None) -> Lossy | None:
        """Return the smallest version found with this score, or the default; None if none is."""
        for trials in map(self._trials, self._ladders):
            if quality is None:
                setting = _default_setting(trials, self._subject.graphic_degree())
            else:
                setting = _asked_setting(trials, quality)
            if setting:
                return trials.result(setting)
        return None

    def best(self) -> Lossy:
        """Return the best version of the last ladder, whatever its score."""
        trials = self._trials(self._ladders[-1])
        return trials.result(trials.ladder.highest)

    def within_bytes(self, limit: int) -> Lossy | None:
        """Return the best version found that fits; None if none does."""
        found = []
        for trials in map(self._trials, self._ladders):
            if setting := trials.fitting(limit):
                found.append(trials.result(setting))
            if setting != trials.ladder.highest:  # The next ladder would take still more bytes.
                break
        return max(found, key=lambda lossy: lossy.score, default=None)
