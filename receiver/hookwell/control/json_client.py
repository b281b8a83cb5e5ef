"""Blocking calls to a JSON API. It imports no HTTP framework, so commands start quickly."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Generic, TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from hookwell.errors import HookwellError, NotRunning, StorageError, UsageError
from hookwell.render.text import clip, printable
from hookwell.senders.keyring import Secret

T = TypeVar("T")

_ERRORS = {400: UsageError, 503: StorageError}

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class UnexpectedAnswer(HookwellError):
    """The server answered, but it is not the one that we expected."""


class Stream(Generic[T]):
    """JSON lines as they come. Another thread may `close` it to end the iteration."""

    def __init__(
        self, connection: HTTPConnection, response: HTTPResponse, shape: type[T], lost: str
    ) -> None:
        self._connection, self._response, self._lost = connection, response, lost
        self._socket = connection.sock
        self._decode = msgspec.json.Decoder(shape).decode

    def __iter__(self) -> Iterator[T]:
        return map(self._decode, self.lines())

    def lines(self) -> Iterator[bytes]:
        try:
            while line := self._read_line():
                if line.startswith(b'{"failure":'):
                    failure = msgspec.json.decode(line)
                    raise _ERRORS.get(failure["status"], HookwellError)(failure["failure"])
                yield line
        finally:
            self._connection.close()

    def _read_line(self) -> bytes:
        try:
            # Unlike `readline`, `read` tells a connection that broke from a stream that ended.
            first = self._response.read(1)
            line = first and first + self._response.readline()
        except (OSError, HTTPException):
            raise NotRunning(self._lost) from None
        if line and not line.endswith(b"\n"):
            raise NotRunning(self._lost)
        return line

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


class JsonClient:
    def __init__(
        self, url: str, credentials: Mapping[str, Secret], lost: str, timeout: float | None = None
    ) -> None:
        """`credentials` are headers. `lost` is what to say when the server does not answer."""
        self._base, self._credentials = urlsplit(url), credentials
        self._lost, self._timeout = lost, timeout

    def call(
        self,
        method: str,
        path: str,
        shape: type[T],
        body: object = None,
        query: Struct | None = None,
    ) -> T:
        connection, response = self._open(method, path, body, query)
        try:
            return msgspec.json.decode(response.read(), type=shape)
        except (OSError, HTTPException):
            raise NotRunning(self._lost) from None
        except msgspec.DecodeError as error:
            problem = f"{method} {path} gave an unexpected answer ({error}). Check the URL."
            raise UnexpectedAnswer(printable(problem)) from None
        finally:
            connection.close()

    def stream(
        self,
        method: str,
        path: str,
        shape: type[T],
        body: object = None,
        query: Struct | None = None,
    ) -> Stream[T]:
        return Stream(*self._open(method, path, body, query), shape, self._lost)

    def _open(
        self, method: str, path: str, body: object, query: Struct | None
    ) -> tuple[HTTPConnection, HTTPResponse]:
        fields = asdict(query) if query else {}
        given = {
            name: str(value).lower() if type(value) is bool else value
            for name, value in fields.items()
            if value is not None
        }
        try:
            target = self._base.path.rstrip("/") + path + (f"?{urlencode(given)}" if given else "")
            content = None if body is None else msgspec.json.encode(body, enc_hook=Secret.reveal)
        except UnicodeError:
            raise UsageError("An argument holds bytes that are not text. Use UTF-8.") from None
        connect = HTTPSConnection if self._base.scheme == "https" else HTTPConnection
        connection = connect(self._base.netloc, timeout=self._timeout)
        try:
            headers = {name: value.reveal().encode() for name, value in self._credentials.items()}
            connection.request(method, target, content, headers)
            response = connection.getresponse()
            if response.status < 300:
                return connection, response
            problem = response.read()
        except (OSError, HTTPException, ValueError):
            connection.close()
            raise NotRunning(self._lost) from None
        connection.close()
        raise _ERRORS.get(response.status, HookwellError)(_explain(response.status, problem))


def _explain(status: int, body: bytes) -> str:
    try:
        return str(msgspec.json.decode(body)["error"])
    except (msgspec.DecodeError, LookupError, TypeError):
        return f"The answer was {status}: {clip(printable(body.decode(errors='replace')), 200)}"
