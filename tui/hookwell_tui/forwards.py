"""Reading the app's answers. Bodies can be megabytes, so by default only an excerpt is read."""

from collections.abc import Sequence

from hookwell.model import Forward
from hookwell.store.reader import Reader
from hookwell.store.rows import among, build

_ERROR_EXCERPT = """iif(result != 'error', '', iif(length(body) <= 8000, body,
    substr(body, 1, 4000) || char(10) || substr(body, -4000)))"""
_COLUMNS = [name for name in Forward.__struct_fields__ if name != "request"]
_BRIEF_COLUMNS = ", ".join(
    {"body": _ERROR_EXCERPT, "headers": "'[]'"}.get(name, name) for name in _COLUMNS
)
_RANK = {"ok": 0, "waiting": 1, "error": 2}


def worst(reader: Reader, seqs: Sequence[int]) -> dict[int, Forward]:
    """For each event, the worst of its latest forwards, which is what `app:` filters match."""
    where = among("event", seqs)
    sql = f"SELECT {_BRIEF_COLUMNS} FROM forwards WHERE {where.text} AND +latest"
    forwards = build(Forward, reader.rows(sql, where.params))
    forwards.sort(key=lambda one: (_RANK[one.result], not one.edited, one.id))
    return {one.event: one for one in forwards}


def latest(reader: Reader, seq: int, limit: int, *, whole: bool = False) -> list[Forward]:
    """An event's latest forwards, newest first. `whole` includes full bodies and headers."""
    columns = ", ".join(_COLUMNS) if whole else _BRIEF_COLUMNS
    sql = f"SELECT {columns} FROM forwards WHERE event = ? ORDER BY id DESC LIMIT ?"
    return build(Forward, reader.rows(sql, (seq, limit)))
