"""Everything that is read about deliveries to the user's app."""

from collections.abc import Sequence

from msgspec.structs import replace

from hookwell.http_messages import Request
from hookwell.model import Forward
from hookwell.store.outbox import StoredRoute
from hookwell.store.rows import Queries, among, build

_COLUMNS = ", ".join(name for name in Forward.__struct_fields__ if name != "request")


class ForwardQueries(Queries):
    def forwards(self, seqs: Sequence[int], *, requests: bool = False) -> list[Forward]:
        """With `requests`, each has what was sent."""
        where = among("event", seqs)
        forwards = self._forwards(f"{where.text} ORDER BY id", *where.params)
        return [self.with_request(forward) for forward in forwards] if requests else forwards

    def latest_forwards(self, seq: int) -> list[Forward]:
        """How the real event last fared at each URL."""
        return self._forwards("event = ? AND +latest AND NOT edited ORDER BY id", seq)

    def next_forward(self, destination: str) -> Forward | None:
        where = "latest AND result = 'waiting' AND destination = ? ORDER BY attempt LIMIT 1"
        return next(iter(self._forwards(where, destination)), None)

    def _forwards(self, where: str, *params: object) -> list[Forward]:
        return build(Forward, self.rows(f"SELECT {_COLUMNS} FROM forwards WHERE {where}", params))

    def with_request(self, forward: Forward) -> Forward:
        sql = """SELECT request_head, coalesce(request_body, d.body) FROM forwards AS f
            JOIN attempt_details AS d USING (attempt) WHERE f.id = ? AND request_head IS NOT NULL"""
        rows = self.rows(sql, (forward.id,))
        return replace(forward, request=Request.from_head(*rows[0])) if rows else forward

    def is_waiting(self, forward: Forward) -> bool:
        sql = "SELECT 1 FROM forwards WHERE id = ? AND +result = 'waiting' AND +destination = ?"
        return bool(self.rows(sql, (forward.id, forward.destination)))

    def backlogs(self) -> list[tuple[str, str, int]]:
        """The destination, the filter and the count of each route for which events wait."""
        return self.rows("SELECT destination, filter, waiting FROM backlogs WHERE waiting")

    def routes(self) -> list[StoredRoute]:
        rows = self.rows("SELECT * FROM routes WHERE destination != '' ORDER BY rowid")
        return [StoredRoute(*row) for row in rows]

    def unrouted(self, most: int) -> dict[int, int]:
        """The oldest attempts that the routes have yet to see, and the seq of each one's event."""
        sql = """SELECT attempt, coalesce(event, 0) FROM unrouted
            LEFT JOIN attempts ON id = attempt ORDER BY attempt LIMIT ?"""
        return dict(self.rows(sql, (most,)))

    def is_unrouted_or_forwarded(self, seq: int) -> bool:
        """In one query, as it may pass from the one to the other at any moment."""
        sql = """SELECT 1 FROM forwards WHERE event = ? UNION ALL
            SELECT 1 FROM acceptances JOIN unrouted ON attempt = id WHERE event = ? LIMIT 1"""
        return bool(self.rows(sql, (seq, seq)))
