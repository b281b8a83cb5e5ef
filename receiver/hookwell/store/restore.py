"""Storing attempts that arrived earlier: imported ones, and those that a new secret recovers."""

from collections.abc import Sequence

import aiosqlite

from hookwell.filters import Sql
from hookwell.model import Forward, NewAttempt
from hookwell.store import outbox
from hookwell.store.recorder import insert_attempts
from hookwell.store.rows import among


class Restorer:
    """Works inside an open transaction. An event is named by the id of one of its attempts."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def _run(self, sql: Sql) -> None:
        await self._connection.execute_fetchall(*sql)

    async def add(self, attempts: Sequence[NewAttempt]) -> None:
        for statement in insert_attempts(attempts):
            await self._run(statement)

    async def delete_but_keep_forwards(self, seqs: Sequence[int]) -> None:
        """For events whose attempts will be added again. Call `reattach_forwards` after that."""
        forwards, events = among("event", seqs), among("seq", seqs)
        await self._run(
            Sql(f"UPDATE forwards SET event = 0 WHERE {forwards.text}", forwards.params)
        )
        await self._run(Sql(f"DELETE FROM events WHERE {events.text}", events.params))

    async def reattach_forwards(self) -> None:
        event = "SELECT event FROM attempts WHERE id = forwards.attempt"
        await self._run(Sql(f"UPDATE forwards SET event = ({event}) WHERE event = 0"))

    async def pin(self, attempt: int) -> None:
        event = "SELECT event FROM attempts WHERE id = ?"
        await self._run(Sql(f"UPDATE events SET pinned = 1 WHERE seq = ({event})", (attempt,)))

    async def add_forwards(self, forwards: Sequence[Forward]) -> None:
        """Add the forwards that have ended and are not stored yet."""
        ended = [forward for forward in forwards if forward.sent and forward.result != "waiting"]
        times = """SELECT sent FROM forwards
            WHERE sent AND event = (SELECT event FROM attempts WHERE id = ?)"""
        if not ended:
            return
        known = await self._connection.execute_fetchall(times, (ended[0].attempt,))
        for forward in ended:
            # An export has the time to the millisecond.
            if not any(abs((forward.sent or 0) - sent) < 0.001 for (sent,) in known):
                await self._run(outbox.add(forward))
