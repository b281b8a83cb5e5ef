"""Sending an answer, or breaking the connection on purpose."""

import asyncio
import socket
import struct
from contextlib import suppress
from functools import cache

from aiohttp import web

from hookwell.faults.plan import Step
from hookwell.http_messages import Reply
from hookwell.model import NewAttempt

_NOT_HTTP = b"\x00\xffthis is not HTTP\r\n\r\n"


def finish(http: web.BaseRequest, attempt: NewAttempt) -> web.Response:
    """Do what the attempt's record says was done."""
    if (status := attempt.status) is None:
        return break_off(http, attempt.outcome)
    if attempt.reply is None:
        return web.Response(status=status, body=_usual_body(status), content_type="text/plain")
    return as_response(status, attempt.reply)


def as_response(status: int, reply: Reply) -> web.Response:
    reply = reply.guarded()
    return web.Response(status=status, body=reply.body, headers=reply.headers)


@cache
def _usual_body(status: int) -> bytes:
    return Reply.usual(status).body


def break_off(http: web.BaseRequest, outcome: str) -> web.Response:
    """End the connection with a reset, with garbage, or with nothing at all."""
    if transport := http.transport:
        if outcome == "reset":
            # Closing with a linger time of zero makes the kernel send RST.
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            transport.abort()
        elif outcome == "garbage":
            transport.write(_NOT_HTTP)
        http.protocol.force_close()
    return web.Response()  # aiohttp needs one, and finds no connection to send it on.


async def pause(seconds: float | None, released: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await released.wait()


async def drip(
    http: web.BaseRequest, step: Step, reply: Reply | None, released: asyncio.Event
) -> bytes:
    """Send a 200 byte by byte. The last byte is returned, to be sent once the end is on disk."""
    reply = reply.guarded() if reply else Reply.usual(200)
    whole = reply.as_http_200({"Connection": "close"})
    for position in range(len(whole) - 1):
        write(http, whole[position : position + 1])
        await pause(step.delay / (len(whole) - 1), released)
    return whole[-1:]


def write(http: web.BaseRequest, data: bytes) -> None:
    if http.transport and not http.transport.is_closing():
        http.transport.write(data)
