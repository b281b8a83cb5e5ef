"""What every dialog shares: a frame, Escape to cancel, and mistakes shown in place."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.text import Text
from textual import on
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Input, Label, Static

from hookwell.errors import HookwellError
from hookwell.render.text import printable_lines

T = TypeVar("T")


class Tick(Checkbox):
    """A checkbox whose state is a sign, where Textual's differs in colour alone."""

    BINDINGS = [Binding("enter", "screen.submit", show=False)]

    def __init__(self, label: str, value: bool = False, *, disabled: bool = False) -> None:
        super().__init__(Text(label), value, disabled=disabled, compact=True)

    def render(self) -> Content:
        return Content(f"[{'x' if self.value else ' '}] {self.label.plain}")


def field(label: str, widget: Widget) -> Widget:
    return Horizontal(Label(label), widget, classes="field")


class Form(ModalScreen[T | None]):
    BINDINGS = [
        Binding("escape", "dismiss", "Cancel"),
        Binding("ctrl+s", "submit", "Submit", priority=True),
    ]
    AUTO_FOCUS = "Input, OptionList"

    heading = ""
    verb = ""

    def fields(self) -> Iterable[Widget]:
        raise NotImplementedError

    def result(self) -> T:
        """What the user chose, or HookwellError."""
        raise NotImplementedError

    def compose(self) -> Iterator[Widget]:
        with VerticalScroll(classes="dialog", can_focus=False) as frame:
            frame.border_title = self.heading
            yield from self.fields()
            yield Static(id="mistake")
            with Horizontal(classes="buttons"):
                yield Button("Cancel", id="cancel", action="screen.dismiss", compact=True)
                yield Button(
                    self.verb, "primary", id="submit", action="screen.submit", compact=True
                )

    @on(Input.Submitted)
    def action_submit(self) -> None:
        if not self.is_active:  # A second Enter came right behind the first.
            return
        try:
            self.dismiss(self.result())
        except HookwellError as error:
            mistake = self.query_one("#mistake", Static)
            mistake.update(Text(printable_lines(str(error))))
            mistake.display = True
