"""The help dialog: keys, symbols and the filter language."""

from collections.abc import Iterable, Iterator

from textual.binding import Binding, BindingType

from hookwell.filters.fields import EXAMPLES
from hookwell_tui import keys
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.sections import BLANK, Heading, Section
from hookwell_tui.dialogs.text import TextDialog
from hookwell_tui.spans import wrap
from hookwell_tui.widgets.buttons import key_name
from hookwell_tui.widgets.line_list import LineList

SYMBOLS = (
    ("✓", "Accepted"),
    ("↻", "Recovered: rejected at first, then verified with a new secret"),
    ("!", "Failing: the sender has not had a 2xx yet"),
    ("✗", "Rejected, or your app answered with an error"),
    ("…", "Waiting to be forwarded to your app"),
    ("≠", "The same id arrived with different payloads"),
    ("?", "Accepted without being verified"),
    ("★", "Pinned"),
    ("◆", "Marked for a diff"),
    ("500×2 200 dup", "The attempts in order: two 500s, a 200, then a duplicate"),
    ("•", "The group has unread events"),
    ("!2", "The group has two failing events"),
)


class HelpDialog(TextDialog):
    heading = "Help"

    def sections(self, width: int) -> Iterator[Section]:
        tables = {title: list(self._describe(group)) for title, group in keys.GROUPS.items()}
        tables["In a pane"] = [
            ("tab", "Go to the next pane. You can also click, and drag to select text"),
            *self._describe([*LineList.BINDINGS, *Document.BINDINGS]),
        ]
        for title, rows in (tables | {"Symbols": list(SYMBOLS), "Filters": EXAMPLES}).items():
            column = max(12, *(len(name) for name, _ in rows))
            yield Heading([(title, "heading")])
            for name, meaning in rows:
                yield Section(wrap([(f"  {name:{column}} ", "accent")], meaning, "", width))
            yield BLANK

    def _describe(self, bindings: Iterable[BindingType]) -> Iterator[tuple[str, str]]:
        for binding in bindings:
            assert isinstance(binding, Binding)
            names = (key_name(self.app, key) for key in binding.key.split(","))
            yield " ".join(names), binding.tooltip or binding.description
