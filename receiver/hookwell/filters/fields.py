"""The fields of the filter language: what each means, as SQL over the `events` table."""

import operator
import re
import time
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from hookwell.errors import UsageError
from hookwell.filters.syntax import Value
from hookwell.model import Outcome, Reason, State
from hookwell.payload import jsontext
from hookwell.render.text import suggest
from hookwell.render.units import parse_duration

TEXT = "coalesce(searchable, payload, '')"
_COMPARISON = re.compile(r"(>=|<=|>|<|=|)(-?[0-9]{1,18}(?:\.[0-9]+)?)")
_OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class Sql(NamedTuple):
    text: str
    params: tuple[Any, ...] = ()


class Ago(NamedTuple):
    """A parameter that moves with the clock, so that `since:10m` stays true to its word."""

    seconds: float

    def microseconds(self) -> int:
        return max(0, int((time.time() - self.seconds) * 1e6))


class Field(NamedTuple):
    example: str
    meaning: str
    compile: Callable[[Value], Sql]
    choices: tuple[str, ...] = ()
    grouped: bool = False
    """It reads only columns that the `groups` table has too."""


def _like(text: str) -> str:
    return re.sub(r"[\\%_]", r"\\\g<0>", text)


def _text(column: str) -> Callable[[Value], Sql]:
    def compile_text(value: Value) -> Sql:
        if value.exact:
            return Sql(f"{column} = ?", (value.text,))
        return Sql(rf"{column} LIKE ? ESCAPE '\'", (_like(value.text).replace("*", "%"),))

    return compile_text


def _prefix(column: str) -> Callable[[Value], Sql]:
    def compile_prefix(value: Value) -> Sql:
        start = value.text.rstrip("*")
        if value.exact or "*" in start:
            return _text(column)(value)
        return Sql(f"{column} >= ? AND {column} < ?", (start, start + "\U0010ffff"))

    return compile_prefix


def _id(value: Value) -> Sql:
    """A whole id means that event, and not also those whose ids begin with it."""
    whole = "id = ? OR NOT EXISTS (SELECT 1 FROM events AS other WHERE other.id = ?)"
    return join("AND", [_prefix("id")(value), Sql(whole, (value.text, value.text))])


def _choice(example: str, meaning: str, sql: dict[str, str], grouped: bool = False) -> Field:
    def compile_choice(value: Value) -> Sql:
        if value.text.lower() not in sql:
            raise UsageError(f"Unknown value {value.text!r}. {suggest(value.text, sql)}")
        return Sql(sql[value.text.lower()])

    return Field(example, meaning, compile_choice, tuple(sql), grouped)


def _subscription(value: Value) -> Sql:
    test = _text("value")(value)
    return Sql(f"EXISTS (SELECT 1 FROM json_each(subscriptions) WHERE {test.text})", test.params)


def _attempts(value: Value) -> Sql:
    found = _COMPARISON.fullmatch(value.text)
    if not found:
        raise UsageError(f"{value.text!r} is not a count. Write it like 2, >1 or <=3.")
    return Sql(f"attempts {found[1] or '='} ?", (float(found[2]),))


def _http_status(text: str, words: tuple[str, ...]) -> Sql:
    if re.fullmatch("[1-5]([0-9]{2}|[0-9x]x)", text):
        bounds = int(text.replace("x", "0")), int(text.replace("x", "9"))
        return Sql("status BETWEEN ? AND ?", bounds)
    if (found := _COMPARISON.fullmatch(text)) and found[1]:
        return Sql(f"status {found[1]} ?", (float(found[2]),))
    raise UsageError(f"{text!r} is not a status like 503 or 5xx. {suggest(text, words)}")


_OUTCOMES = get_args(Outcome)[1:]
_APP_RESULTS = ("ok", "error", "waiting")


def _status(value: Value) -> Sql:
    word = value.text.lower()
    test = Sql("outcome = ?", (word,)) if word in _OUTCOMES else _http_status(word, _OUTCOMES)
    return Sql(_any_attempt(test.text), test.params)


def _any_attempt(test: str) -> str:
    return f"EXISTS (SELECT 1 FROM attempts WHERE event = seq AND {test})"


def _app(value: Value) -> Sql:
    word = value.text.lower()
    test = Sql("result = ?", (word,)) if word in _APP_RESULTS else _http_status(word, _APP_RESULTS)
    return Sql(f"seq IN (SELECT event FROM forwards WHERE latest AND {test.text})", test.params)


def _time(comparison: str) -> Callable[[Value], Sql]:
    def compile_time(value: Value) -> Sql:
        try:
            moment: Ago | int = int(datetime.fromisoformat(value.text).timestamp() * 1e6)
        except (ValueError, OverflowError):
            try:
                moment = Ago(parse_duration(value.text))
            except UsageError:
                problem = f"{value.text!r} is not a time. Write it like 10m or 2027-01-31T14:00."
                raise UsageError(problem) from None
        return Sql(f"seq {comparison} ?", (moment,))

    return compile_time


def _contains(*texts: str, wildcards: bool = True) -> Sql:
    """The folded payload holds one of these texts."""
    tests = " OR ".join([rf"{TEXT} LIKE ? ESCAPE '\'"] * len(texts))
    patterns = (
        _like(jsontext.fold(text)).replace("*", "%" if wildcards else "*") for text in texts
    )
    return Sql(f"({tests})", tuple(f"%{pattern}%" for pattern in patterns))


def free_text(value: Value) -> Sql:
    return _contains(value.text, wildcards=not value.exact)


