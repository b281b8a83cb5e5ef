"""The demo's stand-in for the user's app. It has two bugs, and the demo fixes one."""

import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import jwt
from aiohttp import web


class DemoApp:
    def __init__(self) -> None:
        self.url = ""
        self.fixed = False

    async def webhook(self, request: web.Request) -> web.Response:
        claims = jwt.decode(await request.read(), options={"verify_signature": False})
        try:
            return web.json_response(self.handle(claims["notification"]))
        except KeyError:
            trace = traceback.format_exc(limit=-1).replace(__file__, "app.py")
            return web.Response(status=500, text=trace)

    def handle(self, notification: dict[str, Any]) -> dict[str, Any]:
        data = notification["data"]
        if self.fixed:  # Only status notifications name their event.
            data.setdefault("event", notification["namespace"])
        event = data["event"]
        if event == "checkout.refunded":
            return {"handled": event, "refund_reason": data["reason"]}
        return {"handled": event}


@asynccontextmanager
async def running() -> AsyncIterator[DemoApp]:
    app, routes = DemoApp(), web.Application()
    routes.router.add_post("/webhooks", app.webhook)
    runner = web.AppRunner(routes, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        app.url = f"http://localhost:{runner.addresses[0][1]}/webhooks"
        yield app
    finally:
        await runner.cleanup()
