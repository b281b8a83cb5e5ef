"""The control port's API. docs/control-api.md describes it."""

import asyncio
import hmac
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from hookwell import senders
from hookwell.archive.detail import detail_json
from hookwell.archive.ndjson import ArchivedEvent
from hookwell.control.activity import follow
from hookwell.control.http import private_runner, read_body, read_query, reply
from hookwell.control.messages import SecretEntered
from hookwell.control.misses import outcome
from hookwell.control.streaming import stream, stream_results
from hookwell.control.wait import wait
from hookwell.errors import UsageError
from hookwell.faults.rules import RuleSpec
from hookwell.filters import UNPINNED, Filter
from hookwell.ingest.importer import import_events
from hookwell.ingest.recovery import recover
from hookwell.model import Json, decode_headers
from hookwell.outbound.messages import ReplayRequest, SendRequest, Signed
from hookwell.outbound.replay import replay
from hookwell.outbound.send import send
from hookwell.render import views
from hookwell.render.text import plural
from hookwell.senders.keyring import EPOCH, Secret, secret_variable
from hookwell.store.async_reader import AsyncReader
from hookwell.store.core import Core
from hookwell.store.feed import Change
from hookwell.store.reader import Reader

MAX_BODY = 2**30
STATUS_PAUSE = 0.1
Seq = Annotated[int, Meta(ge=0, le=2**62)]


class _Selection(Struct, forbid_unknown_fields=True):
    filter: str = ""


class _Listing(_Selection):
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 100
    before: Seq | None = None


class _Wait(_Selection):
    count: Annotated[int, Meta(ge=1, le=1_000_000)] = 1
    timeout: Annotated[float, Meta(ge=0, le=10**7)] = 30
    new: bool = False


class _Clearing(_Selection):
    up_to: Seq | None = None
    """Spare whatever came after this event: the user has not been asked about that."""
    seq: Seq | None = None


class _Pin(Struct, forbid_unknown_fields=True):
    seq: Seq
    pinned: bool = True


class _NewSecret(Struct, forbid_unknown_fields=True):
    secret: str
    sender: str = EPOCH
    subscription: str = ""


