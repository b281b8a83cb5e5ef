"""The database as a running receiver holds it: one writer, a reader, and the feed of changes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from hookwell.config.directory import Directory
from hookwell.errors import StorageError
from hookwell.filters import Sql
from hookwell.store.async_reader import AsyncReader
from hookwell.store.feed import Change, Feed
from hookwell.store.files import FilesMoved
from hookwell.store.reader import Reader
from hookwell.store.recorder import NEW_ATTEMPTS, Recorder
from hookwell.store.schema import EVENTS
from hookwell.store.writer import Batch, Writer

FILE_CHECK_INTERVAL = 0.5


class Store:
    writer: Writer
    recorder: Recorder
    reader: Reader
    """For look-ups by key, which are quick enough for the event loop."""

    def __init__(self, directory: Directory) -> None:
        self.directory = directory
        self.feed = Feed()
        self.received = 0
        """Attempts since the start."""
        self.problem: str | None = None
        self._reported_moved = False

    @classmethod
    @asynccontextmanager
    async def open(cls, directory: Directory) -> AsyncIterator[Self]:
        EVENTS.prepare(directory.database)
        store = cls(directory)
        async with Writer.open(directory.database, EVENTS, store._committed) as store.writer:
            with Reader(directory) as store.reader:
                store.recorder = Recorder(store.writer)
                store.recorder.interrupt_stalls()
                yield store

    async def watch_files(self) -> None:
        """Report at once, and not only at the next delivery, that the files are gone or back."""
        while True:
            await asyncio.sleep(FILE_CHECK_INTERVAL)
            if self.writer.files_moved != self._reported_moved:
                await asyncio.wait([self.writer.execute(Sql("SELECT 1"))])

    def async_reader(self) -> AsyncReader:
        """For searches, which may take long."""
        return AsyncReader(self.directory)

    def _committed(self, batch: Batch, error: StorageError | None) -> None:
        problem = f"{error} Deliveries get 503 until then." if error else None
        self._reported_moved = isinstance(error, FilesMoved)
        if problem != self.problem:
            self.problem = problem
            self.feed.notify(problem or "The database can be written again.")
        if not error and (rows := batch.rows.get(NEW_ATTEMPTS)):
            self.received += len(rows)
            self.feed.publish(Change("attempt", [row[0] for row in rows]))
