"""Noticing that an open database is no longer where others would look for it."""

import os
from pathlib import Path

from hookwell.errors import StorageError


class FilesMoved(StorageError):
    pass


class OpenFiles:
    def __init__(self, database: Path) -> None:
        self._identities = {name: _identity(name) for name in (f"{database}", f"{database}-wal")}

    def problem(self) -> str | None:
        for name, identity in self._identities.items():
            if _identity(name) != identity:
                return (
                    f"{name} was deleted, moved or replaced while in use, as `git clean -x` does. "
                    "Move it back, or restart Hookwell to start afresh."
                )
        return None


def _identity(name: str) -> tuple[int, int] | None:
    try:
        stat = os.stat(name)  # noqa: PTH116 - it runs for every commit, and a Path is slower
    except OSError:
        return None
    return stat.st_dev, stat.st_ino