class ControlApi:
    def __init__(self, core: Core, token: Secret) -> None:
        self.core = core
        self._token = token

    def runner(self) -> web.AppRunner:
        routes = [
            web.get("/status", self.status),
            web.get("/status/stream", self.status_stream),
            web.get("/events", self.events),
            web.get("/events/{id:.+}", self.event),
            web.delete("/events", self.clear),
            web.post("/pin", self.pin),
            web.get("/wait", self.wait),
            web.get("/stream", self.activity),
            web.get("/rules", self.rules),
            web.post("/rules", self.add_rule),
            web.delete("/rules", self.clear_rules),
            web.post("/secrets", self.enter_secret),
            web.post("/sign", self.sign),
            web.post("/send", self.send),
            web.post("/replay", self.replay),
            web.post("/import", self.import_),
        ]
        return private_runner(routes, self._authenticate, MAX_BODY)

    def _authenticate(self, request: web.Request) -> None:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(offered, f"Bearer {self._token.reveal()}".encode()):
            raise web.HTTPUnauthorized(text="Send `Authorization: Bearer TOKEN`; see control.json.")

    async def status(self, request: web.Request) -> web.Response:
        return reply(self.core.status())

    async def status_stream(self, request: web.Request) -> web.StreamResponse:
        async def statuses() -> AsyncGenerator[Sequence[object]]:
            with self.core.feed.listen() as listener:
                while True:
                    status = self.core.status()
                    yield [status]
                    await asyncio.sleep(STATUS_PAUSE)
                    ends = [rule.ends - time.time() for rule in status.rules if rule.ends]
                    with suppress(TimeoutError):  # A rule that runs out is a change too.
                        await asyncio.wait_for(listener.next(), min(ends, default=None))

        return await stream(request, statuses())

    async def events(self, request: web.Request) -> web.Response:
        query = read_query(request, _Listing)
        filter = Filter(query.filter)
        with AsyncReader(self.core.directory) as read:
            seqs = await read(lambda reader: reader.find(filter, query.limit, before=query.before))
            return reply(await read(partial(_event_views, seqs)))

    async def event(self, request: web.Request) -> web.Response:
        id, sender = request.match_info["id"], request.query.get("sender")
        with AsyncReader(self.core.directory) as read:
            return reply(await read(lambda r: detail_json(r, r.resolve(id, sender))))

    async def clear(self, request: web.Request) -> web.Response:
        core, query = self.core, read_query(request, _Clearing)
        doomed = Filter(query.filter) & UNPINNED
        deleted = 0
        with AsyncReader(core.directory) as read:
            one = None if query.seq is None else iter([core.reader.narrow(doomed, [query.seq])])
            pages = one or await read(lambda reader: reader.pages(doomed, up_to=query.up_to))
            # A page at a time, so that deliveries get their turn at the writer.
            while seqs := await read(lambda _: next(pages, [])):
                await core.recorder.delete(seqs)
                deleted += len(seqs)
                core.feed.publish(Change("other"))
        return reply({"deleted": deleted})

    async def pin(self, request: web.Request) -> web.Response:
        order = await read_body(request, _Pin)
        await self.core.recorder.pin([order.seq], order.pinned)
        self.core.feed.publish(Change("other", events=[order.seq]))
        return reply(order)

    async def wait(self, request: web.Request) -> web.Response:
        query = read_query(request, _Wait)
        filter = Filter(query.filter)
        seqs = await wait(self.core, filter, query.count, query.timeout, query.new)
        with AsyncReader(self.core.directory) as read:
            return reply(await read(lambda reader: outcome(reader, filter, query.count, seqs)))

    async def activity(self, request: web.Request) -> web.StreamResponse:
        filter = Filter(read_query(request, _Selection).filter)
        with self.core.feed.listen() as listener:
            records = follow(self.core, listener, filter, payloads=True)
            return await stream(request, records)

    async def rules(self, request: web.Request) -> web.Response:
        return reply(self.core.status().rules)

    async def add_rule(self, request: web.Request) -> web.Response:
        rule = self.core.rules.add(await read_body(request, RuleSpec))
        self.core.feed.notify(f"Fault rule set: {rule}")
        return await self.rules(request)

    async def clear_rules(self, request: web.Request) -> web.Response:
        self.core.rules.clear()
        self.core.release_stalls()
        self.core.feed.notify("Faults are off.")
        return await self.rules(request)

    async def enter_secret(self, request: web.Request) -> web.Response:
        core, order = self.core, await read_body(request, _NewSecret)
        sender = senders.choose(core.settings.senders, order.sender)
        core.secret_store.enter(sender, Secret(order.secret), order.subscription.strip())
        core.rekey()
        variable = secret_variable(sender.name)
        overridden = variable in core.settings.secrets and not order.subscription
        recovered = await asyncio.shield(core.spawn(recover(core)))
        told = f"A new secret for {sender.title} is in use. Recovered {plural(recovered, 'event')}."
        if overridden:
            told += f" {variable} will override it at the next start."
        core.feed.notify(told)
        return reply(SecretEntered(recovered, variable if overridden else None))

    async def _send_order(self, request: web.Request) -> SendRequest:
        core, order = self.core, await read_body(request, SendRequest)
        core.secret_store.ensure(senders.choose(core.settings.senders, order.sender_name))
        core.rekey()
        return order

    async def sign(self, request: web.Request) -> web.Response:
        sender, draft = (await self._send_order(request)).draft(self.core.settings.senders)
        signed = sender.sign(draft, self.core.secret_store.keyring, time.time())
        headers = dict(decode_headers(signed.headers))
        return reply(Signed(*sender.identity(draft), headers, signed.body.decode()))

    async def send(self, request: web.Request) -> web.StreamResponse:
        core, order = self.core, await self._send_order(request)
        if not (to := order.to or core.url):
            raise UsageError("No receiver is running to send to. Start one, or add --to URL.")
        return await stream_results(request, send(order, to, core.settings, core.secret_store))

    async def replay(self, request: web.Request) -> web.StreamResponse:
        order = await read_body(request, ReplayRequest)
        return await stream_results(request, replay(self.core, order))

    async def import_(self, request: web.Request) -> web.Response:
        return reply(await import_events(self.core, await read_body(request, list[ArchivedEvent])))


def _event_views(seqs: Sequence[int], reader: Reader) -> list[Json]:
    return [views.event_json(event) for event in reader.events(seqs, payloads=True)]
