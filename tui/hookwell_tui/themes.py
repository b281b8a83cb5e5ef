"""The colours for each theme and terminal, and remembering the user's choice of theme."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import click
from rich.style import Style
from textual.app import App
from textual.theme import Theme

DARK, LIGHT = "hookwell-dark", "hookwell-light"


class Palette(NamedTuple):
    background: str
    surface: str
    panel: str
    field: str
    foreground: str
    dim: str
    faint: str
    """For rules and borders, never for text."""
    accent: str
    heading: str
    good: str
    warn: str
    bad: str
    string: str
    literal: str
    cursor: str
    """The background of the cursor's line."""
    blurred: str
    """The same in a pane that does not have the focus."""
    on_cursor: str = ""
    """The text colour on those two backgrounds, if the usual colours lack contrast there."""
    on_blurred: str = ""
    alarm: str = "#d6186f"


# Automatic conversion to fewer colours ruins contrast, so each colour depth has its own palettes.
# fmt: off
_PALETTES = {
    ("truecolor", DARK): Palette(
        background="#10141c", surface="#171d28", panel="#222a39", field="#222a39",
        foreground="#dbe2ee", dim="#8f9bb0", faint="#39445a", accent="#6cb6ff", heading="#c8a2ff",
        good="#6bdc8f", warn="#f2c464", bad="#ff8a92", string="#9bd8ab", literal="#ffab70",
        cursor="#203c68", blurred="#252e3f",
    ),
    ("truecolor", LIGHT): Palette(
        background="#fcfcfa", surface="#f2f3f3", panel="#e4e8ed", field="#e1e5eb",
        foreground="#1d2533", dim="#586376", faint="#c1c8d2", accent="#0a58b8", heading="#6f34c4",
        good="#116b30", warn="#805300", bad="#b81c2f", string="#116b30", literal="#9c4108",
        cursor="#cde1fb", blurred="#e4e8ed",
    ),
    ("256", DARK): Palette(
        background="#121212", surface="#1c1c1c", panel="#303030", field="#303030",
        foreground="#e4e4e4", dim="#a8a8a8", faint="#585858", accent="#87afff", heading="#d7afff",
        good="#87d787", warn="#ffd75f", bad="#ff8787", string="#87d787", literal="#ffaf87",
        cursor="#005faf", blurred="#3a3a3a", on_cursor="#ffffff", alarm="#d7005f",
    ),
    ("256", LIGHT): Palette(
        background="#ffffff", surface="#ffffff", panel="#f5f5f5", field="#e4e4e4",
        foreground="#1c1c1c", dim="#4e4e4e", faint="#bcbcbc", accent="#005faf", heading="#5f00af",
        good="#005f00", warn="#875f00", bad="#af0000", string="#005f00", literal="#870087",
        cursor="#afd7ff", blurred="#e4e4e4", on_cursor="#000000", on_blurred="#000000",
        alarm="#d7005f",
    ),
    ("standard", DARK): Palette(
        background="#000000", surface="#000000", panel="#000000", field="#0000aa",
        foreground="#ffffff", dim="#aaaaaa", faint="#555555", accent="#55ffff", heading="#ff55ff",
        good="#55ff55", warn="#ffff55", bad="#ff5555", string="#55ff55", literal="#ffff55",
        cursor="#00aaaa", blurred="#0000aa", on_cursor="#000000", on_blurred="#ffffff",
        alarm="#aa0000",
    ),
    # None of the 16 colours gives a green or yellow that is readable on white.
    ("standard", LIGHT): Palette(
        background="#ffffff", surface="#ffffff", panel="#ffffff", field="#aaaaaa",
        foreground="#000000", dim="#000000", faint="#555555", accent="#0000aa", heading="#0000aa",
        good="#0000aa", warn="#aa00aa", bad="#aa0000", string="#000000", literal="#aa00aa",
        cursor="#0000aa", blurred="#00aaaa", on_cursor="#ffffff", on_blurred="#000000",
        alarm="#aa0000",
    ),
}
# fmt: on


def palette(app: App[Any], name: str = "") -> Palette:
    return _PALETTES[app.console.color_system or "standard", name or app.theme]


def theme(app: App[Any], name: str) -> Theme:
    colours = palette(app, name)
    on_cursor = colours.on_cursor or colours.foreground
    variables = {
        **{key: getattr(colours, key) for key in ("dim", "faint", "field", "alarm")},
        "block-cursor-background": colours.cursor,
        "block-cursor-foreground": on_cursor,
        "input-selection-background": colours.cursor,
        "input-selection-foreground": on_cursor,
        "input-cursor-background": colours.foreground,
        "input-cursor-foreground": colours.background,
    }
    return Theme(
        name,
        primary=colours.accent,
        secondary=colours.heading,
        accent=colours.accent,
        success=colours.good,
        warning=colours.warn,
        error=colours.bad,
        foreground=colours.foreground,
        background=colours.background,
        surface=colours.surface,
        panel=colours.panel,
        dark=name == DARK,
        variables=variables,
    )


@cache
def tones(colours: Palette, cursor_style: str = "") -> dict[str, Style]:
    """The style of each tone. `cursor_style` is "cursor" or "blurred" on the cursor's line."""
    coloured = ("dim", "faint", "good", "warn", "bad", "accent", "string", "literal")
    styles = {
        "": Style(),
        "strong": Style(bold=True),
        "heading": Style(color=colours.heading, bold=True),
        "key": Style(color=colours.accent, bold=True),
        "alert": Style(color=colours.bad, bold=True),
        **{tone: Style(color=getattr(colours, tone)) for tone in coloured},
    }
    if cursor_style:
        under = Style(
            color=getattr(colours, f"on_{cursor_style}") or None,
            bgcolor=getattr(colours, cursor_style),
        )
        styles["dim"] = styles["faint"] = Style()
        styles = {tone: style + under for tone, style in styles.items()}
    return styles | {
        "match": Style(color=colours.background, bgcolor=colours.warn, underline=True),
        "chosen": Style(color=colours.background, bgcolor=colours.accent, bold=True),
    }


def _choice_file() -> Path:
    return Path(click.get_app_dir("hookwell")) / "theme"


def remembered() -> str:
    with suppress(OSError):
        if b"light" in _choice_file().read_bytes().lower():
            return LIGHT
    return DARK


def remember(name: str) -> None:
    with suppress(OSError):  # With a read-only home, the choice lasts for this run only.
        _choice_file().parent.mkdir(parents=True, exist_ok=True)
        _choice_file().write_text(name + "\n")
