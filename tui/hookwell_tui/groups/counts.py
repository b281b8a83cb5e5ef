"""Counting events for the tree, with or without a filter."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hookwell.filters import EVERYTHING, Filter
from hookwell.store.reader import Reader
from hookwell.store.rows import among

_COLUMNS = "subscriptions, state, sender, name, namespace, resource_type"
_RECENT = 2000


class GroupCount(NamedTuple):
    subscriptions: list[str]
    state: str
    sender: str
    name: str
    namespace: str
    resource_type: str
    events: int
    seq: int
    """If not 0, this row is for one event whose payloads differ in name, namespace or type."""
    filtered: bool
    """Whether this counts only the events that match the typed filter."""


def total(rows: Iterable[GroupCount], *, filtered: bool = False) -> int:
    """The number of events. An event that is in several rows counts once."""
    own = [count for count in rows if count.filtered == filtered]
    return sum(count.events for count in own) + len({count.seq for count in own if count.seq})


def load(reader: Reader, filter: Filter = EVERYTHING) -> Iterator[GroupCount]:
    where, grouped = filter.condition, filter.group_condition
    changed = f"events INDEXED BY events_changed WHERE changed = 1 AND {where.text}"
    if not filter.terms:
        rows = reader.rows(f"SELECT {_COLUMNS}, total, 0 FROM groups")
    elif filter.only_groups and grouped:
        sql = f"""SELECT {_COLUMNS}, total, 0 FROM groups WHERE NOT changed AND {grouped.text}
            UNION ALL SELECT {_COLUMNS}, count(*), 0 FROM {changed} GROUP BY {_COLUMNS}"""
        rows = reader.rows(sql, (*grouped.params, *where.params))
    else:
        sql = f"SELECT {_COLUMNS}, count(*), 0 FROM events WHERE {where.text} GROUP BY {_COLUMNS}"
        rows = reader.rows(sql, where.params)
    # Those counts use each event's first payload. If a later payload has another name, subtract
    # the event from its count, and add a row for it under each of its names.
    sql = f"""WITH renamed AS (
            SELECT e.*, p.name AS name2, p.namespace AS namespace2, p.resource_type AS type2
            FROM (SELECT seq, {_COLUMNS} FROM {changed}) AS e
            CROSS JOIN payloads AS p ON p.event = seq
            WHERE (p.name, p.namespace, p.resource_type) != (e.name, e.namespace, e.resource_type)
        ) SELECT {_COLUMNS}, -1, seq FROM renamed UNION
        SELECT subscriptions, state, sender, name2, namespace2, type2, 0, seq FROM renamed"""
    for subscriptions, *rest in rows + reader.rows(sql, where.params):
        yield GroupCount._make([json.loads(subscriptions), *rest, bool(filter.terms)])


def recent_resources(reader: Reader, filter: Filter, limit: int) -> dict[str, str]:
    """The type of each resource of the latest matches, by its id, newest first."""
    where = among("seq", reader.find(filter, _RECENT))
    sql = f"""SELECT resource_id, resource_type FROM events WHERE {where.text} AND resource_id != ''
        GROUP BY resource_id ORDER BY max(seq) DESC LIMIT ?"""
    return dict(reader.rows(sql, (*where.params, limit)))


def by_resource(reader: Reader, ids: list[str], filter: Filter) -> dict[str, tuple[int, int]]:
    """How many of each resource's events match, and how many of those are failing."""
    where = filter.condition
    sql = f"""WITH wanted AS (SELECT value FROM json_each(?)), members AS (
            SELECT resource_id AS resource, seq AS member FROM events WHERE resource_id IN wanted
            UNION SELECT p.resource_id, seq FROM events INDEXED BY events_changed
            CROSS JOIN payloads AS p ON p.event = seq WHERE changed = 1 AND p.resource_id IN wanted
        ) SELECT resource, count(*), sum(state = 'failing') FROM members
        CROSS JOIN events ON seq = member WHERE {where.text} GROUP BY resource"""
    return {
        id: (n, failing) for id, n, failing in reader.rows(sql, (json.dumps(ids), *where.params))
    }
