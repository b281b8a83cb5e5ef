"""Creating notifications, with the receipts that suppress repeats, and reading them back."""

import asyncio
import json
import time
import uuid
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from hookwell.emulator.fanout import Fanout, Result
from hookwell.emulator.sender import SENDER
from hookwell.emulator.state import State
from hookwell.errors import HookwellError, UsageError
from hookwell.filters import Sql
from hookwell.payload import jsontext
from hookwell.render.text import decode_text
from hookwell.render.units import iso_time

LEASE = 300
Name = Annotated[str, Meta(min_length=1, max_length=200)]


class Emission(Struct, frozen=True, forbid_unknown_fields=True):
    resource_type: Name | None = None
    namespace: Name | None = None
    id: Name | None = None
    message: str | None = ""
    resource_id: str | None = None
    data: msgspec.Raw = msgspec.Raw(b"null")
    notification_key: Name | None = None
    copies: Annotated[int, Meta(ge=0, le=10)] = 1
    """How often it is delivered: 0 drops it on the way, and 2 duplicates it."""
    # Ignored, so that a notification that was read can be posted as it is.
    organization_id: Any = None
    created_at: Any = None


class Emitted(NamedTuple):
    id: str
    suppressed: bool
    results: asyncio.Future[list[Result]]


class Notifications:
    def __init__(self, state: State, fanout: Fanout, time_scale: float) -> None:
        self._state, self._fanout = state, fanout
        self._lease = LEASE * time_scale
        self._unwritten: dict[tuple[str, ...], asyncio.Future[None]] = {}
        self._delivering: set[tuple[str, str]] = set()

    async def emit(self, organization: str, emission: Emission) -> Emitted:
        id, key = emission.id or str(uuid.uuid4()), emission.notification_key
        claims = [(organization, "id", id), *([(organization, "key", key)] if key else [])]
        # An emitter of the same id or key may be between its look-up and its commit.
        while pending := [self._unwritten[claim] for claim in claims if claim in self._unwritten]:
            await asyncio.wait(pending)
        now = time.time()
        if receipt := self._receipt(organization, key):
            id, leased_until, content = receipt
            if leased_until is None or now < leased_until or (organization, id) in self._delivering:
                return Emitted(id, True, asyncio.gather(*[]))
            written = self._set_lease(organization, id, now + self._lease)  # It was abandoned.
        else:
            if emission.id and self._exists(organization, id):
                raise UsageError(f"`id` {id!r} is taken. Leave it out to get a new one.")
            content = _content(id, emission)
            row = None, id, organization, key, now + self._lease if key else None, now, content
            written = self._state.writer.insert("notifications", row)
        self._unwritten |= dict.fromkeys(claims, written)
        try:
            await asyncio.shield(written)
        finally:
            for claim in claims:
                del self._unwritten[claim]
        return Emitted(id, False, self._fan_out(organization, id, content, emission))

    def _exists(self, organization: str, id: str) -> bool:
        sql = "SELECT 1 FROM notifications WHERE id = ? AND organization = ?"
        return bool(self._state.reader.execute(sql, (id, organization)).fetchall())

    def _receipt(self, organization: str, key: str | None) -> Any:
        sql = """SELECT id, leased_until, content FROM notifications
            WHERE organization = ? AND notification_key = ?"""
        return next(iter(self._state.reader.execute(sql, (organization, key)).fetchall()), None)

    def _set_lease(self, organization: str, id: str, until: float | None) -> asyncio.Future[None]:
        sql = "UPDATE notifications SET leased_until = ? WHERE id = ? AND organization = ?"
        return self._state.writer.execute(Sql(sql, (until, id, organization)))

    def _fan_out(
        self, organization: str, id: str, content: str, emission: Emission
    ) -> asyncio.Future[list[Result]]:
        notification = jsontext.parse_exact(content)
        draft = SENDER.draft(content)
        results = asyncio.gather(
            *(
                self._fanout.enqueue(subscription, id, draft)
                for subscription in self._state.owned_by(organization)
                if subscription.receives
                and subscription.matches(notification["resource_type"], notification["namespace"])
                for _ in range(emission.copies)
            )
        )
        if emission.notification_key:
            self._delivering.add((organization, id))
            results.add_done_callback(lambda _: self._complete(organization, id))
        return results

    def _complete(self, organization: str, id: str) -> None:
        released = self._set_lease(organization, id, None)
        released.add_done_callback(lambda _: self._delivering.discard((organization, id)))

    def read(
        self, organization: str, *, id: str | None = None, limit: int = 1, offset: int = 0
    ) -> list[dict[str, Any]]:
        """Newest first, from this organization and its descendants."""
        sql = f"""SELECT organization, notification_key, created, content FROM notifications
            WHERE +organization IN (SELECT value FROM json_each(?)) {"AND id = ?" if id else ""}
            ORDER BY seq DESC LIMIT ? OFFSET ?"""
        family = json.dumps(list(self._state.family(organization)))
        rows = self._state.reader.execute(sql, (family, *([id] if id else []), limit, offset))
        return [
            msgspec.json.decode(content, type=dict[str, msgspec.Raw])
            | {"organization_id": owner, "notification_key": key, "created_at": iso_time(created)}
            for owner, key, created, content in rows.fetchall()
        ]

    def get(self, organization: str, id: str) -> dict[str, Any]:
        if found := self.read(organization, id=id):
            return found[0]
        raise HookwellError(f"There is no notification {id!r}.")

    async def delete(self, organization: str, id: str) -> None:
        owner = self.get(organization, id)["organization_id"]
        sql = "DELETE FROM notifications WHERE id = ? AND organization = ?"
        await self._state.writer.execute(Sql(sql, (id, owner)))


def _content(id: str, emission: Emission) -> str:
    notification = {
        "id": id,
        "message": emission.message,
        "resource_id": emission.resource_id,
        "resource_type": emission.resource_type,
        "namespace": emission.namespace,
        "data": jsontext.parse_input(decode_text(bytes(emission.data), "`data`"), "`data`"),
    }
    # Parsed once more as it will be signed, so that too deep a `data` is refused here and now.
    jsontext.parse_input(jsontext.dump({"notification": notification}), "`data`")
    return jsontext.dump(notification)
