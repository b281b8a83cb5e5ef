"""The control API for signing, sending, replaying and forwarding."""

from aiohttp import web

from hookwell.config.destination import Target
from hookwell.config.live import LiveConfig
from hookwell.control.http import read_body, read_query, reply
from hookwell.control.messages import NoQuery, QueueName
from hookwell.control.streaming import stream_results
from hookwell.errors import NotRunning, UsageError
from hookwell.http_messages import decode_headers
from hookwell.outbound.client import Client
from hookwell.outbound.forward import Forwarder
from hookwell.outbound.messages import ReplayRequest, SendRequest, Signed
from hookwell.outbound.replay import Replay
from hookwell.outbound.send import Send
from hookwell.outbound.signer import Signer
from hookwell.store.store import Store


class SendingApi:
    def __init__(
        self, store: Store, config: LiveConfig, client: Client, forwarder: Forwarder
    ) -> None:
        self._store, self._config, self._client, self._forwarder = store, config, client, forwarder

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/sign", self.sign),
            web.post("/send", self.send),
            web.post("/replay", self.replay),
            web.get("/forward", self.queues),
            web.post("/forward", self.set_forward),
            web.delete("/forward", self.clear_forward),
            web.post("/forward/skip", self.skip),
            web.post("/forward/drop", self.drop),
        ]

    async def _read_send_request(self, request: web.Request) -> SendRequest:
        body = await read_body(request, SendRequest)
        senders = self._config.settings.senders
        for sender in {event.sender_in(senders) for event in body.outgoing()}:
            self._config.secret_store.ensure(sender)
        self._config.rekey()
        return body

    async def sign(self, request: web.Request) -> web.Response:
        body, config = await self._read_send_request(request), self._config
        sender, draft, _ = body.draft(config.settings.senders)
        to = body.destination(body.to or config.url or config.settings.url)
        signed = Signer(sender, config.secret_store.keyring, to, body.secret).sign(draft)
        headers = dict(decode_headers(signed.headers))
        return reply(Signed(*sender.identity(draft), headers, signed.body.decode(errors="replace")))

    async def send(self, request: web.Request) -> web.StreamResponse:
        body, config = await self._read_send_request(request), self._config
        if not (to := body.to or config.url):
            raise UsageError("No receiver is running to send to. Start one, or add --to URL.")
        sending = Send(body, to, config.settings, config.secret_store, self._store.reader)
        return await stream_results(request, sending.attempts())

    async def replay(self, request: web.Request) -> web.StreamResponse:
        body = await read_body(request, ReplayRequest)
        replay = Replay(self._store, self._config, self._client, body)
        return await stream_results(request, replay.results())

    async def queues(self, request: web.Request) -> web.Response:
        return reply(await self._forwarder.probe_queues())

    async def set_forward(self, request: web.Request) -> web.Response:
        target, settings = await read_body(request, Target), self._config.settings
        if not target.to:
            raise UsageError('Name the app, as in {"to": "http://localhost:3000/hook"}.')
        self._require_running()
        known = [*settings.destinations, settings.app_options.destination(target.to)]
        await self._forwarder.set_forward(target.destination(target.to, known))
        return await self.queues(request)

    async def clear_forward(self, request: web.Request) -> web.Response:
        read_query(request, NoQuery)
        self._require_running()
        await self._forwarder.set_forward(None)
        return await self.queues(request)

    def _require_running(self) -> None:
        if not self._config.url:
            raise NotRunning("No receiver is running. Start `hookwell serve --forward URL`.")

    async def skip(self, request: web.Request) -> web.Response:
        return reply(await self._forwarder.skip((await read_body(request, QueueName)).destination))

    async def drop(self, request: web.Request) -> web.Response:
        return reply(await self._forwarder.drop((await read_body(request, QueueName)).destination))
