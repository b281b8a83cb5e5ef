"""The two themes, the tones that lines are painted in, and remembering the user's choice."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import click
from rich.style import Style
from textual.theme import Theme

DARK = Theme(
    "hookwell-dark",
    primary="#6cb6ff",
    secondary="#c8a2ff",
    accent="#6cb6ff",
    success="#6bdc8f",
    warning="#f2c464",
    error="#ff7b84",
    foreground="#dbe2ee",
    background="#10141c",
    surface="#171d28",
    panel="#222a39",
    variables={"faint": "#39445a", "dim": "#8793a8", "selection": "#24406b", "literal": "#ffab70"},
)
LIGHT = Theme(
    "hookwell-light",
    primary="#0b5fc4",
    secondary="#7a3fd1",
    accent="#0b5fc4",
    success="#137535",
    warning="#8f5d00",
    error="#c21f33",
    foreground="#1d2533",
    background="#fcfcfa",
    surface="#f2f3f3",
    panel="#e4e8ed",
    dark=False,
    variables={"faint": "#c1c8d2", "dim": "#5f6b7d", "selection": "#cde1fb", "literal": "#a8470a"},
)


@cache
def tones(dark: bool) -> dict[str, Style]:
    theme = DARK if dark else LIGHT
    extra = theme.variables
    return {
        "": Style(),
        "strong": Style(bold=True),
        "dim": Style(color=extra["dim"]),
        "faint": Style(color=extra["faint"]),
        "good": Style(color=theme.success),
        "warn": Style(color=theme.warning),
        "bad": Style(color=theme.error),
        "accent": Style(color=theme.primary),
        "heading": Style(color=theme.secondary, bold=True),
        "literal": Style(color=extra["literal"]),
        "match": Style(color=theme.background, bgcolor=theme.warning, underline=True),
        "cursor": Style(bgcolor=extra["selection"]),
        "resting": Style(bgcolor=theme.panel),
    }


def _choice_file() -> Path:
    return Path(click.get_app_dir("hookwell")) / "theme"


def remembered() -> str:
    with suppress(OSError):
        if b"light" in _choice_file().read_bytes().lower():
            return LIGHT.name
    return DARK.name


def remember(name: str) -> None:
    with suppress(OSError):  # A read-only home only means choosing again next time.
        _choice_file().parent.mkdir(parents=True, exist_ok=True)
        _choice_file().write_text(name + "\n")
