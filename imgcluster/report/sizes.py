"""Each class's area and the sizes of its objects, for the page."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_BINS_AN_OCTAVE = 3  # of the equivalent diameter
_BIN_RATIO = 2 ** (1 / _BINS_AN_OCTAVE)
_MOST_CLASSES = 32  # Past this, as with superpixels, one row stands for all.


class SizeTally:
    """A histogram of each label's objects, by the logarithm of their equivalent diameter."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[int, int]] = Counter()
        self._diameters: defaultdict[tuple[int, int], float] = defaultdict(float)

    def add(self, columns: Mapping[str, NDArray[Any]]) -> None:
        diameters = columns["equivalent_diameter"]
        is_known = diameters > 0
        bins = np.floor(_BINS_AN_OCTAVE * np.log2(diameters[is_known])).astype(int)
        places = zip(columns["label"][is_known].tolist(), bins.tolist(), strict=True)
        for place, diameter in zip(places, diameters[is_known].tolist(), strict=True):
            self._counts[place] += 1
            self._diameters[place] += diameter

    def rows(self) -> tuple[list[Any], ...]:
        """Return each bin that has objects: its label, number, count and sum of diameters."""
        return tuple(
            [*key, self._counts[key], self._diameters[key]] for key in sorted(self._counts)
        )


class Bar(NamedTuple):
    low: float
    high: float
    objects: int


class ClassRow(NamedTuple):
    title: str
    color: str
    size: float | None  # of a time series, the mean over its frames
    objects: float | None
    mean_diameter: float | None
    bars: list[Bar]  # the same bins in every row


class Measurements(NamedTuple):
    quantity: str
    unit: str
    length_unit: str
    frames: int
    rows: list[ClassRow]


def measurements(table: Sequence[list[Any]], sizes: Sequence[list[Any]]) -> Measurements:
    """Summarise a record's table of segments and its `SizeTally` rows."""
    segments = [dict(zip(table[0], line, strict=True)) for line in table[1:]]
    quantity = "volume" if "volume" in table[0] else "area"
    k = segments[-1]["label"] + 1
    frames, is_pooled = len(segments) // k, k > _MOST_CLASSES
    counts: Counter[tuple[int, int]] = Counter()
    diameters = [0.0] * k
    for label, place, count, total in sizes:
        diameters[0 if is_pooled else label] += total
        counts[0 if is_pooled else label, place] += count
    used = [place for _, place in counts]
    bins = range(min(used, default=0), max(used, default=-1) + 1)

    def row(label: int, members: list[dict[str, Any]]) -> ClassRow:
        first = members[0]
        size, objects = (
            None if first[name] is None else sum(member[name] for member in members) / frames
            for name in (quantity, "objects")
        )
        bars = [
            Bar(_BIN_RATIO**place, _BIN_RATIO ** (place + 1), counts[label, place])
            for place in bins
        ]
        count = sum(bar.objects for bar in bars)
        figures = size, objects, diameters[label] / count if count else None, bars
        if is_pooled:
            return ClassRow(f"all {k}", "transparent", *figures)
        return ClassRow(f"{label} {first['name']}".strip(), first["color"], *figures)

    rows = [row(0, segments)] if is_pooled else [row(n, segments[n::k]) for n in range(k)]
    length_unit, _, power = segments[0]["unit"].partition("^")
    length_unit = "µm" if length_unit == "um" else length_unit
    unit = length_unit + {"2": "²", "3": "³"}.get(power, "")
    return Measurements(quantity, unit, length_unit, frames, rows)