def payload_field(path: str) -> Callable[[Value], Sql]:
    """A test on one JSON value. Cheap searches of the text spare most rows the decoding."""

    def compile_field(value: Value) -> Sql:
        test = Sql("field_matches(payload, ?, ?, ?)", (path, value.text, value.exact))
        return join("AND", [*_prefilters(path.rpartition(".")[2], value), test])

    return compile_field


def _prefilters(key: str, value: Value) -> list[Sql]:
    """Searches of the text that every match passes."""
    member, wanted = f'{key}":', value.text
    compares = _comparison(wanted, value.exact)
    if key.isdecimal():  # It may be a position in a list, which has no key to search for.
        return [] if compares else [_contains(wanted)]
    if compares:
        return [_contains(member), _may_compare(member, wanted)]
    follows = _contains(f"{member}*{wanted}")
    if wanted.startswith("*"):
        return [follows]
    return [follows, _contains(f"{member}{wanted}", f'{member}"{wanted}', f"{member}[")]


def _may_compare(member: str, wanted: str) -> Sql:
    """The number after the key passes the test, or it is not plain which number is meant."""
    sign, bound = _COMPARISON.findall(wanted)[0]
    spelled = "iif(searchable IS NULL, ?, ?)"
    after = f"substr({TEXT}, instr({TEXT}, {spelled}) + length({spelled}), 400)"
    spellings = member, jsontext.fold(member)
    number = Sql(f"CAST({after} AS REAL) {sign} ?", (*spellings, *spellings, float(bound)))
    return join("OR", [number, _contains(f"{member}[", f"{member}*{member}")])


def _comparison(text: str, exact: bool) -> tuple[Callable[[float, float], bool], float] | None:
    found = None if exact else _COMPARISON.fullmatch(text)
    return (_OPERATORS[found[1]], float(found[2])) if found and found[1] in _OPERATORS else None


@lru_cache(64)
def _value_test(wanted: str, exact: bool) -> Callable[[Any], bool]:
    if comparison := _comparison(wanted, exact):
        compare, bound = comparison
        return lambda value: type(value) is jsontext.Number and compare(float(value), bound)
    if exact:
        return lambda value: jsontext.as_text(value) == wanted
    # Atomic groups keep a pattern with many stars from backtracking.
    first, *rest = map(re.escape, jsontext.fold(wanted).split("*"))
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    pattern = re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.DOTALL)
    return lambda value: bool(pattern.fullmatch(jsontext.fold(jsontext.as_text(value))))


def field_matches(payload: str | None, path: str, wanted: str, exact: bool) -> bool:
    """The SQL function of that name. A list matches if one of its items does."""
    try:
        value = jsontext.lookup_field(jsontext.parse_exact(payload or "null"), path)
    except LookupError:
        return False
    items = value if isinstance(value, list) else [value]
    return wanted == "*" or any(map(_value_test(wanted, exact), items))


def join(word: str, parts: list[Sql]) -> Sql:
    text = f" {word} ".join(f"({part.text})" for part in parts)
    return Sql(text or "1", tuple(param for part in parts for param in part.params))


FIELDS = {
    "event": Field("parcel.*", "The event's name", _text("name"), grouped=True),
    "state": _choice(
        "failing",
        "accepted, failing, rejected, recovered or probe",
        {state: f"state = '{state}'" for state in get_args(State)},
        grouped=True,
    ),
    "reason": _choice(
        "expired",
        "Why it failed verification",
        {reason: f"NOT verified AND reason IS '{reason}'" for reason in get_args(Reason)},
    ),
    "status": Field("5xx", "Some attempt's answer, or how it ended", _status, _OUTCOMES),
    "attempts": Field(">1", "The number of attempts", _attempts),
    "id": Field("a1b2", "The event with that id, or else all whose ids start so", _id),
    "sender": Field("github", "Who sent it", _text("sender"), grouped=True),
    "namespace": Field("ingestion", "Epoch's namespace", _text("namespace"), grouped=True),
    "type": Field("asset_task", "Epoch's resource type", _text("resource_type"), grouped=True),
    "resource": Field("d4e5", "The start of the resource's id", _prefix("resource_id")),
    "subscription": Field("sub-1", "A subscription it came through", _subscription, grouped=True),
    "since": Field("10m", "First arrived in the last while, or since a local time", _time(">=")),
    "until": Field("2027-01-31T14:00", "First arrived before then", _time("<")),
    "app": Field("error", "Your app's latest answer, or a status", _app, _APP_RESULTS),
    "verified": _choice(
        "false",
        "Whether it is genuine",
        {"true": "verified", "false": "NOT verified"},
        grouped=True,
    ),
    "is": _choice(
        "pinned",
        "pinned or duplicated",
        {"pinned": "pinned", "duplicated": f"attempts > 1 AND {_any_attempt('duplicate')}"},
    ),
}
ALIASES = {"name": "event", "resource_type": "type", "resource_id": "resource"}
PAYLOAD_ROOTS = ("data", "notification", "payload")

EXAMPLES = [
    *((f"{name}:{field.example}", field.meaning) for name, field in FIELDS.items()),
    ("data.partial:true", "A value under `data`; numbers also take >, >=, < and <="),
    ("payload.iss:epoch*", "A value anywhere in the payload, by its path"),
    ("cocoa", "Text anywhere in the payload, in any case"),
    ("state:failing,rejected", "A comma means or"),
    ("-sender:github", "A minus means not"),
    ('event:"a b"', "Quotes mean exactly this: no wildcard, no prefix"),
]
