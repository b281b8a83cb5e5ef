"""Fetching the window of events around the cursor. This runs in a thread."""

from typing import NamedTuple

from hookwell.filters import Filter
from hookwell.senders import UNKNOWN
from hookwell.store.reader import Reader
from hookwell.store.rows import among
from hookwell_tui.scan import Scan

RADIUS = 300
"""How many events a window holds on each side of the cursor."""
OLDEST = 0


class ColumnNeeds(NamedTuple):
    """Which columns a window's events need, and how wide. A width of 0 hides the column."""

    name_width: int = 0
    sender_width: int = 0
    path_width: int = 0
    show_attempts: bool = False
    """True if any event was retried, not accepted or not verified."""
    show_app: bool = False
    oldest: int = 0


class Window(NamedTuple):
    seqs: list[int]
    anchor: int | None = None
    more_before: bool = False
    more_after: bool = False
    matches: int = 0
    """How many of `seqs` match. The selected event stays listed even if it stops matching."""
    newest_stored: int = 0
    arrived: int = 0
    """Matches since the last query."""
    later: int | None = None
    """Matches after the anchor, for the scroll bar of a new list, if they are quick to count."""
    needs: ColumnNeeds = ColumnNeeds()


class WindowQuery(NamedTuple):
    filter: Filter
    anchor: int | None
    """The selected event, OLDEST, or None to follow the newest."""
    counted_to: int | None
    is_new: bool
    """The filter has changed, so the anchor is kept only if it still matches."""
    position: int | None
    """If given, the index of the match to use as the anchor."""

    def fetch(self, reader: Reader, scan: Scan) -> Window:
        filter = scan.speed_up(self.filter)
        newest, anchor = reader.newest(), self._anchor(reader, filter)
        before = [] if anchor == OLDEST else reader.find(filter, RADIUS, before=anchor)[::-1]
        window = Window(before, anchor, len(before) == RADIUS, False, len(before))
        if anchor is not None:
            after = reader.find(filter, RADIUS, newest_first=False, after=anchor)
            window = window._replace(
                seqs=[*before, *(event.seq for event in reader.events([anchor])), *after],
                more_after=len(after) == RADIUS,
                matches=len(before) + len(reader.narrow(filter, [anchor])) + len(after),
                arrived=reader.count(filter, after=self.counted_to or newest, before=newest + 1),
            )
        if self.is_new and window.more_before and window.more_after and filter.only_groups:
            window = window._replace(later=reader.count(filter, after=anchor))
        return window._replace(
            newest_stored=max([newest, *before]), needs=traits(reader, window.seqs)
        )

    def _anchor(self, reader: Reader, filter: Filter) -> int | None:
        if self.position is not None:
            return max(reader.find(filter, self.position + 1, newest_first=False), default=None)
        if self.is_new and self.anchor and not reader.narrow(filter, [self.anchor]):
            return None
        return self.anchor


def traits(reader: Reader, seqs: list[int]) -> ColumnNeeds:
    where = among("seq", seqs)
    sql = f"""SELECT max(length(name)),
        iif(min(sender) != max(sender), max(length(sender)), 0),
        iif(min(path) != max(path) OR max(sender = ?), max(length(path)), 0),
        max(attempts > 1 OR e.state != 'accepted' OR NOT verified),
        max(EXISTS (SELECT 1 FROM forwards WHERE event = seq)), min(seq)
        FROM events AS e CROSS JOIN attempts AS a ON a.id = seq WHERE {where.text}"""
    return ColumnNeeds(*reader.rows(sql, (UNKNOWN, *where.params))[0]) if seqs else ColumnNeeds()
