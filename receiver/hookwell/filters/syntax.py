"""Splits a filter into terms, remembering where each part stands."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hookwell.errors import ParseError

_HEAD = re.compile(r"(?P<minus>-(?=\S))?(?:(?P<field>[^\W\d][\w.$@-]*):(?!//))?")
_VALUE = re.compile(r'"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?P<bare>[^\s,"][^\s,]*)', re.DOTALL)
_SPACE = re.compile(r"\s*")


class Value(NamedTuple):
    text: str
    exact: bool
    """It was quoted, so it must match exactly."""
    start: int
    end: int


class Term(NamedTuple):
    negated: bool
    field: str | None
    start: int
    values: list[Value]


def split(text: str) -> Iterator[Term]:
    position = 0
    while (position := _skip_space(text, position)) < len(text):
        head = _HEAD.match(text, position)
        assert head, "every part of the pattern is optional"
        field_start = position + bool(head["minus"])
        position, values = head.end(), []
        while found := _VALUE.match(text, position):
            exact = found["bare"] is None
            value = re.sub(r'\\(["\\])', r"\1", found["quoted"]) if exact else found["bare"]
            values.append(Value(value, exact, *found.span()))
            position = found.end()
            if not text.startswith(",", position):
                break
            position += 1
        if text.startswith('"', position) and not _VALUE.match(text, position):
            problem = 'Bad filter. This quote is never closed: add a ".'
            raise ParseError(problem, text, position, len(text))
        if not values:
            problem = "Bad filter. A value is missing here: write it with no space before it."
            raise ParseError(problem, text, position, position + 1)
        yield Term(bool(head["minus"]), head["field"], field_start, values)


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
