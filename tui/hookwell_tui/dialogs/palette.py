"""The command palette."""

from collections.abc import Iterator

from textual import on
from textual.widget import Widget
from textual.widgets import Input

from hookwell.errors import UsageError
from hookwell_tui import keys
from hookwell_tui.dialogs.form import Picker, field, has_words
from hookwell_tui.widgets.buttons import key_name
from hookwell_tui.widgets.choices import Choices


class PaletteDialog(Picker[str]):
    """Textual's own palette shows no keys, and fails on PageDown when nothing matches."""

    DEFAULT_CLASSES = "large"
    heading = "Commands"
    verb = "Run"

    def fields(self) -> Iterator[Widget]:
        self.choices, self._found = Choices([], can_focus=False), keys.KEYS
        yield from (
            field("Command", Input(placeholder="Type to search", compact=True)),
            self.choices,
        )

    def on_mount(self) -> None:
        self._search("")

    @on(Input.Changed)
    def _search_as_typed(self, event: Input.Changed) -> None:
        self._search(event.value)

    def _search(self, typed: str) -> None:
        found = [key for key in keys.KEYS if has_words(f"{key.description} {key.tooltip}", typed)]
        self._found = sorted(found, key=lambda key: not has_words(key.description, typed))
        self.choices.show(
            [
                [
                    (f"{key_name(self.app, key.key.split(',')[0]):4}", "key"),
                    (f"{key.description:17}", ""),
                    (key.tooltip, "dim"),
                ]
                for key in self._found
            ]
        )

    def result(self) -> str:
        if not self._found:
            raise UsageError("No command matches.")
        return self._found[self.choices.cursor].action
