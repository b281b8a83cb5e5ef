"""Widgets that paint only their visible lines, and let the mouse select text."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from hookwell_tui import themes
from hookwell_tui.spans import Line, Span, plain, width_of

GUTTER = 1
_ENDLESS = 10**6


class Canvas(NamedTuple):
    width: int
    style: Style
    colours: themes.Palette


class Position(NamedTuple):
    line: int
    column: int


class LineWidget(Widget):
    """It has its own text selection: Textual's styles each segment uniquely, defeating caches."""

    count = 0
    _canvas: Canvas
    _pressed: Position | None = None
    _selection: tuple[Position, Position] | None = None

    def line(self, index: int) -> Line:
        raise NotImplementedError

    def index_at(self, y: int) -> int:
        return y

    def cursor_style(self, index: int) -> str:
        return ""

    @property
    def line_width(self) -> int:
        return max(1, self.size.width - GUTTER - 1)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._canvas = Canvas(self.size.width, self.rich_style, themes.palette(self.app))
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self.paint(self.index_at(y))

    def paint(self, index: int, edge: str = " ") -> Strip:
        if not 0 <= index < self.count:
            return self.paint_line([], edge=edge)
        line = self.line(index)
        strip = self.paint_line(line, self.cursor_style(index), edge)
        if not (columns := self._selected_columns(index, width_of(line) if self._selection else 0)):
            return strip
        before, inside, after = strip.divide([*(GUTTER + n for n in columns), strip.cell_length])
        chosen = themes.tones(self._canvas.colours)["chosen"]
        return Strip.join([before, Strip([Segment(inside.text, chosen)]), after])

    def paint_line(self, line: Line, cursor_style: str = "", edge: str = " ") -> Strip:
        return _paint(tuple(line), cursor_style, edge, self._canvas)

    # Selecting text

    def _selected_columns(self, index: int, width: int) -> tuple[int, int] | None:
        if not self._selection:
            return None
        first, last = self._selection
        start = first.column if index == first.line else 0
        end = min(last.column + 1 if index == last.line else _ENDLESS, width, self.line_width)
        return (start, end) if first.line <= index <= last.line and start < end else None

    @property
    def selected_text(self) -> str:
        if not self._selection:
            return ""
        first, last = self._selection
        rows = []
        for index in range(max(0, first.line), min(last.line + 1, self.count)):
            strip = Strip([Segment(plain(self.line(index)))])
            columns = self._selected_columns(index, strip.cell_length) or (0, 0)
            rows.append(strip.crop(*columns).text.rstrip())
        return "\n".join(rows)

    def deselect(self) -> None:
        if self._selection:
            self._selection = None
            self.refresh()
            self.refresh_bindings()

    def position_of(self, event: events.MouseEvent) -> Position:
        offset = event.get_content_offset_capture(self)
        return Position(self.index_at(offset.y), max(0, offset.x - GUTTER))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        for other in self.screen.query(LineWidget):
            other.deselect()
        self._pressed = self.position_of(event)
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed and self.app.mouse_captured is self:
            self.dragged(self._pressed, event)

    def dragged(self, pressed: Position, event: events.MouseMove) -> None:
        if (here := self.position_of(event)) != pressed or self._selection:
            self._selection = min(pressed, here), max(pressed, here)
            self.refresh()

    def on_mouse_up(self) -> None:
        self._pressed = None
        self.release_mouse()
        if self._selection:
            self.refresh_bindings()

    def on_click(self, event: events.Click) -> None:
        position = self.position_of(event)
        if event.get_content_offset(self) is not None and not self._selection:
            self.clicked(position, double=event.chain > 1)

    def clicked(self, position: Position, *, double: bool) -> None:
        pass


class Lines(LineWidget):
    """A few lines that don't scroll."""

    _lines: Sequence[Line] = ()

    def show(self, lines: Sequence[Line]) -> None:
        if lines == self._lines:
            return
        if len(lines) != self.count:
            self.styles.height = len(lines)
        self._lines, self.count = lines, len(lines)
        self.deselect()
        self.refresh()

    def line(self, index: int) -> Line:
        return self._lines[index]


@lru_cache(1024)
def _paint(line: tuple[Span, ...], cursor_style: str, edge: str, canvas: Canvas) -> Strip:
    """Cached, because one event's details share most of their lines with the next event's."""
    styles = themes.tones(canvas.colours, cursor_style)
    gutter = ("▌" if cursor_style else " ", "accent" if cursor_style == "cursor" else "dim")
    segments = [Segment(text, _over(canvas.style, styles[tone])) for text, tone in (gutter, *line)]
    strip = Strip(segments).adjust_cell_length(canvas.width - 1, _over(canvas.style, styles[""]))
    last = Segment(edge, _over(canvas.style, themes.tones(canvas.colours)["dim"]))
    return Strip([*strip, last], canvas.width)


@lru_cache(256)
def _over(under: Style, style: Style) -> Style:
    return under + style
