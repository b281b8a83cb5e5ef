"""The database as a running receiver holds it: one writer, a reader, and the feed of changes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from hookwell.config.directory import Directory
from hookwell.errors import StorageError
from hookwell.store.async_reader import AsyncReader
from hookwell.store.feed import Change, Feed
from hookwell.store.reader import Reader
from hookwell.store.recorder import ARRIVALS, Recorder
from hookwell.store.schema import EVENTS
from hookwell.store.writer import Batch, Writer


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

    @classmethod
    @asynccontextmanager
    async def open(cls, directory: Directory) -> AsyncIterator[Self]:
        EVENTS.prepare(directory.database, check=True)
        store = cls(directory)
        async with Writer.open(directory.database, store._committed) as store.writer:
            with Reader(directory) as store.reader:
                store.recorder = Recorder(store.writer)
                store.recorder.interrupt_stalls()
                yield store

    def async_reader(self) -> AsyncReader:
        """For searches, which may take long."""
        return AsyncReader(self.directory)

    def _committed(self, batch: Batch, error: StorageError | None) -> None:
        problem = f"{error} Deliveries get 503 until then." if error else None
        if problem != self.problem:
            self.problem = problem
            self.feed.notify(problem or "The database can be written again.")
        if not error and (rows := batch.rows.get(ARRIVALS)):
            self.received += len(rows)
            self.feed.publish(Change("attempt", [row[0] for row in rows]))
