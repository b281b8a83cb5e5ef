"""The filter language. It compiles to SQL, so a filter means the same wherever it is used."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from hookwell.errors import ParseError, UsageError
from hookwell.filters import payloads
from hookwell.filters.fields import ALIASES, FIELDS, VALUE_SCOPES
from hookwell.filters.sql import Ago, Scope, Sql, join
from hookwell.filters.syntax import Term, Value, split
from hookwell.filters.values import SQL_FUNCTIONS
from hookwell.render.text import quote, suggest
from hookwell.senders.catalog import envelopes

__all__ = ["EVERYTHING", "SQL_FUNCTIONS", "UNPINNED", "Filter", "Sql", "quote"]

MAX_LENGTH = 2000
MAX_VALUES = 200


class _Compiled(NamedTuple):
    field: str
    on_event: Sql
    on_attempt: Sql


class Filter:
    def __init__(self, text: str = "", *, within_limits: bool = False) -> None:
        self.text = text.strip()
        self.terms = list(split(self.text)) if within_limits else _split_within_limits(self.text)
        # Cheap tests go first, so that fewer payloads are read.
        self._compiled = sorted(map(self._compile, self.terms), key=lambda c: c.field not in FIELDS)
        grouped = [
            c.on_attempt for c in self._compiled if c.field in FIELDS and FIELDS[c.field].grouped
        ]
        self.group_condition = join("AND", grouped) if grouped else None
        """The part of the filter that the `groups` table can answer."""
        self.only_groups = len(grouped) == len(self._compiled)
        self.required = {_field_name(term) for term in self.terms if not term.negated}
        """The fields that an event must match."""

    def __and__(self, other: "Filter") -> "Filter":
        return Filter(f"{self.text} {other.text}", within_limits=True)

    def parts(self) -> list["Filter"]:
        """Each term as a filter of its own."""
        spans = ((term.start - term.negated, term.values[-1].end) for term in self.terms)
        return [Filter(self.text[start:end]) for start, end in spans]

    @property
    def condition(self) -> Sql:
        """On a row of `events`. A term may be met by any of its attempts and payloads."""
        return _as_of_now([compiled.on_event for compiled in self._compiled])

    @property
    def attempt_condition(self) -> Sql:
        """On a row of `attempt_details`: the event as that one attempt presents it."""
        return _as_of_now([compiled.on_attempt for compiled in self._compiled])

    @property
    def asks_for(self) -> set[str]:
        """The states that the filter names. Naming a reason asks for `rejected`."""
        states: set[str] = set()
        for term in self.terms:
            name, words = _field_name(term), {value.text.lower() for value in term.values}
            if name == "state" and not term.negated:
                states |= words
            if (name == "reason" or (name == "verified" and "false" in words)) and not term.negated:
                states.add("rejected")
        return states

    def _compile(self, term: Term) -> _Compiled:
        field, (compile_value, scope) = _field_name(term), self._compiler(term)
        on_event, on_attempt = [], []
        for value in term.values:
            try:
                test = compile_value(value)
            except UsageError as error:
                problem = f"Bad filter. {error}"
                raise ParseError(problem, self.text, value.start, value.end) from None
            on_event.append(VALUE_SCOPES.get((field, value.text.lower()), scope).widen(test))
            on_attempt.append(test)

        def combine(alternatives: list[Sql]) -> Sql:
            sql = join("OR", alternatives)
            return Sql(f"{sql.text} IS NOT 1", sql.params) if term.negated else sql

        return _Compiled(field, combine(on_event), combine(on_attempt))

    def _compiler(self, term: Term) -> tuple[Callable[[Value], Sql], Scope]:
        if term.field is None:
            _refuse_equals_for_colon(self.text, term.values[0])
            return payloads.free_text, Scope.PAYLOAD
        if field := FIELDS.get(_field_name(term)):
            return field.compile, field.scope
        root, _, path = term.field.partition(".")
        root = root.lower()
        if path and root == "header":
            return partial(payloads.header, path), Scope.ATTEMPT
        if path and (root in ("data", "payload") or root in envelopes()):
            return partial(payloads.payload_field, f"{root}.{path}"), Scope.PAYLOAD
        hint = suggest(root, [*FIELDS, "data.NAME", "payload.PATH", "header.NAME"])
        problem = f"Bad filter. Unknown field {term.field!r}. {hint} (Quote it to search for it.)"
        raise ParseError(problem, self.text, term.start, term.start + len(term.field))


def _refuse_equals_for_colon(text: str, value: Value) -> None:
    """As free text, `state=failing` would match nothing, and a rule with it would never apply."""
    name, equals, _ = value.text.partition("=")
    is_field = name.lower() in FIELDS or name.lower().startswith(("data.", "payload.", "header."))
    if equals and is_field and not value.exact:
        problem = f"Bad filter. Write {name}: with a colon. (Quote it to search for it.)"
        raise ParseError(problem, text, value.start + len(name), value.start + len(name) + 1)


def _as_of_now(tests: list[Sql]) -> Sql:
    text, params = join("AND", tests)
    return Sql(text, tuple(p.microseconds() if isinstance(p, Ago) else p for p in params))


def _field_name(term: Term) -> str:
    name = (term.field or "").lower()
    return ALIASES.get(name, name)


def _split_within_limits(text: str) -> list[Term]:
    if len(text) > MAX_LENGTH:
        raise UsageError(f"Bad filter. It is longer than the limit of {MAX_LENGTH} characters.")
    if text.encode(errors="replace").decode() != text or "\0" in text:
        raise UsageError("Bad filter. It holds bytes that are not text: write it in UTF-8.")
    terms = list(split(text))
    if sum(len(term.values) for term in terms) > MAX_VALUES:
        raise UsageError(f"Bad filter. It has more than the limit of {MAX_VALUES} values.")
    return terms


EVERYTHING = Filter()
UNPINNED = Filter("-is:pinned")
