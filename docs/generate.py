"""Rewrites the generated parts of the docs, and draws the README's picture from the real demo."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

import click

from hookwell.cli import hookwell
from hookwell.config.settings import Sources
from hookwell.emulator import demo, demo_app
from hookwell.filters.fields import EXAMPLES
from hookwell.senders import listing
from hookwell.server.background import in_thread
from hookwell.testing import Emulator, Hookwell
from hookwell_tui import keys
from hookwell_tui.app import HookwellApp
from hookwell_tui.dialogs.help import SYMBOLS

DOCS = Path(__file__).parent
KEY_NAMES = {
    "slash": "/",
    "question_mark": "?",
    "full_stop": ".",
    "equals_sign": "=",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "left": "←",
    "right": "→",
}


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def commands(command=hookwell, parent=None):
    context = click.Context(
        command, parent, command.name, terminal_width=100, max_content_width=100
    )
    text = command.get_help(context).replace("] COMMAND [", "] [COMMAND] [")  # As newer Clicks do.
    yield f"## {context.command_path}\n\n```\n{text}\n```"
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), context)


def key_names(binding):
    return " ".join(f"`{KEY_NAMES.get(key, key)}`" for key in binding.key.split(","))


def tui_tables():
    for title, group in keys.GROUPS.items():
        yield table(["Key", title], [(key_names(key), key.tooltip) for key in group])
    yield table(["Symbol", "Meaning"], [(f"`{symbol}`", text) for symbol, text in SYMBOLS])


def pages():
    """Each page that has a generated part, as it should be."""
    parts = {
        "commands.md": "\n\n".join(commands()),
        "filters.md": table(["Term", "Matches"], [(f"`{term}`", text) for term, text in EXAMPLES]),
        "senders.md": table(listing.HEADINGS, listing.table_rows()),
        "tui.md": "\n\n".join(tui_tables()),
    }
    for name, part in parts.items():
        before, _, after = re.split(
            r"(?s)(?<=<!-- generated -->\n)(.*)(?=<!-- /gen)", (DOCS / name).read_text()
        )
        yield DOCS / name, f"{before}{part}\n{after}"


async def picture():
    """The app has failed on an event, has been fixed, and has been sent it again."""
    with (
        Hookwell(port=0) as receiver,
        Emulator(demo.TIME_SCALE) as epoch,
        in_thread(demo_app.running()) as shop,
    ):
        app = HookwellApp(receiver.directory, Sources())
        async with app.run_test(size=(134, 46)) as pilot:
            await asyncio.to_thread(demo.open_demo, epoch, receiver.control, shop)
            # Long enough for the real timeout, with a trickle of traffic meanwhile.
            await asyncio.sleep(7)
            for name in ("profiling.units.ready", "ingestion.validated", "summary.refreshed"):
                await asyncio.to_thread(epoch.play, name)
                await asyncio.sleep(1.5)
            await asyncio.to_thread(demo.fix_the_app, receiver.control, shop)
            await pilot.press("up", "6")
            app.clear_notifications()
            await pilot.pause(1)
            svg = app.export_screenshot(title="hookwell demo", simplify=True)
    # Without the web fonts, the picture loads nothing from elsewhere.
    svg = re.sub(r"(?s)@font-face \{.*?\}", "", svg)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return svg.replace("Fira Code, monospace", "Fira Code, DejaVu Sans Mono, Menlo, monospace")


if __name__ == "__main__":
    for path, text in list(pages()):
        path.write_text(text)
    with tempfile.TemporaryDirectory() as home:  # So that the theme is the default one.
        os.environ["HOME"] = os.environ["XDG_CONFIG_HOME"] = home
        os.environ["COLORTERM"] = "truecolor"
        (DOCS / "demo.svg").write_text(asyncio.run(picture()))
