"""The event list's columns. A column appears only if it is useful and there is room for it."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from hookwell.filters import Filter
from hookwell.render import lines
from hookwell.render.text import printable
from hookwell.render.units import format_duration, local_time
from hookwell_tui import labels
from hookwell_tui.events.rows import Row, filtered_fields
from hookwell_tui.events.window import ColumnNeeds
from hookwell_tui.spans import Line, pad, plain, width_of

GAP = "  "
FILL = 10_000


class Column(NamedTuple):
    title: str
    cell: Callable[[Row], Line]
    width: int
    rank: int
    """If the columns don't all fit, the one with the highest rank is dropped first."""
    min_width: int = 0
    """How far the column may shrink before any column is dropped. 0 means it cannot shrink."""


def choose(needs: ColumnNeeds, filter: Filter, rows: Sequence[Row], width: int) -> list[Column]:
    one_resource = "resource" in filter.required
    fields = [
        field for field in filtered_fields(filter) if not (one_resource and field == "resource")
    ]
    name_width = min(max(needs.name_width, 5), 40) + 2
    columns = [_time(needs.oldest / 1e6)]
    if one_resource:
        columns.append(Column("After", _gap, 8, rank=5))
    columns.append(Column("  Event", _name, name_width, rank=0, min_width=24))
    if needs.sender_width:
        columns.append(_text("Sender", lambda row: row.event.sender, needs.sender_width, rank=6))
    if needs.path_width and "path" not in fields:
        columns.append(_text("Path", lambda row: row.event.path, needs.path_width, rank=5))
    columns += [_field(field, rows) for field in fields]
    columns.append(Column("Message", _message, FILL, rank=4, min_width=14))
    if needs.show_attempts:
        widest = max([9, *(width_of(_badges(row)) for row in rows)])
        columns.append(Column("Attempts", _badges, min(widest, 26), rank=3, min_width=11))
    if needs.show_app:
        columns += [Column("App", _app, 4, rank=1), Column("  Took", _took, 6, rank=8)]
    return _fit(columns, width)


def _fit(columns: list[Column], width: int) -> list[Column]:
    def min_width(column: Column) -> int:
        return min(column.min_width or column.width, column.width)

    def spare() -> int:
        return width - sum(map(min_width, columns)) - len(GAP) * (len(columns) - 1)

    while spare() < 0 and len(columns) > 1:
        columns.remove(max(reversed(columns), key=lambda column: column.rank))
    widths, left = {column: min_width(column) for column in columns}, spare()
    for column in sorted(columns, key=lambda column: (column.width == FILL, column.rank)):
        more = min(left, column.width - widths[column])
        widths[column] += more
        left -= more
    return [column._replace(width=widths[column]) for column in columns]


def header(columns: Sequence[Column]) -> Line:
    return [(GAP.join(plain(pad([(c.title, "")], c.width)) for c in columns), "dim")]


def line(columns: Sequence[Column], row: Row) -> Line:
    cells: list[tuple[Line, int]] = []
    for column in columns:
        cell = column.cell(row)
        if not cell and column.cell is _badges:  # Give its room to the previous column.
            cells[-1] = cells[-1][0], cells[-1][1] + len(GAP) + column.width
        else:
            cells.append((cell, column.width))
    return [span for cell in cells for span in (*pad(*cell), (GAP, ""))][:-1]


def _time(oldest: float) -> Column:
    today = local_time(oldest, "%F") == local_time(time.time(), "%F")
    pattern = "%H:%M:%S" if today else "%b %d %H:%M"
    width = cell_len(local_time(oldest, pattern))
    return Column("Time", lambda row: [(local_time(row.event.received, pattern), "dim")], width, 1)


def _text(title: str, read: Callable[[Row], str], width: int, rank: int) -> Column:
    width = max(len(title), min(width, 24))
    return Column(title, lambda row: [(printable(read(row)), "dim")], width, rank, 10)


def _field(field: str, rows: Sequence[Row]) -> Column:
    title = printable(field)
    width = max([cell_len(title), *(cell_len(printable(row.values[field])) for row in rows)])
    return Column(
        title, lambda row: [(printable(row.values[field]), "literal")], min(width, 36), 2, 22
    )


def _name(row: Row) -> Line:
    event = row.event
    mark = lines.STATE_MARKS[event.state], lines.STATE_TONES[event.state]
    if row.forward and row.forward.result != "ok" and event.state != "rejected":
        mark = labels.APP_MARKS[row.forward.result]
    elif event.state == "accepted" and event.reason and not event.verified:
        mark = "?", "bad"
    elif event.state == "accepted" and event.changed:
        mark = "≠", "warn"
    flags = ("◆" if row.marked else "") + ("★" if event.pinned else "")
    name = printable(event.name), "dim" if event.state == "probe" else ""
    return [mark, (" ", ""), (flags and f"{flags} ", "accent"), name]


def _message(row: Row) -> Line:
    event = row.event
    if row.forward and row.forward.result == "error":
        return [(row.app_error or printable(event.message), "bad")]
    if event.reason and event.state != "rejected" and not event.verified:
        return [("UNVERIFIED ", "bad"), (printable(event.message), "dim")]
    return [(event.reason, "bad")] if event.reason else [(printable(event.message), "dim")]


def _badges(row: Row) -> Line:
    """Empty for a single accepted attempt, which the ✓ already shows."""
    if row.event.attempts == 1 and row.event.state == "accepted":
        return []
    return labels.attempts(row.event, row.attempts)


def _app(row: Row) -> Line:
    return [labels.app_status(row.forward)] if row.forward else []


def _took(row: Row) -> Line:
    answered = row.forward and row.forward.status and row.forward.duration
    return [(format_duration(answered).rjust(6), "dim")] if answered else []


def _gap(row: Row) -> Line:
    gap = row.previous and format_duration((row.event.seq - row.previous) / 1e6)
    return [(f"+{gap}", "dim")] if gap else []
