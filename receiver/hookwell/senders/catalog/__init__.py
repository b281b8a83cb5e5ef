"""The built-in senders, one TOML file each, together with those in the user's settings.

A file is read only when its sender is needed, so a larger catalog does not slow start-up.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hookwell.errors import UsageError
from hookwell.render.text import suggest
from hookwell.senders import DEFAULT_SENDER, UNKNOWN

if TYPE_CHECKING:
    from hookwell.senders.definition import Definition
    from hookwell.senders.sender import Sender

_FOLDER = Path(__file__).parent
_RESERVED = (DEFAULT_SENDER, UNKNOWN, "probe")


class Catalog(Mapping[str, "Sender"]):
    def __init__(
        self, configured: "Mapping[str, Sender] | None" = None, public_url: str | None = None
    ) -> None:
        """`configured` are the senders in the user's settings."""
        self._configured, self.public_url = configured or {}, public_url
        self._names = dict.fromkeys((*_files(), *self._configured))

    def __getitem__(self, name: str) -> "Sender":
        return self._configured.get(name) or _build(name, self.public_url)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def definition(self, name: str) -> "Definition":
        """Quicker than building the sender."""
        return self._configured[name].definition if name in self._configured else _definition(name)

    def is_configured(self, name: str) -> bool:
        return name in self._configured

    def is_own(self, name: str) -> bool:
        """Whether the user defined it, as opposed to changing a few keys of a built-in one."""
        return name in self._configured and self._configured[name].definition.like != name

    def including(self, sender: "Sender") -> "Catalog":
        return Catalog({**self._configured, sender.name: sender}, self.public_url)


@cache
def _files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def source(name: str) -> str:
    return _files()[name].read_text("utf-8")


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads(source(name))


@cache
def _definition(name: str) -> "Definition":
    import msgspec

    from hookwell.senders.definition import Definition

    return msgspec.convert(_table(name), Definition)


@lru_cache(1000)
def _build(name: str, public_url: str | None) -> "Sender":
    # The schemes are slow to import, and a command that only reads events needs none.
    from msgspec.structs import replace

    from hookwell.senders.sender import Sender

    return Sender(name, replace(_definition(name), public_url=public_url))


def envelopes() -> list[str]:
    """The names that a field path may start with, besides `data` and `payload`."""
    return [_table(DEFAULT_SENDER)["envelope"]]  # A test checks that no other has one.


def built_in() -> Catalog:
    return Catalog()


def with_inherited(name: str, table: Mapping[str, Any]) -> dict[str, Any]:
    """A user's table, with the rest filled in from the built-in sender that it is `like`.

    A table with a built-in sender's name inherits from it, unless it has a `header` or a `place`.
    """
    changes_built_in = name in _files() and not table.keys() & {"header", "place"}
    if not isinstance(like := table.get("like", name if changes_built_in else None), str):
        return dict(table)
    like = choose(built_in(), like).name
    base, dropped = _table(like), set()
    if like != name:
        dropped |= {"title", "confirmed", "source"}
    if "header" in table:  # Then the base's other headers do not identify this sender.
        dropped |= {"recognise", "requires"}
    if table.get("verify", base.get("verify")) != base.get("verify"):
        dropped.add("variants")
        handshakes = [one for one in base.get("handshakes", ()) if "hmac" not in one]
        base = base | {"handshakes": handshakes}
        if like == name:  # It is still recognised by its signature's header.
            base["recognise"] = [str(marker) for marker in built_in()[name].markers]
    return {k: v for k, v in base.items() if k not in dropped} | dict(table) | {"like": like}


def check_name(name: str) -> None:
    if name in _RESERVED:
        like = f', and write like = "{name}" under it' if name == DEFAULT_SENDER else ""
        raise UsageError(f"That name is taken. Choose another{like}.")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        raise UsageError("Use letters, digits, - and _ for a sender's name.")


def check_public_url(url: str | None) -> None:
    if url is not None and not re.fullmatch(r"https?://[\w.:-]+(/[!-~]*)?", url, re.ASCII):
        raise UsageError('Write `public_url` like "https://example.ngrok.app".')


def define(name: str, definition: "Definition") -> "Sender":
    """Check a definition from the user, and build its sender."""
    from hookwell.senders.sender import Sender

    check_name(name)
    check_public_url(definition.public_url)
    if definition.path is not None and not re.fullmatch(
        r"/[!-~]*", definition.path.replace("?", " ")
    ):
        raise UsageError('`path` is the path of a URL, with no query. Write it like "/hooks/acme".')
    sender = Sender(name, definition)
    if not (definition.path or sender.markers or sender.scheme.uses_secret):
        raise UsageError('Say how its requests are recognised, as in path = "/hooks/acme".')
    return sender


def choose(senders: "Mapping[str, Sender]", name: str) -> "Sender":
    if (wanted := name.strip().lower()) in senders:
        return senders[wanted]
    hint = suggest(name, (name for name in senders if name != UNKNOWN))
    hint = hint if hint.endswith("?") else "`hookwell senders` lists them."
    raise UsageError(f"Unknown sender {name!r}. {hint}")
