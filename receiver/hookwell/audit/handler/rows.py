"""Turning what --state prints or returns into lines whose order does not matter."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from hookwell.errors import UsageError
from hookwell.payload.jsontext import Number

_JSON = json.JSONDecoder(parse_float=Number)
_quote = json.JSONEncoder(ensure_ascii=False).encode
_SCALARS = (str, int, float, type(None))
_STARTS_A_VALUE = re.compile(r"[\r\n][ \t]*[\[{(]")
_LINE = re.compile(r"\S[^\r\n]*")


def lines(state: object) -> Iterator[str]:
    if isinstance(state, bytes):
        state = state.decode("utf-8-sig", "replace")
    if not isinstance(state, str):
        yield from _flatten(_simplify(state), "")
        return
    if not _STARTS_A_VALUE.search(f"\n{state}"):  # Much quicker for a large table.
        yield from state.splitlines()
        return
    values, position = [], 0
    while line := _LINE.search(state, position):
        value, position = _parse_value(state, line)
        if value is None:
            yield line[0]
        else:
            values.append(value)
    # Several objects, as in JSON lines, are rows.
    for value in values:
        yield from _flatten([value] if len(values) > 1 and isinstance(value, dict) else value, "")


def _parse_value(text: str, line: re.Match[str]) -> tuple[Any, int]:
    """The JSON or the Python literal that starts at this line, if any, and where it ends."""
    if line[0][0] in "[{(":
        with suppress(ValueError, RecursionError):
            return _JSON.raw_decode(text, line.start())
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return _simplify(ast.literal_eval(line[0])), line.end()
    return None, line.end()


def _simplify(value: Any) -> Any:
    """Convert to dicts, lists of rows, tuples of columns, and scalars."""
    if isinstance(value, _SCALARS):
        return value
    if hasattr(value, "keys"):  # A database's row is often not a Mapping.
        return {str(key): _simplify(item) for key, item in dict(value).items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        items = [_simplify(item) for item in value]
        return tuple(items) if isinstance(value, tuple) and not _are_rows(items) else items
    if object.__repr__(value) == str(value):
        raise UsageError(
            f"The state has a {type(value).__name__} object, which shows only its address. "
            "Return its values, as dicts, lists, tuples, text or numbers."
        )
    return str(value)


def _are_rows(items: list[Any]) -> bool:
    return all(isinstance(item, dict | list | tuple) for item in items)


def _flatten(value: Any, path: str) -> Iterator[str]:
    """A line for each key of an object, and for each item of a list."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(item, f"{path}.{key}" if path else key)
        return
    for item in value if isinstance(value, list) else [value]:
        is_row = isinstance(item, list) and not _are_rows(item)
        nested: list[list[Any]] = []
        line = _format(tuple(item) if is_row else item, nested)
        line = f"{path}: {line}" if path else line
        yield line
        for number, rows in enumerate(nested, 1):
            yield from _flatten(rows, f"{line} list {number}")


def _format(value: Any, nested: list[list[Any]]) -> str:
    """Lists inside the value are added to `nested`, as their items get lines of their own."""
    if type(value) in (Number, int):
        return str(value)
    if isinstance(value, _SCALARS):
        return _quote(value)
    if isinstance(value, dict):
        members = (f"{key}: {_format(value[key], nested)}" for key in sorted(value))
        return f"{{{', '.join(members)}}}"
    if isinstance(value, tuple):
        return f"[{', '.join(_format(item, nested) for item in value)}]"
    nested.append(value)
    return "…"
