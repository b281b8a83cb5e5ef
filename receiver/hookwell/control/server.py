"""The control port's API. docs/control-api.md describes it."""

import asyncio
import hmac
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from functools import partial

from aiohttp import web

from hookwell.archive.detail import detail_json
from hookwell.archive.ndjson import ArchivedEvent
from hookwell.config.live import LiveConfig
from hookwell.control.activity import follow
from hookwell.control.http import private_runner, read_body, read_query, reply
from hookwell.control.messages import (
    Deleted,
    DeleteQuery,
    EventQuery,
    FilterQuery,
    ListQuery,
    NoQuery,
    PinRequest,
    RuleStatus,
    Status,
    WaitQuery,
)
from hookwell.control.misses import outcome
from hookwell.control.stage import StageApi, describe
from hookwell.control.streaming import stream
from hookwell.control.wait import wait
from hookwell.errors import HookwellError, UsageError
from hookwell.faults.rules import Rules, RuleSpec
from hookwell.filters import UNPINNED, Filter
from hookwell.ingest.importer import import_events
from hookwell.model import Json
from hookwell.outbound.forward import Forwarder
from hookwell.render import views
from hookwell.senders.keyring import Secret
from hookwell.store.feed import Change
from hookwell.store.reader import Reader
from hookwell.store.store import Store

MAX_BODY = 2**30
STATUS_PAUSE = 0.1


class ControlApi:
    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        rules: Rules,
        forwarder: Forwarder,
        token: Secret,
    ) -> None:
        self._store, self._config, self._rules = store, config, rules
        self._forwarder, self._token = forwarder, token
        self._started = time.time()

    def runner(self, *more: web.RouteDef) -> web.AppRunner:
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
            web.post("/import", self.import_),
            *StageApi(self._rules, self._store.feed).routes(),
        ]
        return private_runner([*routes, *more], self._admit, MAX_BODY)

    def _admit(self, request: web.Request) -> None:
        self._authenticate(request)
        # An argument in the wrong place would be ignored, and a DELETE would then take everything.
        if request.method in ("GET", "DELETE") and request.body_exists:
            raise UsageError(f"{request.method} takes its arguments in the query, and no body.")
        if request.method in ("POST", "PUT") and request.query:
            raise UsageError(f"{request.method} takes its arguments in a JSON body, and no query.")

    def _authenticate(self, request: web.Request) -> None:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(offered, f"Bearer {self._token.reveal()}".encode()):
            raise web.HTTPUnauthorized(
                text="The control token is missing or wrong. Set HOOKWELL_CONTROL_TOKEN to the "
                "receiver's, which is in its control.json, or send `Authorization: Bearer TOKEN`."
            )

    def snapshot(self) -> Status:
        settings, keys = self._config.settings, self._config.secret_store.keyring.keys
        rules = [RuleStatus(str(r), r.spec, r.starts, r.ends) for r in self._rules.current()]
        if stage := self._rules.stage:
            rules.insert(0, RuleStatus(describe(stage), stage.spec, stage.starts, None))
        return Status(
            url=self._config.url,
            started=self._started,
            revision=self._store.feed.revision,
            received=self._store.received,
            rules=rules,
            secrets={key.label: key.origin for key in keys},
            senders=list(settings.senders),
            subscriptions=settings.subscriptions,
            forward=[to.name for to in settings.destinations],
            queues=self._forwarder.queues(),
            relay=settings.relay,
            accept_unverified=settings.accept_unverified,
            forward_unverified=settings.forward_unverified,
            problem=self._store.problem,
            notices=list(self._store.feed.notices),
        )

    async def status(self, request: web.Request) -> web.Response:
        return reply(self.snapshot())

    async def status_stream(self, request: web.Request) -> web.StreamResponse:
        async def statuses() -> AsyncGenerator[Sequence[object]]:
            with self._store.feed.listen() as listener:
                while True:
                    status = self.snapshot()
                    yield [status]
                    await asyncio.sleep(STATUS_PAUSE)
                    ends = [rule.ends - time.time() for rule in status.rules if rule.ends]
                    with suppress(TimeoutError):  # A rule that runs out is a change too.
                        await asyncio.wait_for(listener.next(), min(ends, default=None))

        return await stream(request, statuses())

    async def events(self, request: web.Request) -> web.Response:
        query = read_query(request, ListQuery)
        filter = Filter(query.filter)
        with self._store.async_reader() as read:
            seqs = await read(lambda reader: reader.find(filter, query.limit, before=query.before))
            return reply(await read(partial(_event_views, seqs)))

    async def event(self, request: web.Request) -> web.Response:
        id, query = request.match_info["id"], read_query(request, EventQuery)

        def detail(reader: Reader) -> Json:
            event = reader.resolve(id, query.sender)
            return detail_json(reader, event, query.attempt, reveal=query.unmasked)

        with self._store.async_reader() as read:
            return reply(await read(detail))

    async def clear(self, request: web.Request) -> web.Response:
        query = read_query(request, DeleteQuery)
        to_delete = Filter(query.filter) & UNPINNED
        deleted = 0
        with self._store.async_reader() as read:
            one = (
                None
                if query.seq is None
                else iter([self._store.reader.narrow(to_delete, [query.seq])])
            )
            pages = one or await read(lambda reader: reader.pages(to_delete, up_to=query.up_to))
            # A page at a time, so that deliveries get their turn at the writer.
            while seqs := await read(lambda _: next(pages, [])):
                await self._store.recorder.delete(seqs)
                deleted += len(seqs)
                self._store.feed.publish(Change("other"))
        if deleted:
            await self._store.writer.shrink()
        return reply(Deleted(deleted))

    async def pin(self, request: web.Request) -> web.Response:
        pin = await read_body(request, PinRequest)
        if not self._store.reader.events([pin.seq]):
            raise HookwellError(f"No event has the seq {pin.seq}. It may have been deleted.")
        await self._store.recorder.pin([pin.seq], pin.pinned)
        self._store.feed.publish(Change("other", events=[pin.seq]))
        return reply(pin)

    async def wait(self, request: web.Request) -> web.Response:
        query = read_query(request, WaitQuery)
        filter = Filter(query.filter)
        seqs, quiet = await wait(self._store, filter, query)
        with self._store.async_reader() as read:
            return reply(await read(lambda r: outcome(r, filter, query.count, seqs, quiet=quiet)))

    async def activity(self, request: web.Request) -> web.StreamResponse:
        filter = Filter(read_query(request, FilterQuery).filter)
        with self._store.feed.listen() as listener:
            records = follow(self._store, listener, filter, payloads=True)
            return await stream(request, records)

    async def rules(self, request: web.Request) -> web.Response:
        return reply(self.snapshot().rules)

    async def add_rule(self, request: web.Request) -> web.Response:
        rule = self._rules.add(await read_body(request, RuleSpec))
        self._store.feed.notify(f"Fault rule set: {rule}")
        return await self.rules(request)

    async def clear_rules(self, request: web.Request) -> web.Response:
        read_query(request, NoQuery)
        self._rules.clear()
        still = ", but an audit is under way" if self._rules.stage else ""
        self._store.feed.notify(f"Faults are off{still}.")
        return await self.rules(request)

    async def import_(self, request: web.Request) -> web.Response:
        return reply(
            await import_events(
                self._store, self._config, await read_body(request, list[ArchivedEvent])
            )
        )


def _event_views(seqs: Sequence[int], reader: Reader) -> list[Json]:
    return [views.event_json(event) for event in reader.events(seqs, payloads=True)]
