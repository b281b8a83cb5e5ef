"""Everything that is written about deliveries to the user's app."""

import json
from collections.abc import Collection, Sequence

from hookwell.filters import Filter, Sql
from hookwell.filters.fields import join
from hookwell.model import Forward
from hookwell.store.reader import among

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


def route(destination: str, filter: Filter, seqs: Sequence[int]) -> Sql:
    """Queue those of these events that match, unless they were imported or this URL has them."""
    fresh = Sql(
        """NOT EXISTS (SELECT 1 FROM attempts WHERE attempts.id = accepted_by AND imported)
        AND NOT EXISTS (
            SELECT 1 FROM forwards WHERE event = seq AND +destination = ?
            AND (kind = 'forward' OR (kind = 'relay' AND +result = 'ok'))
        )""",
        (destination,),
    )
    where = join("AND", [among("seq", seqs), filter.condition, fresh])
    return Sql(
        "INSERT INTO forwards (event, kind, destination) SELECT seq, 'forward', ?"
        f" FROM events NOT INDEXED WHERE {where.text} ORDER BY accepted_by",
        (destination, *where.params),
    )


def routed(seqs: Sequence[int]) -> Sql:
    where = among("event", seqs)
    return Sql(f"DELETE FROM unrouted WHERE {where.text}", where.params)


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
