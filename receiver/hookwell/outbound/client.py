"""The outbound HTTP client. It sends the request that it is given, and follows no redirect."""

import asyncio
import base64
import os
import socket
import ssl
import time
from collections import defaultdict
from contextlib import closing
from secrets import token_hex
from typing import Literal, Self, TypedDict
from urllib.parse import unquote_to_bytes, urlsplit

import h11
from msgspec import Struct
from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.config.urls import destination_url
from hookwell.http_messages import Request, decode_headers, end_to_end, is_success
from hookwell.outbound.connection import CONNECT_TIMEOUT, Connection
from hookwell.render.mask import SHORTEST_ECHO, credentials_in, mask_echoes, mask_request
from hookwell.render.text import clip, printable
from hookwell.render.units import format_duration, format_size

MAX_ANSWER = 8 * 2**20
SUMMARY_LENGTH = 2**16

Failure = Literal["unreachable", "dropped", "timeout", "invalid"]
"""Only a request that was `unreachable` is known not to have arrived."""


class Summary(TypedDict):
    """The fields that every report of an answer has."""

    status: int | None
    error: str | None
    duration: float
    body: str


class Answer(Struct):
    request: Request
    """As it was sent, with the destination's own credentials masked."""
    sent: float
    duration: float = 0
    status: int | None = None
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""
    whole_text: str = ""
    """The body as text. A debug page may echo the request, so credentials are masked."""
    failure: Failure | None = None
    """Why there is no status."""
    error: str | None = None

    @property
    def ok(self) -> bool:
        return is_success(self.status)

    @property
    def text(self) -> str:
        return self.whole_text[:SUMMARY_LENGTH]

    @property
    def summary(self) -> Summary:
        return Summary(status=self.status, error=self.error, duration=self.duration, body=self.text)

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)


class Client:
    def __init__(self, *, keep_alive: bool = False) -> None:
        """Without keep-alive, a failure to connect proves that the request never arrived."""
        self.name = f"hookwell-{token_hex(4)}"
        """Lets a receiver notice that a request has come from itself."""
        self._keep_alive = keep_alive
        self._idle: defaultdict[Destination, list[Connection]] = defaultdict(list)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for connections in self._idle.values():
            for connection in connections:
                connection.close()

    async def send(self, request: Request, to: Destination, timeout: float | None) -> Answer:
        """A network failure does not raise: it gives an answer with an error."""
        outgoing, shown, secrets = _addressed(request, to, self._keep_alive)
        answer, started, connection = Answer(shown, time.time()), time.perf_counter(), None
        try:
            async with asyncio.timeout(timeout):
                connection = self._take_idle(to) or await Connection.open(to)
                connection.send(outgoing)
                await _read(connection, answer)
        except (OSError, h11.ProtocolError) as error:
            answer.status = None
            answer.failure, answer.error = _describe(error, to, connection, timeout)
        finally:
            if connection and self._keep_alive and connection.prepare_for_reuse():
                self._idle[to].append(connection)
            elif connection:
                connection.close()
        answer.duration = time.perf_counter() - started
        if secrets:
            answer.body = mask_echoes(answer.body, secrets)
            answer.headers = tuple(
                (n, mask_echoes(v.encode(), secrets).decode()) for n, v in answer.headers
            )
        echoes = credentials_in(outgoing) if len(answer.body) >= SHORTEST_ECHO else ()
        answer.whole_text = mask_echoes(answer.body, echoes).decode(errors="replace")
        return answer

    def marked(self, request: Request) -> Request:
        """Add a Via header, so that we can tell if the request loops back to us."""
        return replace(request, headers=(*request.headers, (b"Via", f"1.1 {self.name}".encode())))

    def has_marked(self, request: Request) -> bool:
        name = self.name.encode()
        return any(name in value and key.lower() == b"via" for key, value in request.headers)

    def _take_idle(self, to: Destination) -> Connection | None:
        while self._keep_alive and self._idle[to]:
            if not (connection := self._idle[to].pop()).closed:
                return connection
        return None


