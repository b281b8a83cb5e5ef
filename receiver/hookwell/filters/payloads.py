"""Filters on payloads and headers. Python decides, after SQL has ruled out what it safely can."""

import math

from hookwell.errors import UsageError
from hookwell.filters.sql import Sql, join, like
from hookwell.filters.syntax import Value
from hookwell.filters.values import Comparison, comparison, split_sign
from hookwell.model import Alphabet
from hookwell.payload.search import fold, plain_runs

_LONGEST_LIKE = 200


def free_text(value: Value) -> Sql:
    test = Sql("payload_contains(payload, excerpt, ?, ?)", (value.text, value.exact))
    return join("AND", [_may_hold("coalesce(payload, excerpt)", value.text), test])


def payload_field(field: str, value: Value) -> Sql:
    key = field.rpartition(".")[2]
    compared = _comparison(value)
    # A position in a list is not spelled out.
    spelled = ["" if key.isdecimal() else key, "" if compared else value.text]
    tests = [
        _may_hold("payload", " ".join(spelled)),
        *(_may_compare(field, compared) if compared else []),
    ]
    matches = Sql("field_matches(payload, data_path, ?, ?, ?)", (field, value.text, value.exact))
    return join("AND", [*tests, matches])


def header(name: str, value: Value) -> Sql:
    text, runs = "CAST(head AS TEXT)", [] if _comparison(value) else plain_runs(value.text)
    spelled = like(text, f"*\n{name}:*{'*'.join(runs)[:_LONGEST_LIKE]}*")
    may_hold = join("OR", [spelled, Sql(f"length({text}) != length(head)")])
    matches = Sql("header_matches(head, ?, ?, ?)", (name.lower(), value.text, value.exact))
    return join("AND", [may_hold, matches])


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
    """False only for a payload that cannot hold the text."""
    in_order = like(column, f"*{'*'.join(plain_runs(text))[:_LONGEST_LIKE]}*")
    tests = [join("OR", [in_order, Sql(f"alphabet = {Alphabet.DISGUISED}")])]
    if not fold(text).isascii():
        tests.insert(0, Sql(f"alphabet != {Alphabet.ASCII}"))
    return join("AND", tests)


def _may_compare(field: str, compared: Comparison) -> list[Sql]:
    """False only where SQLite finds one value at the path, and that is plainly not in range."""
    root, _, rest = field.partition(".")
    keys = [root, *rest.split(".")][root in ("data", "payload") :]
    if not all(key.isascii() and key.isidentifier() for key in keys):
        return []
    start = "'$.' || data_path" if root == "data" else "'$'"
    path, bound = "".join(f".{key}" for key in keys), float(compared.bound)
    if not math.isfinite(bound):
        return []
    slack = abs(bound) * 1e-9  # SQLite rounds to a float, and Python does not.
    low = -math.inf if "<" in compared.sign else bound - slack
    high = math.inf if ">" in compared.sign else bound + slack
    # Where SQLite finds nothing, a list may lie halfway along the path.
    sql = f"""iif(json_valid(payload) AND json_type(payload, {start} || ?) != 'array',
        CAST(json_extract(payload, {start} || ?) AS REAL) BETWEEN ? AND ?, 1)"""
    return [Sql(sql, (path, path, low, high))]
