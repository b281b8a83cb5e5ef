"""Moves the write-ahead log into the database, without making deliveries wait for it."""

import asyncio
import sqlite3
from contextlib import suppress
from pathlib import Path

import aiosqlite

WAL_SIZE = 64 * 2**20
"""A checkpoint is due when the log passes this size. SQLite then cuts the file back to it."""
WAL_LIMIT = 4 * WAL_SIZE
"""Past this, the writer waits a moment for readers, which could otherwise make it grow for ever."""
COMMITS = 100
"""A checkpoint is also due after this many commits. The log is then overwritten from its start,
which syncs twice as fast as appending to it."""


class Checkpoints:
    def __init__(self, path: Path, writer: aiosqlite.Connection, write_lock: asyncio.Lock) -> None:
        self._path, self._writer, self._write_lock = path, writer, write_lock
        self._wal = path.with_name(path.name + "-wal")
        self._size_last_time = 0
        self._commits = 0
        self._task: asyncio.Task[None] | None = None

    def after_commit(self) -> None:
        self._commits += 1
        if self._task and not self._task.done():
            return
        size = self._wal_size()
        if size < self._size_last_time:  # The log has been cut back since.
            self._size_last_time = 0
        # If a reader kept the last one from finishing, there is no use in trying again at once.
        too_large = size > max(WAL_SIZE, self._size_last_time + WAL_SIZE // 4)
        if too_large or (self._commits >= COMMITS and size <= WAL_SIZE):
            self._commits = 0
            self._task = asyncio.create_task(self._run())

    async def finish(self) -> None:
        if self._task:
            await self._task

    def _wal_size(self) -> int:
        try:
            return self._wal.stat().st_size
        except OSError:
            return 0

    async def _run(self) -> None:
        with suppress(sqlite3.Error):  # The next commit meets the same trouble, and reports it.
            async with aiosqlite.connect(f"{self._path.as_uri()}?mode=rw", uri=True) as connection:
                for _ in range(2):  # The second round takes most of what came during the first.
                    await connection.execute_fetchall("PRAGMA wal_checkpoint(PASSIVE)")
            # The log can start over only once nothing is left in it, so writes wait for the rest.
            async with self._write_lock:
                mode = "RESTART" if self._wal_size() > WAL_LIMIT else "PASSIVE"
                await self._writer.execute_fetchall(f"PRAGMA wal_checkpoint({mode})")
        self._size_last_time = self._wal_size()
