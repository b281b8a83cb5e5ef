"""Base classes and widgets for dialogs. Each dialog has a frame, key hints and an error line."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from rich.text import Text
from textual import on
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Label, Static

from hookwell.config.urls import check_url
from hookwell.errors import HookwellError
from hookwell.render.text import printable, printable_lines
from hookwell_tui import advice
from hookwell_tui.widgets.buttons import KeyHints
from hookwell_tui.widgets.choices import Choices
from hookwell_tui.widgets.line_list import LineList

T = TypeVar("T")


class TextCheckbox(Checkbox):
    """A checkbox drawn as [x] or [ ]. Textual's own shows its state only by colour."""

    BINDINGS = [Binding("space", "toggle_button", "Tick")]

    def __init__(self, label: str, value: bool = False, *, disabled: bool = False) -> None:
        super().__init__(Text(label), value, disabled=disabled, compact=True)

    def render(self) -> Content:
        return Content(f"[{'x' if self.value else ' '}] {self.label.plain}")


class TargetInput(Input):
    """The URL to send to. Empty means the default, and `step` cycles through the known URLs."""

    def __init__(self, value: str, placeholder: str, known: Sequence[str]) -> None:
        super().__init__(value, printable(placeholder), select_on_focus=False, compact=True)
        self.urls = list(dict.fromkeys(["", *known, value]))

    def step(self) -> None:
        if self.value not in self.urls:
            self.urls.append(self.value)
        self.value = self.urls[(self.urls.index(self.value) + 1) % len(self.urls)]
        self.cursor_position = len(self.value)

    @property
    def url(self) -> str | None:
        """The URL exactly as typed, because the receiver looks up its destinations by that text."""
        if typed := self.value.strip():
            check_url(typed)
        return typed or None


def field(label: str, widget: Widget) -> Widget:
    return Horizontal(Label(label), widget, classes="field")


class Dialog(ModalScreen[T | None]):
    BINDINGS = [
        Binding("escape", "dismiss", "Cancel"),
        Binding("ctrl+t", "next_target", "Target"),
    ]
    AUTO_FOCUS = "Input, TextArea, LineList"

    heading = ""
    verb = ""
    """The label of the `submit` action."""
    target: TargetInput | None = None

    def fields(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> Iterator[Widget]:
        self._error, self._hints = Static(id="error"), KeyHints()
        with Vertical(classes="dialog") as frame:
            frame.border_title = Text(printable(self.heading))
            yield from (*self.fields(), self._error, self._hints)

    def on_mount(self) -> None:
        self.bindings_updated_signal.subscribe(self, lambda _: self._update_hints())
        self.refresh_bindings()

    def _update_hints(self) -> None:
        bindings = [active.binding for active in self.active_bindings.values()]
        shown = {binding.action: binding for binding in reversed(bindings) if binding.show}
        close, submit = [shown.pop("dismiss")], shown.pop("submit", None)
        keys = [replace(submit, description=self.verb)] if submit else []
        keys += [binding for binding in bindings if binding in shown.values()]
        if isinstance(self.focused, LineList):
            keys.append(Binding("down", "", "Move", key_display="↑↓"))
        if len(self.focus_chain) > 1:
            keys.append(Binding("tab", "", "Next field"))
        self._hints.show_keys(keys, close)

    def show_error(self, problem: HookwellError | None) -> None:
        self._error.update(Text(printable_lines(advice.with_keys(str(problem or "")))))
        self._error.display = problem is not None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "next_target" or bool(self.target and len(self.target.urls) > 1)

    def action_next_target(self) -> None:
        if self.target:
            self.target.step()


class Form(Dialog[T]):
    BINDINGS = [Binding("enter,ctrl+s", "submit", "Submit", priority=True)]

    def result(self) -> T:
        """Return what the user chose, or raise HookwellError if it is invalid."""
        raise NotImplementedError

    @on(Choices.Chosen)
    def action_submit(self) -> None:
        try:
            if self.is_active:
                self.dismiss(self.result())
        except HookwellError as error:
            self.show_error(error)


class Picker(Form[T]):
    """A form with a list of choices, which the arrow keys move through while the user types."""

    BINDINGS = [
        Binding("down", "move(1)", "Choose", key_display="↑↓", priority=True),
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("pagedown", "move(10)", show=False, priority=True),
        Binding("pageup", "move(-10)", show=False, priority=True),
    ]

    choices: Choices

    def action_move(self, step: int) -> None:
        self.choices.action_move(step)


def has_words(text: str, typed: str) -> bool:
    return all(word in text.lower() for word in typed.lower().split())
