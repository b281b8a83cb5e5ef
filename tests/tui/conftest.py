import asyncio
import time
from contextlib import asynccontextmanager, suppress

import pyperclip
import pytest
from textual.errors import NoWidget
from textual.events import Key, Paste
from textual.strip import Strip

from hookwell.config.settings import Sources
from hookwell_tui.app import HookwellApp
from hookwell_tui.events import window
from tests.support import PATIENCE, notification, post, token

KEY_NAMES = {
    " ": "space",
    "/": "slash",
    "?": "question_mark",
    ".": "full_stop",
    "=": "equals_sign",
    "[": "left_square_bracket",
    "]": "right_square_bracket",
}
TRACEBACK = b"""Traceback (most recent call last):
  File "/venv/lib/site-packages/flask/app.py", line 880, in dispatch_request
    return view()
  File "/venv/lib/site-packages/flask/views.py", line 110, in view
    return self.dispatch()
  File "/shop/hooks.py", line 12, in hook
    plots = data["plots"]
KeyError: 'plots'
"""


def deliver(receiver, *names, **data):
    for name in names:
        post(receiver.url, token(notification(event=name, **data)))


class User:
    """Presses keys, and reads only what is on the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.click = pilot.click

    def strips(self):
        """Paint the widgets from back to front, as Textual does, but through its public API."""
        screen = self.app.screen
        rows = list(screen.render_lines(screen.size.region))
        layout = []
        for widget in screen.walk_children():
            with suppress(NoWidget):  # It is hidden.
                layout.append((screen.find_widget(widget), widget))
        for place, widget in sorted(layout, key=lambda pair: pair[0].order):
            if widget.visible and (area := place.visible_region):
                strips = widget.render_lines(area.translate(-place.region.offset))
                for y, strip in enumerate(strips, area.y):
                    rows[y] = Strip.join([rows[y].crop(0, area.x), strip, rows[y].crop(area.right)])
        return rows

    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips())

    def line(self, text):
        return next((line for line in self.screen().split("\n") if text in line), "")

    def footer(self):
        return self.screen().rpartition("\n")[2]

    def place(self, text):
        """The position at which the text first appears on the screen."""
        line = self.line(text)
        return line.index(text), self.screen().split("\n").index(line)

    async def press(self, *keys):
        """Send all the keys at once, as happens over SSH."""
        for key in keys:
            character = key if len(key) == 1 else " " if key == "space" else None
            self.app.post_message(Key(KEY_NAMES.get(key, key), character))
        await self.pilot.pause(0)

    async def type(self, text):
        await self.press(*text)

    async def paste(self, text):
        self.app.post_message(Paste(text))

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"it never came true on:\n{self.screen()}"
            await asyncio.sleep(0.02)

    async def sees(self, *texts, without=()):
        def shown():
            screen = self.screen()
            return all(t in screen for t in texts) and not any(t in screen for t in without)

        await self.until(shown)


@asynccontextmanager
async def watching(directory, size=(190, 44), sources=None):
    async with HookwellApp(directory, sources or Sources()).run_test(
        size=size, notifications=True
    ) as pilot:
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


@pytest.fixture
def two_events(receiver):
    for id in ("first", "second"):
        post(receiver.url, token(notification(id, f"my.{id}")))


@pytest.fixture
def many_events(receiver, monkeypatch):
    """More events than the list loads at once."""
    monkeypatch.setattr(window, "RADIUS", 12)
    for n in range(60):
        deliver(receiver, f"{'odd' if n % 2 else 'even'}.e{n:02}", n=n)
