"""What it means for a value to match. SQL calls these functions, for up to a million rows."""

import json
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from hookwell.payload import jsontext
from hookwell.payload.paths import field_path, lookup_all
from hookwell.payload.search import fold

Test = Callable[[Any], object]

_NUMBER = re.compile(r"\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\s*", re.ASCII)
_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}


class Comparison(NamedTuple):
    sign: str
    bound: Decimal

    def holds(self, value: Any) -> bool:
        """Money often comes as a string, so a string that spells a number counts as one."""
        number = as_number(value) if isinstance(value, str) else None
        return number is not None and _OPERATORS[self.sign](number, self.bound)


def as_number(text: str) -> Decimal | None:
    with suppress(ArithmeticError):
        return Decimal(text) if _NUMBER.fullmatch(text) else None
    return None


def split_sign(text: str) -> tuple[str, str]:
    sign = next((sign for sign in _OPERATORS if text.startswith(sign)), "")
    return sign, text.removeprefix(sign)


def comparison(text: str) -> Comparison | None:
    sign, rest = split_sign(text)
    bound = as_number(rest) if sign else None
    return None if bound is None else Comparison(sign, bound)


_folded = lru_cache(64)(fold)


@lru_cache(64)
def wildcard(pattern: str) -> Callable[[str], object]:
    """Tests folded text."""
    # Atomic groups keep a pattern with many stars from backtracking.
    first, *rest = map(re.escape, fold(pattern).split("*"))
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.DOTALL).fullmatch


@lru_cache(64)
def _value_test(wanted: str, exact: bool) -> Test:
    if exact:
        return lambda value: jsontext.as_text(value) == wanted
    if compared := comparison(wanted):
        return compared.holds
    matches = wildcard(wanted)
    return lambda value: matches(fold(jsontext.as_text(value)))


def text_matches(text: str, pattern: str) -> bool:
    return bool(wildcard(pattern)(fold(text)))


def payload_contains(payload: str | None, excerpt: str | None, wanted: str, exact: bool) -> bool:
    text = fold(jsontext.unescape(payload)) if payload is not None else excerpt or ""
    return (
        bool(wildcard(f"*{wanted}*")(text))
        if "*" in wanted and not exact
        else _folded(wanted) in text
    )


def key_may_match(payload: str | None, term: str) -> bool:
    """Looks at what follows the key anywhere in the text, which is much faster than parsing it.

    `term` is `[key, wanted, exact]` in JSON, as each argument costs time in every row.
    """
    find_values, may_match = _key_search(term)
    for text in find_values(payload or ""):  # noqa: SIM110 - any() is slower
        if may_match(text):
            return True
    return False


@lru_cache(64)
def _key_search(term: str) -> tuple[Callable[[str], list[str]], Test]:
    key, wanted, exact = json.loads(term)
    matches = _value_test(wanted, exact)
    # It finds "" for a list, an object, or a string that is long or has escapes.
    pattern = re.compile(rf'"{re.escape(key)}"\s*+:\s*+("[^"\\]{{0,200}}+"|[-+.\w]*+)', re.ASCII)
    return pattern.findall, lru_cache(64)(lambda text: not text or matches(text.strip('"')))


def field_matches(
    payload: str | None, data_path: str, field: str, wanted: str, exact: bool
) -> bool:
    """A list matches if one of its items does."""
    test = _value_test(wanted, exact)
    for value in lookup_all(jsontext.parse_exact(payload or "null"), field_path(field, data_path)):
        if (wanted == "*" and not exact) or any(
            map(test, value if type(value) is list else [value])
        ):
            return True
    return False


def header_matches(head: bytes, name: str, wanted: str, exact: bool) -> bool:
    find_values, matches = _header_search(name, wanted, exact)
    return any(map(matches, find_values(head)))


@lru_cache(64)
def _header_search(
    name: str, wanted: str, exact: bool
) -> tuple[Callable[[bytes], list[bytes]], Test]:
    test = _value_test(wanted, exact)
    pattern = re.compile(rb"\r\n(?i:%b): ([^\r]*)" % re.escape(name.encode()))
    return pattern.findall, lru_cache(16)(
        lambda value: test(value.decode(errors="replace").strip())
    )


SQL_FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (text_matches, payload_contains, key_may_match, field_matches, header_matches)
}
"""What a connection needs in order to run filters."""
