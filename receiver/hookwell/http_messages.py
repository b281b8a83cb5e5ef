"""HTTP requests and replies, as they are stored and sent."""

import re
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Self
from urllib.parse import quote_from_bytes

from msgspec import Struct
from msgspec.structs import replace

Headers = tuple[tuple[bytes, bytes], ...]

HEADER_NAME = r"[A-Za-z0-9_!#$%&'*+.^`|~-]+"
_CONNECTION_HEADERS = frozenset({
    b"connection", b"content-length", b"expect", b"host", b"keep-alive", b"proxy-authorization",
    b"proxy-connection", b"te", b"trailer", b"transfer-encoding", b"upgrade",
    b"accept-encoding",  # Without it, an answer comes back readable.
})  # fmt: skip
RECEIVER_HEADER = "Hookwell-Receiver"
"""On a forwarding receiver's answers, so that it can tell when it has forwarded to itself."""
_PRINTABLE_ASCII = bytes(range(0x21, 0x7F))
_ODD_BYTE = re.compile(rb"[^!-~]")


def is_success(status: int | None) -> bool:
    return status is not None and 200 <= status < 300


def _as_ascii(part: bytes) -> str:
    return quote_from_bytes(part, _PRINTABLE_ASCII) if _ODD_BYTE.search(part) else part.decode()


def decode_headers(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[str, str]]:
    return [
        (name.decode(errors="replace"), value.decode(errors="replace")) for name, value in headers
    ]


def end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    """Drop the headers that belong to one connection, and those that `Connection` names."""
    headers = tuple(headers)
    named = b",".join(value for name, value in headers if name.lower() == b"connection")
    dropped = _CONNECTION_HEADERS.union(name.strip() for name in named.lower().split(b","))
    return tuple(header for header in headers if header[0].lower() not in dropped)


class Request(Struct, frozen=True, gc=False):
    """An HTTP request as it crossed the wire. Everything else derives from these bytes."""

    method: str = "POST"
    target: bytes = b"/"
    headers: Headers = ()
    body: bytes = b""
    version: str = "1.1"

    @property
    def head(self) -> bytes:
        """The request line and the header lines."""
        line = b"%b %b HTTP/%b" % (self.method.encode(), self.target, self.version.encode())
        return b"\r\n".join([line, *map(b": ".join, self.headers)])

    @classmethod
    def from_head(cls, head: bytes, body: bytes) -> Self:
        line, *header_lines = head.split(b"\r\n")
        method, _, rest = line.partition(b" ")
        target, _, version = rest.rpartition(b" HTTP/")
        headers = tuple(header.partition(b": ")[::2] for header in header_lines)
        return cls(method.decode(), target, headers, body, version.decode())

    @property
    def path(self) -> str:
        return _as_ascii(self.target.partition(b"?")[0])

    @property
    def query(self) -> str:
        return _as_ascii(self.target.partition(b"?")[2])

    def header(self, name: str) -> str | None:
        wanted = name.lower().encode()
        for key, value in self.headers:
            if key.lower() == wanted:
                return value.decode(errors="replace").strip()
        return None

    def with_headers(self, changes: Mapping[str, str | None]) -> Self:
        """A copy with these headers set, or removed where the value is None.

        One that is there already keeps its place and its spelling.
        """
        pending = {name.lower().encode(): (name.encode(), value) for name, value in changes.items()}
        changed, headers = set(pending), []
        for name, value in self.headers:
            if name.lower() not in changed:
                headers.append((name, value))
            elif new := pending.pop(name.lower(), (name, None))[1]:
                headers.append((name, new.encode()))
        headers += [(name, new.encode()) for name, new in pending.values() if new]
        return replace(self, headers=tuple(headers))

    def with_body(self, body: bytes) -> Self:
        return replace(self, body=body)


UNREAD = Request("-", b"-")
"""Stands for a request of which nothing could be kept."""


class Reply(Struct, frozen=True):
    """The headers and body of an answer."""

    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""

    @classmethod
    def plain(cls, text: bytes) -> Self:
        return cls((("Content-Type", "text/plain"),), text)

    @classmethod
    def refusal(cls, reason: str) -> Self:
        """A sender learns the reason's code and no more."""
        return cls.plain(f"{reason}\n".encode())

    @classmethod
    def usual(cls, status: int) -> Self:
        """The default reply for a status."""
        return cls.plain(_PHRASES.get(status, b""))

    def as_http_200(self, more: Mapping[str, str]) -> bytes:
        """The whole response as it crosses the wire, with `more` headers."""
        headers = [*self.headers, ("Content-Length", len(self.body)), *more.items()]
        lines = ["HTTP/1.1 200 OK", *(f"{name}: {value}" for name, value in headers), "", ""]
        return "\r\n".join(lines).encode() + self.body

    def guarded(self) -> Self:
        """Add headers that keep a browser from rendering a sender's echoed text as a page."""
        names = {name.lower() for name, _ in self.headers}
        guards = (
            ("Content-Type", "text/plain; charset=utf-8"),
            ("X-Content-Type-Options", "nosniff"),
        )
        return replace(
            self, headers=(*self.headers, *(g for g in guards if g[0].lower() not in names))
        )


_PHRASES = {status.value: status.phrase.lower().encode() + b"\n" for status in HTTPStatus}
