"""JSON as text, so that every value stays exactly as its sender wrote it."""

import gc
import json
import re
from typing import Any

import msgspec

from hookwell.errors import UsageError

MAX_NESTING = 100

_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\.)++")
_UNSEEN = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it nests deeper than the limit of {MAX_NESTING} levels")


class Number(str):
    """A number's own digits, which a float might round."""


_FAST = msgspec.json.Decoder()
_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(number.encode()))
_PLAIN = json.JSONDecoder()
_LENIENT = json.JSONDecoder(strict=False)
_EXACT = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number)


def parse(text: str) -> Any:
    """Decode JSON, or raise ValueError."""
    try:
        value = _decode(text)
    except RecursionError:
        raise TooDeep from None
    if _may_be_too_deep(text):
        level = [value]
        for _ in range(MAX_NESTING):
            level = gc.get_referents(*level)  # All that the lists and dicts hold, at C's speed.
        if any(isinstance(item, (dict, list)) for item in level):
            raise TooDeep
    return value


def _decode(text: str) -> Any:
    try:
        return _FAST.decode(text)
    except (msgspec.DecodeError, UnicodeError):  # It refuses NaN and lone surrogates too.
        return _PLAIN.decode(text)


def _may_be_too_deep(text: str) -> bool:
    return len(text) > 4096 or text.count("{") + text.count("[") > MAX_NESTING


def parse_exact(text: str) -> Any:
    """Like `parse`, with every number a `Number`."""
    if _may_be_too_deep(text):
        parse(text)
    return _EXACT.decode(text)


def parse_input(text: str, source: object, *, exact: bool = True) -> Any:
    """Like `parse_exact` or `parse`, for JSON that the user wrote."""
    try:
        return parse_exact(text) if exact else parse(text)
    except ValueError as error:
        raise UsageError(f"{source} is not valid JSON: {error}.") from None


def dump_exact(value: Any) -> str:
    """The same as `dump` and twenty times as fast, but only for what `parse_exact` returned."""
    try:
        return _ENCODER.encode(value).decode()
    except UnicodeEncodeError:  # A lone surrogate
        return dump(value)


def dump(value: Any, indent: str = "") -> str:
    """The inverse of `parse_exact`, for any value. An indent starts with a newline."""
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=bool(_SURROGATE.search(value)))
    if not value or not isinstance(value, (dict, list)):
        return json.dumps(value)
    inner, colon = (indent + "  ", ": ") if indent else ("", ":")
    if isinstance(value, list):
        return f"[{','.join(inner + dump(item, inner) for item in value)}{indent}]"
    members = (inner + dump(key) + colon + dump(item, inner) for key, item in value.items())
    return f"{{{','.join(members)}{indent}}}"


def pretty(text: str) -> str:
    """The same JSON with one value to a line."""
    try:
        return msgspec.json.format(text, indent=2)
    except msgspec.DecodeError:  # NaN or a lone surrogate
        return dump(parse_exact(text), "\n")


def strict_line(text: str) -> str:
    """The same JSON on one line that any parser takes: NaN and Infinity become strings,
    and half of a surrogate pair becomes U+FFFD."""
    try:
        return msgspec.json.format(text, indent=-1)
    except msgspec.DecodeError:
        whole = _ESCAPES.sub(lambda run: _mend_surrogates(run[0]), text)
        return dump(json.loads(whole, parse_float=Number, parse_constant=str))


def _mend_surrogates(escapes: str) -> str:
    return json.dumps(_SURROGATE.sub("\ufffd", json.loads(f'"{escapes}"')))[1:-1]


def unescape(text: str) -> str:
    """JSON text with each escape replaced by what it stands for."""
    if "\\" not in text:
        return text
    # With every quote escaped once, the whole text reads as one JSON string.
    inner = text.replace("\\\\", "\\u005c").replace('\\"', '"').replace('"', '\\"')
    return str(_LENIENT.raw_decode(f'"{inner}"')[0])


def readable(text: str) -> str:
    """Pretty JSON with \\u00e9 as é, and with an escape for whatever could command a terminal."""

    def show(run: re.Match[str]) -> str:
        meant = json.loads(f'"{run[0]}"')
        return "".join(
            json.dumps(char, ensure_ascii=not char.isprintable())[1:-1] for char in meant
        )

    text = pretty(text)
    text = _ESCAPES.sub(show, text) if "\\u" in text else text
    if text.isascii():
        return text.replace("\x7f", "\\u007f")
    return _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_text(value: Any) -> str:
    """A string as itself, and anything else as JSON."""
    return str(value) if isinstance(value, str) else dump(value)
