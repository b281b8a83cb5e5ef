"""Runs a server on a thread of its own, for callers that are not asynchronous."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import TypeVar

import uvloop

T = TypeVar("T")


@contextmanager
def in_thread(service: AbstractAsyncContextManager[T]) -> Iterator[T]:
    started: Future[T] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        async with service as value:
            started.set_result(value)
            await asyncio.wrap_future(stop)

    def run() -> None:
        try:
            uvloop.run(serve())
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=run, name="hookwell", daemon=True)
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set_result(None)
        thread.join()
