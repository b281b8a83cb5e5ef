"""Dialogs that only show something: the help, and a diff."""

from collections.abc import Collection, Iterable, Iterator

from textual.binding import Binding, BindingType
from textual.widget import Widget

from hookwell.filters.fields import EXAMPLES
from hookwell.render.text import plural, printable
from hookwell_tui import keys
from hookwell_tui.detail import diff
from hookwell_tui.detail.diff import Change, Side
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.sections import BLANK, Heading, Section, paragraph
from hookwell_tui.dialogs.form import Dialog
from hookwell_tui.spans import wrap
from hookwell_tui.widgets.buttons import key_name
from hookwell_tui.widgets.line_list import LineList

_FRAME_LINES = 5
_SIGNS = (
    ("✓ ↻", "Accepted; recovered by a later secret"),
    ("! ✗", "Failing; rejected, or your app answered with an error"),
    ("… ≠", "Your app has yet to get it; its id came with several payloads"),
    ("?", "Let in, though it failed verification"),
    ("500×2 200 dup", "The attempts in order. A duplicate came after the 2xx"),
    ("★ ◆", "Pinned; marked for a diff"),
    ("• !2", "A group has unread events; two failing ones"),
)


class _Reading(Dialog[None]):
    BINDINGS = [
        Binding("escape,q", "dismiss", "Close"),
        Binding("question_mark,d", "dismiss", show=False),
    ]
    DEFAULT_CLASSES = "large"

    def sections(self, width: int) -> Iterable[Section]:
        raise NotImplementedError

    def fields(self) -> Iterator[Widget]:
        self._document = Document()
        yield self._document

    def on_resize(self) -> None:
        self.call_after_refresh(self.lay_out)

    def lay_out(self) -> None:
        self._document.show(list(self.sections(self._document.line_width)), afresh=True)
        self.query_one(".dialog").styles.max_height = max(self._document.count, 6) + _FRAME_LINES


class HelpDialog(_Reading):
    heading = "Help"

    def sections(self, width: int) -> Iterator[Section]:
        tables = {title: list(self._described(group)) for title, group in keys.GROUPS.items()}
        tables["Moving"] = [
            ("tab", "The next pane. A click does it too, and a drag selects text"),
            *self._described([*LineList.BINDINGS, *Document.BINDINGS]),
        ]
        for title, rows in (tables | {"Signs": list(_SIGNS), "Filters": EXAMPLES}).items():
            column = max(12, *(len(name) for name, _ in rows))
            yield Heading([(title, "heading")])
            for name, meaning in rows:
                yield Section(wrap([(f"  {name:{column}} ", "accent")], meaning, "", width))
            yield BLANK

    def _described(self, bindings: Iterable[BindingType]) -> Iterator[tuple[str, str]]:
        for binding in bindings:
            assert isinstance(binding, Binding)
            names = (key_name(self.app, key) for key in binding.key.split(","))
            yield " ".join(names), binding.tooltip or binding.description


class DiffDialog(_Reading):
    BINDINGS = [Binding("i", "toggle_ids", "Ids and times")]
    heading = "Diff"

    def __init__(
        self,
        sides: tuple[Side, Side],
        changes: list[Change],
        data_path: str,
        volatile: Collection[str],
    ) -> None:
        super().__init__()
        self._sides, self._all, self._data_path = sides, changes, data_path
        self._telling = [change for change in changes if not change.is_id_or_time(volatile)]
        self._with_ids = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "toggle_ids":
            return len(self._telling) < len(self._all)
        return super().check_action(action, parameters)

    def action_toggle_ids(self) -> None:
        self._with_ids = not self._with_ids
        self.lay_out()

    def sections(self, width: int) -> Iterator[Section]:
        for side, lead, tone in zip(self._sides, ("from ", "to   "), ("bad", "good"), strict=True):
            yield Section(wrap([(lead, "dim")], printable(side.label), tone, width))
        yield BLANK
        shown = self._all if self._with_ids else self._telling
        yield from (Section(diff.draw(change, self._data_path, width)) for change in shown)
        if not self._all:
            yield paragraph("The payloads are the same.", "dim", width)
        if hidden := len(self._all) - len(shown):
            left_out = f"Left out: {plural(hidden, 'field')} with ids or times. i shows them."
            yield from (*[BLANK] * bool(shown), paragraph(left_out, "dim", width))
        if len(self._all) > diff.MOST_CHANGES:
            yield paragraph("There are more differences, which are not shown.", "warn", width)
