"""One HTTP/1.1 connection. It is built on h11, which passes headers on byte for byte."""

import asyncio
import ssl
from typing import Self, cast
from urllib.parse import urlsplit

import h11

from hookwell.config.destination import Destination, tls_context
from hookwell.config.urls import is_local_name
from hookwell.http_messages import Request

CONNECT_TIMEOUT = 5


class Connection(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self) -> None:
        self._http = h11.Connection(h11.CLIENT, max_incomplete_event_size=2**20)
        self._activity = asyncio.Event()
        self.closed = False
        self.answered = False
        """At least one byte of an answer to the latest request has arrived."""

    @classmethod
    async def open(cls, to: Destination) -> Self:
        """Raises OSError."""
        url = urlsplit(to.url)
        host, secure = url.hostname or "", url.scheme == "https"

        async def connect(address: str) -> Self:
            _, connection = await asyncio.get_running_loop().create_connection(
                cls,
                address,
                url.port or (443 if secure else 80),
                ssl=tls_context(to.insecure, to.ca_file) if secure else None,
                server_hostname=host if secure else None,
            )
            return connection

        async with asyncio.timeout(CONNECT_TIMEOUT):
            if not is_local_name(host):
                return await connect(host)
            # Many resolvers do not know *.localhost, or give only one of these addresses.
            try:
                return await connect("127.0.0.1")
            except ConnectionRefusedError as refused:
                try:
                    return await connect("::1")
                except OSError as error:  # This machine may have no IPv6.
                    raise error if isinstance(error, ssl.SSLError) else refused from None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.answered = True
        self._http.receive_data(data)
        self._activity.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        self._http.receive_data(b"")
        self._activity.set()

    def send(self, request: Request) -> None:
        """Raises h11.LocalProtocolError."""
        self.answered = False
        head = h11.Request(method=request.method, target=request.target, headers=[*request.headers])
        pieces = [self._http.send(head)]
        pieces += self._http.send_with_data_passthrough(h11.Data(request.body)) or ()
        self._http.send(h11.EndOfMessage())
        if not self.closed:
            self._transport.writelines(filter(None, pieces))

    async def next_event(self) -> object:
        """Raises h11.RemoteProtocolError."""
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._activity.clear()
            await self._activity.wait()
        return event

    async def stays_open(self, seconds: float) -> bool:
        try:
            await asyncio.wait_for(self._activity.wait(), seconds)
        except TimeoutError:
            return True
        return self.answered

    def prepare_for_reuse(self) -> bool:
        """Returns whether the connection can carry another request."""
        if reusable := self._http.our_state is self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
        return reusable and not self.closed

    def close(self) -> None:
        self._transport.abort()
