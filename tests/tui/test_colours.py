"""Contrast, as terminals with all, 256 or 16 colours show it."""

import pytest
from rich.color import ColorSystem
from rich.terminal_theme import TerminalTheme

from hookwell.config.destination import Target
from hookwell_tui import themes
from tests.support import OTHER_SECRET, post, token
from tests.tui.conftest import TRACEBACK, deliver

XTERM = TerminalTheme(
    (0, 0, 0),
    (229, 229, 229),
    [
        (0, 0, 0),
        (205, 0, 0),
        (0, 205, 0),
        (205, 205, 0),
        (0, 0, 238),
        (205, 0, 205),
        (0, 205, 205),
        (229, 229, 229),
    ],
    [
        (127, 127, 127),
        (255, 0, 0),
        (0, 255, 0),
        (255, 255, 0),
        (92, 92, 255),
        (255, 0, 255),
        (0, 255, 255),
        (255, 255, 255),
    ],
)
TERMINALS = {
    ColorSystem.TRUECOLOR: {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
    ColorSystem.EIGHT_BIT: {"TERM": "xterm-256color", "COLORTERM": ""},
    ColorSystem.STANDARD: {"TERM": "xterm", "COLORTERM": ""},
}
SCREENS = [
    ([], "KeyError"),
    (["6", "enter", *"/plots", "enter"], "1 of"),
    (["escape", "escape", "r", "tab"], "Copies at once"),
    (["escape", "e", "shift+home"], "$EDITOR"),
    (["escape", "s"], "Send a sample or"),
    (["escape", "ctrl+p", *"dark"], "Switch between"),
]


def contrast(first, second):
    """As WCAG defines it."""

    def luminance(colour):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.normalized
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    darker, lighter = sorted(map(luminance, (first, second)))
    return lighter / darker


@pytest.mark.parametrize("theme", [themes.DARK, themes.LIGHT])
@pytest.mark.parametrize("system", TERMINALS, ids=lambda system: system.name)
async def test_text_can_be_read_and_the_selection_seen(
    receiver, app, watch, monkeypatch, system, theme
):
    def shown(colour):
        return colour.downgrade(system).get_truecolor(XTERM)

    def hard_to_read():
        """Behind a dialog the screen is dimmed on purpose."""
        dialogs = user.app.screen.query(".dialog")
        area = dialogs.first().region if dialogs else user.app.screen.region
        strips = [strip.crop(area.x, area.right) for strip in user.strips()[area.y : area.bottom]]
        words = [piece for strip in strips for piece in strip if any(map(str.isalnum, piece.text))]
        return {
            t for t, style, _ in words if contrast(shown(style.color), shown(style.bgcolor)) < 4.5
        }

    def background(text):
        return shown(user.app.screen.get_style_at(*user.place(text)).bgcolor)

    for name, value in TERMINALS[system].items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    themes.remember(theme)
    app.answer = lambda request: (500, {}, TRACEBACK)
    receiver.control.set_forward(Target(to=app.url))
    receiver.respond("503", when="event:other")
    post(receiver.url, token(secret=OTHER_SECRET))
    deliver(receiver, "other", "chosen", n=1)
    async with watch(size=(120, 40)) as user:
        await user.sees("✗ chosen", "App errors")
        assert len({background(text) for text in ("✗ chosen", "▌All events", "! other")}) == 3
        for keys, text in SCREENS:
            await user.press(*keys)
            await user.sees(text)
            await user.until(lambda: not hard_to_read() or print(hard_to_read()))
