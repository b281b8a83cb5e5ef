"""The kinds of section that a document is made of."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from math import ceil

from hookwell.render.text import clip, printable, printable_lines
from hookwell_tui.spans import Line, plain, wrap

MAX_TEXT = 2**17
_SEARCH_CHUNK = 2**16
_PRINTABLE = bytes(byte if 0x20 <= byte < 0x7F else ord(".") for byte in range(256))


class Section:
    """A block of lines. If `whole` is given, copying any of the lines copies that instead."""

    def __init__(self, lines: Iterable[Line] = (), whole: str | None = None) -> None:
        self._lines, self._whole = list(lines), whole

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: int) -> Line:
        return self._lines[index]

    def value(self, index: int) -> str:
        return plain(self[index]).strip() if self._whole is None else self._whole

    def path(self, index: int) -> str | None:
        return None

    def term(self, index: int) -> str | None:
        """A filter term that matches events with the same value."""
        return None

    def main_rows(self) -> range:
        """The rows to scroll to at first, if the section doesn't fit."""
        return range(0)

    def toggle(self, index: int) -> int:
        return index

    def find(self, pattern: re.Pattern[str], index: int, forward: bool) -> int | None:
        """The nearest match after or before an index, which may lie outside the section."""
        indexes = range(index + 1, len(self)) if forward else reversed(range(index))
        return next((n for n in indexes if pattern.search(plain(self[n]))), None)

    def text_before(self, index: int) -> str:
        """The text above a line, including folded text. It is used to count search matches."""
        return "\n".join(map(plain, self._lines[:index]))


class Heading(Section):
    """A title that folds the sections after it, up to the next heading."""

    def __init__(self, title: Line, whole: str | None = None) -> None:
        super().__init__([title], whole)


class Field(Section):
    """A named value."""

    def __init__(self, lead: Line, value: str, width: int, term: str | None = None) -> None:
        super().__init__(wrap(lead, printable(clip(value, 4000)), "", width), value)
        self._term = term

    def term(self, index: int) -> str | None:
        return self._term


def header(name: str, value: str, width: int, term: str | None = None) -> Field:
    lead = [(clip(printable(name), max(8, width // 2)), "accent"), (": ", "dim")]
    return Field(lead, value, width, term)


def paragraph(text: str, tone: str, width: int) -> Section:
    return Section(wrap([], printable(text), tone, width), text)


def text_section(
    text: str, width: int, tone: Callable[[str], str] = lambda _: "", whole: str | None = None
) -> Section:
    rows: list[Line] = []
    for row in printable_lines(text[:MAX_TEXT].rstrip()).split("\n"):
        indent = " " * min(len(row) - len(row.lstrip()), width // 2)
        rows += wrap([(indent, "")], row.lstrip(), tone(row), width)
    if len(text) > MAX_TEXT:
        rows.append(
            [(f"… and {len(text) - MAX_TEXT:,} more characters. Press y to copy all.", "warn")]
        )
    return Section(rows, text if whole is None else whole)


class BytesSection(Section):
    """Bytes of any length: as text if they are all plain ASCII, and as a hex dump if not."""

    def __init__(self, data: bytes, width: int) -> None:
        super().__init__()
        self._data = data
        self._shown = data.translate(_PRINTABLE).decode()
        self._as_hex = self._shown.count(".") != data.count(b".")
        self._per_row = max(1, width) if not self._as_hex else 16 if width >= 76 else 8
        self._offset_digits = len(f"{len(data):04x}")

    def __len__(self) -> int:
        return ceil(len(self._data) / self._per_row)

    def __getitem__(self, index: int) -> Line:
        row = slice(index * self._per_row, (index + 1) * self._per_row)
        if not self._as_hex:
            return [(self._shown[row], "")]
        digits = self._data[row].hex(" ").ljust(3 * self._per_row)
        offset = f"{row.start:0{self._offset_digits}x}  "
        return [(offset, "dim"), (digits, ""), (f" {self._shown[row]}", "string")]

    def value(self, index: int) -> str:
        return self._data.decode(errors="replace")

    def find(self, pattern: re.Pattern[str], index: int, forward: bool) -> int | None:
        found = nearest(pattern, self._shown, max(0, index + forward) * self._per_row, forward)
        return found and found.start() // self._per_row

    def text_before(self, index: int) -> str:
        return self._shown[: index * self._per_row]


BLANK = Section([[]])


def nearest(pattern: re.Pattern[str], text: str, edge: int, forward: bool) -> re.Match[str] | None:
    if forward:
        return pattern.search(text, edge)
    for end in range(edge, 0, -_SEARCH_CHUNK):
        start = max(0, end - _SEARCH_CHUNK - len(pattern.pattern))
        if last := deque(pattern.finditer(text, start, end), maxlen=1):
            return last[0]
    return None
