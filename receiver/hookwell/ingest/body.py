"""Reading a request off the wire, within the limits."""

import asyncio

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from hookwell.config.settings import Limits
from hookwell.model import Request
from hookwell.render.units import format_duration, format_size
from hookwell.senders.base import Rejection
from hookwell.senders.verifier import too_large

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
