"""Copying text."""

from contextlib import suppress
from typing import Any

from textual.app import App

from hookwell.errors import HookwellError
from hookwell.render.units import format_size
from hookwell_tui.tasks import in_thread

MAX_OSC52_SIZE = 2**20


async def copy(app: App[Any], text: str, what: str) -> str:
    """Both ways: the clipboard is out of reach over SSH, and some terminals lack OSC 52.

    Returns what to tell the user.
    """
    import pyperclip

    text = text.encode(errors="replace").decode()
    if len(text) <= MAX_OSC52_SIZE:
        app.copy_to_clipboard(text)
    with suppress(pyperclip.PyperclipException, OSError):
        await in_thread(lambda: pyperclip.copy(text))
        return f"Copied {what}."
    if len(text) > MAX_OSC52_SIZE:
        raise HookwellError(f"{format_size(len(text))} is too much to copy. Press w to save it.")
    return f"Copied {what}. If your terminal ignores that, w saves to a file."
