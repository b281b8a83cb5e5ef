"""The events that wait for one destination, and what its answers say about its health."""

import asyncio
import time
from contextlib import suppress

from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.errors import HookwellError, StorageError
from hookwell.model import RECEIVER_HEADER, Attempt, Forward, Request
from hookwell.outbound.client import Answer, Client, why_unreachable
from hookwell.outbound.records import with_answer
from hookwell.outbound.status import Health
from hookwell.render.units import format_duration
from hookwell.senders.labels import is_anonymous
from hookwell.senders.verifier import Verifier
from hookwell.senders.worker import VerifyWorker, WorkerDied
from hookwell.store import outbox
from hookwell.store.feed import Change
from hookwell.store.store import Store

PAUSED_AFTER = 10
RETRY_PAUSE = 0.5
LONGEST_PAUSE = 2
LOOK_INTERVAL = 0.25
NOT_READY = (502, 503)
SIGNATURE_REFUSED = (400, 401, 403)
CRASHES = 3
"""An event that ends this many connections unanswered is taken to kill the app."""
STOPS_WHILE_PAUSED = 10
"""Stopping a debugger ends a connection too, and is no fault of the event's."""

_NEWS: dict[Health, str] = {
    "up": "is back.",
    "down": "is down ({}). Events wait for it, in order.",
    "not-ready": "is not ready ({}). Events wait for it, in order.",
    "paused": "is paused ({}). Events wait for it; `hookwell forward --skip` moves on.",
}


