"""The app's state as rows of text, and how two states differ once their noise is ignored."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from hookwell.audit.handler.rows import lines
from hookwell.audit.handler.times import ISO, Drift, without_present
from hookwell.render.text import clip

Row = tuple[str, ...]
"""Values and the separators between them, in turns."""
State = list[Row]

ANY = "‹any›"
SHOWN = 8

_SEPARATORS = r""" |│,;:="'()\[\]{}<>"""
_CELL = re.compile(rf"((?:{ISO}|[^{_SEPARATORS}])*+)([{_SEPARATORS}])")
_NOTHING = ("", "null", "none", "nil")


def parse(state: object, names: Mapping[str, str], since: float) -> State:
    """Rows from a command's output or a function's result. Each id in `names` is replaced with
    its name, and so is each time from `since` until now."""
    text = "\n".join(lines(state))
    for id, name in names.items():
        text = text.replace(id, name)
    text = without_present(text, since)
    # A table's padding and rules follow the width of its values.
    tidy = (" ".join(line.split()) for line in text.split("\n") if re.search(r"\w", line))
    return [tuple(chain(*_CELL.findall(f"{line} ")))[:-1] for line in tidy]


class Difference(NamedTuple):
    missing: State
    extra: State

    def __bool__(self) -> bool:
        return bool(self.missing or self.extra)

    def __str__(self) -> str:
        return "\n".join([*shown(self.missing, "- "), *shown(self.extra, "+ ")])


def shown(rows: State, mark: str) -> list[str]:
    more = [f"{mark}… and {len(rows) - SHOWN:,} more"] if len(rows) > SHOWN else []
    return [mark + clip("".join(row), 500) for row in rows[:SHOWN]] + more


def exact_difference(expected: State, found: State) -> Difference:
    wanted, there = Counter(expected), Counter(found)
    return Difference(sorted((wanted - there).elements()), sorted((there - wanted).elements()))


class Pattern:
    """What several clean runs have in common. A value that differs among them can be anything,
    unless it is a time that only drifts with the clock."""

    def __init__(self, samples: Sequence[State], since: float) -> None:
        """`since` is when the first of the runs began."""
        self._drift = Drift([Counter(chain(*sample)) for sample in samples], since)
        samples = [self._steadied(sample) for sample in samples]
        self.rows = _generalised(samples)
        self._unnumbered = _generalised([_unnumbered(sample) for sample in samples])

    @property
    def noisy(self) -> State:
        return [row for row in self.rows if ANY in row]

    def difference(self, state: State) -> Difference:
        state = self._steadied(state)
        found = _difference(self.rows, state)
        renumbered = found and not _difference(self._unnumbered, _unnumbered(state))
        return Difference([], []) if renumbered else found

    def hides(self, before: "Pattern") -> bool:
        """Whether all that has changed since `before` is values that are ignored."""
        gone, new = exact_difference(before.rows, self.rows)
        overwritten = not _difference(new, gone)
        return bool(new) and (overwritten or (len(gone) <= len(new) and all(map(_is_blank, new))))

    def _steadied(self, state: State) -> State:
        return [tuple(map(self._drift.name, row)) for row in state] if self._drift.times else state


def _is_blank(row: Row) -> bool:
    """Whether it has only ignored values, beside its labels and the name that it starts with."""
    cells = zip_longest(row[::2], row[1::2])
    values = [value for value, separator in cells if value and separator not in (":", "=")]
    named = values[1:] and any(map(str.isalpha, values[0]))
    return ANY in row and set(values[1:] if named else values) <= {ANY}


def _generalised(samples: Sequence[State]) -> State:
    same = Counter(samples[0])
    for sample in samples:
        same &= Counter(sample)
    rest = [list((Counter(sample) - same).elements()) for sample in samples]
    # Sorted by the values that every run has, rows line up with their counterparts.
    steady = set.intersection(*({cell for row in rows for cell in enumerate(row)} for rows in rest))
    for rows in rest:
        rows.sort(key=lambda row: [v if (n, v) in steady else ANY for n, v in enumerate(row)])
    merged = (
        tuple(v[0] if len(set(v)) == 1 or n % 2 else ANY for n, v in enumerate(zip(*rows)))  # noqa: B905
        for rows in zip(*rest, strict=False)
    )
    return [*same.elements(), *merged]


def _difference(pattern: State, state: State) -> Difference:
    wanted = Counter(pattern)
    masks = {tuple(n for n, value in enumerate(row) if value == ANY) for row in wanted}
    for mask in sorted(masks, key=len):
        unmatched = []
        for row in state:
            # Any value will do, but there must be one: a time that was never set is a difference.
            masked = tuple(
                ANY if n in mask and value.lower() not in _NOTHING else value
                for n, value in enumerate(row)
            )
            if wanted[masked]:
                wanted[masked] -= 1
            else:
                unmatched.append(row)
        state = unmatched
    return Difference(sorted(wanted.elements()), sorted(state))


def _unnumbered(state: State) -> State:
    """Without columns that count the rows from 1, as they only record the order of insertion."""
    tables: defaultdict[Row, State] = defaultdict(list)
    for row in state:
        title = row[:1] if row[1:2] == (":",) else ()
        tables[title + row[1::2]].append(row)
    rows: State = []
    for table in tables.values():
        blanked = (_blanked_if_counting(column) for column in zip(*table, strict=True))
        rows += zip(*blanked, strict=True)
    return rows


def _blanked_if_counting(column: Row) -> Row:
    """Several tables of one shape may share the column, each counting from 1."""
    counts = Counter(column)
    runs = [counts[str(number + 1)] for number in range(len(counts))]
    counting = len(runs) > 1 and all(runs) and runs == sorted(runs, reverse=True)
    return (f"#{hash(tuple(runs))}",) * len(column) if counting else column
