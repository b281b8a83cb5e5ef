"""The event list. It loads only a window of events around the cursor, and follows new ones."""

from bisect import bisect_left
from contextlib import suppress

from textual.binding import Binding
from textual.message import Message

from hookwell.errors import HookwellError
from hookwell.filters import Filter
from hookwell.store.reader import Reader
from hookwell_tui.events import columns, rows, window
from hookwell_tui.events.rows import Row
from hookwell_tui.events.window import OLDEST, Window, WindowQuery
from hookwell_tui.spans import Line
from hookwell_tui.widgets.line_list import LineList


class EventList(LineList):
    BINDINGS = [Binding("enter", "screen.focus_pane(1)", "Go to its details", show=False)]

    class Selected(Message):
        pass

    class NeedsMore(Message):
        pass

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self._window = Window([])
        self._rows: dict[int, Row | None] = {}
        self._columns: list[columns.Column] = []
        self._anchor: int | None = None
        self._seek_position: int | None = None
        self._skipped = 0
        """How many matches come before the window, while it is at neither end."""
        self.filter = self._listed = Filter()
        self.total: int | None = None
        """How many events match, once they have been counted."""
        self.marked: int | None = None
        self.unseen = 0
        self.header = []

    @property
    def following(self) -> bool:
        return self._anchor is None

    @property
    def is_current(self) -> bool:
        """Whether the rows on screen belong to the current filter."""
        return self.filter is self._listed

    @property
    def selected(self) -> int | None:
        return self._window.seqs[self.cursor] if self._window.seqs else None

    @property
    def matches(self) -> tuple[int, bool]:
        """How many are known to match, and whether that is all of them."""
        if self._window.more_before or self._window.more_after:
            return self.total or self._window.matches, self.total is not None
        return self._window.matches, True

    def choose(self, filter: Filter) -> None:
        """Change the filter. While paused, the selected event stays selected if it matches."""
        self.filter, self._seek_position = filter, None

    def pause(self) -> None:
        """Stop following new events, so that the selection stays where it is."""
        self._anchor = self.selected
        self._update_subtitle()

    def follow(self) -> None:
        self._anchor = None

    # The window

    def window_query(self) -> WindowQuery:
        counted_to = self._window.newest_stored if self.is_current else None
        return WindowQuery(
            self.filter, self._anchor, counted_to, not self.is_current, self._seek_position
        )

    def show(self, query: WindowQuery, new: Window) -> None:
        if query.is_new or query.position is not None:
            self._listed, self._anchor = query.filter, new.anchor
            self._seek_position, self.unseen = None, 0
        elif new.anchor is None and not self.following:
            self.post_message(self.NeedsMore())  # The user moved while this window loaded.
            return
        position, height_on_screen = self._position(query, new), self.cursor - self.top
        self._window, self._rows = new, {}
        self.unseen = 0 if self.following else self.unseen + new.arrived
        count = len(new.seqs)
        cursor = count - 1 if self._anchor is None else bisect_left(new.seqs, self._anchor)
        top = count if self.following else cursor - height_on_screen
        self.show_lines(count, cursor, cursor - self.rows // 2 if query.is_new else top)
        self._skipped = position - self.cursor
        if query.is_new and self._should_follow():
            self.follow()
        elif not self.following:
            self._anchor = self.selected
        self._choose_columns()
        self._update_subtitle()

    def _position(self, query: WindowQuery, new: Window) -> int:
        """How many matches come before the selected event."""
        if query.position is not None:
            return query.position
        if not query.is_new:
            return self.extent()[0] + self.cursor
        total = self.total or 2 * len(new.seqs)
        return total // 2 if new.later is None else total - new.later - 1

    def extent(self) -> tuple[int, int]:
        before, after = self._window.more_before, self._window.more_after
        if not before and not after:
            return 0, self.count
        total = max(self.total or 2 * self.count, self.count)
        outside = total - self.count
        if not before:
            return 0, total
        return max(0, min(self._skipped, outside)) if after else outside, total

    def _update_subtitle(self) -> None:
        if not self._window.more_after:  # Some of the new ones may be gone, or above the cursor.
            self.unseen = min(self.unseen, max(0, self.count - 1 - self.cursor))
        new = f"↓ {self.unseen:,} new · End to follow" if self.unseen else "paused · End to follow"
        subtitle = ("following" if self.following else new) if self.count else ""
        if subtitle != self.border_subtitle:  # Setting it repaints the whole pane.
            self.border_subtitle = subtitle
        self.set_class(self.unseen > 0, "has-new-events")

    # Moving

    def _should_follow(self) -> bool:
        """Follow from the last event, unless the user is in another pane and may be reading it."""
        return self.cursor == self.count - 1 and not self._window.more_after and self.has_focus

    def cursor_moved(self) -> None:
        before, after = self._window.more_before, self._window.more_after
        if self.is_current:  # Ignore moves among the previous filter's rows.
            self._anchor = None if self._should_follow() else self.selected
        self._update_subtitle()
        self.post_message(self.Selected())
        margin = window.RADIUS // 3
        if (before and self.cursor < margin) or (after and self.count - self.cursor < margin):
            self.post_message(self.NeedsMore())

    def scroll_from(self, top: int) -> None:
        """Keep the cursor in view, because the window of loaded events follows the cursor."""
        super().scroll_from(top)
        if not self.top <= self.cursor < self.top + self.rows:
            self.move_to(max(self.top, min(self.cursor, self.top + self.rows - 1)))

    def seek(self, line: int) -> None:
        before, total = self.extent()
        if line == total - 1:
            self.action_last()
        elif before <= line < before + self.count:
            self.move_to(line - before)
        else:
            self._seek_position = line
            self.post_message(self.NeedsMore())

    def action_first(self) -> None:
        super().action_first()
        if self._window.more_before:
            self._anchor = OLDEST
            self.post_message(self.NeedsMore())

    def action_last(self) -> None:
        super().action_last()
        self.follow()
        self.post_message(self.NeedsMore())

    # Painting

    def on_resize(self) -> None:
        self._choose_columns()

    def _choose_columns(self) -> None:
        in_view = [row for row in map(self._row, self._in_view()) if row]
        self._columns = columns.choose(self._window.needs, self._listed, in_view, self.line_width)
        self.header = columns.header(self._columns) if self.count else []

    def _in_view(self) -> range:
        return range(self.top, min(self.top + self.rows, self.count))

    def _row(self, index: int) -> Row | None:
        seqs = self._window.seqs
        if seqs[index] not in self._rows:
            wanted = [seqs[n] for n in {index, *self._in_view()} if seqs[n] not in self._rows]
            self._rows |= dict.fromkeys(wanted)
            with suppress(HookwellError):  # Deleted just now, or unreadable.
                for row in rows.load(self._reader, wanted, rows.filtered_fields(self._listed)):
                    self._rows[row.event.seq] = row
        return self._rows[seqs[index]]

    def line(self, index: int) -> Line:
        if not (row := self._row(index)):
            return []
        previous = self._window.seqs[index - 1] if index else None
        row = row._replace(previous=previous, marked=row.event.seq == self.marked)
        return columns.line(self._columns, row)
