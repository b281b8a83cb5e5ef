"""Everything that is written about deliveries to the user's app."""

import json
from collections.abc import Collection

from hookwell.filters import Filter, Sql
from hookwell.model import Forward

_OUTCOME = "result", "sent", "signed_afresh", "status", "error", "duration", "body"


def follow(destinations: Collection[str]) -> list[Sql]:
    """Start routing to these URLs. Events that wait for any other URL are routed anew."""
    switch = Sql("UPDATE meta SET forwarding = ?", (bool(destinations),))
    if not destinations:
        return [switch]
    stranded = (
        "FROM forwards WHERE latest AND result = 'waiting'"
        " AND destination NOT IN (SELECT value FROM json_each(?))"
    )
    current = (json.dumps(list(destinations)),)
    return [
        switch,
        Sql(f"INSERT OR IGNORE INTO unrouted SELECT event {stranded}", current),
        Sql(f"DELETE {stranded}", current),
    ]


def route(destination: str, filter: Filter, up_to: int) -> Sql:
    """Queue the unrouted events that match, unless they went to this URL before."""
    condition = filter.condition
    return Sql(
        f"""INSERT INTO forwards (event, kind, destination)
            SELECT seq, 'forward', ? FROM events
            WHERE seq IN (SELECT event FROM unrouted WHERE event <= ?) AND {condition.text}
            AND NOT EXISTS (
                SELECT 1 FROM forwards WHERE event = seq AND +destination = ? AND kind != 'replay'
            ) ORDER BY accepted_by""",
        (destination, up_to, *condition.params, destination),
    )


def routed(up_to: int) -> Sql:
    return Sql("DELETE FROM unrouted WHERE event <= ?", (up_to,))


def finish(forward: Forward) -> Sql:
    """Record what became of a queued forward."""
    assignments = ", ".join(f"{column} = ?" for column in _OUTCOME)
    values = (getattr(forward, column) for column in _OUTCOME)
    return Sql(f"UPDATE forwards SET {assignments} WHERE id = ?", (*values, forward.id))


def add(forward: Forward) -> Sql:
    """Record a delivery that never queued, unless its event has been deleted since."""
    columns = "kind", "destination", *_OUTCOME
    return Sql(
        f"INSERT INTO forwards (event, {', '.join(columns)})"
        f" SELECT seq{', ?' * len(columns)} FROM events WHERE seq = ?",
        (*(getattr(forward, column) for column in columns), forward.event),
    )
