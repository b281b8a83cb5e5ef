"""The middle pane. It holds a window of seqs around the cursor, whatever the size of the store."""

import time
from bisect import bisect_left
from typing import NamedTuple

from rich.cells import cell_len
from textual.binding import Binding
from textual.message import Message

from hookwell.errors import StorageError
from hookwell.filters import Filter
from hookwell.model import Attempt, Event
from hookwell.render import lines
from hookwell.render.text import printable
from hookwell.render.units import local_time
from hookwell.store.reader import Reader
from hookwell_tui.spans import Line, fit, plain, width_of
from hookwell_tui.widgets.line_list import LineList

REACH = 300
"""How many events the window holds on each side of the cursor."""
BADGES_SHOWN = 6
OLDEST = 0


class Window(NamedTuple):
    seqs: list[int]
    more_before: bool
    more_after: bool
    newest_stored: int
    arrived: int
    """Matches since the last query."""


class WindowQuery(NamedTuple):
    """What to fetch. It runs in a thread."""

    filter: Filter
    anchor: int | None
    """The selected event, OLDEST, or None to follow the newest."""
    counted_to: int | None

    def fetch(self, reader: Reader) -> Window:
        filter, anchor, newest = self.filter, self.anchor, reader.newest()
        before = [] if anchor == OLDEST else reader.find(filter, REACH, before=anchor)[::-1]
        if anchor is None:
            return Window(before, len(before) == REACH, False, max([newest, *before]), 0)
        after = reader.find(filter, REACH, newest_first=False, after=anchor)
        # The selected event stays, even if it has stopped matching under the user's eyes.
        selected = [event.seq for event in reader.events([anchor])]
        arrived = reader.count(filter, after=self.counted_to or newest, before=newest + 1)
        seqs = before + selected + after
        return Window(seqs, len(before) == REACH, len(after) == REACH, newest, arrived)


