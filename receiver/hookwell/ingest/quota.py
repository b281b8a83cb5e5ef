"""The limit on stored requests that are not genuine, so that a stranger cannot fill the disk."""

import asyncio
from collections.abc import Sequence

from hookwell.config.live import LiveConfig
from hookwell.errors import StorageError
from hookwell.model import NewAttempt
from hookwell.render.units import format_size
from hookwell.store.feed import Change
from hookwell.store.recorder import RECOVERABLE, charge, worth
from hookwell.store.store import Store

EVICTED_AT_ONCE = 2000
SLACK = 0.002
"""The share of the limit that is freed beyond what is needed, so that not every request evicts."""
ACCEPTED_SHARE = 0.9
"""Accepted events are never deleted, so they must leave room for what a secret could recover."""
_ADVICE = "raise `unverified` under [limits] in hookwell.toml"


class Quota:
    def __init__(self, store: Store, config: LiveConfig) -> None:
        self._store, self._config = store, config
        self._uncommitted = 0
        """What the queued writes will add to the stored total, or take from it."""
        self._being_deleted: set[int] = set()
        self._notified: set[str] = set()

    def record(self, attempt: NewAttempt) -> asyncio.Future[None]:
        """Store the attempt if there is room for it, or if room can be made."""
        size, limit = charge(attempt), self._config.settings.limits.unverified
        if attempt.state in ("accepted", "failing"):
            limit = int(limit * ACCEPTED_SHARE)
        excess = self._store.reader.unverified_bytes() + self._uncommitted + size - limit
        own_worth = RECOVERABLE - 1 if attempt.state == "accepted" else worth(attempt.verification)
        if excess < -limit / 5:
            self._notified.clear()
        elif excess > 0 and (size > limit or not self._make_room(excess, own_worth)):
            return self._drop(attempt)
        return self._count_until_committed(self._store.recorder.record(attempt), size)

    def _make_room(self, needed: int, most_worth: int) -> bool:
        """Delete the oldest events of least worth, but never an accepted or pinned one."""
        slack, freed, seqs = self._config.settings.limits.unverified * SLACK, 0, []
        for seq, size, its_worth in self._evictable(most_worth, needed):
            if freed >= needed + (0 if its_worth == RECOVERABLE else slack):
                break
            seqs.append(seq)
            freed += size
        if freed < needed:
            return False
        self._being_deleted.update(seqs)
        deleting = self._count_until_committed(
            self._store.recorder.delete(seqs, unless_accepted=True), -freed
        )
        deleting.add_done_callback(lambda _: self._deleted(seqs))
        self._notify_once(f"so the oldest rejected ones make room. To keep more, {_ADVICE}")
        return True

    def _evictable(self, most_worth: int, needed: int) -> list[tuple[int, int, int]]:
        most = len(self._being_deleted) + EVICTED_AT_ONCE + needed // 1000
        found = self._store.reader.evictable(most_worth, most)
        return [row for row in found if row[0] not in self._being_deleted]

    def _deleted(self, seqs: Sequence[int]) -> None:
        self._being_deleted.difference_update(seqs)
        self._store.feed.publish(Change("other"))

    def _count_until_committed(
        self, write: asyncio.Future[None], size: int
    ) -> asyncio.Future[None]:
        def committed(_: object) -> None:
            self._uncommitted -= size

        self._uncommitted += size
        write.add_done_callback(committed)
        return write

    def _drop(self, attempt: NewAttempt) -> asyncio.Future[None]:
        self._notify_once(
            "and none can be deleted to make room, so some are not stored. Delete some with "
            f"`hookwell clear verified:false state:accepted`, or {_ADVICE}"
        )
        dropped: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if attempt.state in ("rejected", "probe"):
            dropped.set_result(None)
        else:  # What is not stored must not get its 2xx.
            dropped.set_exception(StorageError())
            dropped.exception()
        return dropped

    def _notify_once(self, consequence: str) -> None:
        if consequence not in self._notified:
            self._notified.add(consequence)
            limit = format_size(self._config.settings.limits.unverified)
            self._store.feed.notify(
                f"Unverified requests fill their limit of {limit}, {consequence}."
            )
