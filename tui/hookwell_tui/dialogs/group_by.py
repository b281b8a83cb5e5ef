"""Choosing what to group by."""

from collections.abc import Iterator

from textual.binding import Binding
from textual.widget import Widget

from hookwell_tui.dialogs.form import Form
from hookwell_tui.groups.grouping import MODES
from hookwell_tui.widgets.choices import Choices


class GroupByDialog(Form[str]):
    BINDINGS = [Binding("b", "next", "Next")]
    heading = "Group by"
    verb = "Group"

    def __init__(self, mode: str) -> None:
        super().__init__()
        labels = [[(f"{name.capitalize():16}", ""), (what, "dim")] for name, what in MODES.items()]
        self._modes = Choices(labels, list(MODES).index(mode))

    def fields(self) -> Iterator[Widget]:
        yield self._modes

    def action_next(self) -> None:
        self._modes.move_to((self._modes.cursor + 1) % len(MODES))

    def result(self) -> str:
        return list(MODES)[self._modes.cursor]
