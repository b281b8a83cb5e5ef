"""Filing attempts that have a past: imported ones, and those that a new secret recovers."""

from collections.abc import Sequence

import aiosqlite
from msgspec.structs import replace

from hookwell.filters import Sql
from hookwell.model import Event, Forward, NewAttempt
from hookwell.store import outbox
from hookwell.store.reader import among
from hookwell.store.recorder import ARRIVALS, arrival_row


class Restorer:
    """Works inside an open transaction. An event is named by the id of one of its attempts."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def _run(self, sql: Sql) -> None:
        await self._connection.execute_fetchall(*sql)

    async def file(self, arrivals: Sequence[NewAttempt]) -> None:
        if rows := [arrival_row(arrival) for arrival in arrivals]:
            marks = ",".join("?" * len(rows[0]))
            await self._connection.executemany(f"INSERT INTO {ARRIVALS} VALUES ({marks})", rows)

    async def remove(self, events: Sequence[Event]) -> None:
        chosen = among("seq", [event.seq for event in events])
        await self._run(Sql(f"DELETE FROM events WHERE {chosen.text}", chosen.params))

    async def restore(self, attempt: int, pinned: bool, forwards: Sequence[Forward]) -> None:
        """Give an event back its pin, and the finished forwards that it does not have."""
        if not pinned and not forwards:
            return
        find = "SELECT event FROM attempts WHERE id = ?"
        ((seq,),) = await self._connection.execute_fetchall(find, (attempt,))
        if pinned:
            await self._run(Sql("UPDATE events SET pinned = 1 WHERE seq = ?", (seq,)))
        times = "SELECT sent FROM forwards WHERE event = ? AND sent"
        known = [sent for (sent,) in await self._connection.execute_fetchall(times, (seq,))]
        for forward in forwards:
            # An export has the time to the millisecond.
            if forward.sent and not any(abs(forward.sent - sent) < 0.001 for sent in known):
                await self._run(outbox.add(replace(forward, event=seq)))
