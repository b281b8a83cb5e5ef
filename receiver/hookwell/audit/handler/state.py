"""Comparing states, while ignoring the values that differ between clean runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import chain, zip_longest
from typing import NamedTuple

from hookwell.audit.handler.rows import lines
from hookwell.audit.handler.times import ISO, Drift, mask_recent
from hookwell.render.text import clip

State = Counter[str]
"""Each row of text, and how often it occurs."""
Cells = tuple[str, ...]
"""A row split into values, at the even positions, and the separators between them."""

ANY = "‹any›"
MAX_SHOWN = 8

_SEPARATORS = r""" |│,;:="'()\[\]{}<>"""
_CELL = re.compile(rf"((?:{ISO}|[^{_SEPARATORS}])*+)([{_SEPARATORS}])")
_EMPTY_VALUES = ("", "null", "none", "nil")


class Parser:
    def __init__(self, since: float) -> None:
        """Times from `since` until now are masked."""
        # A state is read dozens of times, and few of its rows change.
        self._normalize = cache(partial(_normalize, since=since))

    def parse(self, output: object, placeholders: Mapping[str, str]) -> State:
        """Read what --state printed or returned, with placeholders for the events' ids."""
        text = "\n".join(lines(output))
        for id, placeholder in placeholders.items():
            text = text.replace(id, placeholder)
        return Counter(filter(None, map(self._normalize, text.split("\n"))))


def _normalize(line: str, since: float) -> str:
    """Drop a table's padding and borders, as they change with the width of its values."""
    return " ".join(mask_recent(line, since).split()) if re.search(r"\w", line) else ""


def _cells(row: str) -> Cells:
    return tuple(chain(*_CELL.findall(f"{row} ")))[:-1]


class Difference(NamedTuple):
    missing: list[str]
    extra: list[str]

    def __bool__(self) -> bool:
        return bool(self.missing or self.extra)

    def __str__(self) -> str:
        return "\n".join([*first_rows(self.missing, "- "), *first_rows(self.extra, "+ ")])


def first_rows(rows: Sequence[str], prefix: str) -> list[str]:
    more = [f"{prefix}… and {len(rows) - MAX_SHOWN:,} more"] if len(rows) > MAX_SHOWN else []
    return [prefix + clip(row, 500) for row in rows[:MAX_SHOWN]] + more


def exact_difference(expected: State, found: State) -> Difference:
    changed = sorted({row for row, _ in expected.items() ^ found.items()})
    return Difference(
        [row for row in changed for _ in range(expected[row] - found[row])],
        [row for row in changed for _ in range(found[row] - expected[row])],
    )


class Pattern:
    """What several clean runs have in common. A value that differs between them matches anything,
    unless it is a time that only drifts with the clock."""

    def __init__(self, samples: Sequence[State], since: float) -> None:
        """`since` is when the first of the runs began."""
        self._samples, self._since = samples, since
        self._common, rests = _split_common(samples)
        self._drift = Drift([Counter(chain(*map(_cells, rest))) for rest in rests], since)
        self._varying = _with_wildcards([Counter(self._mask_drift(rest)) for rest in rests])

    @cached_property
    def rows(self) -> State:
        rows = self._common.copy()
        rows.update(self._varying)
        return rows

    @property
    def wildcard_rows(self) -> list[str]:
        return [row for row in self._varying if ANY in row]

    def difference(self, state: State) -> Difference:
        """Like `numbered_difference`, but rows may have swapped their row numbers."""
        found = self.numbered_difference(state)
        if found and len(found.missing) == len(found.extra):
            renumbered = not self._unnumbered.numbered_difference(_without_row_numbers(state))
            return Difference([], []) if renumbered else found
        return found

    def numbered_difference(self, state: State) -> Difference:
        missing, rest = exact_difference(self._common, state)
        unmatched = _match(self._varying, self._mask_drift(rest))
        return Difference(sorted(missing + unmatched.missing), unmatched.extra)

    def differs_only_in_wildcards(self, before: "Pattern") -> bool:
        gone, new = exact_difference(before.rows, self.rows)
        overwritten = not _match(new, gone)
        only_wildcards = len(gone) <= len(new) and all(map(_has_only_wildcards, new))
        return bool(new) and (overwritten or only_wildcards)

    @cached_property
    def _unnumbered(self) -> "Pattern":
        return Pattern([_without_row_numbers(sample) for sample in self._samples], self._since)

    def _mask_drift(self, rows: list[str]) -> list[str]:
        if not self._drift.times:
            return rows
        return ["".join(map(self._drift.mask, _cells(row))) for row in rows]


