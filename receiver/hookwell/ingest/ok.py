"""The usual answer, 200 on a connection that stays open, written as ready-made bytes.

aiohttp would build the same bytes for each delivery. Skipping that raises the rate by a tenth.
"""

import time
from email.utils import formatdate
from functools import lru_cache

from aiohttp import HttpVersion11, web
from aiohttp.http import SERVER_SOFTWARE

from hookwell.http_messages import Reply
from hookwell.model import NewAttempt


def fits(http: web.BaseRequest, attempt: NewAttempt) -> bool:
    return (
        attempt.status == 200
        and attempt.reply is None
        and http.method != "HEAD"
        and http.version == HttpVersion11
        and http.keep_alive
        and (transport := http.transport) is not None
        and not transport.is_closing()
        # If the sender is not reading its answers, aiohttp must hold it back.
        and not transport.get_write_buffer_size()
    )


class _Ok(web.StreamResponse):
    keep_alive = True

    async def prepare(self, request: web.BaseRequest) -> None:
        assert request.transport
        request.transport.write(_bytes(int(time.time())))

    async def write_eof(self, data: bytes = b"") -> None:
        pass


OK = _Ok()


@lru_cache(1)
def _bytes(now: int) -> bytes:
    date = formatdate(now, usegmt=True)
    return Reply.usual(200).as_http_200({"Date": date, "Server": SERVER_SOFTWARE})
