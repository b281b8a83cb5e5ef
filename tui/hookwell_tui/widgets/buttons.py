"""A row of clickable labels, used for tabs and key hints."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from textual.app import App
from textual.binding import Binding

from hookwell_tui.spans import Line, width_of
from hookwell_tui.widgets.lines import Lines, Position

Button = tuple[Line, Callable[[], object]]


class Buttons(Lines):
    _buttons: Sequence[Button] = ()

    def show_buttons(self, buttons: Sequence[Button], rest: Iterable[tuple[str, str]] = ()) -> None:
        self._buttons = buttons
        self.show([[*(span for label, _ in buttons for span in label), *rest]])

    def clicked(self, position: Position, *, double: bool) -> None:
        ends = accumulate(width_of(label) for label, _ in self._buttons)
        for end, (_, press) in zip(ends, self._buttons, strict=True):
            if position.column < end:
                press()
                return


class KeyHints(Buttons):
    """A footer that, unlike Textual's, drops the least important keys if they don't all fit."""

    _keys: tuple[Sequence[Binding], Sequence[Binding]] = (), ()

    def show_keys(self, keys: Sequence[Binding], always: Sequence[Binding] = ()) -> None:
        """Show as many of `keys` as fit, in order, followed by `always`."""
        self._keys = keys, always
        wanted, kept = ([self._button(key) for key in some] for some in self._keys)
        while wanted and sum(width_of(label) for label, _ in wanted + kept) > self.line_width + 2:
            wanted.pop()
        self.show_buttons(wanted + kept)

    def on_resize(self) -> None:
        self.show_keys(*self._keys)

    def _button(self, binding: Binding) -> Button:
        key = binding.key.split(",")[0]
        name = binding.key_display or key_name(self.app, key)
        label = [(name, "key"), (f" {binding.description}  ", "")]
        return label, partial(self.app.simulate_key, key)


def key_name(app: App[Any], key: str) -> str:
    return "enter" if key == "enter" else app.get_key_display(Binding(key, ""))
