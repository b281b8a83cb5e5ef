"""Organizations, subscriptions and their secrets, kept in memory and written through."""

import hmac
import secrets
import sqlite3
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from hookwell.config.directory import Directory
from hookwell.errors import HookwellError, StorageError
from hookwell.filters import Sql
from hookwell.render.text import read_text
from hookwell.render.units import iso_time
from hookwell.senders.keyring import Secret
from hookwell.store.schema import Schema
from hookwell.store.writer import Writer

SCHEMA = Schema(0x486B7745, 1, Path(__file__).with_name("tables.sql").read_text())  # "HkwE"
DEFAULT_ORGANIZATION = "default"


class Subscription(Struct, frozen=True):
    id: str
    organization_id: str
    url: str
    resource_type: str | None
    namespace: str | None
    created_at: str
    active: bool = True
    verified: bool = False
    rotations: int = 0

    @property
    def receives(self) -> bool:
        return self.active and self.verified

    def matches(self, resource_type: str | None, namespace: str | None) -> bool:
        return self.resource_type in (None, resource_type) and self.namespace in (None, namespace)


def directory_key(directory: Directory) -> Secret:
    """The default organization's generated key, from which all others are derived."""
    if not directory.api_key.exists():
        directory.write(directory.api_key, f"sk-epoch-{secrets.token_hex(24)}\n".encode())
    key = Secret(read_text(directory.api_key))
    if not key.reveal():
        raise HookwellError(f"{directory.api_key} is empty. Delete it to have a new key made.")
    return key


class State:
    def __init__(
        self,
        directory: Directory,
        reader: sqlite3.Connection,
        writer: Writer,
        chosen_key: Secret | None,
    ) -> None:
        self.reader, self.writer, self._directory = reader, writer, directory
        self._root = directory_key(directory)
        self._given_file = directory.path / "emulator-secrets.json"
        self._given = self._read_given()
        self._parents: dict[str, str | None] = dict(reader.execute("SELECT * FROM organizations"))
        self._organizations = {self.api_key(id): id for id in self._parents}
        if chosen_key:
            self._organizations[chosen_key] = DEFAULT_ORGANIZATION
        records = reader.execute("SELECT record FROM subscriptions ORDER BY rowid")
        stored = (msgspec.json.decode(record, type=Subscription) for (record,) in records)
        self.subscriptions = {subscription.id: subscription for subscription in stored}

    def _read_given(self) -> dict[str, Secret]:
        """The secrets that apps had already, which cannot be derived. By subscription."""
        text = read_text(self._given_file) if self._given_file.exists() else "{}"
        try:
            return msgspec.json.decode(text, type=dict[str, Secret], dec_hook=Secret.decode)
        except msgspec.DecodeError:
            raise HookwellError(
                f"{self._given_file} is damaged. Delete it, and connect again."
            ) from None

    def _derive(self, purpose: str) -> str:
        return hmac.digest(self._root.reveal().encode(), purpose.encode(), "sha256").hex()

    def api_key(self, organization: str) -> Secret:
        if organization == DEFAULT_ORGANIZATION:
            return self._root
        return Secret("sk-epoch-" + self._derive(f"organization {organization}")[:48])

    def given_secret(self, subscription: Subscription) -> Secret | None:
        return None if subscription.rotations else self._given.get(subscription.id)

    def secret(self, subscription: Subscription) -> Secret:
        purpose = f"subscription {subscription.id} {subscription.rotations}"
        return self.given_secret(subscription) or Secret(self._derive(purpose))

    def organization_for(self, key: Secret) -> str | None:
        return self._organizations.get(key)

    def family(self, organization: str) -> Iterator[str]:
        """An organization and its descendants: those whose notifications it may read."""
        yield organization
        for child, parent in self._parents.items():
            if parent == organization:
                yield from self.family(child)

    async def add_organization(self, parent: str | None) -> str:
        id = str(uuid.uuid4())
        await self.writer.insert("organizations", (id, parent))
        self._parents[id] = parent
        self._organizations[self.api_key(id)] = id
        return id

    def owned_by(self, organization: str) -> list[Subscription]:
        return [s for s in self.subscriptions.values() if s.organization_id == organization]

    async def subscribe(
        self, organization: str, url: str, resource_type: str | None, namespace: str | None
    ) -> Subscription:
        id, created = str(uuid.uuid4()), iso_time(time.time())
        return await self.save(
            Subscription(id, organization, url, resource_type, namespace, created)
        )

    async def adopt(self, organization: str, url: str, id: str, secret: Secret) -> Subscription:
        """A subscription that an app knows already. It replaces any with that id."""
        given = self._given | {id: secret}
        self._directory.write(self._given_file, msgspec.json.encode(given, enc_hook=Secret.reveal))
        self._given = given
        return await self.save(
            Subscription(id, organization, url, None, None, iso_time(time.time()))
        )

    async def save(self, subscription: Subscription) -> Subscription:
        upsert = """INSERT INTO subscriptions VALUES (?, ?)
            ON CONFLICT (id) DO UPDATE SET record = excluded.record"""
        record = msgspec.json.encode(subscription)
        await self._change(subscription.id, subscription, Sql(upsert, (subscription.id, record)))
        return subscription

    async def unsubscribe(self, id: str) -> None:
        await self._change(
            id,
            None,
            Sql("DELETE FROM subscriptions WHERE id = ?", (id,)),
            Sql("DELETE FROM deliveries WHERE subscription = ?", (id,)),
        )

    async def _change(self, id: str, new: Subscription | None, *statements: Sql) -> None:
        """Apply it in memory at once, so the next change sees it. Undo it if the write fails."""
        old = self._put(id, new)
        try:
            await self.writer.execute(*statements)
        except StorageError:
            self._put(id, old)
            raise

    def _put(self, id: str, new: Subscription | None) -> Subscription | None:
        old = self.subscriptions.get(id)
        if new:
            self.subscriptions[id] = new
        else:
            self.subscriptions.pop(id, None)
        return old
