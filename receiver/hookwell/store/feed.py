"""Tells whoever listens what has just been committed, so that nobody has to poll."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hookwell.model import Forward

BACKLOG = 100_000
"""How many changes a listener may fall behind before the oldest are dropped for it."""


class Change(NamedTuple):
    kind: Literal["attempt", "outcome", "recovered", "imported", "forward", "notice", "other"]
    attempts: Sequence[int] = ()
    forward: Forward | None = None
    message: str = ""
    events: Sequence[int] = ()
    """Events that changed in another way than by an attempt or a forward."""


class Listener:
    def __init__(self) -> None:
        self._changes: deque[Change] = deque(maxlen=BACKLOG)
        self._ready = asyncio.Event()
        self._idle = asyncio.Event()

    def put(self, change: Change) -> None:
        self._changes.append(change)
        self._ready.set()
        self._idle.clear()

    def take(self, most: int = BACKLOG) -> list[Change]:
        changes = [self._changes.popleft() for _ in range(min(most, len(self._changes)))]
        if not self._changes:
            self._ready.clear()
        return changes

    async def next(self, most: int = BACKLOG) -> list[Change]:
        if not self._changes:
            self._idle.set()
        await self._ready.wait()
        return self.take(most)

    async def caught_up(self) -> None:
        """Wait until every change has been handled and `next` is called again."""
        await self._idle.wait()


class Feed:
    def __init__(self) -> None:
        self._listeners: set[Listener] = set()
        self.revision = 0
        """Goes up with every change."""
        self.notices: deque[tuple[int, str]] = deque(maxlen=5)
        """The latest messages for the user, each with its revision."""

    def publish(self, change: Change) -> None:
        self.revision += 1
        for listener in self._listeners:
            listener.put(change)

    def publish_forward(self, forward: Forward) -> None:
        """The request is left out, as a slow listener would keep it in memory."""
        self.publish(Change("forward", forward=replace(forward, request=None)))

    def notify(self, message: str) -> None:
        self.notices.append((self.revision + 1, message))
        self.publish(Change("notice", message=message))

    @contextmanager
    def listen(self) -> Iterator[Listener]:
        listener = Listener()
        self._listeners.add(listener)
        try:
            yield listener
        finally:
            self._listeners.discard(listener)
