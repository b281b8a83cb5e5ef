"""Everything that is written about events and attempts."""

import asyncio
from collections.abc import Iterator, Sequence

import msgspec

from hookwell.filters import Sql
from hookwell.model import WRONG_SECRET, NewAttempt, Verification
from hookwell.payload.fingerprint import fingerprint
from hookwell.store.rows import among
from hookwell.store.writer import Row, Writer, inserts

NEW_ATTEMPTS = "new_attempts"
LARGE_ROW = 64 * 2**10
RECOVERABLE = 2
"""The highest `worth`."""
_ROW_OVERHEAD = 1000
"""Roughly what an attempt's other columns and its index entries take."""


def attempt_row(attempt: NewAttempt) -> Row:
    """The columns of the `new_attempts` view."""
    found, request = attempt.verification, attempt.request
    return (
        attempt.id,
        attempt.state,
        attempt.status,
        attempt.outcome,
        attempt.duration,
        attempt.step,
        # Python's sqlite3 binds an int much faster than a bool.
        int(attempt.refused),
        int(attempt.imported),
        int(attempt.routable),
        0 if found.secret else charge(attempt),
        0 if found.secret else worth(found),
        attempt.reply and msgspec.json.encode(attempt.reply),
        request.method,
        request.path,
        len(request.body),
        request.head,
        None if found.payload_is_body else request.body,
        found.sender,
        found.id,
        1 if found.secret else 0,
        found.name,
        found.message,
        found.namespace,
        found.resource_type,
        found.resource_id,
        found.subscription,
        found.secret,
        int(found.whole),
        found.checks,
        found.proof,
        found.reason,
        found.explanation,
        found.data_path,
        found.volatile,
        fingerprint(request.body) if found.payload is None else None,
        int(found.alphabet),
        found.excerpt,
        found.payload,
    )


def insert_attempts(attempts: Sequence[NewAttempt]) -> Iterator[Sql]:
    return inserts(NEW_ATTEMPTS, [*map(attempt_row, attempts)], large=any(map(_is_large, attempts)))


def _is_large(attempt: NewAttempt) -> bool:
    return len(attempt.request.body) + len(attempt.verification.payload or "") > LARGE_ROW


def charge(attempt: NewAttempt) -> int:
    """About how many bytes it takes. A small compressed body can hold a large payload."""
    found, request = attempt.verification, attempt.request
    decoded = 0 if found.payload_is_body else len(found.payload or found.excerpt or "")
    return len(request.head) + len(request.body) + decoded + _ROW_OVERHEAD


def worth(verification: Verification) -> int:
    """The priority of an unverified request when space runs out: 2 if a secret could recover it,
    1 if a sender's description could, and 0 if nothing could."""
    reason = verification.reason
    if reason in (*WRONG_SECRET, "expired", "not-yet-valid", "not-checked"):
        return RECOVERABLE
    return int(reason in (None, "unsigned", "unknown-signature") and not verification.probe)


class Recorder:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._last_id = 0

    def next_id(self, now: float) -> int:
        """The time in microseconds, nudged past the last id unless the clock was set back."""
        id = int(now * 1e6)
        if 0 <= self._last_id - id < 1_000_000:
            id = self._last_id + 1
        self._last_id = id
        return id

    def record(self, attempt: NewAttempt) -> asyncio.Future[None]:
        return self._writer.insert(NEW_ATTEMPTS, attempt_row(attempt), large=_is_large(attempt))

    def settle(self, attempt: NewAttempt, *also: Sql) -> asyncio.Future[None]:
        """Record how a stall ended."""
        reply = attempt.reply and msgspec.json.encode(attempt.reply)
        answer = attempt.id, attempt.state, attempt.status, attempt.outcome, attempt.duration, reply
        return self._writer.execute(
            Sql(
                "INSERT INTO late_answers VALUES (?, ?, ?, ?, ?, ?, ?)", (*answer, attempt.routable)
            ),
            *also,
        )

    def interrupt_stalls(self) -> None:
        """Close the stalls that a crash left open."""
        update = "UPDATE attempts SET outcome = 'interrupted' WHERE outcome = 'stalling'"
        self._writer.execute_until_committed(Sql(update))

    def explain_again(self, attempt: int, found: Verification) -> asyncio.Future[None]:
        """Say why a rejected attempt fails now, under secrets that have changed since."""
        return self._writer.execute(
            Sql(
                "UPDATE attempts SET reason = ?, explanation = ?, checks = ? WHERE id = ?",
                (found.reason, found.explanation, found.checks, attempt),
            ),
            Sql(
                "UPDATE events SET reason = ("
                "  SELECT reason FROM attempts WHERE event = seq ORDER BY id DESC LIMIT 1"
                ") WHERE seq = (SELECT event FROM attempts WHERE id = ?)",
                (attempt,),
            ),
        )

    def pin(self, seqs: Sequence[int], pinned: bool) -> asyncio.Future[None]:
        chosen = among("seq", seqs)
        return self._writer.execute(
            Sql(f"UPDATE events SET pinned = ? WHERE {chosen.text}", (pinned, *chosen.params))
        )

    def delete(self, seqs: Sequence[int], *, unless_accepted: bool = False) -> asyncio.Future[None]:
        """Delete events, but never a pinned one."""
        chosen = among("seq", seqs)
        spared = "pinned OR accepted_by IS NOT NULL" if unless_accepted else "pinned"
        return self._writer.execute(
            Sql(f"DELETE FROM events WHERE {chosen.text} AND NOT ({spared})", chosen.params)
        )
