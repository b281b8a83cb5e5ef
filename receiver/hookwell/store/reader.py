"""Everything that is read about events. Each query is short, so no reader holds the log open."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from hookwell.errors import EventDeleted, HookwellError
from hookwell.filters import Filter, Sql
from hookwell.filters.sql import join
from hookwell.http_messages import Reply, Request
from hookwell.model import Attempt, Event, Group
from hookwell.render.text import clip, plural, printable
from hookwell.store.forward_queries import ForwardQueries
from hookwell.store.rows import among, build

PAGE = 1000
PAGE_BYTES = 8 * 2**20

_APP = """(
    SELECT iif(max(result = 'error'), 'error', max(result)) FROM forwards
    WHERE event = seq AND +latest
)"""
_EVENT = f"""seq, id, name, sender, state, verified, reason, attempts, changed, versions, message,
    namespace, resource_type, resource_id, subscriptions,
    (SELECT path FROM attempts WHERE id = seq), pinned, accepted_by, {_APP}, data_path"""
_DEFAULT_PAYLOAD = (
    "(SELECT payload FROM attempt_details WHERE attempt = coalesce(accepted_by, events.seq))"
)
_ATTEMPTS = """SELECT a.id, a.event, coalesce(p.name, e.name), coalesce(p.message, e.message),
    method, path, subscription, secret, checks, a.reason, explanation, step, status, outcome,
    duration, duplicate, coalesce(version, 1) > 1, coalesce(version, 1), a.state, refused, whole,
    imported, proof, size
    FROM attempts AS a CROSS JOIN events AS e ON e.seq = a.event
    LEFT JOIN payloads AS p ON p.attempt = a.id"""


class Reader(ForwardQueries):
    # Finding events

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
        if filter.only_groups and filter.group_condition and after is before is None:
            # A changed event may match by a later payload, which the groups do not cover.
            in_groups, where = filter.group_condition, filter.condition
            sql = f"""SELECT
                (SELECT total(total) FROM groups WHERE NOT changed AND {in_groups.text})
                + (SELECT count(*) FROM events INDEXED BY events_changed
                    WHERE changed = 1 AND {where.text})"""
            return int(self.rows(sql, (*in_groups.params, *where.params))[0][0])
        if not filter.terms and after is before is None:
            return int(self.rows("SELECT total(total) FROM groups")[0][0])
        source, where = self._plan(filter, after, before)
        return int(
            self.rows(f"SELECT count(*) FROM {source} WHERE {where.text}", where.params)[0][0]
        )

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
        if grouped := filter.group_condition:
            wanted = Sql(f"changed OR {grouped.text}", grouped.params)
            kinds, matching, everything = self.rows(
                f"SELECT total(hit), total(total * hit), total(total)"
                f" FROM (SELECT total, {wanted.text} AS hit FROM groups)",
                wanted.params,
            )[0]
            # When payloads must be read, the index pays only if it skips most of them.
            if (filter.only_groups and kinds < 2000) or matching < everything / 4:
                key = "name, state, verified, subscriptions, changed"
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
        """These events in this order, without any that have been deleted."""
        where = among("seq", seqs)
        payload = f"iif(attempts > 1, {_DEFAULT_PAYLOAD}, payload)" if payloads else "NULL"
        sql = f"SELECT {_EVENT}, {payload} FROM events WHERE {where.text}"
        found = {row[0]: row for row in self.rows(sql, where.params)}
        return build(Event, [found[seq] for seq in seqs if seq in found])

    def pages(self, filter: Filter, *, up_to: int | None = None) -> Iterator[list[int]]:
        """The seqs of every match stored by now, oldest first."""
        after, end = None, (self.newest() if up_to is None else up_to) + 1
        while seqs := self.find(filter, PAGE, newest_first=False, after=after, before=end):
            yield seqs
            if len(seqs) < PAGE:
                return
            after = seqs[-1]

    def portions(self, seqs: Sequence[int]) -> Iterator[list[int]]:
        """Split these events into groups whose payloads fit in memory together."""
        where = among("id", seqs)
        sql = f"SELECT id, size FROM attempts WHERE {where.text}"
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
        sql = f"{_ATTEMPTS} WHERE a.event = ? ORDER BY a.id DESC LIMIT ?"
        return build(Attempt, self.rows(sql, (seq, last))[::-1])

    def attempts_of(self, seqs: Sequence[int]) -> list[Attempt]:
        return self._attempts(among("a.event", seqs))

    def attempts_by_id(self, ids: Sequence[int]) -> list[Attempt]:
        return self._attempts(among("a.id", ids))

    def _attempts(self, where: Sql) -> list[Attempt]:
        sql = f"{_ATTEMPTS} WHERE {where.text} ORDER BY a.id"
        return build(Attempt, self.rows(sql, where.params))

    def attempt_by_id(self, id: int) -> Attempt:
        if found := self.attempts_by_id([id]):
            return found[0]
        raise EventDeleted

    def identity_of(self, attempt: Attempt) -> tuple[str, str]:
        """Its event's sender and id."""
        sender, id = self._details("sender, id", attempt.id)
        return sender, id

    def has(self, attempt: int) -> bool:
        return bool(self.rows("SELECT 1 FROM attempts WHERE id = ?", (attempt,)))

    def attempt(self, event: Event, number: int | None = None) -> Attempt:
        """The attempt of that number, counted from 1, or else the event's default one."""
        if number is None:
            return self.attempt_by_id(event.default_attempt)
        sql = f"{_ATTEMPTS} WHERE a.event = ? ORDER BY a.id LIMIT 1 OFFSET ?"
        found = build(Attempt, self.rows(sql, (event.seq, min(number, 2**62) - 1)))
        if not found and number > event.attempts:
            has = plural(event.attempts, "attempt")
            raise HookwellError(f"There is no attempt {number}: {printable(event.id)} has {has}.")
        if not found:
            raise EventDeleted
        return found[0]

    def attempt_number(self, attempt: Attempt) -> int:
        sql = "SELECT count(*) FROM attempts WHERE event = ? AND id <= ?"
        return int(self.rows(sql, (attempt.event, attempt.id))[0][0])

    def exchange(self, attempt: int) -> tuple[Request, Reply | None]:
        """An attempt's request, and its answer where that was more than a status."""
        head, body, reply = self._details("head, body, reply", attempt)
        return Request.from_head(head, body), reply and msgspec.json.decode(reply, type=Reply)

    def head(self, attempt: int) -> Request:
        """An attempt's request, without its body."""
        return Request.from_head(self._details("head", attempt)[0], b"")

    def payload(self, attempt: int) -> str | None:
        text: str | None = self._details("payload", attempt)[0]
        return text

    def _details(self, columns: str, attempt: int) -> Any:
        if rows := self.rows(
            f"SELECT {columns} FROM attempt_details WHERE attempt = ?", (attempt,)
        ):
            return rows[0]
        raise EventDeleted

    def attempt_matches(self, filter: Filter, attempt: int) -> bool:
        where = filter.attempt_condition
        sql = f"SELECT 1 FROM attempt_details WHERE attempt = ? AND {where.text}"
        return bool(self.rows(sql, (attempt, *where.params)))

    def open_event(self, sender: str, content_id: str) -> str | None:
        """The id of the latest event with this content and no id of its own, if it has failed."""
        sql = """SELECT id, accepted_by IS NULL AND NOT EXISTS (
                SELECT 1 FROM attempts INDEXED BY attempts_stalling
                WHERE outcome = 'stalling' AND event = seq
            ) FROM events WHERE id > ? AND id < ? AND sender = ? ORDER BY id DESC LIMIT 1"""
        rows = self.rows(sql, (f"{content_id}-", f"{content_id}.", sender))
        return str(rows[0][0]) if rows and rows[0][1] else None

    def evictable(self, worth: int, most: int) -> list[tuple[int, int, int]]:
        """Seq, size and worth of the unverified events that are to go first, up to that worth."""
        sql = """SELECT seq, charged, worth FROM events INDEXED BY events_evictable
            WHERE NOT verified AND accepted_by IS NULL AND NOT pinned AND worth <= ?
            ORDER BY worth, seq LIMIT ?"""
        return self.rows(sql, (worth, most))

    # Totals

    def groups(self) -> list[Group]:
        rows = self.rows(f"SELECT {', '.join(Group.__struct_fields__)} FROM groups")
        return build(Group, rows)

    def newest(self) -> int:
        return int(self.rows("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def unverified_bytes(self) -> int:
        return int(self.rows("SELECT unverified_bytes FROM meta")[0][0])

    def recent_resources(self, most: int) -> list[tuple[str, str, int, int]]:
        """Type, id, total and number failing of the resources of the latest events."""
        sql = """SELECT recent.resource_type, resource_id, count(*), sum(state = 'failing') FROM (
                SELECT resource_type, resource_id, max(seq) AS latest FROM (
                    SELECT resource_type, resource_id, seq FROM events
                    ORDER BY seq DESC LIMIT ?
                ) WHERE resource_id != '' GROUP BY resource_id ORDER BY latest DESC LIMIT ?
            ) AS recent CROSS JOIN events USING (resource_id)
            WHERE state != 'rejected' GROUP BY resource_id ORDER BY latest DESC"""
        return self.rows(sql, (most * 10, most))
