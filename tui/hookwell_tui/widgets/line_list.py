"""A list with a cursor that paints only the lines on screen. Every pane is one."""

from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from hookwell_tui.spans import Line, Span
from hookwell_tui.themes import tones

GUTTER = 1


class Canvas(NamedTuple):
    width: int
    style: Style
    dark: bool


class LineList(ScrollView, can_focus=True):
    BINDINGS = [
        Binding("down,j", "move(1)", "Down", show=False, key_display="↓ j"),
        Binding("up,k", "move(-1)", "Up", show=False, key_display="↑ k"),
        Binding("pagedown,ctrl+d", "page(1)", "A page down", show=False),
        Binding("pageup,ctrl+u", "page(-1)", "A page up", show=False),
        Binding("home,g", "first", "To the start", show=False),
        Binding("end,G", "last", "To the end; follow new events", show=False),
    ]
    ALLOW_SELECT = False

    cursor = 0
    count = 0
    _canvas = Canvas(0, Style(), True)

    def line(self, index: int) -> Line:
        raise NotImplementedError

    def cursor_moved(self) -> None:
        """The user has moved the cursor."""

    @property
    def line_width(self) -> int:
        # The scroll bar's column is always left free, so that lines do not jump when it appears.
        return max(1, self.size.width - GUTTER - 1)

    def show_lines(self, count: int, cursor: int, top: int | None = None) -> None:
        """Repaint with this many lines. Unless `top` is given, the scroll position stays."""
        self.count, self.cursor = count, max(0, min(cursor, count - 1))
        self.virtual_size = Size(0, count)
        if top is not None:
            self.scroll_to(y=max(0, top), animate=False, immediate=True, force=True)
        self.refresh()

    def move_to(self, index: int) -> None:
        previous, self.cursor = self.cursor, max(0, min(index, self.count - 1))
        self.refresh_line(previous)
        self.refresh_line(self.cursor)
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, immediate=True)
        self.cursor_moved()

    def action_move(self, lines: int) -> None:
        self.move_to(self.cursor + lines)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(self.count - 1)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (index := offset.y + self.scroll_offset.y) < self.count:
            self.clicked(index, offset.x - GUTTER)

    def clicked(self, index: int, column: int) -> None:
        self.move_to(index)

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def shows_cursor(self) -> bool:
        return True

    def render_lines(self, crop: Region) -> list[Strip]:
        self._canvas = Canvas(self.size.width, self.rich_style, self.app.current_theme.dark)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        cursor = ""
        if index == self.cursor < self.count and self.shows_cursor():
            cursor = "cursor" if self.has_focus else "resting"
        return _paint(tuple(self.line(index)) if index < self.count else (), cursor, self._canvas)


@lru_cache(1024)
def _paint(line: tuple[Span, ...], cursor: str, canvas: Canvas) -> Strip:
    """Cached, as most lines of one event's details are also lines of the next one's."""
    styles = tones(canvas.dark)
    base = canvas.style + styles[cursor]
    gutter = ("▌" if cursor else " ", "accent" if cursor == "cursor" else "dim")
    segments = [Segment(text, base + styles[tone]) for text, tone in (gutter, *line)]
    return Strip(segments).adjust_cell_length(canvas.width, base)
