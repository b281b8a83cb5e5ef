"""The senders. Every module here that defines `SENDER` is one."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from hookwell.errors import UsageError
from hookwell.render.text import suggest
from hookwell.senders.base import Sender

__all__ = ["Sender", "built_in", "choose"]


@cache
def built_in() -> Mapping[str, Sender]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return {module.SENDER.name: module.SENDER for module in modules if hasattr(module, "SENDER")}


def choose(senders: Mapping[str, Sender], name: str) -> Sender:
    try:
        return senders[name.strip().lower()]
    except KeyError:
        raise UsageError(f"Unknown sender {name!r}. {suggest(name, senders)}") from None
