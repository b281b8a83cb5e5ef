"""A scrolling list of sections, with folding and search."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from textual.binding import Binding
from textual.message import Message

from hookwell_tui.detail.sections import Heading, Section
from hookwell_tui.spans import Line, cut, highlight, plain, width_of
from hookwell_tui.widgets.line_list import LineList
from hookwell_tui.widgets.lines import Position


class Document(LineList):
    BINDINGS = [
        Binding("space,enter", "fold", "Fold or unfold a value or a section", show=False),
        Binding("n", "find(True)", "The next match", show=False),
        Binding("N", "find(False)", "The previous match", show=False),
    ]

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.sections: Sequence[Section] = []
        self._starts = [0]
        """The first line of each section, followed by the total. A folded section has no lines."""
        self._folded: set[str] = set()
        self._search_text = ""
        self._pattern: re.Pattern[str] | None = None
        self._matches: list[int] = []
        """The number of search matches in each section."""

    def show(self, sections: Sequence[Section], *, reset: bool) -> None:
        """Show these sections. Unless `reset` is true, the cursor stays where it is."""
        if sections is not self.sections:
            self.sections = sections
            self._count_matches()
        if reset:
            self.deselect()
            self._start_at(sections[0].main_rows() if sections else range(0))
        else:
            self._update_layout(self.cursor)

    def _update_layout(self, cursor: int, top: int | None = None) -> None:
        lengths, hidden = [], False
        for section in self.sections:
            is_heading = isinstance(section, Heading)
            hidden = self._is_folded(section) if is_heading else hidden
            lengths.append(0 if hidden and not is_heading else len(section))
        self._starts = [0, *accumulate(lengths)]
        self.show_lines(self._starts[-1], cursor, top)

    def _is_folded(self, heading: Section) -> bool:
        return plain(heading[0]) in self._folded

    def _locate(self, index: int) -> tuple[int, int]:
        """The number of the section that has this line, and the line's offset in it."""
        number = bisect_right(self._starts, index) - 1
        return number, index - self._starts[number]

    def at_cursor(self) -> tuple[Section, int]:
        """The section under the cursor, and the cursor's line in it."""
        if not self.count:
            return Section([[]]), 0
        number, offset = self._locate(self.cursor)
        return self.sections[number], offset

    def _start_at(self, rows: range) -> None:
        """Scroll just far enough to show as many of these rows as possible."""
        top = min(rows.start, max(0, rows.stop - self.rows))
        self._update_layout(rows.start if top else 0, top)

    def shows_cursor(self) -> bool:
        return self.has_focus or any(self._matches)

    def cursor_moved(self) -> None:
        self.post_message(self.Moved())

    def line(self, index: int) -> Line:
        number, offset = self._locate(index)
        section = self.sections[number]
        line = section[offset]
        if isinstance(section, Heading):
            arrow = ("▸ " if self._is_folded(section) else "▾ ", "dim")
            line = cut([arrow, *line], self.line_width)
            line += [(" " + "─" * (self.line_width - width_of(line) - 1), "faint")]
        return highlight(line, self._pattern) if self._pattern else line

    # Folding

    def action_fold(self) -> None:
        section, offset = self.at_cursor()
        if isinstance(section, Heading):
            self._folded ^= {plain(section[0])}
        cursor = self.cursor - offset + section.toggle(offset)
        self._update_layout(cursor)
        self.move_to(cursor)

    def line_clicked(self, position: Position, *, double: bool) -> None:
        self.move_to(position.line)
        # One click folds a heading, and a double click folds a value.
        if double != isinstance(self.at_cursor()[0], Heading):
            self.action_fold()

    # Searching

    def search(self, text: str) -> None:
        """Go to the first match, and mark them all."""
        self._search_text = text.lower()
        self._pattern = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self._count_matches()
        self.refresh()
        self._find(0, -1, forward=True)

    def _count_matches(self) -> None:
        searched = self.sections if self._search_text else []
        self._matches = [self._matches_before(section, len(section)) for section in searched]

    def _matches_before(self, section: Section, index: int) -> int:
        return section.text_before(index).lower().count(self._search_text)

    def match_position(self) -> str:
        """The number of the match at or after the cursor, as in "2 of 3"."""
        if not (total := sum(self._matches)):
            return "no match" if self._search_text else ""
        number, offset = self._locate(self.cursor)
        before = sum(self._matches[:number]) + self._matches_before(self.sections[number], offset)
        return f"{min(before + 1, total):,} of {total:,}"

    def action_find(self, forward: bool) -> None:
        self._find(*self._locate(self.cursor), forward=forward)

    def _find(self, here: int, offset: int, *, forward: bool) -> None:
        """Go to the next or previous match, wrapping around at the end."""
        if not self._pattern or not any(self._matches):
            self.cursor_moved()
            return
        for steps in range(len(self.sections) + 1):
            number = (here + (steps if forward else -steps)) % len(self.sections)
            section = self.sections[number]
            edge = offset if not steps else -1 if forward else len(section)
            if (found := section.find(self._pattern, edge, forward)) is not None:
                headings = [s for s in self.sections[: number + 1] if isinstance(s, Heading)]
                self._folded -= {plain(heading[0]) for heading in headings[-1:]}
                self._update_layout(0)
                cursor = self._starts[number] + found
                self.show_lines(self.count, cursor, top=cursor - self.rows // 2)
                break
        self.cursor_moved()
