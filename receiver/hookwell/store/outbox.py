"""Everything that is written about deliveries to the user's app."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from hookwell.filters import Filter, Sql
from hookwell.model import Forward

_OUTCOME = "result", "sent", "signed_afresh", "tries", "status", "error", "duration", "body"
_WAITING = "latest AND result = 'waiting' AND destination = ?"


class StoredRoute(NamedTuple):
    destination: str
    filter: str
    unverified: bool
    """It also takes what was let in without verification."""


def set_routes(routes: Sequence[StoredRoute]) -> list[Sql]:
    inserts = (Sql("INSERT INTO routes VALUES (?, ?, ?)", tuple(route)) for route in routes)
    return [Sql("DELETE FROM routes"), *inserts]


def route(routes: Sequence[StoredRoute], up_to: int = 2**62) -> list[Sql]:
    """Queue a forward for each route that matches each unrouted attempt, up to that id."""
    statements = []
    for destination, filter, unverified in routes:
        matches = Filter(filter).attempt_condition
        insert = f"""INSERT INTO routings
            SELECT attempt, seq, ?, resolved_url(?, path), ?, version,
                duplicate AND (verified OR NOT changed)
            FROM unrouted CROSS JOIN attempt_details USING (attempt)
            WHERE attempt <= ? AND (reason IS NULL OR ?) AND {matches.text} ORDER BY attempt"""
        values = destination, destination, filter, up_to, unverified, *matches.params
        statements.append(Sql(insert, values))
    return [*statements, Sql("DELETE FROM unrouted WHERE attempt <= ?", (up_to,))]


def move(old: str, new: str, filter: str) -> Sql:
    """Move waiting forwards to another destination, unless it has the event already."""
    update = f"""UPDATE forwards SET destination = ?, status = NULL, error = NULL,
            url = resolved_url(?, (SELECT path FROM attempts WHERE id = attempt))
        WHERE id IN (SELECT id FROM forwards AS f WHERE {_WAITING} AND filter = ? AND NOT EXISTS (
            SELECT 1 FROM forwards WHERE event = f.event AND attempt = f.attempt
                AND +destination = ? AND kind = 'forward'
        ))"""
    return Sql(update, (new, new, old, filter, new))


def give_up(destination: str, why: str, only: int | None = None) -> Sql:
    """Mark the forwards that wait for a destination as errors: all of them, or `only` one."""
    update = f"""UPDATE forwards SET result = 'error', status = NULL, error = ?,
        sent = (julianday('now') - 2440587.5) * 86400, duration = 0 WHERE {_WAITING}"""
    return Sql(f"{update} AND id = coalesce(?, id)", (why, destination, only))


def retire_errors(event: int, successor: str, destinations: Sequence[str]) -> Sql:
    """Errors at destinations that are no longer in use stop counting, if `successor` is new to the
    event and so has taken their place."""
    update = """UPDATE forwards SET latest = 0 WHERE event = ? AND +result = 'error'
        AND kind != 'replay' AND destination NOT IN (SELECT value FROM json_each(?))
        AND NOT EXISTS (
            SELECT 1 FROM forwards AS f
            WHERE f.event = forwards.event AND +f.destination = ? AND f.kind != 'replay'
        )"""
    return Sql(update, (event, json.dumps(destinations), successor))


def update(forward: Forward) -> Sql:
    """Record how a queued forward went, or why it still waits."""
    columns = _outcome(forward)
    assignments = ", ".join(f"{column} = ?" for column in columns)
    still = " AND result = 'waiting'" if forward.result == "waiting" else ""
    sql = f"UPDATE forwards SET {assignments} WHERE id = ? AND destination = ?{still}"
    return Sql(sql, (*columns.values(), forward.id, forward.destination))


def add(forward: Forward) -> Sql:
    """Record a delivery that never queued, unless its attempt has been deleted since."""
    names = "kind", "destination", "url", "edited"
    columns = {name: getattr(forward, name) for name in names} | _outcome(forward)
    return Sql(
        f"INSERT INTO forwards (event, attempt, {', '.join(columns)})"
        f" SELECT event, id{', ?' * len(columns)} FROM attempts WHERE id = ?",
        (*columns.values(), forward.attempt),
    )


def _outcome(forward: Forward) -> dict[str, Any]:
    request = forward.request
    return {column: getattr(forward, column) for column in _OUTCOME} | {
        "headers": json.dumps(forward.headers),
        "request_head": request and request.head,
        "request_body": request.body if request and forward.signed_afresh else None,
    }
