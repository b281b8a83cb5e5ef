"""The filter language. It compiles to SQL, so a filter means the same wherever it is used."""

from collections.abc import Callable
from typing import Any

from hookwell.errors import ParseError, UsageError
from hookwell.filters import fields
from hookwell.filters.fields import ALIASES, FIELDS, PAYLOAD_ROOTS, Ago, Sql, join
from hookwell.filters.syntax import Term, Value, quote, split
from hookwell.render.text import suggest

__all__ = ["EVERYTHING", "SQL_FUNCTIONS", "UNPINNED", "Filter", "Sql", "quote"]

MAX_LENGTH = 2000
MAX_VALUES = 200


class Filter:
    def __init__(self, text: str = "", *, within_limits: bool = False) -> None:
        self.text = text.strip()
        self.terms = list(split(self.text)) if within_limits else _split_within_limits(self.text)
        compiled = [(_field_name(term), self._compile(term)) for term in self.terms]
        # Cheap tests go first, so that fewer payloads are read.
        compiled.sort(key=lambda pair: pair[0] not in FIELDS)
        self._condition = join("AND", [sql for _, sql in compiled])
        grouped = [sql for name, sql in compiled if name in FIELDS and FIELDS[name].grouped]
        self.group_condition = join("AND", grouped) if grouped else None
        """The part of the filter that the `groups` table can answer."""
        self.only_groups = len(grouped) == len(compiled)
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
        text, params = self._condition
        return Sql(text, tuple(p.microseconds() if isinstance(p, Ago) else p for p in params))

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

    def _compile(self, term: Term) -> Sql:
        compile_value = self._compiler(term)
        alternatives = []
        for value in term.values:
            try:
                alternatives.append(compile_value(value))
            except UsageError as error:
                problem = f"Bad filter. {error}"
                raise ParseError(problem, self.text, value.start, value.end) from None
        sql = join("OR", alternatives)
        return Sql(f"NOT ({sql.text})", sql.params) if term.negated else sql

    def _compiler(self, term: Term) -> Callable[[Value], Sql]:
        if term.field is None:
            return fields.free_text
        if (name := _field_name(term)) in FIELDS:
            return FIELDS[name].compile
        root, _, path = term.field.partition(".")
        if root.lower() in PAYLOAD_ROOTS and path:
            return fields.payload_field(f"{root.lower()}.{path}")
        hint = suggest(root, [*FIELDS, "data.NAME", "payload.PATH"])
        problem = f"Bad filter. Unknown field {term.field!r}. {hint} (Quote it to search for it.)"
        raise ParseError(problem, self.text, term.start, term.start + len(term.field))


SQL_FUNCTIONS: dict[str, Callable[..., Any]] = {"field_matches": fields.field_matches}
"""What a connection needs in order to run filters."""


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
