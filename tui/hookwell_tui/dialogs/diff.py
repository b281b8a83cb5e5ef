"""The dialog that shows the differences between two payloads."""

from collections.abc import Collection, Iterator

from textual.binding import Binding

from hookwell.render.text import plural, printable
from hookwell_tui.detail import diff
from hookwell_tui.detail.diff import Change, Side
from hookwell_tui.detail.sections import BLANK, Section, paragraph
from hookwell_tui.dialogs.text import TextDialog
from hookwell_tui.spans import wrap


class DiffDialog(TextDialog):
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
        self._significant = [change for change in changes if not change.is_id_or_time(volatile)]
        self._with_ids = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "toggle_ids":
            return len(self._significant) < len(self._all)
        return super().check_action(action, parameters)

    def action_toggle_ids(self) -> None:
        self._with_ids = not self._with_ids
        self.lay_out()

    def sections(self, width: int) -> Iterator[Section]:
        for side, lead, tone in zip(self._sides, ("from ", "to   "), ("bad", "good"), strict=True):
            yield Section(wrap([(lead, "dim")], printable(side.label), tone, width))
        yield BLANK
        shown = self._all if self._with_ids else self._significant
        yield from (Section(diff.draw(change, self._data_path, width)) for change in shown)
        if not self._all:
            yield paragraph("The payloads are the same.", "dim", width)
        if hidden := len(self._all) - len(shown):
            if shown:
                yield BLANK
            note = f"Press i to show {plural(hidden, 'more field')} with ids or times."
            yield paragraph(note, "dim", width)
        if len(self._all) > diff.MAX_CHANGES:
            yield paragraph("There are more differences, which are not shown.", "warn", width)
