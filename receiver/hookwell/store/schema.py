"""Versioned database files: recognising ours, making them, and refusing all others."""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hookwell.config.urls import resolved_url
from hookwell.errors import StorageError
from hookwell.filters import SQL_FUNCTIONS
from hookwell.payload.fingerprint import fingerprint

OLDEST_SQLITE = (3, 34)
CHECKED_SIZE = 16 * 2**20
"""A file up to this size is checked whole at start. In a larger one, damage shows on use."""
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "fingerprint": fingerprint,
    "resolved_url": resolved_url,
}


class Schema(NamedTuple):
    application_id: int
    format: int
    tables: str
    """The script that makes the file."""
    triggers: str = ""
    """The script that each connection runs."""

    def stored_format(self, path: Path) -> int:
        """0 if there is nothing yet. Raises StorageError for a file that is not ours to use."""
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StorageError(
                f"This Python has SQLite {sqlite3.sqlite_version}. Use one with 3.34 or later."
            )
        with explaining_failure(path):
            if not path.exists():
                return 0
            with closing(connect_read_only(path)) as connection:
                (application,) = connection.execute("PRAGMA application_id").fetchone()
                (format,) = connection.execute("PRAGMA user_version").fetchone()
                (changes,) = connection.execute("PRAGMA schema_version").fetchone()
        if application != self.application_id and (application or format or changes):
            raise StorageError(
                f"{path} is another program's database, and was left untouched. "
                "Move it away, or choose another directory with --dir."
            )
        if format > self.format:
            raise StorageError(
                f"{path} is from a newer Hookwell (format {format}), and was left untouched. "
                "Upgrade Hookwell, or choose another directory with --dir."
            )
        return int(format)

    def exists(self, path: Path) -> bool:
        """Whether the file is there, in today's format."""
        if 0 < (format := self.stored_format(path)) < self.format:
            raise StorageError(f"{path} is in format {format}. `hookwell serve` upgrades it.")
        return bool(format)

    def prepare(self, path: Path) -> None:
        """Make the file, or check the one that is there. The caller holds the directory's lock."""
        if self.exists(path):
            with explaining_failure(path), closing(connect_read_only(path)) as connection:
                check_whole(connection, path)
        else:
            with self.replacing(path):
                pass

    @contextmanager
    def replacing(self, path: Path) -> Iterator[sqlite3.Connection]:
        """A new database, which takes the place of any at `path` only once it is whole."""
        draft = path.with_name(f"{path.name}.new")
        try:
            with explaining_failure(path):
                _remove(draft, "", "-wal", "-shm")  # What a crash may have left.
                draft.touch(mode=0o600)
                with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                    # No journal: a draft that is not finished is never used.
                    connection.executescript(
                        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF;"
                        "PRAGMA synchronous = OFF; PRAGMA cache_size = -64000;"
                        f"PRAGMA application_id = {self.application_id};"
                        f"PRAGMA user_version = {self.format}; BEGIN; {self.tables} COMMIT;"
                    )
                    yield self.set_up(connection)
                    connection.execute("PRAGMA journal_mode = WAL")
                _sync(draft)
                _remove(path, "-wal", "-shm")
                draft.replace(path)
                _sync(path.parent)
        finally:
            with explaining_failure(path):
                _remove(draft, "")

    def set_up(
        self, connection: sqlite3.Connection, *, read_only: bool = False
    ) -> sqlite3.Connection:
        for name, function in (SQL_FUNCTIONS | _FUNCTIONS).items():
            connection.create_function(name, -1, function, deterministic=True)
        # The views come first, and parsing the rest would take longer than most queries.
        script = self.triggers.partition("CREATE TEMP TRIGGER")[0] if read_only else self.triggers
        connection.executescript(f"PRAGMA temp_store = MEMORY; {script}")
        return connection

    @property
    def digest(self) -> int:
        """Queries that were written for one schema run on any other with the same digest."""
        return zlib.crc32((self.tables + self.triggers).encode())


def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


EVENTS = Schema(0x486B776C, 2, _script("tables.sql"), _script("triggers.sql"))  # "Hkwl"


def check_whole(connection: sqlite3.Connection, path: Path) -> None:
    small = path.stat().st_size <= CHECKED_SIZE
    if small and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise StorageError(_damaged(path))


def _remove(path: Path, *suffixes: str) -> None:
    for suffix in suffixes:
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def connect_read_only(path: Path) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode=ro"
    return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)


def is_damage(error: BaseException) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def explain(error: BaseException, path: Path) -> StorageError:
    if is_damage(error):
        return StorageError(_damaged(path))
    if _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return StorageError(f"Another program has locked {path}. Close it, or end its transaction.")
    if _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StorageError(f"Cannot write {path}: {error}. Free some space on that disk.")
    return StorageError(
        f"Cannot use {path}: {getattr(error, 'strerror', error)}. "
        "Check its permissions, or choose another directory with --dir."
    )


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise explain(error, path) from error


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _damaged(path: Path) -> str:
    return (
        f"{path} is damaged or is not a database, and was left untouched. "
        "Move it away to start afresh; the sqlite3 shell's `.recover` may save its contents."
    )