class Queue:
    def __init__(self, name: str, store: Store, worker: VerifyWorker, client: Client) -> None:
        self.name, self._store, self._worker, self._client = name, store, worker, client
        self.to: Destination | None = None
        """None while no route leads there."""
        self.health: Health = "untried"
        self.problem: str | None = None
        self.current: Forward | None = None
        self.since = 0.0
        """When the current one's turn began."""
        self._sent: float | None = None
        """When the request that awaits its answer went."""
        self._news = asyncio.Event()
        self._redirected = asyncio.Event()
        self._set_one_aside = False
        """And the app has answered nothing since."""

    def lead_to(self, to: Destination | None) -> None:
        self.to = to
        self._redirected.set()

    def wake(self) -> None:
        self._news.set()

    async def run(self) -> None:
        while True:
            self._news.clear()
            try:
                if self.to and (forward := self._store.reader.next_forward(self.name)):
                    await self._work_on(forward)
                else:
                    await self._news.wait()
            except HookwellError:  # It was just deleted, or the database has a problem.
                await asyncio.sleep(RETRY_PAUSE)

    async def _work_on(self, forward: Forward) -> None:
        """Deliver it, unless it is skipped, deleted or moved meanwhile."""
        self.current, self.since = forward, time.time()
        delivery = asyncio.create_task(self._deliver(forward))
        try:
            while not (await asyncio.wait([delivery], timeout=LOOK_INTERVAL))[0]:
                if not self._still_waits(forward):
                    if self.health == "paused":
                        self.health, self.problem = "untried", None
                    return
                if self._sent and time.monotonic() - self._sent >= PAUSED_AFTER:
                    silence = f"no answer in {format_duration(PAUSED_AFTER)}, as on a breakpoint"
                    self._report("paused", silence)
            if ended := delivery.result():
                await self._record(ended)
        finally:
            delivery.cancel()
            self.current = self._sent = None
            self._store.feed.publish(Change("other"))

    def _still_waits(self, forward: Forward) -> bool:
        with suppress(StorageError):  # That is no reason to hang up on a breakpoint.
            return self._store.reader.is_waiting(forward)
        return True

    async def _deliver(self, forward: Forward) -> Forward | None:
        """Send until the app has judged it. None if its route is taken away first."""
        attempt = self._store.reader.attempt_by_id(forward.attempt)
        sender, id = self._store.reader.identity_of(attempt)
        stored = self._store.reader.exchange(attempt.id)[0]
        if is_anonymous(id):  # Should it come back here, nothing else would tell it from a new one.
            stored = self._client.marked(stored)
        drops: list[float] = []
        renewed, pause = False, RETRY_PAUSE
        while to := self.to:
            request = await self._fresh(stored, sender, attempt)
            answer = await self._send(request, to)
            self.current = forward = with_answer(
                forward, answer, signed_afresh=request is not stored
            )
            if answer.failure == "unreachable":
                self._report("down", answer.error)
                await self._until_reachable()
            elif answer.failure == "dropped":
                drops.append(answer.duration)
                if _kills_the_app(drops) and await self._waited_out_silence():
                    drops.clear()
                elif _kills_the_app(drops):
                    self._set_one_aside = True
                    kills = f"it seems to kill the app: {len(drops)} connections closed unanswered"
                    return replace(forward, error=f"set aside, as {kills}")
                await self._until_reachable()
            elif answer.status in NOT_READY:
                self._report("not-ready", f"it answers {answer.status}")
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
            elif answer.header(RECEIVER_HEADER) == self._client.name:
                self._report("down", "it leads back to Hookwell itself: forward to your app's port")
                self._redirected.clear()
                await self._redirected.wait()
            else:
                self._set_one_aside = False
                self._report("up")
                # Its signature may have run out while it lay in a restarting app's backlog.
                refused = answer.status in SIGNATURE_REFUSED and not renewed
                if not refused or await self._fresh(request, sender, attempt) is request:
                    return forward
                renewed = True
        return None

    async def _send(self, request: Request, to: Destination) -> Answer:
        self._sent = time.monotonic()
        # No timeout: the app may be sitting on a breakpoint, and must not get the event twice.
        answer = await self._client.send(request, to, timeout=None)
        self._sent = None
        return answer

    async def _until_reachable(self) -> None:
        await asyncio.sleep(RETRY_PAUSE / 2)
        while self.to and (problem := await why_unreachable(self.to)):
            self._report("down", problem)
            await asyncio.sleep(RETRY_PAUSE)

    async def _waited_out_silence(self) -> bool:
        """When a second event seems to kill the app, ask whether it answers anything at all."""
        silent = False
        while self._set_one_aside and self.to:
            await self._until_reachable()
            answer = self.to and await self._client.send(Request("OPTIONS"), self.to, PAUSED_AFTER)
            if not answer or answer.failure != "dropped":
                break
            silent = True
            self._report("down", "it answers no request at all: if it speaks TLS, use https://")
            await asyncio.sleep(LONGEST_PAUSE)
        return silent

    async def _fresh(self, request: Request, sender: str, attempt: Attempt) -> Request:
        """The same request, unless its signature has run out or its secret has changed."""
        if not attempt.secret:
            return request
        with suppress(WorkerDied):  # Then the bytes as they are have the better chance.
            renew = Verifier.renew
            return await self._worker.run(renew, request, sender, attempt.secret) or request
        return request

    def _report(self, health: Health, problem: str | None = None) -> None:
        before, self.health = self.health, health
        if before != health and (before, health) != ("untried", "up"):
            self._store.feed.notify(f"{self.name} {_NEWS[health].format(problem)}")
        if problem and problem != self.problem and self.current:
            waiting = replace(self.current, result="waiting", error=problem)
            self._store.writer.execute(outbox.update(waiting)).add_done_callback(
                lambda _: self._store.feed.publish(Change("other", events=[waiting.event]))
            )
        self.problem = problem

    async def _record(self, forward: Forward) -> None:
        """The app has the event now, so its result is kept until the database takes it."""
        while True:
            with suppress(StorageError):
                await self._store.writer.execute(outbox.update(forward))
                break
            await asyncio.sleep(RETRY_PAUSE)
        self._store.feed.publish_forward(forward)


def _kills_the_app(drops: list[float]) -> bool:
    crashes = sum(duration < PAUSED_AFTER for duration in drops)
    return crashes >= CRASHES or len(drops) >= STOPS_WHILE_PAUSED
