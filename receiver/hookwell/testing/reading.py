"""What has arrived, and waiting for it."""

import asyncio
import json
from typing import Any, TypedDict, Unpack, overload

from msgspec.structs import asdict
from multidict import CIMultiDict

from hookwell import model
from hookwell.control.misses import explain
from hookwell.filters import EVERYTHING, Filter
from hookwell.http_messages import decode_headers
from hookwell.model import Event, Forward
from hookwell.render import lines, views
from hookwell.render.units import parse_duration
from hookwell.testing.receiver import Receiver

REPORTED = 30

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class WaitTimeout(AssertionError):
    """The events did not come. The message lists the nearest misses."""


class Attempt(model.Attempt, frozen=True):
    """One HTTP request in full, and what happened to it."""

    query: str
    headers: CIMultiDict[str]
    """Names match in any letter case."""
    body: bytes
    payload: Any
    gap: float | None
    """Seconds since the attempt before it arrived. None for the first."""


class Waiting(TypedDict, total=False):
    timeout: float | str
    """Five seconds unless given. The quiet time may run past it."""
    new: bool
    quiet_for: float | str


class Reading(Receiver):
    def events(self, filter: str = "") -> list[Event]:
        """Every match in any state, oldest first."""
        with self.reader() as reader:
            return [event for page in reader.stream(Filter(filter)) for event in page]

    def attempts(self, event: Event) -> list[Attempt]:
        attempts: list[Attempt] = []
        with self.reader() as reader:
            for stored in reader.attempts(event.seq):
                request = reader.exchange(stored.id)[0]
                attempt = Attempt(
                    **asdict(stored),
                    query=request.query,
                    headers=CIMultiDict(decode_headers(request.headers)),
                    body=request.body,
                    payload=json.loads(reader.payload(stored.id) or "null"),
                    gap=(stored.id - attempts[-1].id) / 1e6 if attempts else None,
                )
                attempts.append(attempt)
        return attempts

    def forwards(self, event: Event) -> list[Forward]:
        with self.reader() as reader:
            return reader.forwards([event.seq], requests=True)

    @overload
    def wait(self, filter: str = "", **options: Unpack[Waiting]) -> Event: ...
    @overload
    def wait(self, filter: str = "", *, count: int, **options: Unpack[Waiting]) -> list[Event]: ...
    def wait(
        self,
        filter: str = "",
        *,
        count: int | None = None,
        timeout: float | str = 5,
        new: bool = False,
        quiet_for: float | str = 0,
    ) -> Event | list[Event]:
        """An event that matches; with `count`, a list of them.

        It must be accepted or recovered, unless the filter has `state:`, `status:` or `reason:`.
        `quiet_for` also waits until no attempt has matched for that long. A list then holds every
        match, also those past `count`.
        """
        limit, quiet = seconds(timeout), seconds(quiet_for)
        waited = self.control.wait(filter, count or 1, limit, new, quiet)
        if not waited.complete:
            raise WaitTimeout(explain(waited, filter, count or 1, limit, quiet))
        with self.reader() as reader:
            events = reader.events([event["seq"] for event in waited.found()], payloads=True)
        return events[0] if count is None else events

    # The async version keeps the caller's event loop running, in case the app is on it.

    @overload
    async def wait_async(self, filter: str = "", **options: Unpack[Waiting]) -> Event: ...
    @overload
    async def wait_async(
        self, filter: str = "", *, count: int, **options: Unpack[Waiting]
    ) -> list[Event]: ...
    async def wait_async(self, filter: str = "", **options: Any) -> Event | list[Event]:
        found: Event | list[Event] = await asyncio.to_thread(self.wait, filter, **options)
        return found

    def report(self) -> str:
        """What has arrived, for a failing test's output."""
        with self.reader() as reader:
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


def seconds(time: float | str) -> float:
    return parse_duration(time) if isinstance(time, str) else time
