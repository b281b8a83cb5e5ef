"""The delivery port: read, verify, decide, commit, and only then answer."""

import asyncio
import io
import time
from contextlib import nullcontext, suppress
from typing import IO

from aiohttp import web

from hookwell.config.live import LiveConfig
from hookwell.errors import StorageError
from hookwell.faults.plan import Step
from hookwell.faults.rules import Rules
from hookwell.http_messages import RECEIVER_HEADER, Reply, Request
from hookwell.ingest import ok, response
from hookwell.ingest.anonymous import AnonymousIds
from hookwell.ingest.body import BodyReader, UnreadRequest, as_request
from hookwell.ingest.decision import Decider, Decision
from hookwell.ingest.quota import Quota
from hookwell.ingest.stall import Stalls
from hookwell.model import NewAttempt, Verification
from hookwell.outbound.client import Client
from hookwell.senders.worker import HUGE
from hookwell.store.store import Store
from hookwell.tasks import Tasks


class DeliveryHandler:
    def __init__(
        self, store: Store, config: LiveConfig, rules: Rules, client: Client, tasks: Tasks
    ) -> None:
        self._store, self._config, self._client, self._tasks = store, config, client, tasks
        self._bodies = BodyReader(store.directory.path)
        self._anonymous = AnonymousIds(store.reader)
        self._decider = Decider(store, config, rules, client)
        self._quota = Quota(store, config)
        self._stalls = Stalls(store, config, rules, client, tasks)
        self._one_huge_body = asyncio.Lock()

    async def handle(self, http: web.BaseRequest) -> web.StreamResponse:
        content, settings = http.content, self._config.settings
        try:
            # Most bodies arrive with their head, and then there is nothing to wait for.
            if content.is_eof() and content.total_bytes <= settings.limits.body:
                answer = await self._receive(http, as_request(http, content.read_nowait()))
            else:
                async with self._bodies.read(http, settings.limits) as body:
                    answer = await self._receive_large(http, body)
        except UnreadRequest as unread:
            return await self._refuse(unread)
        except StorageError:
            return web.Response(status=503, text="not stored\n", headers={"Retry-After": "5"})
        if settings.forwards:
            answer.headers[RECEIVER_HEADER] = self._client.name
        return answer

    async def _receive(self, http: web.BaseRequest, request: Request) -> web.StreamResponse:
        now = time.time()
        if not (verification := self._config.worker.verify_if_small(request, now)):
            return await self._receive_large(http, io.BytesIO(request.body))
        attempt = self._attempt(self._store.recorder.next_id(now), request, verification)
        decision = self._decider.decide(attempt, now)
        return await self._answer(http, decision, self._record(attempt))

    async def _receive_large(self, http: web.BaseRequest, body: IO[bytes]) -> web.StreamResponse:
        """The body has arrived in full, so it is stored even if its sender hangs up now."""
        storing = self._tasks.spawn(self._store_large(http, body))
        try:
            decision, recorded = await asyncio.shield(storing)
        except asyncio.CancelledError:
            self._stalls.give_up((await storing)[0].attempt)
            raise
        return await self._answer(http, decision, recorded)

    async def _answer(
        self, http: web.BaseRequest, decision: Decision, recorded: asyncio.Future[None]
    ) -> web.StreamResponse:
        if decision.attempt.outcome == "stalling":
            return await self._stalls.stall_and_answer(http, decision, recorded)
        await recorded
        # A receiver that forwards adds a header to its answers.
        if ok.fits(http, decision.attempt) and not self._config.settings.forwards:
            return ok.OK
        return response.finish(http, decision.attempt)

    async def _store_large(
        self, http: web.BaseRequest, body: IO[bytes]
    ) -> tuple[Decision, asyncio.Future[None]]:
        now = time.time()
        id = self._store.recorder.next_id(now)
        # Decoding and storing a body takes several times its size, so huge ones take turns.
        huge = body.seek(0, io.SEEK_END) > HUGE or "Content-Encoding" in http.headers
        async with self._one_huge_body if huge else nullcontext():
            body.seek(0)
            request = as_request(http, body.read())
            attempt = self._attempt(id, request, await self._config.worker.verify(request, now))
            if http.transport is None:
                attempt.outcome, attempt.duration = "gave-up", time.time() - now
                decision = Decision(attempt, Step("", "close"), None)
            else:
                decision = self._decider.decide(attempt, now)
            await asyncio.wait([recorded := self._record(attempt)])
        attempt.verification.payload = None
        if not decision.relay_to:
            attempt.request = request.with_body(b"")
        return decision, recorded

    def _attempt(self, id: int, request: Request, verification: Verification) -> NewAttempt:
        admitted = self._config.admits(verification)
        attempt = NewAttempt(id, request, verification, admitted, not admitted)
        if verification.anonymous:
            self._anonymous.assign(attempt)
        return attempt

    def _record(self, attempt: NewAttempt) -> asyncio.Future[None]:
        recorder = self._store.recorder if attempt.verification.secret else self._quota
        recorded = recorder.record(attempt)
        if attempt.verification.anonymous:
            recorded.add_done_callback(lambda _: self._anonymous.forget(attempt))
        return recorded

    def record_unread(self, unread: UnreadRequest) -> None:
        verification = self._config.verifier.refuse(unread.request, unread.rejection, whole=False)
        attempt = self._attempt(
            self._store.recorder.next_id(time.time()), unread.request, verification
        )
        attempt.status, attempt.outcome = unread.status, "answered" if unread.status else "gave-up"
        attempt.reply = Reply.refusal(unread.rejection.reason) if unread.status else None
        with suppress(StorageError):  # It is refused either way.
            self._record(attempt)

    async def _refuse(self, unread: UnreadRequest) -> web.Response:
        self.record_unread(unread)
        await self._store.writer.flush()
        answer = response.as_response(unread.status or 400, Reply.refusal(unread.rejection.reason))
        answer.force_close()
        return answer
