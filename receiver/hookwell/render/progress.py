"""Showing how far a long job has got."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def with_progress(events: Iterable[T], verb: str, total: int | None = None) -> Iterator[T]:
    """Silent for a short run. A log gets a line now and then, a terminal one that updates."""
    on_terminal = sys.stderr.isatty()
    due, shown = time.monotonic() + 1, False
    of_total = "" if total is None else f" of {total:,}"
    for count, event in enumerate(events):
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.2 if on_terminal else 5), True
            end = "\r" if on_terminal else "\n"
            print(f"{verb} {count:,}{of_total} events…", end=end, file=sys.stderr, flush=True)
        yield event
    if shown and on_terminal:
        print("\x1b[K", end="", file=sys.stderr, flush=True)
