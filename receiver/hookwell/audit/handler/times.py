"""Times in an app's state that change with the clock, such as "now" and "in 30 days"."""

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
CLOCK_SKEW = 2

_TIME = re.compile(rf"(?<![\w.])(?:(\d{{10}})(?:\d{{3}}){{0,3}}(?:\.\d+)?|{ISO})(?!\w)")


def mask_recent(text: str, since: float) -> str:
    """Replace each time from `since` until now with NOW."""

    def mask(match: re.Match[str]) -> str:
        start, end = since - CLOCK_SKEW, time.time() + CLOCK_SKEW
        return NOW if any(start <= moment <= end for moment in _timestamps(match)) else match[0]

    return _TIME.sub(mask, text)


def _timestamps(match: re.Match[str] | None) -> list[float]:
    """The Unix times that it may mean. A time with no zone may be local or UTC."""
    if not match:
        return []
    if seconds := match[1]:
        return [int(seconds)]
    try:
        moment = datetime.fromisoformat(match[0])
        return [moment.timestamp(), moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()]
    except (ValueError, OverflowError):
        return []


class Drift:
    """The times that differ between runs by no more than the clock has moved."""

    def __init__(self, samples: Sequence[Counter[str]], since: float) -> None:
        """Each sample has the values that one clean run left."""
        self._since = since
        varying = _sorted_times(reduce(or_, samples) - reduce(and_, samples))
        runs = [_sorted_times(sample) for sample in samples] if varying else []
        self.times = [one for one in varying if all(self._near(one[0], run) for run in runs)]

    def mask(self, value: str) -> str:
        """The same text for every value that a time can drift to. Other values stay as they are."""
        moments = _timestamps(_TIME.fullmatch(value))
        near = moments and self._near(moments[0], self.times)
        return f"‹about {near}›" if near else value

    def _near(self, moment: float, times: list[tuple[float, str]]) -> str | None:
        slack = time.time() - self._since + CLOCK_SKEW
        index = bisect_left(times, (moment - slack,))
        return times[index][1] if index < len(times) and times[index][0] <= moment + slack else None


def _sorted_times(values: Iterable[str]) -> list[tuple[float, str]]:
    parsed = ((_timestamps(_TIME.fullmatch(value)), value) for value in values)
    return sorted((moments[0], value) for moments, value in parsed if moments)
