"""Recovering deliveries that were rejected before their secret or sender was known."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from hookwell.config.live import LiveConfig
from hookwell.filters import Filter
from hookwell.model import WRONG_SECRET, Attempt, Event, NewAttempt, Verification, encode_checks
from hookwell.outbound.forward import Forwarder
from hookwell.senders import UNKNOWN
from hookwell.senders.labels import anonymous_id
from hookwell.store.feed import Change
from hookwell.store.restore import Restorer
from hookwell.store.store import Store

EVENTS_AT_ONCE = 100
_CANDIDATES = Filter("verified:false -state:probe")


class Recovery:
    def __init__(self, store: Store, config: LiveConfig, forwarder: Forwarder) -> None:
        self._store, self._config, self._forwarder = store, config, forwarder
        self._lock = asyncio.Lock()
        self._runs = self._unreported = 0

    async def run(self) -> int:
        """Verify unverified attempts again, each as of its arrival. Counts the events recovered.

        If runs overlap, the last reports the whole count, as its secret is the likeliest cause.
        """
        self._runs += 1
        try:
            with self._forwarder.routing_paused():
                # Two runs at once would delete what the other has just stored.
                async with self._lock:
                    await self._recover_all()
        finally:
            self._runs -= 1
        recovered = 0 if self._runs else self._unreported
        self._unreported -= recovered
        return recovered

    async def _recover_all(self) -> None:
        reader = self._store.reader
        await self._store.writer.flush()
        with self._store.async_reader() as read:
            seqs = await read(lambda reader: reader.find(_CANDIDATES, -1, newest_first=False))
        for start in range(0, len(seqs), EVENTS_AT_ONCE):
            for portion in reader.portions(seqs[start : start + EVENTS_AT_ONCE]):
                self._unreported += await self._recover(reader.events(portion))
        await self._store.writer.flush()

    async def _recover(self, events: Sequence[Event]) -> int:
        changed = [event.seq for event in events if await self._verdict_changes(event)]
        return await self._store_again(changed) if changed else 0

    async def _verdict_changes(self, event: Event) -> bool:
        """Also updates the reason of each attempt that still fails, but now for another reason."""
        reader = self._store.reader
        for attempt in reader.attempts(event.seq):
            await asyncio.sleep(0)  # Deliveries go first.
            if not (attempt.reason and attempt.whole and reader.has(attempt.id)):
                continue
            found = await self._config.worker.verify(
                reader.exchange(attempt.id)[0], attempt.received
            )
            if _is_new_verdict(found, event, attempt):
                return True
            if _explains_better(found, event, attempt):
                self._store.recorder.explain_again(attempt.id, found)
        return False

    async def _store_again(self, seqs: Sequence[int]) -> int:
        """Delete these events, and store each of their attempts again with its new verdict.

        A forgery that shared an event with a recovered attempt stays behind in a rejected one.
        """
        reader = self._store.reader  # It sees the rows as they were until the transaction ends.
        recovered: dict[int, tuple[str, str]] = {}
        async with self._store.writer.transaction() as connection:
            restorer, events = Restorer(connection), reader.events(seqs)
            await restorer.delete_but_keep_forwards(seqs)
            for event in events:
                for attempt in reader.attempts(event.seq):
                    new = await self._verify_again(event, attempt)
                    await restorer.add([new])
                    if attempt.reason and not new.verification.reason:
                        recovered[attempt.id] = new.verification.sender, new.verification.id
                    if event.pinned:
                        await restorer.pin(attempt.id)
            await restorer.reattach_forwards()
        self._store.feed.publish(Change("recovered", list(recovered)))
        return len(set(recovered.values()))

    async def _verify_again(self, event: Event, attempt: Attempt) -> NewAttempt:
        request, reply = self._store.reader.exchange(attempt.id)
        found = await self._config.worker.verify(request, attempt.received)
        if not attempt.reason or not attempt.whole or not _is_new_verdict(found, event, attempt):
            found = replace(
                found, sender=event.sender, id=event.id, secret="", probe=False, whole=attempt.whole
            )
            if not _explains_better(found, event, attempt):
                found.reason, found.explanation = attempt.reason, attempt.explanation
                found.checks = encode_checks(attempt.checks)
        elif found.anonymous:
            found.id = anonymous_id(found.id, event.seq)
        return NewAttempt(
            attempt.id,
            request,
            found,
            admitted=found.reason is None or attempt.state != "rejected",
            refused=attempt.refused,
            status=attempt.status,
            outcome=attempt.outcome,
            duration=attempt.duration,
            step=attempt.step,
            reply=reply,
            imported=attempt.imported,
            # Only what is newly recovered is routed: the rest may be older than the routes.
            routable=not attempt.imported and found.reason is None and bool(attempt.reason),
        )


def _is_new_verdict(found: Verification, event: Event, attempt: Attempt) -> bool:
    """It is genuine now, or it turns out to be another sender's."""
    if found.probe or found.reason == "not-checked":
        return False
    described = found.sender not in (event.sender, UNKNOWN)
    return found.reason is None or described or attempt.reason == "not-checked"


def _explains_better(found: Verification, event: Event, attempt: Attempt) -> bool:
    if attempt.reason not in WRONG_SECRET or found.reason in (None, "not-checked"):
        return False
    return found.sender == event.sender and found.explanation != attempt.explanation
