"""Background tasks that end with the receiver, and whose failures are reported."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Self, TypeVar

from hookwell.errors import HookwellError

T = TypeVar("T")


class Tasks:
    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._running: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in (tasks := list(self._running)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            bug = f"Background work failed with {type(error).__name__}, which is a bug: restart."
            self._notify(str(error) if isinstance(error, HookwellError) else bug)
