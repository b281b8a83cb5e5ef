"""Bringing a format 1 database up to today's format.

Its rows are copied into a new file, which takes the old one's place only once it is whole. So a
crash or a full disk leaves the old file as it was.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path

import msgspec

from hookwell.config.destination import Destination
from hookwell.config.urls import resolved_url
from hookwell.errors import HookwellError, StorageError
from hookwell.http_messages import Reply, Request
from hookwell.model import DEFAULT_SECRET, NewAttempt, Verification
from hookwell.payload import search
from hookwell.render.progress import with_progress
from hookwell.senders import UNKNOWN
from hookwell.senders.catalog import Catalog
from hookwell.senders.extraction import excerpt
from hookwell.senders.keyring import Keyring
from hookwell.senders.verifier import Verifier
from hookwell.store.recorder import insert_attempts
from hookwell.store.schema import EVENTS, check_whole, explaining_failure

_REFUSALS = (400, 401, 408, 413)
_LARGEST_BODY = 2**30
_FAILED_CHECK = {
    **dict.fromkeys(("bad-signature", "old-secret", "unsigned"), "signature"),
    **dict.fromkeys(("expired", "not-yet-valid"), "times"),
    "wrong-issuer": "issuer",
    "wrong-subject": "subject",
    "wrong-algorithm": "algorithm",
    "missing-claim": "claims",
    "malformed": "format",
}
# The first attempt goes first, as it gives the event its seq.
_ATTEMPTS = """SELECT a.*, seq, e.id AS event_id, sender, name, state, attempts, accepted_by,
        pinned, namespace, resource_type, resource_id, message, payload
    FROM events AS e CROSS JOIN attempts AS a ON a.event = seq ORDER BY seq, a.id != seq, a.id"""


def upgrade(path: Path, senders: Catalog) -> None:
    """The caller holds the directory's lock."""
    verifier = Verifier(senders, Keyring([]), _LARGEST_BODY)
    with explaining_failure(path), closing(_open_alone(path)) as old, EVENTS.replacing(path) as new:
        new.execute("BEGIN")
        (total,) = old.execute("SELECT coalesce(sum(total), 0) FROM groups").fetchone()
        old.row_factory = sqlite3.Row
        events = groupby(old.execute(_ATTEMPTS), lambda row: row["seq"])
        for _, rows in with_progress(events, f"Upgrading {path.name}", total):
            _copy_event(new, rows, verifier)
        _copy_forwards(old, new)
        new.execute("COMMIT")
        old.close()  # This empties its log, which the new file must not inherit.


def _open_alone(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, timeout=2)
    try:
        # SQLite 3.34 cannot parse the old triggers, and this makes it skip them.
        connection.execute("PRAGMA writable_schema = ON")
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        check_whole(connection, path)
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except (sqlite3.Error, StorageError):
        connection.close()
        raise
    return connection


def _copy_event(new: sqlite3.Connection, rows: Iterator[sqlite3.Row], verifier: Verifier) -> None:
    for row in rows:
        for statement in insert_attempts([_attempt(row, verifier)]):
            new.execute(*statement)
    if row["pinned"] or row["attempts"] > 1:
        keep = "UPDATE events SET pinned = ?, accepted_by = ? WHERE seq = ?"
        new.execute(keep, (row["pinned"], row["accepted_by"], row["seq"]))


def _attempt(row: sqlite3.Row, verifier: Verifier) -> NewAttempt:
    request, reason = Request.from_head(row["head"], row["body"]), row["reason"]
    answered_as_refused = row["status"] in _REFUSALS and not row["step"]
    rejected = bool(reason) and (row["state"] == "rejected" or answered_as_refused)
    reply = row["reply"] and msgspec.json.decode(row["reply"], type=Reply)
    if rejected and answered_as_refused and not reply:
        reply = Reply.refusal(reason)
    return NewAttempt(
        row["id"],
        request,
        _verification(row, request, verifier),
        admitted=not rejected,
        # An import that had no secret yet rejected attempts that were not refused when they came.
        refused=bool(row["recovered"])
        or (rejected and (answered_as_refused or not row["imported"])),
        status=row["status"],
        outcome=row["outcome"],
        duration=row["duration"],
        step=row["step"],
        reply=reply,
        imported=bool(row["imported"]),
        routable=False,
    )


def _verification(row: sqlite3.Row, request: Request, verifier: Verifier) -> Verification:
    """The old verdict, with the payload that this attempt carried."""
    known = verifier.senders.get(row["sender"])
    sender, reason, is_first = (
        known or verifier.senders[UNKNOWN],
        row["reason"],
        row["id"] == row["seq"],
    )
    whole = reason not in ("too-large", "incomplete")
    facts = (row[name] for name in ("name", "message", "namespace", "resource_type", "resource_id"))
    found = Verification(row["sender"], row["event_id"], *facts)
    found.payload = row["payload"] if is_first else None
    if found.payload is None and whole and request.body:  # Format 1 kept only the first, if JSON.
        for reader in (sender, verifier.senders[UNKNOWN]):
            with suppress(HookwellError):
                draft = verifier.draft(reader.name, request)
                if reader is known and not is_first and row["sender"] != UNKNOWN:
                    found = msgspec.structs.replace(reader.extraction.describe(draft), id=found.id)
                found.payload = draft.payload and draft.payload.text
                break
    found.payload_is_body = found.payload is not None and found.payload.encode() == request.body
    found.excerpt = excerpt(request.body) if found.payload is None else None
    found.alphabet = search.alphabet(found.payload or found.excerpt or "")
    found.data_path, found.volatile = sender.extraction.data_path, sender.extraction.volatile
    found.subscription, found.proof, found.whole = row["subscription"], sender.scheme.proof, whole
    found.reason, found.explanation = reason, row["explanation"]
    found.probe = row["state"] == "probe" and not reason
    if row["genuine"]:
        found.secret = DEFAULT_SECRET
        found.checks = known.scheme.passed if known else "+request +signature"
    elif reason:  # Which checks ran before this one was not recorded.
        found.checks = "-" + _FAILED_CHECK.get(reason, "request")
    return found


def _copy_forwards(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    sql = """SELECT f.*, a.id AS attempt, a.head FROM forwards AS f
        CROSS JOIN events ON seq = f.event
        CROSS JOIN attempts AS a ON a.id = coalesce(accepted_by, seq) ORDER BY f.id"""
    columns = ["event", "attempt", "kind", "result", "sent", "signed_afresh"]
    columns += ["status", "error", "duration", "body"]
    insert = f"""INSERT INTO forwards (destination, url, tries, {", ".join(columns)})
        VALUES (?, ?, ?{", ?" * len(columns)})"""
    for row in old.execute(sql):
        destination = Destination(row["destination"]).name
        url = resolved_url(destination, Request.from_head(row["head"], b"").path)
        new.execute(insert, (destination, url, bool(row["sent"]), *(row[name] for name in columns)))
    unrouted = "SELECT accepted_by FROM unrouted JOIN events ON seq = event WHERE accepted_by"
    new.executemany("INSERT INTO unrouted VALUES (?)", map(tuple, old.execute(unrouted)))
    if old.execute("SELECT forwarding FROM meta").fetchone()[0]:
        new.execute("INSERT INTO routes VALUES ('', '', 0)")
