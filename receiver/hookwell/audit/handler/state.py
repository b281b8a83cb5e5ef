"""The app's state as rows of text, and how two states differ once their noise is ignored."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from hookwell.audit.handler.rows import lines
from hookwell.render.text import clip

Row = tuple[str, ...]
"""Values and the separators between them, in turns."""
State = list[Row]

ANY, NOW = "‹any›", "‹now›"
SHOWN = 8

_SEPARATOR = re.compile(r"""([ |│,;:="'()\[\]{}<>])""")
_NOTHING = ("", "null", "none", "nil")
_TIME = re.compile(
    r"(?<![\w.])(?:(\d{10})(?:\d{3}){0,3}(?:\.\d+)?"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)?)(?!\w)"
)


def parse(state: object, names: Mapping[str, str], since: float) -> State:
    """Rows from a command's output or a function's result. Each id in `names` is replaced with
    its name, and so is each time from `since` until now."""
    text = "\n".join(lines(state))
    for id, name in names.items():
        text = text.replace(id, name)
    text = _TIME.sub(lambda found: NOW if _is_recent(found, since) else found[0], text)
    # A table's padding and rules follow the width of its values.
    tidy = (" ".join(line.split()) for line in text.split("\n") if re.search(r"\w", line))
    return [tuple(_SEPARATOR.split(line)) for line in tidy]


def _is_recent(found: re.Match[str], since: float) -> bool:
    try:
        moment = None if found[1] else datetime.fromisoformat(found[0])
        # With no zone, it may be local time or UTC.
        zoned = [moment, moment.replace(tzinfo=moment.tzinfo or UTC)] if moment else []
        times = [one.timestamp() for one in zoned] or [int(found[1])]
    except (ValueError, OverflowError):
        return False
    return any(since - 2 <= one <= time.time() + 2 for one in times)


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
    """What several clean runs have in common. A value that differs among them can be anything."""

    def __init__(self, samples: Sequence[State]) -> None:
        self.rows = _generalised(samples)
        self._unnumbered = _generalised([_unnumbered(sample) for sample in samples])

    @property
    def noisy(self) -> State:
        return [row for row in self.rows if ANY in row]

    def difference(self, state: State) -> Difference:
        found = _difference(self.rows, state)
        renumbered = found and not _difference(self._unnumbered, _unnumbered(state))
        return Difference([], []) if renumbered else found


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
