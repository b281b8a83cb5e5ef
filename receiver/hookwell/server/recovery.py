"""Recovering deliveries that were rejected only because their secret had not been entered yet."""

import asyncio
from collections.abc import Sequence

import msgspec

from hookwell.filters import Filter
from hookwell.model import Arrival, Attempt, Finding, Reply, Request, State, is_success
from hookwell.server.core import Core
from hookwell.server.feed import Change
from hookwell.store.journal import file_arrivals
from hookwell.store.reader import among
from hookwell.store.threaded import ThreadedReader

_WRONG_SECRET = ("bad-signature", "old-secret", "wrong-subject")
_CANDIDATES = Filter("verified:false -state:probe")
EVENTS_AT_ONCE = 100


def refile(
    attempt: Attempt, request: Request, reply: Reply | None, finding: Finding, state: State
) -> Arrival:
    """A stored attempt under a new finding. `state` is its standing before it was answered."""
    if state == "failing" and is_success(attempt.status):
        state = "accepted"
    elif finding.verified and (attempt.recovered or attempt.reason):
        state = "recovered"
    history = attempt.status, attempt.outcome, attempt.duration, attempt.step, reply
    return Arrival(attempt.id, request, finding, state, *history)


async def recover(core: Core) -> int:
    """Judge unverified attempts again, each as of its arrival. Returns how many were recovered."""
    async with core.recovering:  # Two at once would take apart what the other has just recovered.
        return await _recover(core)


async def _recover(core: Core) -> int:
    await core.journal.writer.flush()
    recovered = 0
    with ThreadedReader(core.directory) as read:
        pages = await read(lambda reader: list(reader.pages(_CANDIDATES)))
    for page in pages:
        for start in range(0, len(page), EVENTS_AT_ONCE):
            for seqs in core.reader.portions(page[start : start + EVENTS_AT_ONCE]):
                if findings := await _judge_again(core, seqs):
                    recovered += await _refile(core, findings)
    return recovered


async def _judge_again(core: Core, seqs: Sequence[int]) -> dict[int, Finding]:
    """The new findings, by attempt, where the right secret is known now."""
    findings = {}
    for attempt in core.reader.attempts_where("event", seqs):
        if attempt.reason in _WRONG_SECRET and core.reader.attempts_where("id", [attempt.id]):
            request, _ = core.reader.exchange(attempt.id)
            finding = await core.examiner.examine(request, attempt.received)
            if finding.reason not in _WRONG_SECRET:
                findings[attempt.id] = finding
            await asyncio.sleep(0)  # Deliveries go first.
    return findings


async def _refile(core: Core, findings: dict[int, Finding]) -> int:
    """Take apart the rows that hold these attempts, and file all that was in them again.

    A forgery that shared a row with a recovered attempt stays behind in a rejected row.
    """
    reader = core.reader
    async with core.journal.writer.transaction() as connection:
        seqs = sorted({attempt.event for attempt in reader.attempts_where("id", list(findings))})
        events = {event.seq: event for event in reader.events(seqs)}
        arrivals = []
        for attempt in reader.attempts_where("event", seqs):
            request, reply = reader.exchange(attempt.id)
            finding = findings.get(attempt.id) or await _as_before(core, attempt, request)
            was_admitted = events[attempt.event].state != "rejected"
            standing: State = "failing" if was_admitted else "rejected"
            arrivals.append(refile(attempt, request, reply, finding, standing))
        chosen = among("seq", seqs)
        await connection.execute(f"DELETE FROM events WHERE {chosen.text}", chosen.params)
        await file_arrivals(connection, arrivals)
        pinned = among("id", [seq for seq, event in events.items() if event.pinned])
        await connection.execute(
            f"UPDATE events SET pinned = 1 WHERE seq IN (SELECT event FROM attempts"
            f" WHERE {pinned.text})",
            pinned.params,
        )
    genuine = [a for a in arrivals if a.finding.verified and a.id in findings]
    core.feed.publish(Change("recovered", [arrival.id for arrival in genuine]))
    return len({(arrival.finding.sender, arrival.finding.id) for arrival in genuine})


async def _as_before(core: Core, attempt: Attempt, request: Request) -> Finding:
    """What the request says about itself, under the verdict that it got at the time."""
    finding = await core.examiner.examine(request, attempt.received)
    if finding.verified and attempt.reason in _WRONG_SECRET:  # It joined the row just now.
        return finding
    return msgspec.structs.replace(finding, reason=attempt.reason, explanation=attempt.explanation)
