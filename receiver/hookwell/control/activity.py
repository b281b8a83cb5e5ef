"""Turns the feed's changes into records: a line each in the log and in the live stream."""

import shlex
from collections.abc import AsyncGenerator, Sequence
from functools import lru_cache

from hookwell.filters import Filter
from hookwell.model import Attempt, Json
from hookwell.render.mask import mask_forward
from hookwell.render.text import quote_if_needed
from hookwell.render.views import attempt_json, event_json, forward_json, payload_json
from hookwell.store.feed import Change, Listener
from hookwell.store.outbox import StoredRoute
from hookwell.store.reader import Reader
from hookwell.store.store import Store

CHANGES_AT_ONCE = 20
_compiled = lru_cache(64)(Filter)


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
    routes = reader.routes()

    found: list[Json] = []
    for change in changes:
        if change.message:
            found.append({"type": "notice", "message": change.message})
        for id in change.attempts:
            if (attempt := attempts.get(id)) and (event := events.get(attempt.event)):
                record = {"type": change.kind, **event, "attempt": attempt_json(attempt)}
                if payloads and event["changed"] and reader.has(id):
                    record["attempt"]["payload"] = payload_json(reader.payload(id))
                if routes and (hint := _not_forwarded(reader, event, attempt, routes)):
                    record["not_forwarded"] = hint
                found.append(record)
        if change.forward and change.forward.event in events:
            view = forward_json(mask_forward(change.forward))
            found.append({"type": "forward", **events[change.forward.event], "forward": view})
    return found


def _not_forwarded(
    reader: Reader, event: Json, attempt: Attempt, routes: Sequence[StoredRoute]
) -> str | None:
    """Why an attempt that got its 2xx will not reach the app, where that may come as a surprise."""
    if attempt.state != "accepted":
        return None
    if attempt.reason and not routes[0].unverified:
        return "to pass unverified requests on, start with --forward-unverified"
    changed = attempt.changed and event["verified"] and event["app"] != "error"
    if attempt.duplicate and (changed or _came_before_its_route(reader, event, routes)):
        if any(forward.attempt == attempt.id for forward in reader.forwards([attempt.event])):
            return None
        replay = ["hookwell", "replay", f"id:{quote_if_needed(event['id'])}"]
        return f"`{shlex.join(replay)} --attempt {reader.attempt_number(attempt)}` sends it"
    return None


def _came_before_its_route(reader: Reader, event: Json, routes: Sequence[StoredRoute]) -> bool:
    """A route matches the event, but was added later, so the event was never forwarded."""
    if event["app"] or reader.is_unrouted_or_forwarded(event["seq"]):
        return False
    return any(reader.narrow(_compiled(route.filter), [event["seq"]]) for route in routes)
