"""Waiting for events: woken by each commit, and looking only at what it touched."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from hookwell.control.messages import WaitQuery
from hookwell.control.misses import counted
from hookwell.filters import Filter
from hookwell.store.feed import Change
from hookwell.store.reader import Reader
from hookwell.store.store import Store


async def wait(store: Store, filter: Filter, query: WaitQuery) -> tuple[list[int], bool]:
    """The seqs that were found in time, and whether `quiet_for` passed with no match.

    With `quiet_for` it returns every match, so that its caller sees if there are too many.
    """
    now = asyncio.get_running_loop().time
    matches, deadline = _Matches(filter, query.new), now() + query.timeout
    with store.feed.listen() as listener, store.async_reader() as read:
        if not query.new:
            await read(partial(matches.find, -1 if query.quiet_for else query.count))
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                while len(matches.found) < query.count:
                    await read(partial(matches.update, await listener.next()))
        if not query.quiet_for or len(matches.found) < query.count:
            return list(matches.found)[: query.count], True
        quiet_until = now() + query.quiet_for
        while True:
            try:
                async with asyncio.timeout_at(quiet_until):
                    changes = await listener.next()
            except TimeoutError:
                return list(matches.found), True
            if await read(partial(matches.update, changes)):
                if now() > deadline:
                    return list(matches.found), False
                quiet_until = now() + query.quiet_for
            elif now() > quiet_until:  # With other traffic, the timeout above never fires.
                return list(matches.found), True


class _Matches:
    def __init__(self, filter: Filter, new: bool) -> None:
        self._filter, self._counted = filter, counted(filter)
        self._fresh: set[int] | None = set() if new else None
        """With `new`: the events that were accepted or refused during this wait."""
        self.found: dict[int, None] = {}

    def find(self, most: int, reader: Reader) -> None:
        self.found = dict.fromkeys(reader.find(self._counted, most, newest_first=False))

    def update(self, changes: Sequence[Change], reader: Reader) -> bool:
        """Add the matches among these changes. Returns whether a matching attempt came."""
        ids = {id for change in changes for id in change.attempts}
        attempts = reader.attempts_by_id(list(ids))
        attempted = {attempt.event for attempt in attempts}
        touched = attempted.union(change.forward.event for change in changes if change.forward)
        touched.update(seq for change in changes for seq in change.events)
        if self._fresh is not None:
            events = reader.events(list(attempted))
            self._fresh.update(e.seq for e in events if e.accepted_by in ids or not e.accepted_by)
            touched &= self._fresh
        self.found |= dict.fromkeys(reader.narrow(self._counted, list(touched)))
        delivered = [attempt.event for attempt in attempts if attempt.state != "probe"]
        return bool(attempted & self.found.keys() or reader.narrow(self._filter, delivered))
