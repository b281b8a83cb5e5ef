"""The one writer. Whatever waits while a commit is under way shares the next one."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

import aiosqlite
from msgspec import Struct

from hookwell.errors import StorageError
from hookwell.filters import Sql
from hookwell.store.checkpoints import WAL_SIZE, Checkpoints
from hookwell.store.files import FilesMoved, OpenFiles
from hookwell.store.schema import Schema, explain, explaining_failure, is_damage

Row = Sequence[Any]

SMALL_BATCH = 16
ROWS_PER_STATEMENT = 64
SHRINK_STEP = 2000
"""In pages."""
_PRAGMAS = f"""
    PRAGMA synchronous = FULL;
    PRAGMA busy_timeout = 500;
    PRAGMA cache_size = -16000;
    PRAGMA wal_autocheckpoint = 0;
    PRAGMA journal_size_limit = {WAL_SIZE};
"""


class _Write(Struct, gc=False):
    done: asyncio.Future[None]
    table: str | None
    content: Any
    """A row for the table, or else a tuple of statements."""
    large: bool


def inserts(table: str, rows: Sequence[Row], *, large: bool = False) -> Iterator[Sql]:
    # A cached statement keeps its last values in memory, so large rows all use the same one.
    step = 1 if large else ROWS_PER_STATEMENT
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        values = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
        yield Sql(f"INSERT INTO {table} VALUES {values}", tuple(chain.from_iterable(part)))


class Batch:
    """One transaction: first the rows, table by table, then the other statements in order."""

    def __init__(self, writes: list[_Write]) -> None:
        self.rows: defaultdict[str, list[Row]] = defaultdict(list)
        self.statements: list[Sql] = []
        self._large = any(write.large for write in writes)
        for write in writes:
            if write.table:
                self.rows[write.table].append(write.content)
            else:
                self.statements += write.content

    def sql(self) -> Iterator[Sql]:
        for table, rows in self.rows.items():
            yield from inserts(table, rows, large=self._large)
        yield from self.statements


class Writer:
    """A write is queued at once, and cancelling its future does not undo it. Awaiting the future
    waits until the write is on disk."""

    def __init__(
        self,
        connection: aiosqlite.Connection,
        path: Path,
        on_commit: Callable[[Batch, StorageError | None], None],
    ) -> None:
        self._connection = connection
        self._path = path
        self._on_commit = on_commit
        self._loop = asyncio.get_running_loop()
        self._queue: list[_Write] = []
        self._must_commit: list[Sql] = []
        self._last_size = 0
        self._task: asyncio.Task[None] | None = None
        self._lock = asyncio.Lock()
        self._checkpoints = Checkpoints(path, connection, self._lock)
        self._damage: StorageError | None = None
        self._files = OpenFiles(path)

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        path: Path,
        schema: Schema,
        on_commit: Callable[[Batch, StorageError | None], None] = lambda batch, error: None,
    ) -> AsyncIterator[Self]:
        with explaining_failure(path):
            direct = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        async with aiosqlite.Connection(lambda: direct, iter_chunk_size=64) as connection:
            with explaining_failure(path):
                schema.set_up(direct).executescript(_PRAGMAS)
            writer = cls(connection, path, on_commit)
            try:
                yield writer
            finally:
                await writer.flush()
                await writer._checkpoints.finish()

    @property
    def files_moved(self) -> bool:
        return self._files.problem() is not None

    @property
    def must_still_commit(self) -> bool:
        return bool(self._must_commit)

    def insert(self, table: str, row: Row, *, large: bool = False) -> asyncio.Future[None]:
        return self._enqueue(table, row, large)

    def execute(self, *statements: Sql) -> asyncio.Future[None]:
        return self._enqueue(None, statements)

    def execute_until_committed(self, *statements: Sql) -> None:
        """Run these first in every commit until one succeeds, so no later write overtakes them."""
        self._must_commit += statements
        self.execute()

    async def flush(self) -> None:
        """Wait for everything that was queued before now."""
        with suppress(StorageError):
            await self.execute()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[aiosqlite.Connection]:
        """Sole use of the connection, for work that reads between its writes. Keep it short."""
        async with self._lock:
            with self._guard():
                async with self._atomic():
                    yield self._connection
                await self._check_files()
        self._checkpoints.after_commit()

    async def _check_files(self) -> None:
        """SQLite writes on, with no error, to a file that has been deleted or moved."""
        if problem := self._files.problem():
            # If only the log is gone, or the database was moved without it, this saves its content.
            with suppress(sqlite3.Error):
                await self._connection.execute_fetchall("PRAGMA wal_checkpoint(PASSIVE)")
            raise FilesMoved(problem)

    async def shrink(self) -> None:
        """Give free pages back to the system, a few at a time so that deliveries get their turn."""
        while True:
            async with self._lock:
                with self._guard():
                    ((free,),) = await self._connection.execute_fetchall("PRAGMA freelist_count")
                    await self._connection.executescript(
                        f"PRAGMA incremental_vacuum({SHRINK_STEP})"
                    )
                    if free <= SHRINK_STEP:
                        await self._connection.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
                        return
            self._checkpoints.after_commit()

    def _enqueue(
        self, table: str | None, content: Any, large: bool = False
    ) -> asyncio.Future[None]:
        done = self._loop.create_future()
        self._queue.append(_Write(done, table, content, large))
        if self._task is None:
            self._task = self._loop.create_task(self._drain())
        return done

    async def _drain(self) -> None:
        try:
            while self._queue:
                async with self._lock:
                    writes = self._take()
                    batch = Batch(writes)
                    must_commit = list(self._must_commit)
                    error = await self._commit([*must_commit, *batch.sql()])
                    if error:  # The rest would only wait for the same failure, batch by batch.
                        writes, self._queue = writes + self._queue, []
                    else:
                        del self._must_commit[: len(must_commit)]
                    # Called from the loop, so that a failure in it cannot stop the writer.
                    if batch.rows or batch.statements or must_commit or error:
                        self._loop.call_soon(self._on_commit, batch, error)
                    for write in writes:
                        _finish(write.done, error)
                self._checkpoints.after_commit()
        finally:
            self._task = None
            self._last_size = 0

    def _take(self) -> list[_Write]:
        """If every busy sender joined one batch, the event loop would idle through its commit.

        So a batch takes at most half of them, and the loop serves one half while the other commits.
        """
        size = max(SMALL_BATCH, (len(self._queue) + self._last_size + 1) // 2)
        writes, self._queue = self._queue[:size], self._queue[size:]
        self._last_size = len(writes)
        return writes

    async def _commit(self, statements: list[Sql]) -> StorageError | None:
        try:
            with self._guard():
                await self._check_files()  # Otherwise we might store a 200 and answer 503.
                if len(statements) == 1:  # The usual case: one trip to the database's thread.
                    await self._connection.execute_fetchall(*statements[0])
                elif statements:
                    async with self._atomic():
                        for statement in statements:
                            await self._connection.execute_fetchall(*statement)
                await self._check_files()
        except StorageError as error:
            return error
        except Exception as error:  # noqa: BLE001 - otherwise the waiters would never wake
            cause = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
            return StorageError(f"Cannot write {self._path}: {cause}.")
        return None

    @asynccontextmanager
    async def _atomic(self) -> AsyncIterator[None]:
        try:
            await self._connection.execute_fetchall("BEGIN IMMEDIATE")
            yield
            await self._connection.commit()
        except BaseException:
            await self._connection.rollback()
            raise

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Explains a failure. Once damage is seen, nothing more is written to the file."""
        if self._damage:
            raise StorageError(str(self._damage))
        try:
            yield
        except sqlite3.Error as error:
            explained = explain(error, self._path)
            if is_damage(error):
                self._damage = explained
            raise explained from error


def _finish(waiter: asyncio.Future[None], error: StorageError | None) -> None:
    if waiter.done():
        return
    if error is None:
        waiter.set_result(None)
    else:
        waiter.set_exception(StorageError(str(error)))
        waiter.exception()  # Nobody has to await it: `on_commit` has been told.
