"""Asking before something is deleted."""

from collections.abc import Iterator

from rich.text import Text
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static

from hookwell.render.text import printable
from hookwell_tui.dialogs.form import Dialog


class Confirm(Dialog[bool]):
    # Enter cancels, so that pressing it by accident deletes nothing.
    BINDINGS = [Binding("y", "submit", "Yes"), Binding("n,enter", "dismiss", show=False)]
    DEFAULT_CLASSES = "dangerous"
    heading = "Are you sure?"

    def __init__(self, question: str, verb: str) -> None:
        super().__init__()
        self._question, self.verb = question, verb

    def fields(self) -> Iterator[Widget]:
        yield Static(Text(printable(self._question)))

    def action_submit(self) -> None:
        self.dismiss(True)
