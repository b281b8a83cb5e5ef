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

_SYMBOLS = (
    ("✓ ↻", "Accepted; recovered by a later secret"),
    ("! ✗", "Failing; rejected, or your app answered with an error"),
    ("… ≠", "Your app has yet to get it; its id came with several payloads"),
    ("?", "Let in, though it failed verification"),
    ("500×2 200 dup", "The attempts in order. A duplicate came after the 2xx"),
    ("★ ◆", "Pinned; marked for a diff"),
    ("• !2", "A group has unread events; two failing ones"),
)


class HelpDialog(TextDialog):
    heading = "Help"

    def sections(self, width: int) -> Iterator[Section]:
        tables = {title: list(self._describe(group)) for title, group in keys.GROUPS.items()}
        tables["Moving"] = [
            ("tab", "The next pane. A click does it too, and a drag selects text"),
            *self._describe([*LineList.BINDINGS, *Document.BINDINGS]),
        ]
        for title, rows in (tables | {"Signs": list(_SYMBOLS), "Filters": EXAMPLES}).items():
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
