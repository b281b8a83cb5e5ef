"""The data directory: what is in it, and who may use it."""

import fcntl
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TextIO

from hookwell.errors import DirectoryInUse, HookwellError

if TYPE_CHECKING:
    from hookwell.config.address import Address

DEFAULT = Path(".hookwell")
LOCK_TIMEOUT = 10


class Remote(Protocol):
    """A receiver that runs elsewhere. Its events and its address stand in for a directory's."""

    url: str
    missing: str
    """What to say when it does not answer."""

    def address(self) -> "Address | None": ...
    def rows(self, sql: str, params: Sequence[Any]) -> list[Any]: ...


class Directory:
    def __init__(self, path: Path, remote: Remote | None = None) -> None:
        self.remote = remote
        self.path = path.expanduser().absolute()
        self.database = self.path / "hookwell.db"
        self.emulator_database = self.path / "emulator.db"
        self.secrets = self.path / "secrets.json"
        self.api_key = self.path / "api-key"

    def __str__(self) -> str:
        return self.remote.url if self.remote else str(self.path)

    def prepare(self) -> None:
        """Make the directory, private to the user and ignored by git."""
        with self._explaining_failure():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not any(self.path.iterdir()):  # Leave one with the user's files as it is.
                self.path.chmod(0o700)
                (self.path / ".gitignore").write_text("*\n")

    def write(self, path: Path, content: bytes) -> None:
        """Replace a private file, whole or not at all."""
        with self._explaining_failure(), tempfile.TemporaryDirectory(dir=self.path) as scratch:
            draft = Path(scratch, path.name)
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file)
            draft.replace(path)

    @contextmanager
    def lock(self, name: str, worth_waiting: Callable[[], bool] = lambda: True) -> Iterator[None]:
        """Hold a lock that ends with the process, or raise DirectoryInUse."""
        self.prepare()
        with self._explaining_failure():
            file = (self.path / f"{name}.lock").open("a")
        deadline = time.monotonic() + LOCK_TIMEOUT
        with file:
            while not _try_lock(file, fcntl.LOCK_EX):
                if time.monotonic() >= deadline or not worth_waiting():
                    raise DirectoryInUse(f"Another command is using {self}. Try again after it.")
                time.sleep(0.02)
            yield

    def is_locked(self, name: str) -> bool:
        with suppress(OSError), (self.path / f"{name}.lock").open() as file:
            return not _try_lock(file, fcntl.LOCK_SH)
        return False

    def address_file(self, server: str) -> Path:
        """Where a running `receiver` or `emulator` says how to reach it."""
        return self.path / ("control.json" if server == "receiver" else f"{server}.json")

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HookwellError(
                f"Cannot write to {self}: {error.strerror}. "
                "Fix that, or choose another directory with --dir."
            ) from None


def _try_lock(file: TextIO, kind: int) -> bool:
    """Every command calls this, and importing filelock would slow each by a third.

    The lighter fasteners locks per process, so it would not see a receiver in another thread.
    """
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
