"""Sections one after another in a single scroll, with folding, search and copying."""

import re

from textual.binding import Binding

from hookwell_tui.detail.sections import Section
from hookwell_tui.spans import Line, highlight, width_of
from hookwell_tui.widgets.line_list import LineList

_ABOVE = 2
"""A titled section starts with a blank line and its heading."""


class Document(LineList):
    BINDINGS = [
        Binding("space,enter", "fold", "Fold or unfold a value or a section", show=False),
        Binding("n", "find(True)", "The next match", show=False),
        Binding("N", "find(False)", "The previous match", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.sections: list[Section] = []
        self.pattern: re.Pattern[str] | None = None
        self._missed = ""
        self._collapsed: set[str] = set()

    def show(self, sections: list[Section], *, afresh: bool) -> None:
        """Another event's sections, or the same one's again with the cursor where it is."""
        place = None if afresh or not self.sections else self._locate(self.cursor)
        on_screen = self.cursor - self.scroll_offset.y
        self.sections, self._missed = sections, ""
        same = place and next((s for s in sections if _name(s) == _name(place[0])), None)
        if place is None or same is None:
            self.show_lines(self._total(), 0, top=0)
        else:
            cursor = self._start(same) + min(place[1], self._length(same) - 1)
            self.show_lines(self._total(), cursor, top=cursor - on_screen)

    def shows_cursor(self) -> bool:
        return self.has_focus or self.pattern is not None

    def _length(self, section: Section) -> int:
        return 0 if _name(section) in self._collapsed else len(section)

    def _total(self) -> int:
        return sum(self._length(s) + _ABOVE * bool(s.title) for s in self.sections)

    def _start(self, section: Section) -> int:
        """The index of a section's first line."""
        earlier = self.sections[: self.sections.index(section)]
        headings = sum(bool(one.title) for one in (*earlier, section))
        return sum(map(self._length, earlier)) + _ABOVE * headings

    def _locate(self, index: int) -> tuple[Section, int]:
        """The section and the index in it: -1 on its heading, -2 on the line above."""
        for section in self.sections:
            index -= _ABOVE * bool(section.title)
            if index < self._length(section):
                break
            index -= self._length(section)
        return section, index

    def line(self, index: int) -> Line:
        section, inner = self._locate(index)
        if inner >= 0:
            return highlight(section[inner], self.pattern) if self.pattern else section[inner]
        if inner == -_ABOVE:
            return []
        arrow = "▸ " if _name(section) in self._collapsed else "▾ "
        heading = [(arrow, "dim"), (section.title + " ", "heading")]
        return [*heading, ("─" * (self.line_width - width_of(heading)), "faint")]

    def jump(self, name: str) -> None:
        for section in self.sections:
            if _name(section) == name:
                self._collapsed.discard(name)
                heading = self._start(section) - 1
                self.show_lines(self._total(), heading, top=0 if name == "Payload" else heading)

    def action_fold(self) -> None:
        if not self.sections:
            return
        section, inner = self._locate(self.cursor)
        if inner < 0:
            self._collapsed ^= {_name(section)}
        cursor = self._start(section) + (section.toggle(inner) if inner >= 0 else -1)
        self.show_lines(self._total(), cursor)
        self.move_to(cursor)

    def clicked(self, index: int, column: int) -> None:
        """A click on a heading folds it, and so does a second click on a line."""
        again = index == self.cursor
        self.move_to(index)
        if again or self._locate(index)[1] == -1:
            self.action_fold()

    def value(self) -> str | None:
        section, inner = self._locate(self.cursor)
        return section.value(max(0, inner)) if len(section) else None

    def path(self) -> str | None:
        section, inner = self._locate(self.cursor)
        return section.path(inner) if inner >= 0 else None

    def search(self, text: str) -> bool:
        """Go to the first match, and mark them all."""
        self.pattern = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self.refresh()
        if not text:
            return True
        # A miss reads everything, and what begins with a miss must miss too.
        if self._missed and text.startswith(self._missed):
            return False
        found = bool(self.sections) and self._find(self.sections[0], -1, True)
        self._missed = "" if found else text
        return found

    def action_find(self, forward: bool) -> None:
        if self.pattern and self.sections and not self._find(*self._locate(self.cursor), forward):
            self.notify("No match.")

    def _find(self, here: Section, inner: int, forward: bool) -> bool:
        """From this place to the end, and on round from the start."""
        assert self.pattern
        order = self.sections if forward else self.sections[::-1]
        position = order.index(here)
        rest = (*order[position + 1 :], *order[: position + 1])
        edges = [(here, max(-1, inner)), *((s, -1 if forward else len(s)) for s in rest)]
        for section, edge in edges:
            if (found := section.find(self.pattern, edge, forward)) is not None:
                self._collapsed.discard(_name(section))
                cursor = self._start(section) + found
                self.show_lines(self._total(), cursor, top=cursor - self.size.height // 2)
                return True
        return False


def _name(section: Section) -> str:
    return section.title.partition(" (")[0]
