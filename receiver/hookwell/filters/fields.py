"""The fields of the filter language: what each means, as SQL over the `events` table."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple, get_args

from hookwell.errors import UsageError
from hookwell.filters.sql import Ago, Scope, Sql, join, like
from hookwell.filters.syntax import Value
from hookwell.model import Outcome, Reason, State
from hookwell.payload.search import fold
from hookwell.render.text import suggest
from hookwell.render.units import parse_duration

_COMPARISON = re.compile(r"(>=|<=|>|<|=|)(-?[0-9]{1,18}(?:\.[0-9]+)?)")


class Field(NamedTuple):
    example: str
    meaning: str
    compile: Callable[[Value], Sql]
    choices: tuple[str, ...] = ()
    grouped: bool = False
    """It reads only columns that the `groups` table has too."""
    scope: Scope = Scope.EVENT


def _text(column: str) -> Callable[[Value], Sql]:
    def compile_text(value: Value) -> Sql:
        if value.exact:
            return Sql(f"{column} = ?", (value.text,))
        in_ascii = like(column, fold(value.text))
        is_ascii = f"length({column}) = length(CAST({column} AS BLOB))"
        sql = f"iif({is_ascii}, {in_ascii.text}, text_matches({column}, ?))"
        return Sql(sql, (*in_ascii.params, value.text))

    return compile_text


def _prefix(column: str) -> Callable[[Value], Sql]:
    """For ids, in which letter case counts."""

    def compile_prefix(value: Value) -> Sql:
        start = value.text.rstrip("*")
        if value.exact:
            return _text(column)(value)
        if "*" in start:
            return Sql(f"{column} GLOB ?", (re.sub(r"[?[]", r"[\g<0>]", value.text),))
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


# Lists and logs have shorter words for some outcomes, and those work too.
_OUTCOMES = {outcome: outcome for outcome in get_args(Outcome)[1:]} | {
    "timeout": "gave-up",
    "stall": "stalling",
    "closed": "close",
    "cut": "interrupted",
}
_APP_RESULTS = ("ok", "error", "waiting")


def _status(value: Value) -> Sql:
    """Always looks at all attempts, as the one that a rule is matching has no answer yet."""
    if outcome := _OUTCOMES.get(value.text.lower().rstrip("…")):
        return Scope.ATTEMPT.widen(Sql("outcome = ?", (outcome,)))
    return Scope.ATTEMPT.widen(_http_status(value.text.lower(), tuple(_OUTCOMES)))


def _app(value: Value) -> Sql:
    word = value.text.lower()
    test = Sql("result = ?", (word,)) if word in _APP_RESULTS else _http_status(word, _APP_RESULTS)
    if word == "ok":  # Wherever it went.
        return Sql("(SELECT min(result = 'ok') FROM forwards WHERE event = seq AND +latest) IS 1")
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


FIELDS = {
    "event": Field("parcel.*", "The event's name", _text("name"), (), True, Scope.LABEL),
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
    "status": Field("5xx", "Some attempt's answer, or how it ended", _status, tuple(_OUTCOMES)),
    "attempts": Field(">1", "The number of attempts", _attempts),
    "id": Field("a1b2", "The event with that id, or else all whose ids start so", _id),
    "sender": Field("github", "Who sent it", _text("sender"), grouped=True),
    "namespace": Field(
        "ingestion",
        "Its namespace, if its sender has those",
        _text("namespace"),
        (),
        True,
        Scope.LABEL,
    ),
    "type": Field(
        "asset_task", "The type of its resource", _text("resource_type"), (), True, Scope.LABEL
    ),
    "resource": Field(
        "d4e5", "The start of the resource's id", _prefix("resource_id"), scope=Scope.LABEL
    ),
    "subscription": Field("sub-1", "A subscription it came through", _subscription, grouped=True),
    "path": Field("/hooks/*", "A URL path it came to", _text("path"), scope=Scope.ATTEMPT),
    "method": Field("put", "An HTTP method it came with", _text("method"), scope=Scope.ATTEMPT),
    "secret": Field(
        "connect", "The name of a secret that verified it", _text("secret"), scope=Scope.ATTEMPT
    ),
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
        "pinned, duplicated or changed",
        {"pinned": "pinned", "duplicated": "duplicate", "changed": "changed = 1"},
    ),
}
ALIASES = {"name": "event", "resource_type": "type", "resource_id": "resource"}
VALUE_SCOPES = {("is", "duplicated"): Scope.LATER_ATTEMPT}
"""Values whose scope is not their field's."""

EXAMPLES = [
    *((f"{name}:{field.example}", field.meaning) for name, field in FIELDS.items()),
    ("data.partial:true", "A value under `data`; numbers also take =, >, >=, < and <="),
    ("payload.items.title:co*", "A value anywhere in the payload, by its path"),
    ("header.user-agent:curl*", "A header of some attempt"),
    ("cocoa", "Text anywhere in the payload, in any case"),
    ("state:failing,rejected", "A comma means or"),
    ("-sender:github", "A minus means not"),
    ('event:"a b"', "Quotes mean exactly this: no wildcard, no prefix"),
]
