"""What the control port and the emulator's port share: binding, guarding, and JSON errors."""

import errno
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from hookwell.config.urls import http_url, is_loopback
from hookwell.errors import HookwellError, StorageError, UsageError
from hookwell.ingest.port import SHUTDOWN_TIMEOUT
from hookwell.render import views
from hookwell.senders.keyring import Secret

T = TypeVar("T")

ANY_HOST = web.AppKey("any_host", bool)
"""Set when the port is open to other machines, which may call it by any host name."""


@asynccontextmanager
async def listening(runner: web.BaseRunner, host: str, port: int) -> AsyncIterator[str]:
    """Serve until the block ends. Yields the URL."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        server = socket.create_server((host, port), family=family)
    except (OSError, ValueError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        if number == errno.EADDRINUSE:
            problem = "is in use. Stop what is listening there, or choose another with --port"
            raise HookwellError(f"Port {port} {problem} (0 picks a free one).") from None
        cause = os.strerror(number) if number > 0 else "no such address"
        raise HookwellError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --host or --port."
        ) from None
    await runner.setup()
    try:
        await web.SockSite(runner, server, backlog=4096).start()
        yield http_url(*server.getsockname()[:2])
    finally:
        await runner.cleanup()


def private_runner(
    routes: list[web.RouteDef], authenticate: Callable[[web.Request], object], max_body: int
) -> web.AppRunner:
    app = web.Application(middlewares=[_guard(authenticate)], client_max_size=max_body)
    app.add_routes(routes)
    return web.AppRunner(
        app, handler_cancellation=True, shutdown_timeout=SHUTDOWN_TIMEOUT, access_log=None
    )


def _guard(authenticate: Callable[[web.Request], object]) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            # A web page can make a browser send here, but not with our Host and without its Origin.
            host = request.headers.get("Host", "")
            known = _is_local(host) or request.app.get(ANY_HOST)
            if not known or request.headers.get("Origin") not in (None, f"http://{host}"):
                raise web.HTTPForbidden(text="This port serves only programs on this machine.")
            authenticate(request)
            return await handler(request)
        except web.HTTPError as error:
            return reply({"error": error.text}, error.status)
        except HookwellError as error:
            return reply({"error": str(error)}, error_status(error))

    return guard


def _is_local(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname)
    except ValueError:
        return False


def error_status(error: HookwellError) -> int:
    return 400 if isinstance(error, UsageError) else 503 if isinstance(error, StorageError) else 404


def reply(value: object, status: int = 200) -> web.Response:
    return web.Response(status=status, body=views.encode(value), content_type="application/json")


async def read_body(request: web.Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(
            await request.read() or b"{}", type=shape, dec_hook=Secret.decode
        )
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise UsageError(f"Bad request body: {error}.") from None


def read_query(request: web.Request, shape: type[T]) -> T:
    try:
        return msgspec.convert(dict(request.query), shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"Bad query: {error}.") from None
