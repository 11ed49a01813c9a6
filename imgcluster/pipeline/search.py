"""Finding the setting at which a costly measure just meets a limit.

A setting is a positive whole number, such as k. The measures are nearly straight against it when
both are logarithms, so interpolating takes a few trials where bisecting would take ten.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

Measure = Callable[[int], float]

_TYPICAL_SLOPE, _LONGEST_STRIDE = 0.5, 1.5
_TINY = 1e-9


class Goal(NamedTuple):
    """A measure to keep within a limit."""

    measure: Measure
    limit: float
    slack: float = 0.0  # A measure this share under the limit is close enough to stop.
    estimate: Measure | None = None  # a fast likeness of the measure, which finds where to start


def _position(setting: int) -> float:
    return math.copysign(math.log(2 * abs(setting)), setting)


def _next_setting(known: dict[int, float], failing: int, passing: int, streak: int) -> int:
    """Guess where the excess is 0. ``streak`` is how many trials in a row fell on one side."""
    *earlier, last = known
    if failing in known and passing in known:
        share = known[failing] / (known[failing] - known[passing])
        share = min(max(share, 0.05), 0.95) if streak < 3 else 0.5
        guess = _position(failing) * (1 - share) + _position(passing) * share
    else:
        slope = _TYPICAL_SLOPE
        if earlier:
            slope = (known[earlier[-1]] - known[last]) / (_position(last) - _position(earlier[-1]))
        stride = known[last] / max(slope, _TYPICAL_SLOPE / 2 ** (streak - 1))
        guess = _position(last) + min(max(stride, -_LONGEST_STRIDE), _LONGEST_STRIDE)
    sign = math.copysign(1, last)
    return round(sign * math.exp(sign * guess) / 2)


def least_setting(goal: Goal, low: int, high: int, start: int) -> int | None:
    """Return the setting at which a falling measure comes within its limit; None if none is.

    Without slack, the setting before it is past the limit.
    """
    limit = min(max(goal.limit, _TINY), 1 / _TINY)
    if goal.estimate:  # It aims for the middle of the slack.
        rough = Goal(goal.estimate, limit * math.exp(-goal.slack / 4), goal.slack / 2)
        start = least_setting(rough, low, high, start) or high
    failing, passing, setting, streak, was_within = low - 1, high + 1, start, 0, False
    known: dict[int, float] = {}
    while passing - failing > 1:
        setting = min(max(setting, failing + 1), passing - 1)
        excess = math.log(max(goal.measure(setting), _TINY) / limit)
        known[setting] = excess + goal.slack / 2
        is_within = excess <= 0
        failing, passing = (failing, setting) if is_within else (setting, passing)
        streak, was_within = streak + 1 if is_within == was_within else 1, is_within
        # Measures are a little uneven, so each further trial accepts more slack.
        if passing in known and known[passing] > goal.slack * (0.5 - max(len(known) / 2, 1)):
            break
        is_bracketed = failing in known and passing in known
        if is_bracketed and _position(passing) - _position(failing) < goal.slack:
            break
        setting = _next_setting(known, failing, passing, streak)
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
