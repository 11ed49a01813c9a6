"""Finding the setting at which a costly measure just meets a limit.

A setting is a positive whole number, such as k. The measures are nearly straight against it when
both are logarithms, so interpolating takes a few trials where bisecting would take ten.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import NamedTuple

Measure = Callable[[int], float]

_TYPICAL_SLOPE = 0.5
_TINY = 1e-9


class Goal(NamedTuple):
    """A measure to keep within a limit."""

    measure: Measure
    limit: float
    slack: float = 0.0  # A measure this share under the limit is close enough to stop.
    estimate: Measure | None = None  # a fast measure that is about proportional to the true one


def _position(setting: int) -> float:
    return math.copysign(math.log(2 * abs(setting)), setting)


def _first_within(excess: Measure, low: int, high: int, start: int, slack: float) -> int:
    """Return a setting with no excess, whose predecessor has some; ``high + 1`` if none is."""
    failing, passing, streak = low - 1, high + 1, 0
    known: dict[int, float] = {}
    setting = start
    while passing - failing > 1:
        setting = min(max(setting, failing + 1), passing - 1)
        value = excess(setting)
        if -slack < value <= 0:
            return setting
        known[setting] = value + slack / 2
        if value <= 0:
            passing, streak = setting, max(streak, 0) + 1
        else:
            failing, streak = setting, min(streak, 0) - 1
        if failing in known and passing in known:
            share = known[failing] / (known[failing] - known[passing])
            share = min(max(share, 0.05), 0.95) if abs(streak) < 3 else 0.5
            guess = _position(failing) * (1 - share) + _position(passing) * share
        else:  # Each miss on the same side lengthens the stride.
            stride = known[setting] / _TYPICAL_SLOPE * 1.5 ** (abs(streak) - 1)
            guess = _position(setting) + min(max(stride, -1.5), 1.5)
        sign = math.copysign(1, setting)
        setting = round(sign * math.exp(sign * guess) / 2)
    return passing


def least_setting(goal: Goal, low: int, high: int, start: int) -> int | None:
    """Return about the least setting at which a falling measure is within its limit, if any is."""
    limit = min(max(goal.limit, _TINY), 1 / _TINY)

    def excess_of(measure: Measure) -> Measure:
        return cache(lambda setting: math.log(max(measure(setting), _TINY) / limit))

    excess = excess_of(goal.measure)
    if goal.estimate is None:
        found = _first_within(excess, low, high, start, goal.slack)
        return found if found <= high else None
    estimated = excess_of(goal.estimate)
    failing, passing, bias = low - 1, high + 1, goal.slack / 4
    for attempt in count():
        if passing - failing <= 1:
            break

        def corrected(setting: int, bias: float = bias) -> float:
            return estimated(setting) + bias

        start = _first_within(corrected, failing + 1, passing - 1, start, goal.slack / 2)
        start = min(start, passing - 1)
        if excess(start) > 0:
            failing = start
        else:
            passing = start
        if passing <= high and excess(passing) >= -goal.slack * max(attempt, 1):
            break
        # The margin grows, in case the sample misses the part of the picture that decides.
        margin = goal.slack / 4 * 2**attempt if passing > high else goal.slack / 4
        bias = excess(start) - estimated(start) + margin
        if attempt >= 3 and passing <= high:
            break
    return passing if passing <= high else None


def greatest_setting(goal: Goal, low: int, high: int, start: int) -> int | None:
    """Like `least_setting`, for a measure that rises."""
    measure, estimate = goal.measure, goal.estimate
    mirrored = goal._replace(
        measure=lambda setting: measure(-setting),
        estimate=estimate and (lambda setting: estimate(-setting)),
    )
    found = least_setting(mirrored, -high, -low, -start)
    return found and -found
