"""Running work in the background."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from textual.dom import DOMNode

T = TypeVar("T")


def start(
    widget: DOMNode, work: Callable[[], Coroutine[None, None, None]], replacing: str = ""
) -> None:
    """Start a worker. It is cancelled with its widget, or by another with the same `replacing`."""
    untyped: Any = work  # mypy rejects coroutine functions for Textual's parameter type.
    widget.run_worker(untyped, group=replacing or "default", exclusive=bool(replacing))


async def in_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but with a daemon thread, so that quitting never waits for it."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:  # noqa: BLE001 - raised again in the task that waits
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
