"""Whether a sender's waits between attempts grow, with an allowance for jitter."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import correlation, fmean, median, quantiles
from typing import Literal

from hookwell.render.units import format_duration

Schedules = Sequence[Sequence[float]]
"""The waits of each of several deliveries."""

NOISE = 0.03
"""How many seconds a busy machine may add to a wait."""
SHORT = 0.1
MANY = 7
"""With fewer waits than this, jitter can make them all short, or all alike, by chance."""
MAX_CHANCE = 0.01
"""A trend counts only if random waits would show it less often than this."""
MAX_LISTED = 10


def shape(
    schedules: Schedules, *, strict: bool = False
) -> Literal["growing", "immediate", "constant", "shrinking", "unclear"]:
    """`strict` wants growth that chance would hardly give. It is for when more waits can be had."""
    schedules = [waits for waits in schedules if len(waits) > 1]
    if not schedules:
        return "unclear"
    every, means = [wait for waits in schedules for wait in waits], typical(schedules)
    early, late = means[0], fmean(means[(len(means) + 1) // 2 :])
    is_flat = late < 1.2 * early
    steady = not strict and all(map(_rises_steadily, schedules))
    if not is_flat and late - early > NOISE and (steady or _grows(schedules)):
        return "growing"
    if _are_immediate(every, is_flat):
        return "immediate"
    if len(schedules) > 1 and all(map(_shrinks, schedules)) and _trend(schedules) < 0:
        return "shrinking"
    ceiling = 1.6 * min(every) + NOISE / 2 if len(every) >= MANY else 1.05 * min(every)
    return "constant" if max(every) <= ceiling and is_flat and len(every) > 2 else "unclear"


def _are_immediate(waits: Sequence[float], is_flat: bool) -> bool:
    if len(waits) <= 2 * MANY:
        return fmean(waits) < NOISE / 2
    # Among many waits, a few long ones only show that the machine was busy.
    nearly_all = quantiles(waits, n=50, method="inclusive")[-1]
    return median(waits) < NOISE / 2 or (is_flat and nearly_all < SHORT)


def _grows(schedules: Schedules) -> bool:
    starts = [waits[:3] for waits in schedules]  # Many senders cap their waits after a few.
    return all(map(_clearly_grows, starts)) or _trend(starts) > 0 or _trend(schedules) > 0


def _rises_steadily(waits: Sequence[float]) -> bool:
    """Every wait is well over the one before. Of only two, the second must be about double."""
    if len(waits) == 2:
        return _doubles(waits)
    return all(after >= 1.3 * before for before, after in pairwise(waits))


def _clearly_grows(waits: Sequence[float]) -> bool:
    """Whether the waits double each time, or leap as 5 s, 5 min, 30 min do.

    Random waits do either less than once in a hundred, so one event is enough to show it.
    """
    return (_doubles(waits) and len(waits) > 2) or waits[-1] > 200 * (waits[0] + NOISE)


def _doubles(waits: Sequence[float]) -> bool:
    return all(1.6 * before < after < 2.5 * before for before, after in pairwise(waits))


def _trend(schedules: Schedules) -> int:
    """1 if the waits rise from retry to retry, -1 if they fall, and 0 if it may be chance.

    This is a correlation test, on the waits for linear backoff and on their logarithms for
    exponential backoff. The wider the jitter, the more waits it needs.
    """
    positions = [position for waits in schedules for position in range(len(waits))]
    every = [wait for waits in schedules for wait in waits]
    if len(every) < 3 or min(every) == max(every):
        return 0
    logarithms = [math.log(wait + 0.001) for wait in every]
    r = max(correlation(positions, every), correlation(positions, logarithms), key=abs)
    chance = max(0, 1 - r**2) ** ((len(every) - 2) / 2)  # An upper bound on the p-value.
    return 0 if chance >= MAX_CHANCE else 1 if r > 0 else -1


def _shrinks(waits: Sequence[float]) -> bool:
    never_grows = all(after <= before + NOISE for before, after in pairwise(waits))
    return never_grows and waits[-1] < 0.8 * waits[0] - NOISE


def typical(schedules: Schedules) -> list[float]:
    """The mean first wait, the mean second wait, and so on."""
    return [fmean(waits) for waits in _by_position(schedules)]


def has_jitter(schedules: Schedules) -> bool:
    """Whether the same retry's wait differs between deliveries, or the waits go up and down."""
    positions = _by_position(schedules)
    dips = [
        pair
        for waits in schedules
        for pair, seen in zip(pairwise(waits), positions[1:], strict=False)
        if pair[1] < pair[0] and len(seen) == 1 and not _shrinks(waits)
    ]
    return not all(map(_are_alike, [*positions, *dips]))


def _by_position(schedules: Schedules) -> list[list[float]]:
    positions: list[list[float]] = [[] for _ in range(max(map(len, schedules), default=0))]
    for waits in schedules:
        for position, wait in zip(positions, waits, strict=False):
            position.append(wait)
    return positions


def _are_alike(waits: Sequence[float]) -> bool:
    return max(waits) - min(waits) <= 0.1 * fmean(waits) + NOISE


def listed(waits: Sequence[float]) -> str:
    """Such as `waits of 1, 2 and 4 s`."""
    shown = waits[:MAX_LISTED]
    if SHORT <= max(shown) < 120:
        words = [f"{round(wait, 1 if wait >= 0.95 else 2):g}" for wait in shown]
        words[-1] += " s"
    else:
        words = [format_duration(wait) for wait in shown]
    if len(waits) > len(shown):
        words.append(f"{len(waits) - len(shown):,} more")
    *others, last = words
    return f"waits of {', '.join(others)} and {last}" if others else f"a wait of {last}"
