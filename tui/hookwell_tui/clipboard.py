"""Copying text to the clipboard."""

from contextlib import suppress
from typing import Any

from textual.app import App

from hookwell.errors import HookwellError
from hookwell.render.units import format_size
from hookwell_tui.tasks import in_thread

MAX_OSC52_SIZE = 2**20


async def copy(app: App[Any], text: str, what: str) -> str:
    """Copy the text, and return a message for the user.

    This uses both the system clipboard, which is unavailable over SSH, and OSC 52, which some
    terminals lack.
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
    return f"Copied {what}. If pasting doesn't work, press w to save to a file."
