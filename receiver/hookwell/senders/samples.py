"""Payloads to send: the samples that ship with Hookwell, and the user's own files."""

import re
from functools import cache
from pathlib import Path

from hookwell.errors import UsageError
from hookwell.render.text import suggest
from hookwell.senders import DEFAULT_SENDER

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout keeps it at the top.
FOLDER = next(
    folder
    for folder in (_PACKAGE / "sample_payloads", _PACKAGE.parent.parent / "sample_payloads")
    if folder.is_dir()
)
SCENARIOS = FOLDER / "scenarios"


@cache
def catalog() -> dict[str, Path]:
    """The samples by name: `checkout.paid` for Epoch, `github/push` for the others."""
    paths = [path for path in sorted(FOLDER.glob("*/*.json")) if path.parent != SCENARIOS]
    paths.sort(key=lambda path: path.parent.name != DEFAULT_SENDER)
    return {
        f"{path.parent.name}/{path.stem}".removeprefix(f"{DEFAULT_SENDER}/"): path for path in paths
    }


def locate(name: str, sender: str | None = None) -> Path:
    """A sample's file. Its folder is named after its sender."""
    wanted = name.strip().lower().removeprefix(f"{DEFAULT_SENDER}/").removesuffix(".json")
    if (qualified := f"{sender}/{wanted}".lower()) in catalog():
        return catalog()[qualified]
    if wanted not in catalog():
        scenarios = [path.relative_to(SCENARIOS).as_posix() for path in SCENARIOS.rglob("*.json")]
        if f"{wanted}.json" in scenarios:
            raise UsageError(f"{wanted} is a scenario. Play it with `hookwell send {wanted}`.")
        names = [*catalog(), *(one.removesuffix(".json") for one in scenarios)]
        elsewhere = [known for known in names if known.endswith(f"/{wanted}")]
        hint = f"Did you mean {' or '.join(elsewhere)}?" if elsewhere else suggest(wanted, names)
        hint = hint if hint.endswith("?") else "`hookwell samples` lists the names."
        if re.match(r"https?://|[\w.-]+:\d+(/|$)", wanted):
            raise UsageError("That is a URL, and not an event. To send there, put --to before it.")
        raise UsageError(f"There is no sample, scenario or file named {name!r}. {hint}")
    return catalog()[wanted]


def of(sender: str) -> list[str]:
    return [name for name, path in catalog().items() if path.parent.name == sender]
