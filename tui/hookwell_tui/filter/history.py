"""The filters that were used before, kept in the data directory."""

from contextlib import suppress

from hookwell.config.directory import Directory
from hookwell.errors import HookwellError
from hookwell.render.text import printable

MAX_ENTRIES = 100


class History:
    def __init__(self, directory: Directory) -> None:
        self._directory, self._file = directory, directory.path / "filter-history"
        self._entries: list[str] = []
        with suppress(OSError):
            saved = self._file.read_text("utf-8-sig", "replace").splitlines()
            self._entries = [printable(line.strip()) for line in saved if line.strip()]
        self._back = 0
        """How many entries the user has stepped back."""
        self._unfinished = ""

    def add(self, filter: str) -> None:
        self._back = 0
        if filter and self._entries[-1:] != [filter]:
            self._entries = [*(one for one in self._entries if one != filter), filter][
                -MAX_ENTRIES:
            ]
            with suppress(HookwellError):  # If saving fails, it lasts for this run only.
                self._directory.write(self._file, "\n".join([*self._entries, ""]).encode())

    def step(self, back: int, typed: str) -> str | None:
        """The filter before or after the one that is typed, or None if there is none."""
        if not self._back or typed != self._choices()[self._back]:
            self._back, self._unfinished = 0, typed
        if not 0 <= self._back + back < len(self._choices()):
            return None
        self._back += back
        return self._choices()[self._back]

    def _choices(self) -> list[str]:
        return list(dict.fromkeys([self._unfinished, *reversed(self._entries)]))
