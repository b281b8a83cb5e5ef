"""Showing how far a long job has got."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def with_progress(events: Iterable[T], verb: str, total: int | None = None) -> Iterator[T]:
    """Shows nothing in the first second, and updates less often when stderr is no terminal."""
    interval = 0.2 if sys.stderr.isatty() else 5
    yield from tqdm(events, verb, total, leave=False, unit=" events", delay=1, mininterval=interval)
