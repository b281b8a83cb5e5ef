"""Verdicts on attempts that are stored already."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from hookwell.audit.report import Verdict
from hookwell.audit.sender.attempts import load
from hookwell.audit.sender.cases import CASES, judge
from hookwell.audit.sender.deliveries import Delivery, group
from hookwell.audit.sender.policy import Policy
from hookwell.audit.sender.quiet_time import MAX_GROWTH
from hookwell.audit.sender.result import Audit
from hookwell.filters import Filter
from hookwell.model import Event
from hookwell.store.reader import Reader

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender

LAST_ATTEMPTS = 200
"""How many of one event's attempts `findings` reads."""
MAX_EVENTS = 10_000
"""How many of the newest events are read for each of the filters below."""
MIN_SILENCE = 60

_RELEVANT = ("attempts:>1", "attempts:1 -status:200")
"""One attempt that got a 200 says nothing about retries."""


def findings(reader: Reader, event: Event) -> list[Verdict]:
    """The warnings and failures in one event's attempts. A missing retry is not among them."""
    if event.state == "probe":
        return []
    deliveries = group(reader, load(reader, reader.attempts(event.seq, last=LAST_ATTEMPTS)))
    verdicts = (judge(name, deliveries) for name in CASES)
    return [verdict for verdict in verdicts if verdict.verdict in ("warn", "fail")]


def audit_stored(
    reader: Reader,
    filter: Filter,
    cases: Sequence[str],
    senders: Mapping[str, "Sender"],
    listening: tuple[float, float] | None,
    quiet_for: float | None,
) -> Iterator[Audit]:
    """An audit for each sender. `listening` is a period in which a receiver was surely running."""
    filter &= Filter("-state:probe")
    kinds = [reader.find(filter & Filter(kind), MAX_EVENTS) for kind in _RELEVANT]
    attempts = reader.attempts_of([seq for seqs in kinds for seq in seqs])
    by_sender: defaultdict[str, list[Delivery]] = defaultdict(list)
    for delivery in group(reader, load(reader, attempts)):
        by_sender[delivery.first.event.sender].append(delivery)
    for name, deliveries in sorted(by_sender.items()) or [("", [])]:
        for delivery in deliveries:
            # While the receiver was stopped, a retry may have come unseen.
            if listening and listening[0] <= delivery.last.start:
                delivery.silence = listening[1] - delivery.last.end
                delivery.finished = delivery.silence > _silence_needed(
                    delivery, senders.get(name), quiet_for
                )
        audit = Audit(cases, deliveries, senders.get(name), name_events=True)
        if MAX_EVENTS in map(len, kinds):
            audit.notes.append(
                f"Of the events that failed or were retried, only the newest {MAX_EVENTS:,} "
                "were judged. Add until: to the filter for older ones."
            )
        yield audit


def _silence_needed(delivery: Delivery, sender: "Sender | None", quiet_for: float | None) -> float:
    """After this many seconds of silence, we expect no more attempts."""
    last = delivery.last
    if last.attempt.outcome in ("stalling", "interrupted"):
        return math.inf
    if quiet_for is not None:
        return last.retry_after + quiet_for
    expected = [MIN_SILENCE, *(MAX_GROWTH * wait for wait in delivery.waits)]
    if len(delivery.attempts) == 1 and last.is_retryable and not (sender and sender.retries.stated):
        return math.inf  # Its first retry may be hours away.
    if last.failed and (described := Policy.described(sender)):
        expected.append(2 * described.wait_after(len(delivery.attempts)))
    return last.retry_after + max(expected)
