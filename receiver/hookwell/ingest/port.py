"""The HTTP server of the delivery port, and the limits on a request's head."""

import logging

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError, LineTooLong

from hookwell.http_messages import UNREAD
from hookwell.ingest.body import MAX_HEADER, MAX_HEADERS, UnreadRequest, too_many_headers
from hookwell.ingest.handler import DeliveryHandler
from hookwell.render.text import clip, printable
from hookwell.senders.rejection import Rejection
from hookwell.store.feed import Feed

HEAD_TIME = 75
"""How long a connection may take to send its next request's head."""
SHUTDOWN_TIMEOUT = 0.1
"""aiohttp waits twice this for a handler at shutdown, and then cancels it."""


def delivery_runner(handler: DeliveryHandler, feed: Feed) -> web.ServerRunner:
    logger = logging.Logger("hookwell.http")
    logger.addHandler(_ParserErrors(handler, feed))
    # A bare server has no router, so no path can miss.
    server = web.Server(
        handler.handle,
        handler_cancellation=True,
        auto_decompress=False,
        access_log=None,
        logger=logger,
        max_line_size=MAX_HEADER,
        max_field_size=MAX_HEADER,
        max_headers=MAX_HEADERS,
        keepalive_timeout=HEAD_TIME,
    )
    return web.ServerRunner(server, shutdown_timeout=SHUTDOWN_TIMEOUT)


class _ParserErrors(logging.Handler):
    """A request that aiohttp's parser refuses reaches no handler, and shows only in its log."""

    def __init__(self, handler: DeliveryHandler, feed: Feed) -> None:
        super().__init__()
        self._handler, self._feed = handler, feed

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, HttpProcessingError):
            self._handler.record_unread(UnreadRequest(UNREAD, _unparsed(error), 400))
        elif error and record.levelno >= logging.ERROR:
            name = type(error).__name__
            self._feed.notify(f"A request failed with {name}. This is a bug in Hookwell.")


def _unparsed(error: HttpProcessingError) -> Rejection:
    if isinstance(error, LineTooLong) or "Too many headers" in error.message:
        return too_many_headers()
    seen = clip(printable(error.message.strip().partition("\n")[0].rstrip(":")), 100)
    return Rejection(
        "malformed", f"It is not valid HTTP ({seen}): if the sender uses https://, use http://."
    )
