"""Importing an export. Every request is verified again, as of its first arrival."""

import asyncio
from collections.abc import Sequence

from hookwell.archive.ndjson import ArchivedAttempt, ArchivedEvent, Imported
from hookwell.config.live import LiveConfig
from hookwell.http_messages import Request
from hookwell.model import NewAttempt, Verification
from hookwell.senders.labels import anonymous_id, as_message
from hookwell.senders.rejection import Rejection, too_large
from hookwell.store.feed import Change
from hookwell.store.reader import Reader
from hookwell.store.restore import Restorer
from hookwell.store.store import Store


async def import_events(
    store: Store, config: LiveConfig, events: Sequence[ArchivedEvent]
) -> Imported:
    prepared = [
        [await _as_new_attempt(config, event, one) for one in event.history] for event in events
    ]
    result = Imported()
    taken: dict[int, bytes] = {}
    identities: dict[tuple[str, str, bool], bool] = {}  # In HAR, each retry is its own entry.
    async with store.writer.transaction() as connection:
        restorer = Restorer(connection)
        fresh = [
            [a for a in attempts if _assign_id(store.reader, a, taken)] for attempts in prepared
        ]
        await restorer.add([attempt for attempts in fresh for attempt in attempts])
        for event, attempts, new in zip(events, prepared, fresh, strict=True):
            if not new:
                result.already_there += 1
                continue
            found = new[0].verification
            identities[found.sender, found.id, found.verified] = found.reason is not None
            ids = {old.id: attempt.id for old, attempt in zip(event.history, attempts, strict=True)}
            forwards = [
                f.restore(ids.get(f.attempt, new[0].id), new[0].request.path)
                for f in event.forwards
            ]
            await restorer.add_forwards(forwards)
            if event.pinned:
                await restorer.pin(new[0].id)
    result.imported, result.unverified = len(identities), sum(identities.values())
    store.feed.publish(Change("imported", list(taken)))
    return result


async def _as_new_attempt(
    config: LiveConfig, event: ArchivedEvent, archived: ArchivedAttempt
) -> NewAttempt:
    request = Request.from_head(archived.head, archived.body)
    verification = await _verify(config, archived, request)
    if verification.anonymous:
        verification.id = anonymous_id(verification.id, event.history[0].id)
    refused = archived.was_refused
    return NewAttempt(
        archived.id,
        request,
        verification,
        admitted=verification.reason is None or (config.admits(verification) and not refused),
        refused=refused,
        status=archived.status,
        outcome="interrupted" if archived.outcome == "stalling" else archived.outcome,
        duration=archived.duration,
        step=archived.step and as_message(archived.step),
        reply=archived.reply,
        imported=True,
        routable=False,
    )


async def _verify(config: LiveConfig, archived: ArchivedAttempt, request: Request) -> Verification:
    await asyncio.sleep(0)  # Deliveries go first.
    limit = config.settings.limits.body
    if archived.reason and not archived.was_whole:
        rejection = Rejection(archived.reason, as_message(archived.explanation))
        return config.verifier.refuse(request, rejection, whole=False)
    if len(request.body) > limit:
        return config.verifier.refuse(request, too_large("is over", limit), whole=True)
    return await config.worker.verify(request, archived.id / 1e6)


def _assign_id(reader: Reader, attempt: NewAttempt, taken: dict[int, bytes]) -> bool:
    """Give the attempt a free id, unless this very attempt is there already."""
    while True:
        body = taken.get(attempt.id)
        if body is None and reader.has(attempt.id):
            body = reader.exchange(attempt.id)[0].body
        if body is None:
            taken[attempt.id] = attempt.request.body
            return True
        if body == attempt.request.body:
            return False
        attempt.id += 1
