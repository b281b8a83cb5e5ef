"""A scrolling list of lines with a cursor. Every pane is built on it."""

from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.strip import Strip

from hookwell_tui.spans import Line
from hookwell_tui.widgets.lines import LineWidget, Position

WHEEL_LINES = 2


class LineList(LineWidget, can_focus=True):
    """It draws its own scroll bar, so that the bar can include lines that are not loaded."""

    BINDINGS = [
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("pagedown,ctrl+d", "page(1)", "Page down", show=False),
        Binding("pageup,ctrl+u", "page(-1)", "Page up", show=False),
        Binding("home,g", "first", "Go to the start", show=False),
        Binding("end,G", "last", "Go to the end, and follow new events", show=False),
    ]

    cursor = 0
    top = 0
    header: Line | None = None
    _thumb = range(0)

    def cursor_moved(self) -> None:
        """Called when the user moves the cursor."""

    def shows_cursor(self) -> bool:
        return True

    def extent(self) -> tuple[int, int]:
        """The number of lines before the loaded ones, and the total number of lines."""
        return 0, self.count

    @property
    def rows(self) -> int:
        return max(1, self.size.height - (self.header is not None))

    def index_at(self, y: int) -> int:
        return self.top + y - (self.header is not None)

    def cursor_style(self, index: int) -> str:
        if index != self.cursor or not self.shows_cursor():
            return ""
        return "cursor" if self.has_focus else "blurred"

    # Scrolling

    def show_lines(self, count: int, cursor: int, top: int | None = None) -> None:
        """Repaint with this many lines. Unless `top` is given, the scroll position stays."""
        cursor = max(0, min(cursor, count - 1))
        if (count, cursor) != (self.count, self.cursor):
            self.deselect()
        self.count, self.cursor = count, cursor
        self.top = max(0, min(self.top if top is None else top, count - self.rows))
        self.refresh()

    def _top_for(self, cursor: int) -> int:
        return min(cursor, max(self.top, cursor - self.rows + 1))

    def move_to(self, index: int) -> None:
        previous, index = self.cursor, max(0, min(index, self.count - 1))
        if self._top_for(index) == self.top:  # Without scrolling, only two lines need repainting.
            self.cursor, first = index, self.index_at(0)
            self.deselect()
            self.refresh(*(Region(0, n - first, self.size.width, 1) for n in (previous, index)))
        else:
            self.show_lines(self.count, index, self._top_for(index))
        self.cursor_moved()

    def scroll_from(self, top: int) -> None:
        self.show_lines(self.count, self.cursor, top)

    def seek(self, line: int) -> None:
        """Called when the scroll bar is dragged to this line, counted over the whole extent."""
        self.scroll_from(line - self.rows // 2)

    def on_resize(self) -> None:
        self.show_lines(self.count, self.cursor, self._top_for(self.cursor))

    # Keys and the mouse

    def action_move(self, lines: int) -> None:
        self.move_to(self.cursor + lines)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.rows - 1))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(self.count - 1)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_from(self.top + WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_from(self.top - WHEEL_LINES)

    def _on_scrollbar(self, position: Position) -> bool:
        return bool(self._thumb) and position.column >= self.line_width

    def _seek_to(self, position: Position) -> None:
        share = (position.line - self.top) / max(1, self.rows - 1)
        self.seek(round(max(0, min(share, 1)) * (self.extent()[1] - 1)))

    def dragged(self, pressed: Position, event: events.MouseMove) -> None:
        if self._on_scrollbar(pressed):
            self._seek_to(self.position_of(event))
        else:
            super().dragged(pressed, event)

    def clicked(self, position: Position, *, double: bool) -> None:
        if self._on_scrollbar(position):
            self._seek_to(position)
        elif self.top <= position.line < self.count:
            self.line_clicked(position, double=double)

    def line_clicked(self, position: Position, *, double: bool) -> None:
        self.move_to(position.line)

    # Painting

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        (before, total), rows = self.extent(), self.rows
        length = max(1, rows * rows // total) if total > rows else 0
        start = round((rows - length) * (before + self.top) / max(1, total - rows))
        self._thumb = range(self.top + start, self.top + start + length)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if y == 0 and self.header is not None:
            return self.paint_line(self.header)
        index = self.index_at(y)
        return self.paint(index, "┃" if index in self._thumb else " ")
