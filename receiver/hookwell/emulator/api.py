"""Epoch's webhook API, and our own additions under /_emulate."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from typing import Any

import msgspec
from aiohttp import web
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from hookwell.config.address import Address, exclusive_use
from hookwell.config.directory import Directory
from hookwell.config.urls import check_url
from hookwell.control.http import listening, private_runner, read_body, read_query, reply
from hookwell.emulator.fanout import Fanout
from hookwell.emulator.messages import EmitQuery, Page
from hookwell.emulator.notifications import Emission, Name, Notifications
from hookwell.emulator.sender import SENDER
from hookwell.emulator.state import SCHEMA, State, Subscription, directory_key
from hookwell.errors import HookwellError, UsageError
from hookwell.outbound.client import Client
from hookwell.senders.keyring import Secret
from hookwell.store.schema import connect_read_only
from hookwell.store.writer import Writer

MAX_BODY = 2**20
_CHANGEABLE = "url", "resource_type", "namespace", "active"


class _NewSubscription(Struct, forbid_unknown_fields=True):
    url: str
    resource_type: Name | None = None
    namespace: Name | None = None


class _KnownSubscription(Struct, forbid_unknown_fields=True):
    url: str
    id: Name
    secret: str


class _Changes(Struct, forbid_unknown_fields=True):
    url: str | UnsetType = UNSET
    resource_type: Name | UnsetType | None = UNSET
    namespace: Name | UnsetType | None = UNSET
    active: bool | UnsetType = UNSET
    # Ignored, so that a subscription that was read can be sent back with one field changed.
    id: Any = UNSET
    organization_id: Any = UNSET
    created_at: Any = UNSET
    verified: Any = UNSET


class _NewOrganization(Struct, forbid_unknown_fields=True):
    child: bool = False
    """Of the caller's organization. Otherwise the two are unrelated."""


@asynccontextmanager
async def emulating(
    directory: Directory,
    *,
    port: int = 0,
    time_scale: float = 1,
    allow_remote: bool = False,
    key: Secret | None = None,
) -> AsyncIterator[Address]:
    async with AsyncExitStack() as stack:
        stack.enter_context(exclusive_use(directory, "emulator", "Stop it"))
        path, root = directory.emulator_database, directory_key(directory)
        SCHEMA.prepare(path)
        writer = await stack.enter_async_context(Writer.open(path, SCHEMA))
        state = State(directory, stack.enter_context(closing(connect_read_only(path))), writer, key)
        client = await stack.enter_async_context(Client(keep_alive=True))
        fanout = Fanout(state, client, time_scale, allow_remote)
        stack.push_async_callback(fanout.close)
        api = _Api(state, fanout, Notifications(state, fanout, time_scale))
        url = await stack.enter_async_context(listening(api.runner(), "127.0.0.1", port))
        address = Address(url, url, root.reveal(), os.getpid())
        stack.enter_context(address.publish(directory, "emulator"))
        yield address


