"""Everything that is read about events. Each query is short, so no reader holds the log open."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, Self, TypeVar

import msgspec

from hookwell.config.directory import Directory
from hookwell.errors import HookwellError
from hookwell.filters import SQL_FUNCTIONS, Filter, Sql
from hookwell.filters.fields import join
from hookwell.model import Attempt, Event, Forward, Group, Reply, Request
from hookwell.render.text import clip, printable
from hookwell.store.schema import EVENTS, connect_read_only, explain

T = TypeVar("T", bound=msgspec.Struct)

PAGE = 1000
PAGE_BYTES = 8 * 2**20

_APP = """(
    SELECT iif(max(result = 'error'), 'error', max(result)) FROM forwards
    WHERE event = seq AND +latest
)"""
_EVENT = f"""seq, id, name, sender, state, verified, reason, attempts, message, namespace,
    resource_type, resource_id, subscriptions, pinned, accepted_by, {_APP}"""
_ATTEMPT = """id, event, subscription, reason, explanation, step, status, outcome, duration,
    duplicate, recovered, imported, length(body)"""
_FORWARD = ", ".join(Forward.__struct_fields__)


def among(column: str, ids: Sequence[int]) -> Sql:
    return Sql(f"{column} IN (SELECT value FROM json_each(?))", (json.dumps(ids),))


@lru_cache(1024)
def _strings(array: str) -> tuple[str, ...]:
    return tuple(json.loads(array))


class Reader:
    def __init__(self, directory: Directory) -> None:
        self._path = directory.database
        if self._path.exists():
            EVENTS.prepare(self._path)
            self.connection = connect_read_only(self._path)
        else:  # Looking at nothing leaves nothing behind.
            self.connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            EVENTS.migrate(self.connection, self._path)
        for name, function in SQL_FUNCTIONS.items():
            self.connection.create_function(name, -1, function, deterministic=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[Any]:
        try:
            return self.connection.execute(sql, params).fetchall()
        except sqlite3.Error as error:
            raise explain(error, self._path) from error

    # Verification events

    def find(
        self,
        filter: Filter,
        limit: int,
        *,
        newest_first: bool = True,
        after: int | None = None,
        before: int | None = None,
    ) -> list[int]:
        """The seqs of matching events, strictly between `after` and `before`."""
        source, where = self._plan(filter, after, before)
        order = "DESC" if newest_first else "ASC"
        sql = f"SELECT seq FROM {source} WHERE {where.text} ORDER BY seq {order} LIMIT ?"
        return [seq for (seq,) in self.rows(sql, (*where.params, limit))]

    def count(self, filter: Filter, *, after: int | None = None, before: int | None = None) -> int:
        if filter.only_groups and after is before is None:
            sql, where = "SELECT total(total) FROM groups", filter.condition
        else:
            source, where = self._plan(filter, after, before)
            sql = f"SELECT count(*) FROM {source}"
        return int(self.rows(f"{sql} WHERE {where.text}", where.params)[0][0])

    def narrow(self, filter: Filter, seqs: Sequence[int]) -> list[int]:
        """Those of these events that match."""
        where = join("AND", [among("seq", seqs), filter.condition])
        sql = f"SELECT seq FROM events NOT INDEXED WHERE {where.text}"
        return [seq for (seq,) in self.rows(sql, where.params)]

    def _plan(self, filter: Filter, after: int | None, before: int | None) -> tuple[str, Sql]:
        """SQLite keeps no statistics here, but the `groups` table knows what is rare."""
        tests = [filter.condition]
        tests += [Sql("seq > ?", (after,))] if after is not None else []
        tests += [Sql("seq < ?", (before,))] if before is not None else []
        if filter.required & {"id", "resource"}:
            return "events", join("AND", tests)
        if wanted := filter.group_condition:
            kinds, matching, everything = self.rows(
                f"SELECT total(hit), total(total * hit), total(total)"
                f" FROM (SELECT total, {wanted.text} AS hit FROM groups)",
                wanted.params,
            )[0]
            # When payloads must be read, jumping about pays only if it skips most of them.
            if (filter.only_groups and kinds < 2000) or matching < everything / 4:
                key = "name, state, verified, subscriptions"
                hint = f"({key}) IN (SELECT {key} FROM groups WHERE {wanted.text})"
                tests.insert(0, Sql(hint, wanted.params))
                return "events INDEXED BY events_by_group", join("AND", tests)
        return "events", join("AND", tests)

    def resolve(self, id: str, sender: str | None = None) -> Event:
        """The event that a user means by an id or its start. A genuine one comes first."""
        id = printable(id.strip())
        sql = "SELECT seq FROM events WHERE id >= ? AND id < ? ORDER BY id LIMIT 50"
        found = self.events([seq for (seq,) in self.rows(sql, (id, id + "\U0010ffff"))])
        found = [event for event in found if sender in (None, event.sender)]
        found = [event for event in found if event.id == id] or found
        if not found:
            raise HookwellError(f"No event has an id that starts {id!r}. See `hookwell list`.")
        if len(ids := sorted({event.id for event in found})) > 1:
            examples = printable(clip(", ".join(ids), 200))
            raise HookwellError(f"Several ids start {id!r}: {examples}. Give more of it.")
        found = [event for event in found if event.verified] or found
        if len(found) > 1:
            senders = " and ".join(event.sender for event in found)
            raise HookwellError(f"That id is used by {senders}. Choose one with --sender.")
        return self.events([found[0].seq], payloads=True)[0]

    def copies(self, sender: str, id: str) -> set[bool]:
        """Whether each stored event with this id is verified: there may be one of each kind."""
        sql = "SELECT verified FROM events WHERE id = ? AND sender = ?"
        return {bool(verified) for (verified,) in self.rows(sql, (id, sender))}

    # Loading what was found

    def events(self, seqs: Sequence[int], *, payloads: bool = False) -> list[Event]:
        """These events in this order, less any that have been deleted."""
        where = among("seq", seqs)
        sql = f"SELECT {_EVENT}, {'payload' if payloads else 'NULL'} FROM events WHERE {where.text}"
        found = {row[0]: row for row in self.rows(sql, where.params)}
        return _build(Event, [found[seq] for seq in seqs if seq in found])

    def pages(self, filter: Filter, *, up_to: int | None = None) -> Iterator[list[int]]:
        """The seqs of every match stored by now, oldest first."""
        after, end = None, (self.newest() if up_to is None else up_to) + 1
        while seqs := self.find(filter, PAGE, newest_first=False, after=after, before=end):
            yield seqs
            if len(seqs) < PAGE:
                return
            after = seqs[-1]

    def portions(self, seqs: Sequence[int]) -> Iterator[list[int]]:
        """These events in runs whose payloads fit in memory together."""
        where = among("id", seqs)
        sql = f"SELECT id, length(body) FROM attempts WHERE {where.text}"
        sizes = dict(self.rows(sql, where.params))
        portion: list[int] = []
        size = 0
        for seq in seqs:
            if portion and size + sizes.get(seq, 0) > PAGE_BYTES:
                yield portion
                portion, size = [], 0
            portion.append(seq)
            size += sizes.get(seq, 0)
        if portion:
            yield portion

    def stream(
        self, filter: Filter, *, last: int | None = None, payloads: bool = True
    ) -> Iterator[list[Event]]:
        """Every match or the last few, oldest first, in constant memory."""
        pages = self.pages(filter) if last is None else [self.find(filter, last)[::-1]]
        for seqs in pages:
            for portion in self.portions(seqs) if payloads else [seqs]:
                yield self.events(portion, payloads=payloads)

    def attempts(self, seq: int, *, last: int = -1) -> list[Attempt]:
        sql = f"SELECT {_ATTEMPT} FROM attempts WHERE event = ? ORDER BY id DESC LIMIT ?"
        return _build(Attempt, self.rows(sql, (seq, last))[::-1])

    def attempts_of(self, seqs: Sequence[int]) -> list[Attempt]:
        return self._attempts(among("event", seqs))

    def attempts_by_id(self, ids: Sequence[int]) -> list[Attempt]:
        return self._attempts(among("id", ids))

    def _attempts(self, where: Sql) -> list[Attempt]:
        sql = f"SELECT {_ATTEMPT} FROM attempts WHERE {where.text} ORDER BY id"
        return _build(Attempt, self.rows(sql, where.params))

    def has(self, attempt: int) -> bool:
        return bool(self.rows("SELECT 1 FROM attempts WHERE id = ?", (attempt,)))

    def exchange(self, attempt: int) -> tuple[Request, Reply | None]:
        """An attempt's request, and its answer where that was more than a status."""
        rows = self.rows("SELECT head, body, reply FROM attempts WHERE id = ?", (attempt,))
        if not rows:
            raise HookwellError("That event has just been deleted.")
        head, body, reply = rows[0]
        return Request.from_head(head, body), reply and msgspec.json.decode(reply, type=Reply)

    def request(self, event: Event) -> Request:
        """The request that stands for an event: the one that was accepted, or else the first."""
        return self.exchange(event.accepted_by or event.seq)[0]

    def forwards(self, seqs: Sequence[int]) -> list[Forward]:
        where = among("event", seqs)
        sql = f"SELECT {_FORWARD} FROM forwards WHERE {where.text} ORDER BY id"
        return _build(Forward, self.rows(sql, where.params))

    def next_forward(self, destination: str) -> Forward | None:
        sql = f"""SELECT {_FORWARD} FROM forwards
            WHERE latest AND result = 'waiting' AND destination = ? ORDER BY id LIMIT 1"""
        return next(iter(_build(Forward, self.rows(sql, (destination,)))), None)

    # Totals

    def groups(self) -> list[Group]:
        rows = self.rows(f"SELECT {', '.join(Group.__struct_fields__)} FROM groups")
        return _build(Group, rows)

    def newest(self) -> int:
        return int(self.rows("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def unverified_bytes(self) -> int:
        return int(self.rows("SELECT unverified_bytes FROM meta")[0][0])

    def unrouted(self, most: int) -> list[int]:
        rows = self.rows("SELECT event FROM unrouted ORDER BY event LIMIT ?", (most,))
        return [seq for (seq,) in rows]

    def recent_resources(self, most: int) -> list[tuple[str, str, int, int]]:
        """Type, id, total and number failing of the resources of the latest events."""
        sql = """SELECT recent.resource_type, resource_id, count(*), sum(state = 'failing') FROM (
                SELECT resource_type, resource_id, max(seq) AS latest FROM (
                    SELECT resource_type, resource_id, seq FROM events
                    ORDER BY seq DESC LIMIT ?1 * 10
                ) WHERE resource_id != '' GROUP BY resource_id ORDER BY latest DESC LIMIT ?1
            ) AS recent CROSS JOIN events USING (resource_id)
            WHERE state != 'rejected' GROUP BY resource_id ORDER BY latest DESC"""
        return self.rows(sql, (most,))


def _build(kind: type[T], rows: list[Any]) -> list[T]:
    """Structs from rows whose columns are in the order of the fields."""
    conversions = _conversions(kind)
    built = []
    for row in map(list, rows):
        for position, convert in conversions:
            row[position] = convert(row[position])
        built.append(kind(*row))
    return built


@cache
def _conversions(kind: type[msgspec.Struct]) -> list[tuple[int, Callable[[Any], Any]]]:
    """For the fields whose types SQLite does not have."""
    converters: dict[Any, Callable[[Any], Any]] = {bool: bool, tuple[str, ...]: _strings}
    fields = enumerate(msgspec.structs.fields(kind))
    return [(n, converters[field.type]) for n, field in fields if field.type in converters]
