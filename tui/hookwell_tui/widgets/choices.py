"""A list to choose from in a dialog."""

from collections.abc import Sequence

from textual.message import Message

from hookwell_tui.spans import Line, cut
from hookwell_tui.widgets.line_list import LineList
from hookwell_tui.widgets.lines import Position


class Choices(LineList):
    """A click selects. It takes a double click, or Enter, to submit."""

    class Moved(Message):
        pass

    class Chosen(Message):
        pass

    def __init__(self, labels: Sequence[Line], cursor: int = 0, *, can_focus: bool = True) -> None:
        super().__init__()
        self._labels, self.count, self.cursor = labels, len(labels), cursor
        self.can_focus = can_focus

    def get_content_height(self, *_: object) -> int:
        return self.count

    def show(self, labels: Sequence[Line]) -> None:
        self._labels = labels
        self.show_lines(len(labels), 0, top=0)
        self.cursor_moved()

    def line(self, index: int) -> Line:
        return cut(self._labels[index], self.line_width)

    def cursor_style(self, index: int) -> str:
        cursor_style = super().cursor_style(index)
        # A list that cannot take the focus is controlled from a text field, so it is always active.
        return "cursor" if cursor_style and not self.can_focus else cursor_style

    def cursor_moved(self) -> None:
        self.post_message(self.Moved())

    def line_clicked(self, position: Position, *, double: bool) -> None:
        self.move_to(position.line)
        if double:
            self.post_message(self.Chosen())
