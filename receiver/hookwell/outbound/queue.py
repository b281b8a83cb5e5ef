"""One destination's queue: it delivers events in order, and tracks the app's health."""

import asyncio
import time
from contextlib import suppress

from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.errors import HookwellError, StorageError
from hookwell.http_messages import RECEIVER_HEADER, Request
from hookwell.model import Attempt, Forward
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
MAX_CRASHES = 3
"""An event is set aside once the app has crashed on it this many times."""
MAX_STOPS = 10
"""The limit when drops after a pause count too. Those usually mean that a debugger was stopped."""
PING = "PING"
"""A method that no handler implements, so the app's server or framework answers it harmlessly."""

_NOTICES: dict[Health, str] = {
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
        """When the current event reached the head of the queue."""
        self._sent_at: float | None = None
        """When the request that is still unanswered was sent."""
        self._woken = asyncio.Event()
        self._destination_changed = asyncio.Event()
        self._just_set_aside = False
        """An event was set aside, and the app has not answered one since."""
        self._just_timed_out = False
        """The last event got 504. The app may have it all the same, so it was not sent again."""

    def set_destination(self, to: Destination | None) -> None:
        if to and self.to and to != self.to and self.health == "down":
            self.health, self.problem = "untried", None  # The new options may have fixed it.
        self.to = to
        self._destination_changed.set()

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        while True:
            self._woken.clear()
            try:
                if self.to and (forward := self._store.reader.next_forward(self.name)):
                    await self._process(forward)
                else:
                    await self._woken.wait()
            except HookwellError:  # The event was just deleted, or the database has a problem.
                await asyncio.sleep(RETRY_PAUSE)

    async def _process(self, forward: Forward) -> None:
        """Deliver one event, unless it is skipped, deleted or moved in the meantime."""
        self.current, self.since = forward, time.time()
        delivery = asyncio.create_task(self._deliver(forward))
        try:
            while not (await asyncio.wait([delivery], timeout=LOOK_INTERVAL))[0]:
                if not self._is_waiting(forward):
                    if self.health == "paused":
                        self.health, self.problem = "untried", None
                    return
                if self._sent_at and time.monotonic() - self._sent_at >= PAUSED_AFTER:
                    silence = f"no answer in {format_duration(PAUSED_AFTER)}, as on a breakpoint"
                    self._report("paused", silence)
            if result := delivery.result():
                await self._record(result)
        finally:
            delivery.cancel()
            self.current = self._sent_at = None
            self._store.feed.publish(Change("other"))

    def _is_waiting(self, forward: Forward) -> bool:
        with suppress(StorageError):  # A database error must not cut off a request under way.
            return self._store.reader.is_waiting(forward)
        return True

    async def _deliver(self, forward: Forward) -> Forward | None:
        """Send until there is a final result. Returns None if the route is removed first."""
        attempt = self._store.reader.attempt_by_id(forward.attempt)
        sender, id = self._store.reader.identity_of(attempt)
        stored = self._store.reader.exchange(attempt.id)[0]
        if is_anonymous(id):  # If it looped back here, it would look like a new event.
            stored = self._client.marked(stored)
        await self._until_the_proxy_answers(stored)
        crashes: list[float] = []
        renewed, pause = False, RETRY_PAUSE
        while to := self.to:
            # A proxy answers 502 both while the app starts and when it crashes. It was a crash if
            # the app was up just before the event, and is down just after.
            was_up = forward.status == 502 and await self._is_up(to, stored)
            request = await self._renewed(stored, sender, attempt)
            answer = await self._send(request, to)
            forward = with_answer(forward, answer, signed_afresh=request is not stored)
            self.current = forward
            crashed = was_up and answer.status == 502 and not await self._is_up(to, stored)
            if crashed or answer.failure == "dropped":
                crashes.append(answer.duration)
                if _kills_the_app(crashes):
                    self._just_set_aside = True
                    why = f"it seems to kill the app, which hung up on it {len(crashes)} times"
                    return replace(forward, error=f"set aside, as {why}")

            if answer.failure == "unreachable":
                self._report("down", answer.error)
                await self._until_reachable()
            elif answer.failure == "dropped":
                await self._until_reachable()
                if len(crashes) > 1 and await self._drops_everything(to):
                    crashes.clear()  # The event is not to blame.
                    self._report("down", "it answers no request: if it speaks TLS, use https://")
                    await asyncio.sleep(LONGEST_PAUSE)
            elif answer.status in NOT_READY:
                self._report("not-ready", f"it answers {answer.status}")
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
            elif answer.header(RECEIVER_HEADER) == self._client.name:
                self._report("down", "it leads back to Hookwell itself: forward to your app's port")
                self._destination_changed.clear()
                await self._destination_changed.wait()
            else:
                self._just_set_aside, self._just_timed_out = False, answer.status == 504
                self._report("up")
                # The signature may have expired while the request waited for a restarting app.
                refused = answer.status in SIGNATURE_REFUSED and not renewed
                if not refused or await self._renewed(request, sender, attempt) is request:
                    return forward
                renewed = True
        return None

    async def _send(self, request: Request, to: Destination) -> Answer:
        self._sent_at = time.monotonic()
        # No timeout: the app may be sitting on a breakpoint, and must not get the event twice.
        answer = await self._client.send(request, to, timeout=None)
        self._sent_at = None
        return answer

    async def _until_reachable(self) -> None:
        await asyncio.sleep(RETRY_PAUSE / 2)
        while (to := self.to) and (problem := await why_unreachable(to)):
            if to == self.to:
                self._report("down", problem)
            await asyncio.sleep(RETRY_PAUSE)

    async def _is_up(self, to: Destination, event: Request) -> bool:
        """Whether a proxy can reach the app that this event is for."""
        answer = await self._client.send(Request(PING, event.target), to, PAUSED_AFTER)
        return answer.status not in (None, *NOT_READY, 504)

    async def _drops_everything(self, to: Destination) -> bool:
        """Whether the app hangs up on a harmless request too."""
        # Two crashing events in a row put the handler in doubt, and OPTIONS may reach that.
        method = "OPTIONS" if self._just_set_aside else PING
        answer = await self._client.send(Request(method), to, PAUSED_AFTER)
        return answer.failure == "dropped"

    async def _until_the_proxy_answers(self, event: Request) -> None:
        """After a 504, wait while everything gets one, or the whole backlog would become errors."""
        while self._just_timed_out and self.to:
            if (await self._send(Request(PING, event.target), self.to)).status != 504:
                break
            self._report("not-ready", "it answers 504")
            await asyncio.sleep(LONGEST_PAUSE)
        self._just_timed_out = False

    async def _renewed(self, request: Request, sender: str, attempt: Attempt) -> Request:
        """The request, signed again if its signature has expired or its secret has changed."""
        if not attempt.secret:
            return request
        with suppress(WorkerDied):  # Sending the stored bytes is better than sending nothing.
            renew = Verifier.renew
            return await self._worker.run(renew, request, sender, attempt.secret) or request
        return request

    def _report(self, health: Health, problem: str | None = None) -> None:
        before, self.health = self.health, health
        if before != health and (before, health) != ("untried", "up"):
            self._store.feed.notify(f"{self.name} {_NOTICES[health].format(problem)}")
        if problem and problem != self.problem and self.current:
            waiting = replace(self.current, result="waiting", error=problem)
            self._store.writer.execute(outbox.update(waiting)).add_done_callback(
                lambda _: self._store.feed.publish(Change("other", events=[waiting.event]))
            )
        self.problem = problem

    async def _record(self, forward: Forward) -> None:
        """Retry until the result is stored, or else the app would get the event again."""
        while True:
            with suppress(StorageError):
                await self._store.writer.execute(outbox.update(forward))
                break
            await asyncio.sleep(RETRY_PAUSE)
        self._store.feed.publish_forward(forward)


def _kills_the_app(durations: list[float]) -> bool:
    """`durations` says how long the app had the event each time before it hung up."""
    quick = sum(duration < PAUSED_AFTER for duration in durations)
    return quick >= MAX_CRASHES or len(durations) >= MAX_STOPS