class _Api:
    def __init__(self, state: State, fanout: Fanout, notifications: Notifications) -> None:
        self.state, self.fanout, self.notifications = state, fanout, notifications

    def runner(self) -> web.AppRunner:
        routes = [
            web.post("/webhooks", self.subscribe),
            web.get("/webhooks", self.subscriptions),
            web.get("/webhooks/{id}", self.subscription),
            web.patch("/webhooks/{id}", self.change),
            web.delete("/webhooks/{id}", self.unsubscribe),
            web.post("/webhooks/{id}/verify", self.verify),
            web.post("/webhooks/{id}/rotate-secret", self.rotate),
            web.get("/webhooks/{id}/deliveries", self.deliveries),
            web.get("/notifications", self.list_notifications),
            web.get("/notifications/{id}", self.notification),
            web.get("/_emulate/webhooks", self.adopted),
            web.post("/_emulate/webhooks", self.adopt),
            web.post("/_emulate/notifications", self.emit),
            web.delete("/_emulate/notifications/{id}", self.delete_notification),
            web.post("/_emulate/organizations", self.add_organization),
        ]
        return private_runner(routes, self._organization, MAX_BODY)

    def _organization(self, request: web.Request) -> str:
        key = Secret(request.headers.get("x-api-key", ""))
        if organization := self.state.organization_for(key):
            return organization
        raise web.HTTPUnauthorized(text="The x-api-key header is missing or wrong.")

    def _subscription(self, request: web.Request) -> Subscription:
        found = self.state.subscriptions.get(request.match_info["id"])
        if found is None or found.organization_id != self._organization(request):
            raise HookwellError(f"There is no webhook {request.match_info['id']!r}.")
        return found

    def _url(self, text: str) -> str:
        try:
            url = check_url(text)
        except UsageError as error:
            raise UsageError(f"Bad `url`. {error}") from None
        if not self.fanout.may_reach(url):
            raise UsageError("`url` is not on this machine. To allow that, add --allow-remote.")
        return url

    def _with_secret(self, subscription: Subscription) -> dict[str, Any]:
        return _view(subscription) | {"secret": self.state.secret(subscription).reveal()}

    async def subscribe(self, request: web.Request) -> web.Response:
        new = await read_body(request, _NewSubscription)
        subscription = await self.state.subscribe(
            self._organization(request), self._url(new.url), new.resource_type, new.namespace
        )
        return reply(self._with_secret(subscription), 201)

    async def adopt(self, request: web.Request) -> web.Response:
        known, organization = (
            await read_body(request, _KnownSubscription),
            self._organization(request),
        )
        earlier, secret = self.state.subscriptions.get(known.id), Secret(known.secret)
        if earlier and earlier.organization_id != organization:
            raise UsageError(f"`id` {known.id!r} is another organization's. Choose another.")
        try:
            SENDER.scheme.key_bytes(secret)
        except ValueError:
            raise UsageError("`secret` must be an HMAC secret, and not empty.") from None
        url = self._url(known.url)
        return reply(_view(await self.state.adopt(organization, url, known.id, secret)), 201)

    async def adopted(self, request: web.Request) -> web.Response:
        owned = self.state.owned_by(self._organization(request))
        return reply([_view(one) for one in owned if self.state.given_secret(one)])

    async def subscriptions(self, request: web.Request) -> web.Response:
        page = read_query(request, Page)
        owned = self.state.owned_by(self._organization(request))[::-1]
        return reply([_view(one) for one in owned[page.offset : page.offset + page.limit]])

    async def subscription(self, request: web.Request) -> web.Response:
        return reply(_view(self._subscription(request)))

    async def change(self, request: web.Request) -> web.Response:
        changes = asdict(await read_body(request, _Changes))
        changes = {name: changes[name] for name in _CHANGEABLE if changes[name] is not UNSET}
        subscription = self._subscription(request)
        if "url" in changes:
            changes["url"] = self._url(changes["url"])
            changes["verified"] = subscription.verified and changes["url"] == subscription.url
        return reply(_view(await self.state.save(replace(subscription, **changes))))

    async def unsubscribe(self, request: web.Request) -> web.Response:
        await self.state.unsubscribe(self._subscription(request).id)
        return web.Response(status=204)

    async def verify(self, request: web.Request) -> web.Response:
        result = await self.fanout.verify(self._subscription(request))
        subscription = self._subscription(request)  # It may have changed meanwhile.
        verified = result.delivered and result.url == subscription.url
        subscription = await self.state.save(replace(subscription, verified=verified))
        if verified:
            return reply(_view(subscription))
        outcome = result.error or f"it answered {result.status}"
        problem = f"{result.url} was not verified: {outcome}. It must answer with a 2xx."
        return reply(_view(subscription) | {"error": problem}, 422)

    async def rotate(self, request: web.Request) -> web.Response:
        subscription = self._subscription(request)
        rotated = replace(subscription, rotations=subscription.rotations + 1)
        return reply(self._with_secret(await self.state.save(rotated)))

    async def deliveries(self, request: web.Request) -> web.Response:
        page = read_query(request, Page)
        rows = self.state.reader.execute(
            "SELECT record FROM deliveries WHERE subscription = ?"
            " ORDER BY seq DESC LIMIT ? OFFSET ?",
            (self._subscription(request).id, page.limit, page.offset),
        )
        return reply([msgspec.Raw(record) for (record,) in rows.fetchall()])

    async def list_notifications(self, request: web.Request) -> web.Response:
        page = asdict(read_query(request, Page))
        return reply(self.notifications.read(self._organization(request), **page))

    async def notification(self, request: web.Request) -> web.Response:
        return reply(self.notifications.get(self._organization(request), request.match_info["id"]))

    async def emit(self, request: web.Request) -> web.Response:
        organization, waiting = self._organization(request), read_query(request, EmitQuery)
        emitting = self.notifications.emit(organization, await read_body(request, Emission))
        id, suppressed, results = await asyncio.shield(emitting)
        view = self.notifications.get(organization, id) | {"suppressed": suppressed}
        if waiting.wait:
            view["deliveries"] = await asyncio.shield(results)
        return reply(view, 200 if suppressed else 201)

    async def delete_notification(self, request: web.Request) -> web.Response:
        await self.notifications.delete(self._organization(request), request.match_info["id"])
        return web.Response(status=204)

    async def add_organization(self, request: web.Request) -> web.Response:
        new = await read_body(request, _NewOrganization)
        parent = self._organization(request) if new.child else None
        id = await self.state.add_organization(parent)
        return reply(
            {"id": id, "parent_id": parent, "api_key": self.state.api_key(id).reveal()}, 201
        )


def _view(subscription: Subscription) -> dict[str, Any]:
    view = asdict(subscription)
    del view["rotations"]
    return view
