"""Everything that is written about events and attempts."""

import asyncio
from collections.abc import Sequence

import aiosqlite
import msgspec

from hookwell.filters import Sql
from hookwell.model import Arrival, Outcome
from hookwell.store.reader import among
from hookwell.store.writer import Row, Writer

ARRIVALS = "arrivals"


def arrival_row(arrival: Arrival) -> Row:
    """The columns of the `arrivals` view."""
    finding = arrival.finding
    return (
        arrival.id,
        arrival.state,
        arrival.status,
        arrival.outcome,
        arrival.duration,
        arrival.step,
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


async def file_arrivals(connection: aiosqlite.Connection, arrivals: Sequence[Arrival]) -> None:
    """Record attempts inside a transaction that is already open."""
    if rows := [arrival_row(arrival) for arrival in arrivals]:
        marks = ",".join("?" * len(rows[0]))
        await connection.executemany(f"INSERT INTO {ARRIVALS} VALUES ({marks})", rows)


class Journal:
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

    def record(self, arrival: Arrival) -> asyncio.Future[None]:
        return self.writer.insert(ARRIVALS, arrival_row(arrival))

    def settle(self, arrival: Arrival, *also: Sql) -> asyncio.Future[None]:
        """Record how a stall ended."""
        reply = arrival.reply and msgspec.json.encode(arrival.reply)
        update = Sql(
            "UPDATE attempts SET status = ?, outcome = ?, duration = ?, reply = ? WHERE id = ?",
            (arrival.status, arrival.outcome, arrival.duration, reply, arrival.id),
        )
        return self.writer.execute(update, *also)

    def interrupt_stalls(self) -> asyncio.Future[None]:
        """Close the stalls that a crash left open."""
        outcome: Outcome = "interrupted"
        return self.writer.execute(
            Sql("UPDATE attempts SET outcome = ? WHERE outcome = 'stalling'", (outcome,))
        )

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