async def why_unreachable(to: Destination) -> str | None:
    """None if a server is listening. A port forwarder with no app behind it hangs up at once."""
    try:
        with closing(await Connection.open(to)) as connection:
            return None if await connection.stays_open(0.2) else "it hangs up at once"
    except OSError as error:
        return _why_not_connected(error, to)


def _addressed(
    request: Request, to: Destination, keep_alive: bool
) -> tuple[Request, Request, set[bytes]]:
    """Returns the request to send, a copy with the destination's secrets masked, and those
    secrets."""
    url = urlsplit(destination_url(to.url, request))
    credentials, _, host = url.netloc.rpartition("@")
    own = [(name.encode(), value.encode()) for name, value in to.headers]
    if credentials:
        pair = unquote_to_bytes(credentials if ":" in credentials else f"{credentials}:")
        own.append((b"Authorization", b"Basic " + base64.b64encode(pair)))
    if b"host" not in (name.lower() for name, _ in own):
        own.insert(0, (b"Host", host.encode() if host.isascii() else host.encode("idna")))
    overridden = {name.lower() for name, _ in own}
    rest = [
        (n, v.strip(b" \t")) for n, v in end_to_end(request.headers) if n.lower() not in overridden
    ]
    if request.body or request.method not in ("GET", "HEAD", "OPTIONS"):
        rest.append((b"Content-Length", b"%d" % len(request.body)))
    if not keep_alive:
        rest.append((b"Connection", b"close"))
    target = (f"{url.path}?{url.query}" if url.query else url.path).encode()
    masked = mask_request(Request(target=target, headers=tuple(own)))
    secrets = credentials_in(Request(target=to.url.encode(), headers=tuple(own)))
    if credentials:
        secrets.add(unquote_to_bytes(url.password or url.username or ""))
    return (
        Request(request.method, target, (*own, *rest), request.body),
        Request(request.method, masked.target, (*masked.headers, *rest), request.body),
        secrets,
    )


async def _read(connection: Connection, answer: Answer) -> None:
    body = bytearray()
    while not isinstance(event := await connection.next_event(), h11.EndOfMessage):
        if isinstance(event, h11.Response):
            answer.status = event.status_code
            answer.headers = tuple(decode_headers(event.headers.raw_items()))
        elif isinstance(event, h11.Data):
            body += event.data
        elif not isinstance(event, h11.InformationalResponse):
            raise h11.RemoteProtocolError("no answer")
        if len(body) > MAX_ANSWER:
            answer.error = f"its answer was cut at the limit of {format_size(MAX_ANSWER)}"
            break
    answer.body = bytes(body[:MAX_ANSWER])


def _describe(
    error: Exception, to: Destination, connection: Connection | None, timeout: float | None
) -> tuple[Failure, str]:
    if connection is None:
        return "unreachable", _why_not_connected(error, to)
    if isinstance(error, TimeoutError):
        return "timeout", f"no answer in {format_duration(timeout or 0)}"
    if isinstance(error, h11.LocalProtocolError):
        return "invalid", "the request has a header or a path that HTTP does not allow"
    if not connection.answered:
        return "dropped", "the connection was closed without an answer"
    if connection.closed and "complete" in str(error):
        return "invalid", "the connection was closed in the middle of the answer"
    return "invalid", "the answer was not valid HTTP: if the app speaks TLS, use https://"


def _why_not_connected(error: Exception, to: Destination) -> str:
    match error:
        case TimeoutError():
            return f"no connection in {CONNECT_TIMEOUT} s: check the address"
        case socket.gaierror():
            return "the host name was not found: check its spelling"
        case ssl.SSLCertVerificationError():
            problem = printable(error.verify_message).rstrip(".")
            return f"its certificate is not trusted ({problem}): add --ca-file FILE, or --insecure"
        case ConnectionRefusedError() if urlsplit(to.url).hostname in ("127.0.0.1", "::1"):
            return "connection refused: start the app, or try localhost, which covers IPv4 and IPv6"
        case ConnectionRefusedError():
            return "connection refused: start the app, or check its port"
        case ssl.SSLError() | ConnectionResetError() if to.url.startswith("https"):
            return "TLS failed: if the app speaks plain HTTP, use http://"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
    return clip(printable(str(error)), 200) or type(error).__name__
