"""Reading a request off the wire, within the limits."""

import asyncio
import logging
from collections.abc import Callable

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError, LineTooLong

from hookwell.config.settings import Limits
from hookwell.model import UNREAD, Request
from hookwell.render.text import clip, printable
from hookwell.render.units import format_duration, format_size
from hookwell.senders.base import Rejection
from hookwell.senders.verifier import too_large

MAX_HEADER = 64 * 2**10
MAX_HEADERS = 256
HEAD_TIME = 75
"""How long a connection may take to send its next request's head."""
KEPT_OF_REFUSED = 64 * 2**10
_VERSIONS = {(1, 1): "1.1", (1, 0): "1.0"}


class UnreadRequest(Exception):
    """A request that was not read whole. Its start is kept, to show what it was."""

    def __init__(self, request: Request, rejection: Rejection, status: int | None) -> None:
        self.request, self.rejection = request, rejection
        self.status = status
        """None when the sender has gone."""


def as_request(http: web.BaseRequest, body: bytes) -> Request:
    target = http.raw_path.encode(errors="surrogateescape")
    version = _VERSIONS.get(http.version) or "{}.{}".format(*http.version)
    return Request(http.method, target, http.raw_headers, body, version)


class BodyReader:
    def __init__(self) -> None:
        self.in_flight = 0

    async def read(self, http: web.BaseRequest, limits: Limits) -> Request:
        """Read a body that did not come with its head. `release` it once it is answered."""
        chunks: list[bytes] = []
        size = 0

        def refusal(rejection: Rejection, status: int | None) -> UnreadRequest:
            self.in_flight -= size
            start = b"".join(chunks[:1000])[:KEPT_OF_REFUSED]
            return UnreadRequest(as_request(http, start), rejection, status)

        def incomplete(what: str) -> Rejection:
            seen = f"{what} after {format_size(size)} of the body"
            return Rejection("incomplete", f"{seen}: check the sender and any tunnel on the way.")

        if (http.content_length or 0) > limits.body:
            raise refusal(too_large(f"of {http.content_length:,} bytes is over", limits.body), 413)
        try:
            async with asyncio.timeout(limits.read_time):
                if http.headers.get("Expect", "").lower() == "100-continue":
                    await http.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                    http.writer.output_size = 0
                async for chunk in http.content.iter_any():
                    chunks.append(chunk)
                    size += len(chunk)
                    self.in_flight += len(chunk)
                    if size > limits.body:
                        raise refusal(too_large("is over", limits.body), 413)
                    # Small bodies always get in, so that large ones cannot crowd them out.
                    if self.in_flight > limits.in_flight and size > KEPT_OF_REFUSED:
                        raise refusal(_crowded(limits), 503)
        except TimeoutError:
            time_limit = format_duration(limits.read_time)
            raise refusal(incomplete(f"The read time of {time_limit} ran out"), 408) from None
        except (ConnectionError, asyncio.CancelledError):
            raise refusal(incomplete("The connection ended"), None) from None
        except (web.RequestPayloadError, HttpProcessingError):
            raise refusal(incomplete("The chunked encoding broke off"), 400) from None
        return as_request(http, b"".join(chunks))

    def release(self, request: Request) -> None:
        self.in_flight -= len(request.body)


def _crowded(limits: Limits) -> Rejection:
    return Rejection(
        "too-large",
        f"The bodies in flight are over the limit of {format_size(limits.in_flight)} together: "
        "send fewer at once, or raise `in_flight` under [limits] in hookwell.toml.",
    )


def parser_log(
    refuse: Callable[[UnreadRequest], object], notify: Callable[[str], None]
) -> logging.Logger:
    """A request that aiohttp's parser refuses reaches no handler. Its log is the only witness."""

    class ParserErrors(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            error = record.exc_info[1] if record.exc_info else None
            if isinstance(error, HttpProcessingError):
                refuse(UnreadRequest(UNREAD, _unparsed(error), 400))
            elif error and record.levelno >= logging.ERROR:
                notify(f"A request failed with {type(error).__name__}. This is a bug in Hookwell.")

    logger = logging.Logger("hookwell.http")
    logger.addHandler(ParserErrors())
    return logger


def _unparsed(error: HttpProcessingError) -> Rejection:
    if isinstance(error, LineTooLong) or "Too many headers" in error.message:
        return Rejection(
            "too-large",
            f"Its headers are over the limit of {MAX_HEADERS} lines of "
            f"{format_size(MAX_HEADER)} each: send fewer or shorter ones.",
        )
    seen = clip(printable(error.message.strip().partition("\n")[0].rstrip(":")), 100)
    return Rejection(
        "malformed", f"It is not valid HTTP ({seen}): if the sender uses https://, use http://."
    )
