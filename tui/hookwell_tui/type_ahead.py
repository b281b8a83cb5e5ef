"""Makes keys that arrive together, as they do over SSH, act as if typed one at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual.app import App, ScreenStackError
from textual.events import Event
from textual.message_pump import MessagePump

TIMEOUT = 2


class TypeAhead:
    """Textual sends a whole burst of keys to one widget, even if the first moves the focus."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self.queue: asyncio.Queue[Event] = asyncio.Queue()
        self._ready = asyncio.Event()
        self._ready.set()

    def hold(self) -> None:
        """Hold back further keys, for example until a dialog has opened."""
        self._ready.clear()

    def release(self) -> None:
        self._ready.set()

    async def run(self, deliver: Callable[[Event], Awaitable[None]]) -> None:
        with suppress(ScreenStackError):  # The app has closed its screens, and is about to end.
            while True:
                await self._deliver(await self.queue.get(), deliver)

    async def _deliver(self, key: Event, deliver: Callable[[Event], Awaitable[None]]) -> None:
        app = self._app
        route = (app.focused or app.screen).ancestors_with_self
        await deliver(key)
        for node in route:
            await _drain(node)
        await wait_until_set(self._ready)
        self.release()
        await _drain(app.screen)
        await _drain(app)


async def wait_until_set(event: asyncio.Event, seconds: float = TIMEOUT) -> bool:
    """Return whether the event was set in time. The timeout keeps the keyboard responsive."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def _drain(node: MessagePump) -> None:
    """Wait until the node has handled its pending messages, or has closed."""
    reached = asyncio.Event()
    if node.call_later(reached.set):
        await wait_until_set(reached)
