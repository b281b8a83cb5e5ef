"""Puts a receiver together, and takes it apart in an order that loses nothing."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

from msgspec.structs import replace

from hookwell.config.address import Address, exclusive_use
from hookwell.config.control import ControlPort
from hookwell.config.directory import Directory
from hookwell.config.live import LiveConfig
from hookwell.config.settings import Settings, Sources
from hookwell.config.urls import is_loopback
from hookwell.control.http import ANY_HOST, listening
from hookwell.control.queries import QueryApi
from hookwell.control.secrets import SecretsApi
from hookwell.control.sending import SendingApi
from hookwell.control.server import ControlApi
from hookwell.faults.rules import Rules
from hookwell.ingest.handler import DeliveryHandler
from hookwell.ingest.port import delivery_runner
from hookwell.ingest.recovery import Recovery
from hookwell.outbound.client import Client
from hookwell.outbound.forward import Forwarder
from hookwell.server.reload import SettingsFile, recover_and_notify
from hookwell.store.prepare import prepare
from hookwell.store.store import Store
from hookwell.tasks import Tasks


class Receiver(NamedTuple):
    """The parts, for the code that runs a receiver. Each part is given only what it needs."""

    address: Address
    store: Store
    config: LiveConfig
    rules: Rules
    client: Client
    tasks: Tasks
    forwarder: Forwarder
    recovery: Recovery
    api: ControlApi
    bound: dict[str, tuple[str, int]]
    """The host and port of `control` and, once it listens, of `delivery`."""


@asynccontextmanager
async def offline_receiver(
    directory: Directory, settings: Settings, control_port: ControlPort | None = None
) -> AsyncIterator[Receiver]:
    """A receiver with no delivery port and no control.json, for commands on stored data."""
    host, port, token = control_port or ControlPort.of({})
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        advice = "Watch it with `hookwell tui`, stop it"
        stack.enter_context(exclusive_use(directory, "receiver", advice))
        store = await enter(Store.open(directory))
        config, rules = LiveConfig(directory, settings), Rules()
        stack.push_async_callback(config.worker.close)
        rules.configure(settings.rules)
        client = await enter(Client())
        tasks = await enter(Tasks(store.feed.notify))
        forwarder = Forwarder(store, config, client, tasks)
        recovery = Recovery(store, config, forwarder)
        api = ControlApi(store, config, rules, forwarder, token)
        runner = api.runner(
            *SecretsApi(config, recovery, store.feed, tasks).routes(),
            *SendingApi(store, config, client, forwarder).routes(),
            *stack.enter_context(QueryApi(store)).routes(),
        )
        runner.app[ANY_HOST] = not is_loopback(host)
        control = await enter(listening(runner, host, port))
        bound = {"control": runner.addresses[0][:2]}
        address = Address(None, control, token.reveal(), os.getpid())
        yield Receiver(
            address, store, config, rules, client, tasks, forwarder, recovery, api, bound
        )


@asynccontextmanager
async def receiving(directory: Directory, sources: Sources) -> AsyncIterator[Receiver]:
    file = SettingsFile(sources)
    settings, control_port = sources.load(), ControlPort.of(sources.environment)
    prepare(directory, sources)
    async with AsyncExitStack() as stack:
        offline = offline_receiver(directory, settings, control_port)
        receiver = await stack.enter_async_context(offline)
        address, store, config, rules, client, tasks, forwarder, recovery, _, bound = receiver
        runner = delivery_runner(DeliveryHandler(store, config, rules, client, tasks), store.feed)
        config.verifier.warm_up()
        config.url = await stack.enter_async_context(
            listening(runner, settings.host, settings.port)
        )
        bound["delivery"] = runner.addresses[0][:2]
        stack.callback(_stop_stalling, config, rules)
        settings.check_routes(config.url)
        for message in sources.misspelled_variables(settings):
            store.feed.notify(message)
        tasks.spawn(recover_and_notify(recovery, store.feed))
        forwarder.follow_settings()
        tasks.spawn(store.watch_files())
        if sources.file:
            tasks.spawn(file.watch(config, rules, forwarder, recovery, store.feed))
        address = replace(address, url=config.url)
        stack.enter_context(address.publish(directory))
        yield receiver._replace(address=address)


def _stop_stalling(config: LiveConfig, rules: Rules) -> None:
    config.url = None
    rules.clear()
