"""Puts a receiver together, and takes it apart in an order that loses nothing."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from aiohttp import web

from hookwell.config.address import Address, exclusive_use
from hookwell.config.directory import Directory
from hookwell.config.settings import Settings, Sources
from hookwell.control.http import SHUTDOWN_TIMEOUT, listening
from hookwell.control.server import ControlApi
from hookwell.errors import HookwellError
from hookwell.ingest import body
from hookwell.ingest.handler import DeliveryHandler
from hookwell.ingest.recovery import recover
from hookwell.outbound.forward import Forwarder, routes
from hookwell.render.text import plural
from hookwell.senders.keyring import Secret
from hookwell.store.core import Core

SETTINGS_CHECK = 0.25


class Receiver(NamedTuple):
    core: Core
    address: Address


@asynccontextmanager
async def maintaining(directory: Directory, settings: Settings) -> AsyncIterator[Receiver]:
    """A receiver with only a control port, unannounced, for work on a stopped one's data."""
    with exclusive_use(directory, "receiver", "Watch it with `hookwell tui`, stop it"):
        async with Core.open(directory, settings) as core:
            token = Secret(secrets.token_urlsafe(32))
            async with listening(ControlApi(core, token).runner(), "127.0.0.1", 0) as control:
                yield Receiver(core, Address(None, control, token.reveal(), os.getpid()))


@asynccontextmanager
async def receiving(directory: Directory, sources: Sources) -> AsyncIterator[Receiver]:
    stamp = _stamp(sources.file)
    settings = sources.load()
    async with AsyncExitStack() as stack:
        core, address = await stack.enter_async_context(maintaining(directory, settings))
        forwarder = Forwarder(core)
        port = listening(_delivery_runner(core), settings.host, settings.port)
        core.url = await stack.enter_async_context(port)
        stack.callback(_stop_stalling, core)
        forwarder.follow(routes(settings, core.url))
        core.spawn(_recover_and_tell(core))
        if sources.file:
            core.spawn(_reload(core, forwarder, sources, stamp))
        address = msgspec.structs.replace(address, url=core.url)
        stack.enter_context(address.publish(directory))
        yield Receiver(core, address)


def _delivery_runner(core: Core) -> web.ServerRunner:
    deliveries = DeliveryHandler(core)
    # A bare server has no router, so no path can miss.
    server = web.Server(
        deliveries.handle,
        handler_cancellation=True,
        auto_decompress=False,
        access_log=None,
        logger=body.parser_log(deliveries.refuse, core.feed.notify),
        max_line_size=body.MAX_HEADER,
        max_field_size=body.MAX_HEADER,
        max_headers=body.MAX_HEADERS,
        keepalive_timeout=body.HEAD_TIME,
    )
    return web.ServerRunner(server, shutdown_timeout=SHUTDOWN_TIMEOUT)


def _stop_stalling(core: Core) -> None:
    core.url = None
    core.rules.clear()
    core.release_stalls()


async def _recover_and_tell(core: Core) -> None:
    """A secret may have changed in the environment, or the subscriptions in the settings."""
    try:
        if recovered := await recover(core):
            core.feed.notify(f"Recovered {plural(recovered, 'event')} with the secrets now in use.")
    except HookwellError as error:
        retry = "`hookwell secret set` or a restart tries again."
        core.feed.notify(f"Rejected deliveries could not be judged again. {error} Then {retry}")


def _stamp(path: Path | None) -> tuple[int, ...] | None:
    """Changes with the file, also when an editor saves it by renaming another over it."""
    try:
        stat = path.stat() if path else None
    except OSError:
        return None
    return stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size)


async def _reload(
    core: Core, forwarder: Forwarder, sources: Sources, applied: tuple[int, ...] | None
) -> None:
    seen = applied
    while True:
        await asyncio.sleep(SETTINGS_CHECK)
        # Only a file that has stood still since the last look: a save may be half done.
        before, seen = seen, _stamp(sources.file)
        if seen == applied or seen != before:
            continue
        applied, old = seen, core.settings
        try:
            settings = sources.load()
            table = routes(settings, core.url or "")
            core.configure(settings)
        except HookwellError as error:
            core.feed.notify(f"The old settings stay in force. {error}")
            continue
        forwarder.follow(table)
        moved = (old.host, old.port) != (settings.host, settings.port)
        restart = " A new host or port needs a restart." if moved else ""
        core.feed.notify(f"Applied {sources.file}.{restart}")
        await _recover_and_tell(core)
