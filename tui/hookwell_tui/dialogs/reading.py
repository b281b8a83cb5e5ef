"""Dialogs that only show something: the help, and a diff."""

from collections.abc import Iterable, Iterator

from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widget import Widget

from hookwell.filters.fields import EXAMPLES
from hookwell.render.text import printable
from hookwell_tui import keys
from hookwell_tui.detail.diff import Side, diff
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.sections import Section
from hookwell_tui.spans import Line, wrap
from hookwell_tui.tasks import in_background, start
from hookwell_tui.widgets.line_list import LineList

_SIGNS = (
    ("✓ ! ✗ ↻", "Accepted; failing; rejected; recovered by a later secret"),
    ("500 ✓ dup", "The attempts in order. A duplicate came after the 2xx"),
    ("→✓ →… →✗app", "Your app took it; has yet to get it; answered an error"),
    ("• !2 ★ ◆", "Unread; two are failing; pinned; marked for a diff"),
)


class _Reading(ModalScreen[None]):
    BINDINGS = [Binding("escape,q,question_mark,d", "dismiss", "Close")]

    heading = ""

    def sections(self, width: int) -> list[Section]:
        raise NotImplementedError

    def compose(self) -> Iterator[Widget]:
        self._document = Document()
        self._document.border_title, self._document.border_subtitle = self.heading, "Esc closes"
        yield self._document

    def on_resize(self) -> None:
        self.call_after_refresh(start, self, self._lay_out, replacing="layout")

    async def _lay_out(self) -> None:
        width = self._document.line_width
        self._document.show(await in_background(lambda: self.sections(width)), afresh=True)


class HelpDialog(_Reading):
    heading = "Help"

    def sections(self, width: int) -> list[Section]:
        def table(rows: Iterable[tuple[str, str]], column: int) -> Iterator[Line]:
            for key, meaning in rows:
                yield from wrap([(f"{key:{column}} ", "accent")], meaning, "", width)

        def described(bindings: Iterable[BindingType]) -> Iterator[Line]:
            known = [binding for binding in bindings if isinstance(binding, Binding)]
            return table(((self._keys(b), b.tooltip or b.description) for b in known), 12)

        return [
            Section("", wrap([], "Tab or a click moves between the panes.", "dim", width)),
            Section("Doing", described([*keys.DOING, *keys.GENERAL])),
            Section("Seeing", described(keys.SEEING)),
            Section("Moving", described([*LineList.BINDINGS, *Document.BINDINGS])),
            Section("Signs", table(_SIGNS, 12)),
            Section("Filters", table(EXAMPLES, 23)),
        ]

    def _keys(self, binding: Binding) -> str:
        each = (Binding(key, "") for key in binding.key.split(","))
        return " ".join(map(self.app.get_key_display, each))


class DiffDialog(_Reading):
    heading = "Diff"

    def __init__(self, old: Side, new: Side) -> None:
        super().__init__()
        self._old, self._new = old, new

    def sections(self, width: int) -> list[Section]:
        legend = [
            *wrap([("- ", "bad")], printable(self._old[0]), "bad", width),
            *wrap([("+ ", "good")], printable(self._new[0]), "good", width),
        ]
        return [Section("", legend), Section("Payload", diff(self._old[1], self._new[1], width))]
