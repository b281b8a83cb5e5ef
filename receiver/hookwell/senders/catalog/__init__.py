"""The built-in senders, a TOML file each, and the user's own beside them."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hookwell.errors import UsageError
from hookwell.render.text import suggest
from hookwell.senders import UNKNOWN

if TYPE_CHECKING:
    from hookwell.senders.definition import Definition
    from hookwell.senders.sender import Sender


@cache
def _files() -> dict[str, dict[str, Any]]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}


@cache
def envelopes() -> list[str]:
    """The names that a path may start with, beside `data` and `payload`."""
    return sorted({written["envelope"] for written in _files().values() if "envelope" in written})


@cache
def built_in() -> "Mapping[str, Sender]":
    # The schemes are slow to import, and a command that only reads events needs none.
    import msgspec

    from hookwell.senders.definition import Definition
    from hookwell.senders.sender import Sender

    return {name: Sender(name, msgspec.convert(one, Definition)) for name, one in _files().items()}


def with_inherited(written: Mapping[str, Any]) -> dict[str, Any]:
    """A user's table, with the rest filled in from the built-in sender that it is `like`."""
    if not isinstance(like := written.get("like"), str):
        return dict(written)
    model = dict(_files()[choose(built_in(), like).name])
    del model["title"]
    if "header" in written:  # Then the model's other headers are no sign of this sender.
        model.pop("recognise", None)
    return model | dict(written) | {"like": like.lower()}


def define(name: str, definition: "Definition") -> "Sender":
    """A sender of the user's own."""
    from hookwell.senders.sender import Sender

    if name in (*_files(), "probe"):
        raise UsageError(f'That name is taken. Choose another, and write like = "{name}" under it.')
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        raise UsageError("Use letters, digits, - and _ for a sender's name.")
    if definition.path is not None and not re.fullmatch(
        r"/[!-~]*", definition.path.replace("?", " ")
    ):
        raise UsageError('`path` is the path of a URL, with no query. Write it like "/hooks/acme".')
    sender = Sender(name, definition)
    if not (definition.path or sender.markers or sender.scheme.uses_secret):
        raise UsageError('Say how its requests are recognised, as in path = "/hooks/acme".')
    return sender


def choose(senders: "Mapping[str, Sender]", name: str) -> "Sender":
    try:
        return senders[name.strip().lower()]
    except KeyError:
        names = (name for name in senders if name != UNKNOWN)
        raise UsageError(f"Unknown sender {name!r}. {suggest(name, names)}") from None
