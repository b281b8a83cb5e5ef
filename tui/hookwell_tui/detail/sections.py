"""The kinds of section that a document is made of."""

import re
from collections import deque
from collections.abc import Iterable, Sequence

from hookwell_tui.spans import Line, plain

_STRIDE = 2**16
_SHOWN = bytes(byte if 0x20 <= byte < 0x7F else ord(".") for byte in range(256))


class Section:
    """Lines under a title. `values` are what copying each line gives, if not its text."""

    def __init__(self, title: str, lines: Iterable[Line] = (), values: Sequence[str] = ()) -> None:
        self.title = title
        self._lines, self._values = list(lines), values

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: int) -> Line:
        return self._lines[index]

    def value(self, index: int) -> str:
        return self._values[index] if self._values else plain(self[index]).strip()

    def path(self, index: int) -> str | None:
        return None

    def toggle(self, index: int) -> int:
        return index

    def find(self, pattern: re.Pattern[str], index: int, forward: bool) -> int | None:
        """The nearest match after or before an index, which may lie outside the section."""
        indexes = range(index + 1, len(self)) if forward else reversed(range(index))
        return next((n for n in indexes if pattern.search(plain(self[n]))), None)


class BytesSection(Section):
    """Bytes of any length: as text if they are all plain ASCII, and as a hex dump if not."""

    def __init__(self, title: str, data: bytes, width: int) -> None:
        super().__init__(title)
        self._data = data
        self._shown = data.translate(_SHOWN).decode()
        self._as_hex = self._shown.count(".") != data.count(b".")
        self._per_row = max(1, width) if not self._as_hex else 16 if width >= 76 else 8
        self._offset_digits = len(f"{len(data):04x}")

    def __len__(self) -> int:
        return -(-len(self._data) // self._per_row)

    def __getitem__(self, index: int) -> Line:
        row = slice(index * self._per_row, (index + 1) * self._per_row)
        if not self._as_hex:
            return [(self._shown[row], "dim")]
        digits = self._data[row].hex(" ").ljust(3 * self._per_row)
        offset = f"{row.start:0{self._offset_digits}x}  "
        return [(offset, "dim"), (digits, ""), (f" {self._shown[row]}", "good")]

    def value(self, index: int) -> str:
        return self._data.decode(errors="replace")

    def find(self, pattern: re.Pattern[str], index: int, forward: bool) -> int | None:
        found = nearest(pattern, self._shown, max(0, index + forward) * self._per_row, forward)
        return found and found.start() // self._per_row


def nearest(pattern: re.Pattern[str], text: str, edge: int, forward: bool) -> re.Match[str] | None:
    if forward:
        return pattern.search(text, edge)
    for end in range(edge, 0, -_STRIDE):
        start = max(0, end - _STRIDE - len(pattern.pattern))
        if last := deque(pattern.finditer(text, start, end), maxlen=1):
            return last[0]
    return None
