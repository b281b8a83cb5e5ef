"""Reading a request off the wire, within the limits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from hookwell.config.settings import Limits
from hookwell.http_messages import UNREAD, Request
from hookwell.render.units import format_duration, format_size
from hookwell.senders.rejection import Rejection, too_large
from hookwell.senders.worker import HUGE

MAX_HEADER = 64 * 2**10
MAX_HEADERS = 256
KEPT_OF_REFUSED = 64 * 2**10
_VERSIONS = {(1, 1): "1.1", (1, 0): "1.0"}


class UnreadRequest(Exception):
    """A request that was not read whole. Its start is kept, to show what it was."""

    def __init__(self, request: Request, rejection: Rejection, status: int | None) -> None:
        self.request, self.rejection = request, rejection
        self.status = status
        """None when the sender has gone."""


def as_request(http: web.BaseRequest, body: bytes) -> Request:
    if len(http.raw_headers) > MAX_HEADERS:  # Early releases of aiohttp 3.13 let them through.
        raise UnreadRequest(UNREAD, too_many_headers(), 400)
    target = http.raw_path.encode(errors="surrogateescape")
    version = _VERSIONS.get(http.version) or "{}.{}".format(*http.version)
    return Request(http.method, target, http.raw_headers, body, version)


class BodyReader:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._in_flight = 0

    @asynccontextmanager
    async def read(self, http: web.BaseRequest, limits: Limits) -> AsyncIterator[IO[bytes]]:
        """The body, positioned at its end. A huge one waits on disk until its turn comes."""
        size = 0

        def refusal(rejection: Rejection, status: int | None) -> UnreadRequest:
            body.seek(0)
            return UnreadRequest(as_request(http, body.read(KEPT_OF_REFUSED)), rejection, status)

        def incomplete(what: str) -> Rejection:
            seen = f"{what} after {format_size(size)} of the body"
            return Rejection("incomplete", f"{seen}: check the sender and any tunnel on the way.")

        async def fill() -> None:
            nonlocal size
            if (length := http.content_length or 0) > limits.body:
                raise refusal(too_large(f"of {length:,} bytes is over", limits.body), 413)
            if http.headers.get("Expect", "").lower() == "100-continue":
                await http.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                http.writer.output_size = 0
            async for chunk in http.content.iter_any():
                size += len(chunk)
                self._in_flight += len(chunk)
                body.write(chunk)
                if size > limits.body:
                    raise refusal(too_large("is over", limits.body), 413)
                # Small bodies always get in, so that large ones cannot crowd them out.
                if self._in_flight > limits.in_flight and size > KEPT_OF_REFUSED:
                    raise refusal(_crowded(limits), 503)

        with SpooledTemporaryFile(HUGE, dir=str(self._scratch)) as body:
            try:
                try:
                    async with asyncio.timeout(limits.read_time):
                        await fill()
                except TimeoutError:
                    time_limit = format_duration(limits.read_time)
                    raise refusal(
                        incomplete(f"The read time of {time_limit} ran out"), 408
                    ) from None
                except (ConnectionError, asyncio.CancelledError):
                    raise refusal(incomplete("The connection ended"), None) from None
                except (web.RequestPayloadError, HttpProcessingError):
                    raise refusal(incomplete("The chunked encoding broke off"), 400) from None
                except OSError as error:
                    raise UnreadRequest(as_request(http, b""), _no_room(error), 503) from None
                yield body
            finally:
                self._in_flight -= size


def too_many_headers() -> Rejection:
    return Rejection(
        "too-large",
        f"Its headers are over the limit of {MAX_HEADERS} lines of "
        f"{format_size(MAX_HEADER)} each: send fewer or shorter ones.",
    )


def _crowded(limits: Limits) -> Rejection:
    return Rejection(
        "too-large",
        f"The bodies in flight are over the limit of {format_size(limits.in_flight)} together: "
        "send fewer at once, or raise `in_flight` under [limits] in hookwell.toml.",
    )


def _no_room(error: OSError) -> Rejection:
    problem = f"Its body could not be kept in the data directory ({error.strerror})"
    return Rejection("incomplete", f"{problem}: check that disk.")
