"""Choosing a sample to send."""

from collections.abc import Iterator

from textual import on
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input, OptionList

from hookwell.errors import UsageError
from hookwell.senders.samples import catalog
from hookwell_tui.dialogs.form import Form


class SendDialog(Form[str]):
    BINDINGS = [Binding("down", "move(1)", show=False), Binding("up", "move(-1)", show=False)]
    heading = "Send a sample"
    verb = "Send"

    def __init__(self) -> None:
        super().__init__()
        self._names = list(catalog())
        self._options = OptionList(*self._names, compact=True)

    def fields(self) -> Iterator[Widget]:
        yield from (Input(placeholder="Type to narrow", compact=True), self._options)

    @on(Input.Changed)
    def _narrow(self, event: Input.Changed) -> None:
        self._names = [name for name in catalog() if event.value.strip().lower() in name]
        self._options.set_options(self._names).action_first()

    def action_move(self, step: int) -> None:
        self._options.action_cursor_down() if step > 0 else self._options.action_cursor_up()

    @on(OptionList.OptionSelected)
    def _choose(self) -> None:
        self.action_submit()

    def result(self) -> str:
        if not self._names:
            raise UsageError("No sample has that in its name.")
        return self._names[self._options.highlighted or 0]
