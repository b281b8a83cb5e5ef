"""Keeps a slow filter's results live, without scanning the whole store for each new event.

A filter on payloads takes seconds to test a million events. So the older events are scanned in the
background, and each refresh of the list or the tree reuses that scan and tests the recent ones.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from hookwell.filters import EVERYTHING, Filter, Sql
from hookwell.filters.sql import join
from hookwell.store.reader import Reader
from hookwell_tui.groups import counts
from hookwell_tui.groups.counts import GroupCount

RECENT_ATTEMPTS = 2000
MAX_MATCHES = 5000


class Scan(NamedTuple):
    """What a filter matched among the events up to the seq `up_to`."""

    filter: Filter = EVERYTHING
    up_to: int = 0
    matches: Sequence[int] | None = None
    """None if there are over MAX_MATCHES. The list then finds a screenful quickly by itself."""
    group_counts: Sequence[GroupCount] = ()
    """Only if there are too many matches to keep."""

    def speed_up(self, filter: Filter) -> Filter:
        """Limit the scanned filter, or a narrower one, to known matches and recent activity."""
        if self.matches is None:
            return filter
        candidates = """seq IN (
            SELECT value FROM json_each(?) UNION ALL SELECT event FROM attempts WHERE id > ?
        )"""
        return _Limited(filter, Sql(candidates, (json.dumps(self.matches), self.up_to)))

    def load_counts(self, reader: Reader, filter: Filter) -> list[GroupCount]:
        """The scanned filter's counts over the whole store."""
        if not self.group_counts:
            return list(counts.load(reader, self.speed_up(filter)))
        recent = _Limited(filter, Sql("seq > ?", (self.up_to,)))
        return [*self.group_counts, *counts.load(reader, recent)]


NO_SCAN = Scan()


def scan(reader: Reader, filter: Filter) -> Scan:
    sql = "SELECT id FROM attempts ORDER BY id DESC LIMIT 1 OFFSET ?"
    if not (rows := reader.rows(sql, (RECENT_ATTEMPTS,))):
        return Scan(filter)
    up_to = rows[0][0]
    # The + stops SQLite from using this range in place of a better index.
    older = _Limited(filter, Sql("+seq <= ?", (up_to,)))
    matches = reader.find(older, MAX_MATCHES + 1)
    if len(matches) <= MAX_MATCHES:
        return Scan(filter, up_to, matches)
    return Scan(filter, up_to, None, list(counts.load(reader, older)))


class _Limited(Filter):
    """A filter with one more SQL condition."""

    def __init__(self, filter: Filter, limit: Sql) -> None:
        super().__init__(filter.text, within_limits=True)
        self._limit = limit

    @property
    def condition(self) -> Sql:
        return join("AND", [self._limit, super().condition])
