"""Versioned database files: recognising ours, migrating them, and refusing all others."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from hookwell.errors import StorageError

OLDEST_SQLITE = (3, 35)
CHECKED_SIZE = 16 * 2**20
"""A file up to this size is checked whole at start. In a larger one, damage shows on use."""


class Schema(NamedTuple):
    application_id: int
    migrations: Sequence[str]
    """SQL scripts. The format's version is the number of them that a file has been through."""

    @classmethod
    def from_folder(cls, application_id: int, folder: Path) -> Self:
        return cls(application_id, [path.read_text() for path in sorted(folder.glob("*.sql"))])

    def prepare(self, path: Path, *, check: bool = False) -> None:
        """Create or migrate the file. One that is not ours to change is left as it is."""
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StorageError(
                f"This Python has SQLite {sqlite3.sqlite_version}. Use one with 3.35 or later."
            )
        with explaining_failure(path):
            if not path.exists():
                path.touch(mode=0o600)
            with closing(connect_read_only(path)) as connection:
                version = self._version(connection, path)
                if check and path.stat().st_size <= CHECKED_SIZE:
                    (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
                    if verdict != "ok":
                        raise StorageError(_damaged(path))
            if version < len(self.migrations):
                with closing(sqlite3.connect(path, isolation_level=None)) as connection:
                    self.migrate(connection, path)

    def migrate(self, connection: sqlite3.Connection, path: Path) -> None:
        """One transaction, so that a failure leaves the old version whole."""
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("BEGIN IMMEDIATE")
        for script in self.migrations[self._version(connection, path) :]:
            for statement in _statements(script):
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {self.application_id}")
        connection.execute(f"PRAGMA user_version = {len(self.migrations)}")
        connection.execute("COMMIT")

    def _version(self, connection: sqlite3.Connection, path: Path) -> int:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != self.application_id and (application or version or tables):
            raise StorageError(
                f"{path} is another program's database, and was left untouched. "
                "Move it away, or choose another directory with --dir."
            )
        if version > len(self.migrations):
            raise StorageError(
                f"{path} is from a newer Hookwell (format {version}), and was left untouched. "
                "Upgrade Hookwell, or choose another directory with --dir."
            )
        return int(version)


EVENTS = Schema.from_folder(0x486B776C, Path(__file__).with_name("migrations"))  # "Hkwl"


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the open transaction, so the script is run in pieces."""
    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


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
