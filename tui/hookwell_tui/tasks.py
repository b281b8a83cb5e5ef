"""Work that runs beside the interface."""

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
    """It ends with the widget, or when other work is started under the same name."""
    untyped: Any = work  # Textual's annotation admits no coroutine function that mypy can see.
    widget.run_worker(untyped, group=replacing or "default", exclusive=bool(replacing))


async def in_thread(work: Callable[[], T]) -> T:
    """In a thread that never keeps the user from quitting."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:  # noqa: BLE001 - raised again in the task that waits
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