class EventList(LineList):
    BINDINGS = [Binding("enter", "screen.focus_pane(1)", "Go to its details", show=False)]

    class Selected(Message):
        pass

    class NeedsMore(Message):
        pass

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self._window = Window([], False, False, 0, 0)
        self._rows: dict[int, tuple[Event, list[Attempt]] | None] = {}
        self._anchor: int | None = None
        self._placing = False
        self.filter = self._listed = Filter()
        self.marked: int | None = None
        self.unseen = 0

    @property
    def following(self) -> bool:
        return self._anchor is None

    @property
    def is_current(self) -> bool:
        """The rows on screen are those of the filter that was chosen last."""
        return self.filter is self._listed

    @property
    def selected(self) -> int | None:
        return self._window.seqs[self.cursor] if self._window.seqs else None

    def choose(self, filter: Filter) -> None:
        self.filter, self._anchor = filter, None

    def hold(self) -> None:
        """Stop following: the user has turned to the selected event."""
        self._anchor = self.selected
        self._describe()

    def window_query(self) -> WindowQuery:
        anchor = self._anchor if self.is_current else None
        return WindowQuery(self.filter, anchor, self._window.newest_stored or None)

    def show(self, query: WindowQuery, window: Window) -> None:
        if query.filter is not self._listed:  # A move among the old filter's rows means nothing.
            self._listed, self._anchor = query.filter, None
        elif query.anchor is None and not self.following:
            self.post_message(self.NeedsMore())  # These may not hold what the user has moved to.
            return
        height_on_screen = self.cursor - self.scroll_offset.y
        self._window, self._rows = window, {}
        self.unseen = 0 if self.following else self.unseen + window.arrived
        count = len(window.seqs)
        cursor = count - 1 if self._anchor is None else bisect_left(window.seqs, self._anchor)
        top = count - self.size.height if self.following else cursor - height_on_screen
        self._placing = True
        self.show_lines(count, cursor, top)
        self._placing = False
        if not self.following:
            self._anchor = self.selected
        self._describe()

    def describe_matches(self) -> str:
        """Counting every match could take a scan, so only the window's are counted."""
        more = self._window.more_before or self._window.more_after
        return f"{self.count}{'+' * more} matching" if self.count else "nothing matches"

    def _describe(self) -> None:
        if not self._window.more_after:  # Some of the new ones may be gone, or above the cursor.
            self.unseen = min(self.unseen, max(0, self.count - 1 - self.cursor))
        new = f"↓ {self.unseen:,} new · End follows" if self.unseen else "paused · End follows"
        subtitle = ("following" if self.following else new) if self.count else ""
        if subtitle != self.border_subtitle:  # Setting it repaints the whole pane.
            self.border_subtitle = subtitle
        self.set_class(self.unseen > 0, "has-news")

    def cursor_moved(self) -> None:
        window = self._window
        at_the_end = self.cursor == self.count - 1 and not window.more_after
        self._anchor = None if at_the_end else self.selected
        self.unseen = 0 if at_the_end else self.unseen
        self._describe()
        self.post_message(self.Selected())
        near_start = window.more_before and self.cursor < REACH // 3
        if near_start or (window.more_after and self.count - self.cursor < REACH // 3):
            self.post_message(self.NeedsMore())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """The wheel and the scroll bar take the cursor along, so that the window keeps up."""
        super().watch_scroll_y(old_value, new_value)
        top = round(new_value)
        visible = max(top, min(self.cursor, top + self.size.height - 1))
        if visible != self.cursor and self.size.height and not self._placing:
            self.cursor = min(visible, self.count - 1)
            self.cursor_moved()

    def on_resize(self) -> None:
        self.call_after_refresh(self._keep_cursor_in_view)

    def _keep_cursor_in_view(self) -> None:
        top = min(self.cursor, max(self.scroll_offset.y, self.cursor - self.size.height + 1))
        self.show_lines(self.count, self.cursor, top)

    def action_first(self) -> None:
        super().action_first()
        if self._window.more_before:
            self._anchor = OLDEST
            self.post_message(self.NeedsMore())

    def action_last(self) -> None:
        super().action_last()
        self._anchor = None
        self.post_message(self.NeedsMore())

    def line(self, index: int) -> Line:
        seq = self._window.seqs[index]
        if seq not in self._rows:
            try:
                events = self._reader.events([seq])
                self._rows[seq] = (events[0], self._reader.attempts(seq, last=BADGES_SHOWN))
            except (IndexError, StorageError):  # Deleted just now, or unreadable.
                self._rows[seq] = None
        row = self._rows[seq]
        return event_row(*row, self.line_width, seq == self.marked) if row else []


def event_row(event: Event, attempts: list[Attempt], width: int, marked: bool) -> Line:
    today = local_time(event.received, "%F") == local_time(time.time(), "%F")
    when = local_time(event.received, "%H:%M:%S" if today else "%b %d %Hh")[:9]
    tone = lines.STATE_TONES[event.state]
    state = f" {event.state:9}" if width >= 84 else ""
    left: Line = [(f"{when:8} ", "dim"), (f"{lines.STATE_MARKS[event.state]}{state} ", tone)]
    right = _badges(event, attempts)
    right.insert(0, (" ", ""))
    if marked or event.pinned:
        right.insert(0, (" " + "◆" * marked + "★" * event.pinned, "accent"))
    room = width - width_of(left)
    if width_of(right) > room - 12:
        right = [(" …" + plain(right)[-max(1, room - 14) :], tone)]
    room -= width_of(right)
    name = printable(event.name)
    # In a narrow list the message starts right after the name, or little of it would show.
    name_width = min(room, 27 if width > 64 else cell_len(name) + 1)
    message = printable(event.reason or event.message) if room - name_width > 5 else ""
    return [
        *left,
        (fit(name, name_width), "dim" if event.state == "probe" else ""),
        (fit(f" {message}", room - name_width), "bad" if event.reason else "dim"),
        *right,
    ]


def _badges(event: Event, attempts: list[Attempt]) -> Line:
    words = [lines.badge(attempt) for attempt in attempts]
    if event.attempts > len(attempts):
        words.insert(0, (f"+{event.attempts - len(attempts):,}", "dim"))
    if not event.verified and event.state not in ("rejected", "probe"):
        words.insert(0, ("UNVERIFIED", "bad"))
    if event.changed and all(word != "changed" for word, _ in words):
        words.append(("changed", "warn"))
    if event.app:
        words.append(
            {"ok": ("→✓", "good"), "waiting": ("→…", "warn"), "error": ("→✗app", "bad")}[event.app]
        )
    return [(f" {word}", tone) for word, tone in words]
