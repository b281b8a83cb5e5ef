"""Reading and setting values in JSON by their path."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hookwell.errors import UsageError
from hookwell.payload import jsontext

_SPACE = re.compile(r"[ \t\r\n]*")
# It only finds where a value ends, so it builds as little as it can.
_DECODER = json.JSONDecoder(parse_float=len, parse_int=len, object_pairs_hook=len)


def field_path(field: str, data_path: str) -> list[str]:
    """The keys that a user means by `data.x`, `payload.x` or an envelope's own name."""
    root, *rest = field.split(".")
    if root == "payload":
        return rest
    return [*(data_path.split(".") if root == "data" else [root]), *rest]


def lookup(value: Any, path: Sequence[str]) -> Any:
    """The value under these keys and list positions, or LookupError."""
    for key in path:
        if isinstance(value, dict):
            value = value[key]
        elif isinstance(value, list) and _is_index(key):
            value = value[int(key)]
        else:
            raise KeyError(key)
    return value


def lookup_all(value: Any, path: Sequence[str]) -> Iterator[Any]:
    """Like `lookup`, but a name that meets a list is looked up in each of its items."""
    if not path:
        yield value
    elif isinstance(value, dict):
        if path[0] in value:
            yield from lookup_all(value[path[0]], path[1:])
    elif isinstance(value, list) and _is_index(path[0]):
        for item in value[int(path[0]) :][:1]:
            yield from lookup_all(item, path[1:])
    elif isinstance(value, list):
        for item in value:
            yield from lookup_all(item, path)


def _is_index(key: str) -> bool:
    return key.isdecimal() and len(key) < 18


def put(text: str, path: Sequence[str], value: Any) -> str:
    """JSON text with one value set, and the objects on the way to it made."""
    key, *rest = path
    if not rest:
        return update(text, {key: value})
    start, end = _members(text).get(key, (0, 0))
    inner = text[start:end]
    changed = put("{}" if inner in ("", "null") else inner, rest, value)
    return update(text, {key: jsontext.Number(changed)})  # A Number is written as it stands.


def update(text: str, values: Mapping[str, Any]) -> str:
    """JSON text with these members set. Every other character stays as it is."""
    members, is_object = _members(text), text.lstrip().startswith("{")
    edits = [(*members[key], jsontext.dump(values[key])) for key in values if key in members]
    if new := {key: value for key, value in values.items() if key not in members}:
        if not is_object:
            problem = "the value that would hold it is not an object"
            raise UsageError(f"Cannot set {next(iter(new))!r}: {problem}.")
        end = max((end for _, end in members.values()), default=text.index("{") + 1)
        edits.append((end, end, "," * bool(members) + jsontext.dump(new)[1:-1]))
    pieces: list[str] = []
    position = 0
    for start, end, replacement in sorted(edits):
        pieces += text[position:start], replacement
        position = end
    return "".join([*pieces, text[position:]])


def _members(text: str) -> dict[str, tuple[int, int]]:
    """Where each value of an object or a list starts and ends, by its key or position."""
    members: dict[str, tuple[int, int]] = {}
    position = _skip_space(text, 0)
    opening = text[position]
    while opening in "{[" and text[position] not in "}]":
        position = _skip_space(text, position + 1)
        if text[position] in "}]":
            break
        key = str(len(members))
        if opening == "{":
            key, position = _DECODER.raw_decode(text, position)
            position = _skip_space(text, _skip_space(text, position) + 1)
        members[key] = position, _DECODER.raw_decode(text, position)[1]
        position = _skip_space(text, members[key][1])
    return members


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
