"""An attempt whose answer takes time. It is stored at once, and updated when it ends."""

import asyncio
import time

from aiohttp import web
from msgspec.structs import astuple, replace

from hookwell.config.destination import Destination
from hookwell.config.live import LiveConfig
from hookwell.faults.rules import Rules
from hookwell.ingest import response
from hookwell.ingest.decision import Decision
from hookwell.model import Forward, NewAttempt
from hookwell.outbound.client import Client
from hookwell.outbound.relay import relay
from hookwell.store import outbox
from hookwell.store.feed import Change
from hookwell.store.store import Store
from hookwell.tasks import Tasks


class Stalls:
    def __init__(
        self, store: Store, config: LiveConfig, rules: Rules, client: Client, tasks: Tasks
    ) -> None:
        self._tasks = tasks
        self._store, self._config, self._rules, self._client = store, config, rules, client

    async def stall_and_answer(
        self, http: web.BaseRequest, decision: Decision, recorded: asyncio.Future[None]
    ) -> web.StreamResponse:
        attempt, step, relay_to = astuple(decision)
        released = self._rules.released
        last_byte, relayed = b"", None
        try:
            await recorded
            if step.action == "drip":
                last_byte = await response.drip(http, step, attempt.reply, released)
            elif step.stalls:
                await response.pause(step.delay or None, released)
            if relay_to:
                relayed = await self._relay(attempt, relay_to)
        except asyncio.CancelledError:
            self.give_up(attempt)
            raise
        attempt.outcome, attempt.status = ("answered", attempt.status) if relay_to else step.ending
        await asyncio.shield(self._settle(attempt, relayed))
        if last_byte:
            response.write(http, last_byte)
            return response.break_off(http, "close")
        return response.finish(http, attempt)

    async def _relay(self, attempt: NewAttempt, to: Destination) -> Forward | None:
        """The app has the request, so its answer is recorded even if the sender stops waiting."""
        relaying = self._tasks.spawn(relay(attempt, to, self._client, self._store.reader))
        try:
            return await asyncio.shield(relaying)
        except asyncio.CancelledError:
            self._tasks.spawn(self._record_late(relaying))
            raise

    async def _record_late(self, relaying: asyncio.Task[Forward | None]) -> None:
        if relayed := await relaying:
            await self._store.writer.execute(outbox.add(relayed))
            self._store.feed.publish_forward(relayed)

    def give_up(self, attempt: NewAttempt) -> None:
        """The sender has hung up, or we are stopping."""
        if attempt.outcome == "stalling":
            attempt.outcome, attempt.status = "gave-up" if self._config.url else "interrupted", None
            self._settle(attempt, None)

    def _settle(self, attempt: NewAttempt, relayed: Forward | None) -> asyncio.Future[None]:
        attempt.duration = max(0, time.time() - attempt.id / 1e6)
        settled = self._store.recorder.settle(attempt, *([outbox.add(relayed)] if relayed else []))
        change = Change("outcome", [attempt.id], relayed and replace(relayed, request=None))
        settled.add_done_callback(lambda _: self._store.feed.publish(change))
        return settled
