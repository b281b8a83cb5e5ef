"""Taking an export back in. Every request is verified again, as of its first arrival."""

import asyncio
from collections.abc import Sequence

from hookwell.archive.ndjson import ArchivedAttempt, ArchivedEvent
from hookwell.model import UNREAD, Arrival, Attempt, Finding, Request
from hookwell.senders.base import Rejection, as_message
from hookwell.server.core import Core
from hookwell.server.feed import Change
from hookwell.server.recovery import refile
from hookwell.status import Imported
from hookwell.store import outbox
from hookwell.store.journal import file_arrivals
from hookwell.store.reader import Reader, among
from hookwell.verifier import too_large


async def import_events(core: Core, events: Sequence[ArchivedEvent]) -> Imported:
    judged = [[await _judge(core, attempt) for attempt in event.history] for event in events]
    result = Imported()
    async with core.journal.writer.transaction() as connection:
        taken: dict[int, bytes] = {}
        judged = [[a for a in arrivals if _place(core.reader, a, taken)] for arrivals in judged]
        # These events have had their day: they are not forwarded.
        ((forwarding,),) = await connection.execute_fetchall("SELECT forwarding FROM meta")
        await connection.execute("UPDATE meta SET forwarding = 0")
        await file_arrivals(connection, [arrival for arrivals in judged for arrival in arrivals])
        await connection.execute("UPDATE meta SET forwarding = ?", (forwarding,))

        filed = among("id", [arrivals[0].id for arrivals in judged if arrivals])
        rows = await connection.execute_fetchall(
            f"SELECT id, event FROM attempts WHERE {filed.text}", filed.params
        )
        seqs = {row[0]: row[1] for row in rows}
        for event, arrivals in zip(events, judged, strict=True):
            if not arrivals:
                result.already_there += 1
                continue
            result.imported += 1
            result.unverified += arrivals[0].finding.reason is not None
            seq = seqs[arrivals[0].id]
            if event.pinned:
                await connection.execute("UPDATE events SET pinned = 1 WHERE seq = ?", (seq,))
            for forward in event.forwards:
                if forward.result != "waiting":
                    await connection.execute(*outbox.add(forward.restore(seq)))
    core.feed.publish(Change("imported", list(taken)))
    return result


async def _judge(core: Core, archived: ArchivedAttempt) -> Arrival:
    request = Request.from_head(archived.head, archived.body)
    outcome = "interrupted" if archived.outcome == "stalling" else archived.outcome
    attempt = Attempt(
        archived.id, 0, "", archived.reason, None, archived.step, archived.status, outcome,
        archived.duration, False, archived.recovered, len(request.body),
    )  # fmt: skip
    finding = await _examine(core, archived, request, attempt.received)
    return refile(attempt, request, archived.reply, finding, core.standing(finding))


async def _examine(core: Core, archived: ArchivedAttempt, request: Request, at: float) -> Finding:
    await asyncio.sleep(0)  # Deliveries go first.
    limit = core.settings.limits.body
    if len(request.body) > limit:
        return core.verifier.refuse(request, too_large("is over", limit))
    # What was never read whole cannot be judged again.
    if archived.reason and (archived.reason in ("too-large", "incomplete") or request == UNREAD):
        explanation = as_message(archived.explanation)
        return core.verifier.refuse(request, Rejection(archived.reason, explanation))
    return await core.examiner.examine(request, at)


def _place(reader: Reader, arrival: Arrival, taken: dict[int, bytes]) -> bool:
    """Give the attempt a free id, unless this very attempt is there already."""
    while True:
        body = taken.get(arrival.id)
        if body is None and reader.attempts_where("id", [arrival.id]):
            body = reader.exchange(arrival.id)[0].body
        if body is None:
            taken[arrival.id] = arrival.request.body
            return True
        if body == arrival.request.body:
            return False
        arrival.id += 1
