"""The disk budget for requests that are not genuine, so that a stranger cannot fill the disk."""

import asyncio
import time

from hookwell.config.live import LiveConfig
from hookwell.errors import StorageError
from hookwell.model import UNREAD, NewAttempt, Verification
from hookwell.render.units import format_size
from hookwell.senders.base import Rejection
from hookwell.store.store import Store

_ROW_OVERHEAD = 1000  # As the schema counts it.


class Quota:
    def __init__(self, store: Store, config: LiveConfig) -> None:
        self._store = store
        self._config = config
        self._uncommitted = 0
        self._reported = False

    def record(self, arrival: NewAttempt) -> asyncio.Future[None]:
        """Store the attempt if there is room for it."""
        request, finding = arrival.request, arrival.finding
        decoded = len(finding.payload or "") + len(finding.searchable or "")
        size = len(request.head) + len(request.body) + decoded + _ROW_OVERHEAD
        used = self._store.reader.unverified_bytes() + self._uncommitted
        if used + size > self._config.settings.limits.unverified:
            return self._drop(arrival)
        self._reported = False
        self._uncommitted += size
        recorded = self._store.recorder.record(arrival)
        recorded.add_done_callback(lambda _: self._release(size))
        return recorded

    def _release(self, size: int) -> None:
        self._uncommitted -= size

    def _drop(self, arrival: NewAttempt) -> asyncio.Future[None]:
        if not self._reported:
            self._reported = True
            self._report()
        dropped: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if arrival.state in ("rejected", "probe"):
            dropped.set_result(None)
        else:  # Under --accept-unverified, what is not stored must not get its 2xx.
            dropped.set_exception(StorageError())
            dropped.exception()
        return dropped

    def _report(self) -> None:
        limit = format_size(self._config.settings.limits.unverified)
        message = (
            f"Unverified requests fill their limit of {limit}, so more of them are not stored: "
            "run `hookwell clear verified:false`, or raise `unverified` under [limits] in "
            "hookwell.toml."
        )
        finding = Verification(
            "unknown", "unverified-limit", "(not stored)", "The limit is reached"
        )
        Rejection("too-large", message).mark(finding)
        id = self._store.recorder.next_id(time.time())
        self._store.recorder.record(NewAttempt(id, UNREAD, finding, "rejected", 413))
        self._store.feed.notify(message)
