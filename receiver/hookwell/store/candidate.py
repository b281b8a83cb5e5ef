"""Runs a filter on an attempt that is not stored yet, as fault rules need to."""

from hookwell.filters import Filter
from hookwell.model import NewAttempt
from hookwell.store.reader import Reader

_AS_VERIFIED = (
    *("id", "sender", "verified", "name", "namespace", "resource_type", "resource_id", "reason"),
    *("secret", "data_path", "alphabet", "excerpt", "payload"),
)
_GIVEN = (*_AS_VERIFIED, "path", "method", "head", "subscription", "volatile", "attempt", "state")
# The row that `attempt_details` will have for it, before it is answered.
_DETAILS = f"""
    SELECT {", ".join(f"new.{column}" for column in _AS_VERIFIED)}, path, method, head,
        json_array(subscription) AS subscriptions,
        coalesce(old.seq, new.attempt) AS seq,
        iif(accepted_by, old.state, new.state) AS state,
        coalesce(attempts, 0) + 1 AS attempts,
        coalesce(pinned, 0) AS pinned,
        new.state != 'rejected' AND EXISTS (
            SELECT 1 FROM acceptances AS a WHERE a.event = old.seq
            AND a.path = new.path AND a.subscription = new.subscription AND a.secret = new.secret
        ) AS duplicate,
        CASE WHEN old.payload != new.payload
            THEN fingerprint(old.payload, volatile) != fingerprint(new.payload, volatile)
            ELSE old.seq IS NOT NULL AND old.excerpt IS NOT new.excerpt
        END AS changed
    FROM (SELECT {", ".join(f"? AS {column}" for column in _GIVEN)}) AS new
    LEFT JOIN events AS old USING (id, sender, verified)"""


def would_match(reader: Reader, filter: Filter, attempt: NewAttempt) -> bool:
    found, request, condition = attempt.verification, attempt.request, filter.attempt_condition
    values = [getattr(found, column) for column in _AS_VERIFIED]
    values += [request.path, request.method, request.head, found.subscription, found.volatile]
    values += [attempt.id, attempt.state, *condition.params]
    return bool(reader.rows(f"SELECT 1 FROM ({_DETAILS}) WHERE {condition.text}", values))
