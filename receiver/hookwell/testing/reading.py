"""What has arrived, and waiting for it."""

import asyncio
from typing import Any, overload

from hookwell.filters import EVERYTHING, Filter
from hookwell.model import Attempt, Event, Forward
from hookwell.render import lines, views
from hookwell.store.reader import Reader
from hookwell.testing.receiver import Receiver

REPORTED = 30

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class WaitTimeout(AssertionError):
    """The events did not come. The message lists the nearest misses."""


class Reading(Receiver):
    def events(self, filter: str = "") -> list[Event]:
        """Every match in any state, oldest first."""
        with Reader(self.directory) as reader:
            return [event for page in reader.stream(Filter(filter)) for event in page]

    def attempts(self, event: Event) -> list[Attempt]:
        with Reader(self.directory) as reader:
            return reader.attempts(event.seq)

    def forwards(self, event: Event) -> list[Forward]:
        with Reader(self.directory) as reader:
            return reader.forwards([event.seq], requests=True)

    @overload
    def wait(self, filter: str = "", *, timeout: float = 5, new: bool = False) -> Event: ...
    @overload
    def wait(
        self, filter: str = "", *, count: int, timeout: float = 5, new: bool = False
    ) -> list[Event]: ...
    def wait(
        self, filter: str = "", *, count: int | None = None, timeout: float = 5, new: bool = False
    ) -> Event | list[Event]:
        """An accepted or recovered event that matches; with `count`, a list of them."""
        waited = self.control.wait(filter, count or 1, timeout, new)
        if not waited.complete:
            found = len(waited.events)
            raise WaitTimeout(
                lines.timeout_report(filter, count or 1, timeout, found, waited.misses)
            )
        with Reader(self.directory) as reader:
            events = reader.events([event["seq"] for event in waited.found()], payloads=True)
        return events[0] if count is None else events

    # What may wait on your app has a twin that leaves your event loop running.

    @overload
    async def wait_async(
        self, filter: str = "", *, timeout: float = 5, new: bool = False
    ) -> Event: ...
    @overload
    async def wait_async(
        self, filter: str = "", *, count: int, timeout: float = 5, new: bool = False
    ) -> list[Event]: ...
    async def wait_async(self, filter: str = "", **options: Any) -> Event | list[Event]:
        found: Event | list[Event] = await asyncio.to_thread(self.wait, filter, **options)
        return found

    def report(self) -> str:
        """What has arrived, for a failing test's output."""
        with Reader(self.directory) as reader:
            events = reader.events(reader.find(EVERYTHING, REPORTED)[::-1])
            earlier = reader.count(EVERYTHING) - len(events)
            report = [f"({earlier:,} earlier events are left out)"] if earlier else []
            for event in events:
                attempts = reader.attempts(event.seq, last=10)
                report.append(lines.event_line(views.event_json(event)))
                report.append("    " + " ".join(lines.badge(attempt)[0] for attempt in attempts))
                if explanation := attempts[-1].explanation:
                    report[-1] += f"  {explanation}"
        return "\n".join(report) or "Nothing arrived."
