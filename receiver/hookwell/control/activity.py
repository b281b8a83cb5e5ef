"""Turns the feed's changes into records: a line each in the log and in the live stream."""

from collections.abc import AsyncGenerator, Sequence

from hookwell.filters import Filter
from hookwell.model import Json
from hookwell.render.views import attempt_json, event_json, forward_json
from hookwell.store.feed import Change, Listener
from hookwell.store.reader import Reader
from hookwell.store.store import Store

CHANGES_AT_ONCE = 20


async def follow(
    store: Store, listener: Listener, filter: Filter, *, payloads: bool
) -> AsyncGenerator[list[Json]]:
    with store.async_reader() as read:
        while True:
            changes = await listener.next(CHANGES_AT_ONCE)
            if found := await read(lambda reader: records(reader, changes, filter, payloads)):  # noqa: B023
                yield found


def records(
    reader: Reader, changes: Sequence[Change], filter: Filter, payloads: bool
) -> list[Json]:
    changes = [change for change in changes if change.kind != "imported"]
    ids = [id for change in changes for id in change.attempts]
    attempts = {attempt.id: attempt for attempt in reader.attempts_by_id(ids)}
    touched = {attempt.event for attempt in attempts.values()}
    seqs = list(touched.union(change.forward.event for change in changes if change.forward))
    if filter.text:
        seqs = reader.narrow(filter, seqs)
    events = {event.seq: event_json(event) for event in reader.events(seqs, payloads=payloads)}

    found: list[Json] = []
    for change in changes:
        if change.message:
            found.append({"type": "notice", "message": change.message})
        for id in change.attempts:
            if (attempt := attempts.get(id)) and attempt.event in events:
                view = attempt_json(attempt)
                found.append({"type": change.kind, **events[attempt.event], "attempt": view})
        if change.forward and change.forward.event in events:
            view = forward_json(change.forward)
            found.append({"type": "forward", **events[change.forward.event], "forward": view})
    return found
