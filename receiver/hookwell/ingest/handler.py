"""The delivery port: read, verify, decide, commit, and only then answer."""

import asyncio
import time
from contextlib import suppress

from aiohttp import web

from hookwell.config.live import LiveConfig
from hookwell.errors import StorageError
from hookwell.faults.rules import Rules
from hookwell.ingest import response
from hookwell.ingest.body import BodyReader, UnreadRequest, as_request
from hookwell.ingest.decision import decide
from hookwell.ingest.quota import Quota
from hookwell.ingest.stall import stall
from hookwell.model import NewAttempt, Outcome, Request, Verification
from hookwell.outbound.client import Client
from hookwell.store.store import Store
from hookwell.tasks import Tasks


class DeliveryHandler:
    def __init__(
        self, store: Store, config: LiveConfig, rules: Rules, client: Client, tasks: Tasks
    ) -> None:
        self._store = store
        self._config = config
        self._rules = rules
        self._client = client
        self._tasks = tasks
        self._intake = BodyReader()
        self._budget = Quota(self._store, self._config)

    async def handle(self, http: web.BaseRequest) -> web.StreamResponse:
        content, limits = http.content, self._config.settings.limits
        try:
            # Most bodies arrive with their head, and then there is nothing to wait for.
            if content.is_eof() and content.total_bytes <= limits.body:
                return await self._receive(http, as_request(http, content.read_nowait()))
            request = await self._intake.read(http, limits)
            try:
                return await self._receive(http, request)
            finally:
                self._intake.release(request)
        except UnreadRequest as refusal:
            return await self._answer_refusal(refusal)
        except StorageError:
            return web.Response(status=503, text="not stored\n", headers={"Retry-After": "5"})

    async def _receive(self, http: web.BaseRequest, request: Request) -> web.StreamResponse:
        now = time.time()
        id = self._store.recorder.next_id(now)
        finding = self._config.worker.at_once(request, now) or await self._examine(id, request, now)
        decision = decide(self._store, self._config, self._rules, id, request, finding, now)
        recorded = self._record(decision.arrival)
        if decision.arrival.outcome == "stalling":
            return await stall(
                self._store, self._config, self._rules, self._client, http, decision, recorded
            )
        await recorded
        return response.finish(http, decision.arrival)

    async def _examine(self, id: int, request: Request, now: float) -> Verification:
        """Verify a large body. It came whole, so it is kept even if its sender stops waiting."""
        examining = self._tasks.spawn(self._config.worker.verify(request, now))
        try:
            return await asyncio.shield(examining)
        except asyncio.CancelledError:
            waited = time.time() - now
            finding = await examining
            state = self._config.initial_state(finding)
            self._record(NewAttempt(id, request, finding, state, None, "gave-up", waited))
            raise

    def _record(self, arrival: NewAttempt) -> asyncio.Future[None]:
        if arrival.finding.verified:
            return self._store.recorder.record(arrival)
        return self._budget.record(arrival)

    def refuse(self, refusal: UnreadRequest) -> None:
        """Record a request that could not be read."""
        status = refusal.status
        finding = self._config.verifier.refuse(refusal.request, refusal.rejection)
        id = self._store.recorder.next_id(time.time())
        outcome: Outcome = "answered" if status else "gave-up"
        with suppress(StorageError):  # It is refused either way.
            self._record(NewAttempt(id, refusal.request, finding, "rejected", status, outcome))

    async def _answer_refusal(self, refusal: UnreadRequest) -> web.Response:
        self.refuse(refusal)
        await self._store.writer.flush()
        answer = web.Response(status=refusal.status or 400, text=refusal.rejection.reason + "\n")
        answer.force_close()
        return answer
