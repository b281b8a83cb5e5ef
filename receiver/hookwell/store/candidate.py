"""Runs a filter on an attempt that is not stored yet, as fault rules need to."""

from hookwell.filters import Filter
from hookwell.model import NewAttempt
from hookwell.store.reader import Reader

_FROM_FINDING = (
    *("id", "sender", "verified", "name", "namespace", "resource_type", "resource_id"),
    *("reason", "searchable", "payload"),
)
_EVENT = f"""
    SELECT {", ".join(f"new.{column}" for column in _FROM_FINDING)},
        json_array(subscription) AS subscriptions,
        coalesce(old.seq, new.seq) AS seq,
        iif(accepted_by, old.state, new.state) AS state,
        coalesce(attempts, 0) + 1 AS attempts,
        coalesce(pinned, 0) AS pinned
    FROM (
        SELECT {", ".join(f"? AS {column}" for column in _FROM_FINDING)},
            ? AS subscription, ? AS seq, ? AS state
    ) AS new LEFT JOIN events AS old USING (id, sender, verified)"""


def would_match(reader: Reader, filter: Filter, arrival: NewAttempt) -> bool:
    """Whether the filter would match the event once this attempt, unanswered, is added to it."""
    finding, condition = arrival.finding, filter.condition
    values = [getattr(finding, column) for column in _FROM_FINDING]
    values += [finding.subscription, arrival.id, arrival.state, *condition.params]
    return bool(reader.rows(f"SELECT 1 FROM ({_EVENT}) WHERE {condition.text}", values))