def _has_only_wildcards(row: str) -> bool:
    """Labels such as `key:` do not count as values, and nor does a name at the start."""
    cells = _cells(row)
    pairs = zip_longest(cells[::2], cells[1::2])
    values = [value for value, separator in pairs if value and separator not in (":", "=")]
    named = len(values) > 1 and any(map(str.isalpha, values[0]))
    return ANY in cells and set(values[1:] if named else values) <= {ANY}


def _split_common(samples: Sequence[State]) -> tuple[State, list[list[str]]]:
    """The rows that all the samples have, and each sample's other rows."""
    common = samples[0].copy()
    for sample in samples[1:]:
        common.subtract(exact_difference(common, sample).missing)
    return common, [exact_difference(common, sample).extra for sample in samples]


def _with_wildcards(samples: Sequence[State]) -> list[str]:
    """Pair up the samples' rows, and put ANY wherever their values differ."""
    common, rests = _split_common(samples)
    tables = [[_cells(row) for row in rest] for rest in rests]
    # Sorting by the values that every sample has puts matching rows in the same position.
    shared = set.intersection(
        *({cell for row in rows for cell in enumerate(row)} for rows in tables)
    )
    for rows in tables:
        rows.sort(key=lambda row: [v if (n, v) in shared else ANY for n, v in enumerate(row)])
    return [*common.elements(), *map(_merge, zip(*tables, strict=False))]


def _merge(rows: Sequence[Cells]) -> str:
    columns = enumerate(zip(*rows, strict=False))
    return "".join(cells[0] if n % 2 or len(set(cells)) == 1 else ANY for n, cells in columns)


def _match(patterns: Iterable[str], rows: list[str]) -> Difference:
    """What is left over once each row is paired with a pattern. The strictest patterns go first."""
    wanted, unmatched = Counter(map(_cells, patterns)), [_cells(row) for row in rows]
    masks = {tuple(n for n, value in enumerate(row) if value == ANY) for row in wanted}
    for mask in sorted(masks, key=len):
        candidates, unmatched = unmatched, []
        for row in candidates:
            # A wildcard needs a value: a time that was never set is a difference.
            masked = tuple(
                ANY if n in mask and value.lower() not in _EMPTY_VALUES else value
                for n, value in enumerate(row)
            )
            if wanted[masked]:
                wanted[masked] -= 1
            else:
                unmatched.append(row)
    return Difference(sorted(map("".join, wanted.elements())), sorted(map("".join, unmatched)))


def _without_row_numbers(state: State) -> State:
    """A column that counts the rows from 1 only records the order in which they were inserted."""
    tables: defaultdict[Cells, list[Cells]] = defaultdict(list)
    for row in map(_cells, state.elements()):
        title = row[:1] if row[1:2] == (":",) else ()
        tables[title + row[1::2]].append(row)
    rows: State = Counter()
    for table in tables.values():
        columns = map(_mask_row_numbers, zip(*table, strict=True))
        rows.update(map("".join, zip(*columns, strict=True)))
    return rows


def _mask_row_numbers(column: Sequence[str]) -> Sequence[str]:
    """Tables of the same shape are read as one, so a column may count from 1 several times."""
    counts = Counter(column)
    tally = tuple(counts[str(number + 1)] for number in range(len(counts)))
    if len(tally) > 1 and all(tally) and list(tally) == sorted(tally, reverse=True):
        return [f"#{hash(tally)}"] * len(column)  # Equal only for columns with the same numbers.
    return column
