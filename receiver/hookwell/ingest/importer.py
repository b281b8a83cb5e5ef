"""Taking an export back in. Every request is verified again, as of its first arrival."""

import asyncio
from collections.abc import Sequence

from hookwell.archive.ndjson import ArchivedAttempt, ArchivedEvent, Imported
from hookwell.config.live import LiveConfig
from hookwell.ingest.recovery import state_in_hindsight
from hookwell.model import NOT_WHOLE, UNREAD, NewAttempt, Request, Verification
from hookwell.senders.base import Rejection, as_message
from hookwell.senders.verifier import too_large
from hookwell.store.feed import Change
from hookwell.store.reader import Reader
from hookwell.store.restore import Restorer
from hookwell.store.store import Store


async def import_events(
    store: Store, config: LiveConfig, events: Sequence[ArchivedEvent]
) -> Imported:
    judged = [[await _judge(config, attempt) for attempt in event.history] for event in events]
    result = Imported()
    taken: dict[int, bytes] = {}
    async with store.writer.transaction() as connection:
        restorer = Restorer(connection)
        fresh = [[a for a in arrivals if _place(store.reader, a, taken)] for arrivals in judged]
        await restorer.file([arrival for arrivals in fresh for arrival in arrivals])
        for event, arrivals in zip(events, fresh, strict=True):
            if arrivals:
                result.imported += 1
                result.unverified += arrivals[0].finding.reason is not None
                forwards = [forward.restore() for forward in event.forwards]
                await restorer.restore(arrivals[0].id, event.pinned, forwards)
            else:
                result.already_there += 1
    store.feed.publish(Change("imported", list(taken)))
    return result


async def _judge(config: LiveConfig, archived: ArchivedAttempt) -> NewAttempt:
    request = Request.from_head(archived.head, archived.body)
    finding = await _examine(config, archived, request)
    was_rejected = archived.recovered or archived.reason is not None
    initial_state = config.initial_state(finding)
    return NewAttempt(
        archived.id,
        request,
        finding,
        state_in_hindsight(initial_state, finding, archived.status, was_rejected=was_rejected),
        status=archived.status,
        outcome="interrupted" if archived.outcome == "stalling" else archived.outcome,
        duration=archived.duration,
        step=archived.step and as_message(archived.step),
        reply=archived.reply,
        imported=True,
    )


async def _examine(config: LiveConfig, archived: ArchivedAttempt, request: Request) -> Verification:
    await asyncio.sleep(0)  # Deliveries go first.
    limit = config.settings.limits.body
    if len(request.body) > limit:
        return config.verifier.refuse(request, too_large("is over", limit))
    if archived.reason and (archived.reason in NOT_WHOLE or request == UNREAD):
        rejection = Rejection(archived.reason, as_message(archived.explanation))
        return config.verifier.refuse(request, rejection)
    return await config.worker.verify(request, archived.id / 1e6)


def _place(reader: Reader, arrival: NewAttempt, taken: dict[int, bytes]) -> bool:
    """Give the attempt a free id, unless this very attempt is there already."""
    while True:
        body = taken.get(arrival.id)
        if body is None and reader.has(arrival.id):
            body = reader.exchange(arrival.id)[0].body
        if body is None:
            taken[arrival.id] = arrival.request.body
            return True
        if body == arrival.request.body:
            return False
        arrival.id += 1
