"""Recovering deliveries that were rejected only because their secret had not been entered yet."""

import asyncio
from collections.abc import Sequence

from hookwell.config.live import LiveConfig
from hookwell.filters import Filter
from hookwell.model import Attempt, Event, NewAttempt, Request, State, Verification, is_success
from hookwell.senders.keyring import EPOCH
from hookwell.store.feed import Change
from hookwell.store.restore import Restorer
from hookwell.store.store import Store

EVENTS_AT_ONCE = 100
_WRONG_SECRET = ("bad-signature", "old-secret", "wrong-subject")
_UNKNOWN_SENDER = ("unsigned", "malformed")
_CANDIDATES = Filter("verified:false -state:probe")


class Recovery:
    def __init__(self, store: Store, config: LiveConfig) -> None:
        self._store, self._config = store, config
        self._lock = asyncio.Lock()

    async def run(self) -> int:
        async with self._lock:  # Two at once would take apart what the other has just recovered.
            return await _recover(self._store, self._config)


async def _recover(store: Store, config: LiveConfig) -> int:
    """Judge unverified attempts again, each as of its arrival. Counts the events recovered."""
    await store.writer.flush()
    with store.async_reader() as read:
        seqs = await read(lambda reader: reader.find(_CANDIDATES, -1, newest_first=False))
    recovered = 0
    for start in range(0, len(seqs), EVENTS_AT_ONCE):
        for portion in store.reader.portions(seqs[start : start + EVENTS_AT_ONCE]):
            events = store.reader.events(portion)
            if changed := [event.seq for event in events if await _changes(store, config, event)]:
                recovered += await _refile(store, config, changed)
    return recovered


async def _changes(store: Store, config: LiveConfig, event: Event) -> bool:
    for attempt in store.reader.attempts(event.seq):
        await asyncio.sleep(0)  # Deliveries go first.
        if attempt.reason in (*_WRONG_SECRET, *_UNKNOWN_SENDER) and store.reader.has(attempt.id):
            request, _ = store.reader.exchange(attempt.id)
            if attempt.reason in _WRONG_SECRET or _has_a_sender_now(config, event, request):
                finding = await config.worker.verify(request, attempt.received)
                if _overturns(finding, event, attempt):
                    return True
    return False


def _has_a_sender_now(config: LiveConfig, event: Event, request: Request) -> bool:
    return config.verifier.recognise(request).name not in (EPOCH, event.sender)


def _overturns(finding: Verification, event: Event, attempt: Attempt) -> bool:
    """Its secret is known now, or its sender has been described."""
    if attempt.reason in _UNKNOWN_SENDER:
        return finding.sender not in (event.sender, "unknown", EPOCH)
    found_secret = attempt.reason in _WRONG_SECRET and finding.reason not in _WRONG_SECRET
    return found_secret and not finding.probe


async def _refile(store: Store, config: LiveConfig, seqs: Sequence[int]) -> int:
    """Take these rows apart, and file each of their attempts again.

    A forgery that shared a row with a recovered attempt stays behind in a rejected row.
    """
    reader = store.reader  # It sees the rows as they were until the transaction ends.
    genuine: dict[int, tuple[str, str]] = {}
    async with store.writer.transaction() as connection:
        restorer, events = Restorer(connection), reader.events(seqs)
        await restorer.remove(events)
        for event in events:
            for attempt in reader.attempts(event.seq):
                arrival = await _judge_again(store, config, event, attempt)
                await restorer.file([arrival])
                if arrival.finding.verified:
                    genuine[attempt.id] = arrival.finding.sender, arrival.finding.id
            await restorer.restore(event.seq, event.pinned, reader.forwards([event.seq]))
    store.feed.publish(Change("recovered", list(genuine)))
    return len(set(genuine.values()))


async def _judge_again(
    store: Store, config: LiveConfig, event: Event, attempt: Attempt
) -> NewAttempt:
    request, reply = store.reader.exchange(attempt.id)
    finding = await config.worker.verify(request, attempt.received)
    if not _overturns(finding, event, attempt):
        finding.reason, finding.explanation = attempt.reason, attempt.explanation
        finding.probe = False
    initial_state: State = "rejected" if event.state == "rejected" else "failing"
    return NewAttempt(
        attempt.id,
        request,
        finding,
        state_in_hindsight(initial_state, finding, attempt.status, was_rejected=True),
        status=attempt.status,
        outcome=attempt.outcome,
        duration=attempt.duration,
        step=attempt.step,
        reply=reply,
        imported=attempt.imported,
    )


def state_in_hindsight(
    initial_state: State, finding: Verification, status: int | None, *, was_rejected: bool
) -> State:
    """What an attempt that was answered long ago makes of its event under a new finding."""
    if initial_state == "failing" and is_success(status):
        return "accepted"
    return "recovered" if finding.verified and was_rejected else initial_state
