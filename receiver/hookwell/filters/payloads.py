"""Filters on payloads and headers.

Parsing a payload takes several microseconds, so cheaper tests first rule out the rows that cannot
match. Their names have `may` in them, and they must never rule out a row that does.
"""

import json

from hookwell.errors import UsageError
from hookwell.filters.sql import Sql, join, like
from hookwell.filters.syntax import Value
from hookwell.filters.values import Comparison, comparison, split_sign
from hookwell.model import Alphabet
from hookwell.payload.search import fold, outline

_IS_DISGUISED = Sql(f"alphabet = {Alphabet.DISGUISED}")


def free_text(value: Value) -> Sql:
    contains = Sql("payload_contains(payload, excerpt, ?, ?)", (value.text, value.exact))
    return join("AND", [_may_hold("coalesce(payload, excerpt)", value.text), contains])


def payload_field(field: str, value: Value) -> Sql:
    key = field.rpartition(".")[2]
    key = "" if key.isdecimal() else key  # A payload does not spell out a position in a list.
    tests = [_may_hold("payload", key if _comparison(value) else f"{key} {value.text}")]
    if key and "*" not in outline(key):
        at_key = Sql("key_may_match(payload, ?)", (json.dumps([key, value.text, value.exact]),))
        tests.append(join("OR", [at_key, _IS_DISGUISED]))
    matches = Sql("field_matches(payload, data_path, ?, ?, ?)", (field, value.text, value.exact))
    return join("AND", [*tests, matches])


def header(name: str, value: Value) -> Sql:
    text, pattern = "CAST(head AS TEXT)", "*" if _comparison(value) else outline(value.text)
    may_hold = [like(text, f"*\n{name}:*{pattern}*"), Sql(f"length({text}) != length(head)")]
    matches = Sql("header_matches(head, ?, ?, ?)", (name.lower(), value.text, value.exact))
    return join("AND", [join("OR", may_hold), matches])


def _comparison(value: Value) -> Comparison | None:
    if value.exact:
        return None
    sign, rest = split_sign(value.text)
    if sign and not comparison(value.text):
        raise UsageError(
            f"{rest!r} is not a number, and only numbers can be compared. "
            "To match this text, put it in quotes."
        )
    return comparison(value.text)


def _may_hold(column: str, text: str) -> Sql:
    tests = [join("OR", [like(column, f"*{outline(text)}*"), _IS_DISGUISED])]
    if not fold(text).isascii():
        tests.insert(0, Sql(f"alphabet != {Alphabet.ASCII}"))
    return join("AND", tests)
