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
from hookwell.audit.sender.quiet_time import GROWTH
from hookwell.audit.sender.result import Audit
from hookwell.filters import Filter
from hookwell.model import Event
from hookwell.store.reader import Reader

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender

LAST_ATTEMPTS = 200
MOST_EVENTS = 10_000
"""Of each of the kinds below, the newest."""
QUIET = 60

_TELLING = ("attempts:>1", "attempts:1 -status:200")
"""One attempt that got a 200 says nothing about retries."""


def findings(reader: Reader, event: Event) -> list[Verdict]:
    """The warnings and failures that one event's attempts show. Silence counts for nothing here."""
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
    """One for each sender. `listening` is the time over which a receiver is known to have run."""
    filter &= Filter("-state:probe")
    kinds = [reader.find(filter & Filter(kind), MOST_EVENTS) for kind in _TELLING]
    attempts = reader.attempts_of([seq for seqs in kinds for seq in seqs])
    by_sender: defaultdict[str, list[Delivery]] = defaultdict(list)
    for delivery in group(reader, load(reader, attempts)):
        by_sender[delivery.first.event.sender].append(delivery)
    for name, deliveries in sorted(by_sender.items()) or [("", [])]:
        for delivery in deliveries:
            # A stopped receiver hears no retry, so its silence is no evidence.
            if listening and listening[0] <= delivery.last.start:
                delivery.silence = listening[1] - delivery.last.end
                delivery.over = delivery.silence > _patience(delivery, senders.get(name), quiet_for)
        audit = Audit(cases, deliveries, senders.get(name), name_events=True)
        if MOST_EVENTS in map(len, kinds):
            audit.notes.append(
                f"Of the events that failed or were retried, only the newest {MOST_EVENTS:,} "
                "were judged. Add until: to the filter for older ones."
            )
        yield audit


def _patience(delivery: Delivery, sender: "Sender | None", quiet_for: float | None) -> float:
    """How long a silence it takes to expect no more attempts."""
    last = delivery.last
    if last.attempt.outcome in ("stalling", "interrupted"):
        return math.inf
    if quiet_for is not None:
        return last.retry_after + quiet_for
    expected = [QUIET, *(GROWTH * wait for wait in delivery.waits)]
    if len(delivery.attempts) == 1 and last.retry_is_due and not (sender and sender.retries.stated):
        return math.inf  # Its first retry may be hours away.
    if last.failed and (described := Policy.described(sender)):
        expected.append(2 * described.wait_after(len(delivery.attempts)))
    return last.retry_after + max(expected)
