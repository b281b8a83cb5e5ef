"""Times in an app's state: the present, and those that keep their distance from it."""

import re
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import reduce
from operator import and_, or_

NOW = "‹now›"
ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)?"
SKEW = 2

_TIME = re.compile(rf"(?<![\w.])(?:(\d{{10}})(?:\d{{3}}){{0,3}}(?:\.\d+)?|{ISO})(?!\w)")


def without_present(text: str, since: float) -> str:
    """With NOW for each time from `since` until now."""

    def named(found: re.Match[str]) -> str:
        recent = (since - SKEW <= one <= time.time() + SKEW for one in _readings(found))
        return NOW if any(recent) else found[0]

    return _TIME.sub(named, text)


def _readings(found: re.Match[str] | None) -> list[float]:
    """In Unix seconds. With no zone, it may be local time or UTC."""
    if not found or found[1]:
        return [int(found[1])] if found else []
    try:
        moment = datetime.fromisoformat(found[0])
        return [moment.timestamp(), moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()]
    except (ValueError, OverflowError):
        return []


class Drift:
    """Times such as "in 30 days", which differ between runs by no more than the clock has moved."""

    def __init__(self, samples: Sequence[Counter[str]], since: float) -> None:
        """Each sample has the values that one clean run left."""
        self._since = since
        moving = _sorted_times(reduce(or_, samples) - reduce(and_, samples))
        runs = [_sorted_times(sample) for sample in samples] if moving else []
        self.times = [one for one in moving if all(self._near(one[0], run) for run in runs)]

    def name(self, value: str) -> str:
        """One name for all that a time may drift to. Any other value stays as it is."""
        readings = _readings(_TIME.fullmatch(value))
        near = readings and self._near(readings[0], self.times)
        return f"‹about {near}›" if near else value

    def _near(self, moment: float, times: list[tuple[float, str]]) -> str | None:
        slack = time.time() - self._since + SKEW
        index = bisect_left(times, (moment - slack,))
        return times[index][1] if index < len(times) and times[index][0] <= moment + slack else None


def _sorted_times(values: Iterable[str]) -> list[tuple[float, str]]:
    read = ((_readings(_TIME.fullmatch(value)), value) for value in values)
    return sorted((readings[0], value) for readings, value in read if readings)
