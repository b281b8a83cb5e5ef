"""Waiting for events: woken by each commit, and looking only at what it touched."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from hookwell.control.misses import ARRIVED
from hookwell.filters import Filter
from hookwell.store.feed import Change
from hookwell.store.reader import Reader
from hookwell.store.store import Store


async def wait(store: Store, filter: Filter, count: int, timeout: float, new: bool) -> list[int]:
    """The seqs of `count` accepted or recovered events, or of fewer once the time is up."""
    wanted = filter & ARRIVED
    found: dict[int, None] = {}
    fresh: set[int] | None = set() if new else None
    with store.feed.listen() as listener, store.async_reader() as read:
        if not new:
            found = dict.fromkeys(await read(lambda r: r.find(wanted, count, newest_first=False)))
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while len(found) < count:
                    look = partial(_matches, await listener.next(), wanted, fresh)
                    found |= dict.fromkeys(await read(look))
    return list(found)[:count]


def _matches(
    changes: Sequence[Change], wanted: Filter, fresh: set[int] | None, reader: Reader
) -> list[int]:
    """`fresh` collects the events that were accepted during this wait, if only those count."""
    ids = {id for change in changes for id in change.attempts}
    touched = {attempt.event for attempt in reader.attempts_by_id(list(ids))}
    touched.update(change.forward.event for change in changes if change.forward)
    touched.update(seq for change in changes for seq in change.events)
    if fresh is not None:
        fresh.update(e.seq for e in reader.events(list(touched)) if e.accepted_by in ids)
        touched &= fresh
    return reader.narrow(wanted, list(touched))
