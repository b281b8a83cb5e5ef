"""The shape of a sender's waits. Jitter makes any one of them say little."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import Literal

from hookwell.render.units import format_duration

Schedules = Sequence[Sequence[float]]
"""The waits of each of several deliveries."""

NOISE = 0.03
"""What a busy machine adds to a wait."""
SHORT = 0.1
MANY = 7
"""Waits that together say something, however random each is."""
MOST_LISTED = 10


def shape(
    schedules: Schedules,
) -> Literal["growing", "immediate", "constant", "shrinking", "unclear"]:
    schedules = [waits for waits in schedules if len(waits) > 1]
    if not schedules:
        return "unclear"
    every, usual = sorted(wait for waits in schedules for wait in waits), typical(schedules)
    early, late = usual[0], fmean(usual[(len(usual) + 1) // 2 :])
    steady = all(after >= 1.3 * before for before, after in pairwise(usual))
    if steady and usual[-1] - early > (NOISE * 0.8 if len(usual) > 2 else SHORT / 2):
        return "growing"
    # A few random waits are too often short, or alike, by chance.
    many = len(every) >= MANY
    if late >= 2 * early and late - early > (NOISE if many else 2 * NOISE):
        return "growing"
    if many and (every[-1] < SHORT or median(every) < NOISE / 2):
        return "immediate"
    if every[-1] < (SHORT / 2 if len(every) > 2 else NOISE):
        return "immediate"
    repeats = len(schedules) > 1 and not has_jitter(schedules)
    if (many or repeats) and all(map(_shrinks, schedules)):
        return "shrinking"
    alike = every[-1] <= (1.6 if many else 1.05) * every[0] + NOISE / 2
    return "constant" if alike and len(every) > 2 and late < 1.2 * early else "unclear"


def _shrinks(waits: Sequence[float]) -> bool:
    never_grows = all(after <= before + NOISE for before, after in pairwise(waits))
    return never_grows and waits[-1] < 0.8 * waits[0] - NOISE


def typical(schedules: Schedules) -> list[float]:
    """The mean first wait, the mean second wait, and so on."""
    return [fmean(waits) for waits in _by_position(schedules)]


def has_jitter(schedules: Schedules) -> bool:
    """The same wait differs between deliveries, or waits that were seen once go up and down."""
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
    """`waits of 1, 2 and 4 s`."""
    shown = waits[:MOST_LISTED]
    if SHORT <= max(shown) < 120:
        words = [f"{round(wait, 1 if wait >= 0.95 else 2):g}" for wait in shown]
        words[-1] += " s"
    else:
        words = [format_duration(wait) for wait in shown]
    *others, last = words + [f"{len(waits) - len(shown):,} more"] * (len(waits) > len(shown))
    return f"waits of {', '.join(others)} and {last}" if others else f"a wait of {last}"
