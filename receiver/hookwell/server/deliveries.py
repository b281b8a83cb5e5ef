"""The delivery port: read, verify, pick a step, commit, and only then answer."""

import asyncio
import time

from aiohttp import web

from hookwell.errors import StorageError
from hookwell.faults.plan import Step
from hookwell.model import Arrival, Finding, Forward, Outcome, Request, is_success
from hookwell.server import acting, forwarding
from hookwell.server.budget import UnverifiedBudget
from hookwell.server.core import Core
from hookwell.server.feed import Change
from hookwell.server.intake import Intake, Refusal, as_request
from hookwell.store import outbox

_REJECTION_STATUS = {"malformed": 400, "incomplete": 400, "too-large": 413}
_RELAY = Step("", "answer")


class Deliveries:
    def __init__(self, core: Core) -> None:
        self.core = core
        self._intake = Intake()
        self._budget = UnverifiedBudget(core)

    async def handle(self, http: web.BaseRequest) -> web.StreamResponse:
        content, limits = http.content, self.core.settings.limits
        try:
            # Most bodies arrive with their head, and then there is nothing to wait for.
            if content.is_eof() and content.total_bytes <= limits.body:
                return await self._receive(http, as_request(http, content.read_nowait()))
            request = await self._intake.read(http, limits)
            try:
                return await self._receive(http, request)
            finally:
                self._intake.release(request)
        except Refusal as refusal:
            return await self._answer_refusal(refusal)
        except StorageError:
            return web.Response(status=503, text="not stored\n", headers={"Retry-After": "5"})

    async def _receive(self, http: web.BaseRequest, request: Request) -> web.StreamResponse:
        now = time.time()
        finding = self.core.examiner.at_once(request, now) or await self._examine(request, now)
        arrival, step = self._decide(request, finding, now)
        if arrival.outcome == "stalling" and step:
            return await self._stall(http, arrival, step)
        await self._record(arrival)
        if arrival.outcome == "answered":
            return acting.response(arrival)
        return acting.break_off(http, arrival.outcome)

    async def _examine(self, request: Request, now: float) -> Finding:
        """Verify a large body. It came whole, so it is kept even if its sender stops waiting."""
        examining = asyncio.ensure_future(self.core.examiner.examine(request, now))
        try:
            return await asyncio.shield(examining)
        except asyncio.CancelledError:
            waited = time.time() - now
            finding = await examining
            id, state = self.core.journal.next_id(now), self.core.standing(finding)
            self._record(Arrival(id, request, finding, state, None, "gave-up", waited))
            raise

    def _decide(
        self, request: Request, finding: Finding, now: float
    ) -> tuple[Arrival, Step | None]:
        """What will happen to this attempt."""
        core = self.core
        id, state = core.journal.next_id(now), core.standing(finding)
        status = _REJECTION_STATUS.get(finding.reason or "", 401) if state == "rejected" else 200
        arrival = Arrival(id, request, finding, state, status, reply=finding.handshake)
        step = self._apply_rules(arrival) if core.rules else None
        if self._relays(arrival, step) or (step and step.stalls):
            step = step or _RELAY
            arrival.outcome, arrival.status = "stalling", None
        elif step and step.action != "answer":
            arrival.outcome, arrival.status = _outcome(step), None
        elif state == "failing" and is_success(arrival.status):
            arrival.state = "accepted"
        arrival.duration = time.time() - now
        return arrival, step

    def _apply_rules(self, arrival: Arrival) -> Step | None:
        core, finding, state = self.core, arrival.finding, arrival.state
        rule = core.rules.choose(
            None if state == "failing" else state,
            lambda filter: core.reader.matches_arrival(filter, finding, state, arrival.id),
        )
        if rule is None:
            return None
        step = rule.next_step(finding)
        arrival.step, arrival.status = step.text, step.status
        if rule.template:
            body = arrival.reply.body if arrival.reply else acting.default_body(arrival)
            arrival.reply = rule.template.fill(arrival.request, finding, body)
        return step

    def _relays(self, arrival: Arrival, step: Step | None) -> bool:
        """Under --relay, the app answers in place of any 2xx of ours."""
        passes = step is None or (step.action in ("answer", "hang") and is_success(step.status))
        return self.core.settings.relay and arrival.finding.verified and passes

    async def _stall(
        self, http: web.BaseRequest, arrival: Arrival, step: Step
    ) -> web.StreamResponse:
        """The attempt is on record while it waits, and again once its end is known."""
        core, released = self.core, self.core.released
        last_byte, relayed = b"", None
        try:
            await self._record(arrival)
            if step.action == "drip":
                last_byte = await acting.drip(http, step, arrival.reply, released)
            elif step.stalls:
                await acting.pause(step.delay or None, released)
            arrival.outcome = _outcome(step)
            arrival.status = step.status if arrival.outcome == "answered" else None
            if self._relays(arrival, step):
                relayed = await forwarding.relay(core, arrival)
        except asyncio.CancelledError:
            arrival.outcome, arrival.status = "gave-up" if core.url else "interrupted", None
            self._settle(arrival, None)
            raise
        await asyncio.shield(self._settle(arrival, relayed))
        if arrival.outcome == "answered" and not last_byte:
            return acting.response(arrival)
        acting.write(http, last_byte)
        return acting.break_off(http, arrival.outcome)

    def _settle(self, arrival: Arrival, relayed: Forward | None) -> asyncio.Future[None]:
        core = self.core
        arrival.duration = time.time() - arrival.id / 1e6
        settled = core.journal.settle(arrival, *([outbox.add(relayed)] if relayed else []))
        settled.add_done_callback(
            lambda _: core.feed.publish(Change("outcome", [arrival.id], relayed))
        )
        return settled

    def _record(self, arrival: Arrival) -> asyncio.Future[None]:
        if arrival.finding.verified:
            return self.core.journal.record(arrival)
        return self._budget.record(arrival)

    def refuse(self, refusal: Refusal) -> asyncio.Future[None]:
        """Record a request that could not be read."""
        core, status = self.core, refusal.status
        finding = core.verifier.refuse(refusal.request, refusal.rejection)
        id = core.journal.next_id(time.time())
        outcome: Outcome = "answered" if status else "gave-up"
        return self._record(Arrival(id, refusal.request, finding, "rejected", status, outcome))

    async def _answer_refusal(self, refusal: Refusal) -> web.Response:
        await asyncio.wait([self.refuse(refusal)])
        answer = web.Response(status=refusal.status or 400, text=refusal.rejection.reason + "\n")
        answer.force_close()
        return answer


def _outcome(step: Step) -> Outcome:
    match step.action:
        case "reset" | "close" | "garbage":
            return step.action
    return "answered"
