import asyncio
import time
from contextlib import asynccontextmanager

import pyperclip
import pytest

from hookwell.config.settings import Sources
from hookwell_tui.app import HookwellApp
from tests.support import PATIENCE


class User:
    """Presses keys, and reads only what is on the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.press, self.click = pilot.press, pilot.click

    def screen(self):
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips)

    async def type(self, text):
        await self.press(*text)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"it never came true on:\n{self.screen()}"
            await asyncio.sleep(0.01)

    async def sees(self, *texts, without=()):
        def shown():
            screen = self.screen()
            return all(t in screen for t in texts) and not any(t in screen for t in without)

        await self.until(shown)


@asynccontextmanager
async def watching(directory, size=(200, 60)):
    async with HookwellApp(directory, Sources()).run_test(size=size, notifications=True) as pilot:
        yield User(pilot)


@pytest.fixture
def watch(receiver):
    return lambda **options: watching(receiver.directory, **options)


@pytest.fixture(autouse=True)
def clipboard(monkeypatch):
    """Tests leave the developer's own clipboard alone."""
    copied = []
    monkeypatch.setattr(pyperclip, "copy", copied.append)
    return copied
