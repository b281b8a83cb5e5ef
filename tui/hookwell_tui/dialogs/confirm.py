"""Asking before something is deleted."""

from collections.abc import Iterator

from rich.text import Text
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static

from hookwell.render.text import printable
from hookwell_tui.dialogs.form import Form


class Confirm(Form[bool]):
    # Enter alone cancels, so that no slip of one finger deletes anything.
    AUTO_FOCUS = "#cancel"
    BINDINGS = [
        Binding("y", "submit", "Yes"),
        Binding("n", "dismiss", "No"),
        Binding("left,right", "app.focus_next", show=False),
    ]
    DEFAULT_CLASSES = "dangerous"
    heading = "Are you sure?"

    def __init__(self, question: str, verb: str) -> None:
        super().__init__()
        self._question, self.verb = question, f"{verb} (y)"

    def fields(self) -> Iterator[Widget]:
        yield Static(Text(printable(self._question)))

    def result(self) -> bool:
        return True
