"""A reader for event loops: queries run in a thread, and stop when their task is cancelled."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from hookwell.config.directory import Directory
from hookwell.store.reader import Reader

T = TypeVar("T")

_STEPS_BETWEEN_CHECKS = 100_000


class AsyncReader:
    def __init__(self, directory: Directory) -> None:
        self._reader = Reader(directory)
        self._thread = ThreadPoolExecutor(1, "hookwell-reader")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.submit(self._reader.connection.close)
        self._thread.shutdown(wait=False)

    async def __call__(self, query: Callable[[Reader], T]) -> T:
        abandoned = threading.Event()

        def run() -> T:
            self._reader.connection.set_progress_handler(abandoned.is_set, _STEPS_BETWEEN_CHECKS)
            return query(self._reader)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, run)
        finally:
            abandoned.set()
