"""The shape of a sender's waits. Jitter makes any one of them say little."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Literal

from hookwell.render.units import format_duration

Schedules = Sequence[Sequence[float]]
"""The waits of each of several deliveries."""

NOISE = 0.03
"""What a busy machine adds to a wait."""
AT_ONCE = 0.1
MOST_LISTED = 10


def shape(schedules: Schedules) -> Literal["growing", "immediate", "constant", "unclear"]:
    schedules = [waits for waits in schedules if len(waits) > 1]
    if not schedules:
        return "unclear"
    every, usual = [wait for waits in schedules for wait in waits], typical(schedules)
    early, late = usual[0], fmean(usual[(len(usual) + 1) // 2 :])
    steady = all(after >= 1.3 * before for before, after in pairwise(usual))
    if steady and usual[-1] - early > (NOISE / 2 if len(usual) > 2 else AT_ONCE / 2):
        return "growing"
    # Two random waits are too often short, or alike, by chance.
    if max(every) < (AT_ONCE if len(every) > 2 else NOISE):
        return "immediate"
    if late >= 2 * early and late - early > 2 * NOISE:
        return "growing"
    return "constant" if len(every) > 2 and _are_alike(every) else "unclear"


def typical(schedules: Schedules) -> list[float]:
    """The mean first wait, the mean second wait, and so on."""
    return [fmean(waits) for waits in _by_position(schedules)]


def has_jitter(schedules: Schedules) -> bool:
    """The same wait differs between deliveries, or one is shorter than the one before it."""
    pairs = (pair for waits in schedules for pair in pairwise(waits) if pair[1] < pair[0])
    return not all(map(_are_alike, [*_by_position(schedules), *pairs]))


def _by_position(schedules: Schedules) -> list[list[float]]:
    positions: list[list[float]] = [[] for _ in range(max(map(len, schedules), default=0))]
    for waits in schedules:
        for position, wait in zip(positions, waits, strict=False):
            position.append(wait)
    return positions


def _are_alike(waits: Sequence[float]) -> bool:
    return max(waits) - min(waits) <= 0.1 * fmean(waits) + NOISE


def listed(waits: Sequence[float]) -> str:
    """`waits of 1, 2 and 4 s`."""
    shown = waits[:MOST_LISTED]
    if AT_ONCE <= max(shown) < 120:
        words = [f"{round(wait, 1 if wait >= 0.95 else 2):g}" for wait in shown]
        words[-1] += " s"
    else:
        words = [format_duration(wait) for wait in shown]
    *others, last = words + [f"{len(waits) - len(shown):,} more"] * (len(waits) > len(shown))
    return f"waits of {', '.join(others)} and {last}" if others else f"a wait of {last}"
