"""Everything that is written about events and attempts."""

import asyncio
from collections.abc import Sequence

import msgspec

from hookwell.filters import Sql
from hookwell.model import NewAttempt
from hookwell.store.reader import among
from hookwell.store.writer import Row, Writer

ARRIVALS = "arrivals"


def arrival_row(arrival: NewAttempt) -> Row:
    """The columns of the `arrivals` view."""
    finding = arrival.finding
    return (
        arrival.id,
        arrival.state,
        arrival.status,
        arrival.outcome,
        arrival.duration,
        arrival.step,
        int(arrival.imported),
        arrival.reply and msgspec.json.encode(arrival.reply),
        arrival.request.head,
        arrival.request.body,
        finding.sender,
        finding.id,
        int(finding.verified),
        finding.name,
        finding.message,
        finding.namespace,
        finding.resource_type,
        finding.resource_id,
        finding.subscription,
        finding.reason,
        finding.explanation,
        finding.searchable,
        finding.payload,
    )


class Recorder:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self._last_id = 0

    def next_id(self, now: float) -> int:
        """The time in microseconds, nudged past the last id unless the clock was set back."""
        id = int(now * 1e6)
        if 0 <= self._last_id - id < 1_000_000:
            id = self._last_id + 1
        self._last_id = id
        return id

    def record(self, arrival: NewAttempt) -> asyncio.Future[None]:
        return self.writer.insert(ARRIVALS, arrival_row(arrival))

    def settle(self, arrival: NewAttempt, *also: Sql) -> asyncio.Future[None]:
        """Record how a stall ended."""
        reply = arrival.reply and msgspec.json.encode(arrival.reply)
        update = Sql(
            "UPDATE attempts SET status = ?, outcome = ?, duration = ?, reply = ? WHERE id = ?",
            (arrival.status, arrival.outcome, arrival.duration, reply, arrival.id),
        )
        return self.writer.execute(update, *also)

    def interrupt_stalls(self) -> None:
        """Close the stalls that a crash left open."""
        update = "UPDATE attempts SET outcome = 'interrupted' WHERE outcome = 'stalling'"
        self.writer.execute_until_committed(Sql(update))

    def pin(self, seqs: Sequence[int], pinned: bool) -> asyncio.Future[None]:
        chosen = among("seq", seqs)
        return self.writer.execute(
            Sql(f"UPDATE events SET pinned = ? WHERE {chosen.text}", (pinned, *chosen.params))
        )

    def delete(self, seqs: Sequence[int]) -> asyncio.Future[None]:
        """Delete events, but never a pinned one."""
        chosen = among("seq", seqs)
        return self.writer.execute(
            Sql(f"DELETE FROM events WHERE {chosen.text} AND NOT pinned", chosen.params)
        )
