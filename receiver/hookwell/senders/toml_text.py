"""Senders as the TOML that a user would write."""

import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from hookwell.senders import catalog
from hookwell.senders.definition import Definition

_TABLE_START = re.compile(r"^(\[+)(?=[\w.]+\]+$)", re.MULTILINE)


def definition_text(name: str, senders: catalog.Catalog) -> str:
    """A table for hookwell.toml. A built-in sender's table keeps its comments."""
    if senders.is_configured(name):
        return table_text(name, stated_keys(senders.definition(name)))
    return f"[senders.{name}]\n" + _TABLE_START.sub(rf"\1senders.{name}.", catalog.source(name))


def stated_keys(definition: Definition) -> dict[str, Any]:
    """The keys that differ from their defaults."""
    defaults, table = msgspec.to_builtins(Definition()), msgspec.to_builtins(definition)
    return {key: value for key, value in table.items() if value != defaults[key]}


def table_text(name: str, table: Mapping[str, Any], comments: Mapping[str, str] = {}) -> str:
    lines = (
        f"{key} = {_value(value)}" + (f"  # {comments[key]}" if key in comments else "")
        for key, value in table.items()
    )
    return "\n".join([f"[senders.{name}]", *lines, ""])


def _value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_value(k)} = {_value(v)}" for k, v in value.items() if v is not None)
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(_value, value)) + "]"
    # TOML writes other values as JSON does, except that it has no surrogate escapes.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(one if one.isprintable() else f"\\U{ord(one):08x}" for one in text)
