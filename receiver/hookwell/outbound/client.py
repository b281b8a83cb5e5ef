"""The outbound HTTP client. It sends the request that it is given and adds nothing."""

import asyncio
import os
import time
from typing import Self, TypedDict

import aiohttp
from msgspec import Struct
from multidict import CIMultiDict
from yarl import URL

from hookwell.model import CONNECTION_HEADERS, Request, decode_headers, is_success
from hookwell.render.text import clip, printable
from hookwell.render.units import format_duration

MAX_ANSWER = 2**20
CONNECT_TIMEOUT = 5
_AUTOMATIC = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")


class Summary(TypedDict):
    """What every report of an answer has."""

    status: int | None
    error: str | None
    duration: float
    body: str


class Answer(Struct, frozen=True):
    sent: float
    duration: float
    status: int | None = None
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""
    error: str | None = None
    connected: bool = True

    @property
    def ok(self) -> bool:
        return is_success(self.status)

    @property
    def text(self) -> str:
        return self.body[:65536].decode(errors="replace")

    @property
    def summary(self) -> Summary:
        return Summary(status=self.status, error=self.error, duration=self.duration, body=self.text)


class Client:
    def __init__(self, *, keep_alive: bool = False) -> None:
        """Without keep-alive, a failure to connect proves that the request never arrived."""
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=not keep_alive),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=_AUTOMATIC,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_TIMEOUT),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def send(self, request: Request, url: str, timeout: float | None) -> Answer:
        """Never raises for a failure on the way: that is an answer with an error."""
        sent, started = time.time(), time.perf_counter()
        try:
            async with (
                asyncio.timeout(timeout),
                self._session.request(
                    request.method,
                    URL(url, encoded=True),
                    headers=_headers(request),
                    data=aiohttp.BytesPayload(request.body) if request.body else None,
                    allow_redirects=False,
                ) as response,
            ):
                try:
                    body = await response.content.readexactly(MAX_ANSWER)
                except asyncio.IncompleteReadError as whole:
                    body = whole.partial
        except (aiohttp.ClientError, OSError, ValueError) as error:
            unreached = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
            return Answer(
                sent,
                time.perf_counter() - started,
                error=_describe(error, timeout),
                connected=not isinstance(error, unreached),
            )
        headers = tuple(decode_headers(response.raw_headers))
        return Answer(sent, time.perf_counter() - started, response.status, headers, body)


async def is_listening(url: str) -> bool:
    """Whether a server is there. A proxy with nothing behind it connects, then hangs up at once."""
    address = URL(url)
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT):
            reader, writer = await asyncio.open_connection(address.host, address.port)
    except OSError:
        return False
    try:
        async with asyncio.timeout(0.2):
            return bool(await reader.read(1))
    except TimeoutError:
        return True
    except OSError:
        return False
    finally:
        writer.close()


def _headers(request: Request) -> CIMultiDict[str]:
    # aiohttp keeps repeated headers only if they are spelled alike.
    spellings: dict[str, str] = {}
    return CIMultiDict(
        (spellings.setdefault(name.lower(), name), value)
        for name, value in decode_headers(request.headers)
        if name.lower() not in CONNECTION_HEADERS
    )


def _describe(error: Exception, timeout: float | None) -> str:
    match error:
        case aiohttp.ConnectionTimeoutError():
            return f"no connection in {CONNECT_TIMEOUT} s"
        case TimeoutError() if timeout:
            return f"no answer in {format_duration(timeout)}"
        case aiohttp.ClientConnectorDNSError():
            return "the host's name was not found"
        case aiohttp.ClientSSLError():
            return "TLS failed: check the certificate, or use http://"
        case aiohttp.ServerDisconnectedError():
            return "the connection was closed without an answer"
        case aiohttp.ClientResponseError() | aiohttp.ClientPayloadError():
            return "the answer was not valid HTTP"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
    return clip(printable(str(error)), 200) or type(error).__name__
