"""A viewer for JSON of any size, with highlighting and folding.

It stores one formatted string and the offset at which each row starts, and styles rows on demand.
"""

import json
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, chop_cells

from hookwell.payload import jsontext
from hookwell.render.text import plural
from hookwell.render.units import local_time
from hookwell_tui.detail.sections import Section, nearest
from hookwell_tui.filter.completion import filter_value
from hookwell_tui.spans import Line, width_of

_MEMBER = re.compile(r'( *)(?:("(?:[^"\\]|\\.)*+"): )?')
_TOKEN = re.compile(
    r'(?P<accent>"(?:[^"\\]|\\.)*+"(?=\s*:))|(?P<string>"(?:[^"\\]|\\.?)*+"?)'
    r'|(?P<dim>[][{},:\s]+)|(?P<literal>[^][{},:\s"]+)'
)
"""Each group is named after its tone."""
_TIME = re.compile(r' *"(?:iat|exp|nbf|created|event_time)": ([1-3][0-9]{9}),?')
_CLOSERS = {"{": "}", "[": "]"}
_HANG = 2


class JsonSection(Section):
    def __init__(self, payload: str, width: int, data_path: str | None = None) -> None:
        """`data_path` is given only for an event's payload, whose values can be filtered by."""
        super().__init__()
        self._data_path = data_path
        self._text = jsontext.readable(payload) + "\n"
        self._width = max(20, width)
        self._starts = array("L", self._row_starts())
        self._starts.append(len(self._text))
        self._folds: dict[int, int] = {}
        """Maps the first row of each folded value to its last row."""
        self._hidden: list[tuple[int, int]] = []

    def _row_starts(self) -> Iterator[int]:
        text, width, start = self._text, self._width, 0
        while start < len(text):
            end = text.index("\n", start)
            yield start
            if (
                end - start > width // 2
                and cell_len(text[start : min(end, start + 2 * width)]) > width
            ):
                room = width - self._hang(start)
                start += self._fitting(start, end, width)
                while start < end:
                    yield start
                    start += self._fitting(start, end, room)
            start = end + 1

    def _fitting(self, start: int, end: int, cells: int) -> int:
        piece = self._text[start : min(end, start + cells)]
        if piece.isascii() or cell_len(piece) <= cells:
            return len(piece)
        return max(1, len(chop_cells(piece, cells)[0]))

    def _member(self, line_start: int) -> re.Match[str]:
        found = _MEMBER.match(self._text, line_start, self._text.index("\n", line_start))
        assert found, "every part of the pattern is optional"
        return found

    def _indent(self, line_start: int) -> int:
        head = self._text[line_start : line_start + 2 * jsontext.MAX_NESTING + 2]
        return len(head) - len(head.lstrip(" "))

    def _hang(self, line_start: int) -> int:
        return min(self._indent(line_start) + _HANG, self._width // 2)

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _row_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    # An index counts visible lines. A row also counts those that folding hides.

    def _row(self, index: int) -> int:
        for opening, closing in self._hidden:
            if index > opening:
                index += closing - opening
        return index

    def _index(self, row: int) -> int:
        return row - sum(closing - opening for opening, closing in self._hidden if opening < row)

    def _refold(self) -> None:
        self._hidden = []
        for opening, closing in sorted(self._folds.items()):
            if not self._hidden or opening > self._hidden[-1][1]:
                self._hidden.append((opening, closing))

    def __len__(self) -> int:
        return self._index(len(self._starts) - 1)

    def __getitem__(self, index: int) -> Line:
        row = self._row(index)
        start = self._starts[row]
        text = self._text[start : self._starts[row + 1]].removesuffix("\n")
        if start and self._text[start - 1] != "\n":
            line: Line = [(" " * self._hang(self._line_start(start)), ""), (text, "string")]
        else:
            line = highlight_json(text)
        if row in self._folds:
            closing = self._text[
                self._starts[self._folds[row]] : self._starts[self._folds[row] + 1]
            ]
            line.append(
                (f" ▸ {plural(self._folds[row] - row - 1, 'line')} {closing.strip()}", "dim")
            )
        elif (time := _TIME.fullmatch(text)) and width_of(line) + 21 <= self._width:
            line.append((f"  {local_time(int(time[1]))}", "dim"))
        return line

    def _value_span(self, line_start: int) -> tuple[int, int]:
        """Where the value that starts on this line begins and ends."""
        text, member = self._text, self._member(line_start)
        end = text.index("\n", line_start)
        if closer := _CLOSERS.get(text[end - 1]):
            closing = f"\n{member[1]}{closer}"
            return member.end(), text.index(closing, end) + len(closing)
        return member.end(), end - (text[end - 1] == ",")

    def _opening(self, line_start: int, indent: int) -> int:
        """The start of the last line before this one that begins a value at that indent."""
        margin = "\n" + " " * indent
        return max(self._text.rfind(margin + first, 0, line_start) for first in '"{[') + 1

    def _own_line(self, index: int) -> int:
        """The start of the line on which the value at this index begins."""
        start = self._line_start(self._starts[self._row(index)])
        indent = self._indent(start)
        return self._opening(start, indent) if self._text[start + indent] in "}]" else start

    def toggle(self, index: int) -> int:
        """Fold or unfold the value here, or its parent. Return the index of its first line."""
        start = self._own_line(index)
        begin, end = self._value_span(start)
        if not self._opens(begin) and start:
            begin, end = self._value_span(self._opening(start, self._indent(start) - 2))
        opening, closing = self._row_at(begin), self._row_at(end - 1)
        if self._folds.pop(opening, None) is None and self._opens(begin):
            self._folds[opening] = closing
        self._refold()
        return self._index(opening)

    def _opens(self, offset: int) -> bool:
        return self._text.startswith(("{\n", "[\n"), offset)

    def value(self, index: int) -> str:
        start = self._own_line(index)
        value = self._text[slice(*self._value_span(start))]
        if value.startswith('"'):
            return str(json.loads(value))
        return value.replace("\n" + " " * self._indent(start), "\n")

    def path(self, index: int) -> str | None:
        keys: list[str] = []
        start = self._own_line(index)
        while start:
            member = self._member(start)
            parent = self._opening(start, len(member[1]) - 2)
            if member[2]:
                keys.append(json.loads(member[2]))
            else:  # Its position is the number of items that begin before it.
                margin = "\n" + member[1]
                lines, *others = (
                    self._text.count(margin + c, parent, start - 1) for c in ("", *" }]")
                )
                keys.append(str(lines - sum(others)))
            start = parent
        path = format_path(keys[::-1], self._data_path or "")
        return path.removeprefix("payload").removeprefix(".") if self._data_path is None else path

    def term(self, index: int) -> str | None:
        path, start = self.path(index), self._own_line(index)
        if self._data_path is None or not path or "[" in path or "." not in path:
            return None
        is_simple = self._text[self._value_span(start)[0]] not in "{["
        return f"{path}:{filter_value(self.value(index)) if is_simple else '*'}"

    def main_rows(self) -> range:
        """The rows of the event's `data`, if it has any."""
        start, end, indent = 0, len(self._text), ""
        for key in (self._data_path or "").split("."):
            indent += "  "
            if not (start := self._text.find(f"\n{indent}{json.dumps(key)}: ", start, end) + 1):
                return range(0)
            end = self._value_span(start)[1]
        return range(self._index(self._row_at(start)), self._index(self._row_at(end - 1)) + 1)

    def text_before(self, index: int) -> str:
        return self._text[: self._starts[self._row(index)]]

    def find(self, pattern: re.Pattern[str], index: int, forward: bool) -> int | None:
        """The nearest match after or before an index. Folds open to show it."""
        row = self._row(index) + forward
        edge = self._starts[max(0, min(row, len(self._starts) - 1))]
        found = nearest(pattern, self._text, edge, forward)
        if found is None:
            return None
        row = self._row_at(found.start())
        self._folds = {a: b for a, b in self._folds.items() if not a < row <= b}
        self._refold()
        return self._index(row)


def format_path(keys: Sequence[str], data_path: str) -> str:
    """The path as written in filters, `--set` and templates. Unusual keys go in brackets."""
    steps = (f".{k}" if re.fullmatch(r"[\w$@-]+", k) else f"[{json.dumps(k)}]" for k in keys)
    return re.sub(rf"^payload\.{re.escape(data_path)}(?=[.[])", "data", "payload" + "".join(steps))


def highlight_json(text: str) -> Line:
    """Highlight one line, which may be incomplete or invalid JSON."""
    return [(token[0], token.lastgroup or "") for token in _TOKEN.finditer(text)]
