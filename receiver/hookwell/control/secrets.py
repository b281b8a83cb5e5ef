"""The control API for secrets. No answer holds a secret's value."""

import asyncio

from aiohttp import web

from hookwell.config.live import LiveConfig
from hookwell.control.http import read_body, read_query, reply
from hookwell.control.messages import SecretEntered, SecretInfo, SecretName, SecretRequest
from hookwell.ingest.recovery import Recovery
from hookwell.model import DEFAULT_SECRET
from hookwell.render.text import plural
from hookwell.senders import DEFAULT_SENDER, catalog
from hookwell.senders.keyring import secret_variable
from hookwell.store.feed import Feed
from hookwell.tasks import Tasks


class SecretsApi:
    def __init__(self, config: LiveConfig, recovery: Recovery, feed: Feed, tasks: Tasks) -> None:
        self._config, self._recovery, self._feed, self._tasks = config, recovery, feed, tasks

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/secrets", self.secrets),
            web.post("/secrets", self.enter),
            web.delete("/secrets", self.remove),
        ]

    async def secrets(self, request: web.Request) -> web.Response:
        return reply([SecretInfo.of(key) for key in self._config.secret_store.keyring.keys])

    async def enter(self, request: web.Request) -> web.Response:
        given, settings = await read_body(request, SecretRequest), self._config.settings
        sender = catalog.choose(settings.senders, given.sender)
        subscription, name = given.subscription.strip(), given.name.strip().lower()
        replaced = self._config.secret_store.enter(sender, given.secret, subscription, name)
        self._config.rekey()
        variable = secret_variable(sender.name)
        overridden = variable in settings.secrets and not subscription and name == DEFAULT_SECRET
        recovered = await self._recover()
        notice = (
            f"A new secret for {sender.title} is in use. Recovered {plural(recovered, 'event')}."
        )
        if overridden:
            notice += f" {variable} will override it at the next start."
        self._feed.notify(notice)
        return reply(SecretEntered(recovered, variable if overridden else None, replaced))

    async def remove(self, request: web.Request) -> web.Response:
        which, store = read_query(request, SecretName), self._config.secret_store
        sender, name = which.sender.strip().lower(), which.name.strip().lower()
        store.remove(sender, which.subscription.strip(), name)
        store.ensure(self._config.settings.senders[DEFAULT_SENDER])
        self._config.rekey()
        await self._recover()
        self._feed.notify(f"The {name} secret of {sender} is removed.")
        return await self.secrets(request)

    async def _recover(self) -> int:
        return await asyncio.shield(self._tasks.spawn(self._recovery.run()))
