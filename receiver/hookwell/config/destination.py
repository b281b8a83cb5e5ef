"""The user's app: its URL, and the headers and TLS options for it."""

import hashlib
import re
import ssl
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, urlsplit

from msgspec import Struct

from hookwell.config.urls import check_url
from hookwell.errors import UsageError
from hookwell.http_messages import HEADER_NAME
from hookwell.render.mask import is_credential, mask_url

_FRAMING = ("connection", "content-length", "transfer-encoding")


class Destination(Struct, frozen=True):
    url: str
    headers: tuple[tuple[str, str], ...] = ()
    insecure: bool = False
    ca_file: str | None = None

    @property
    def name(self) -> str:
        """How it is stored and shown. Credentials are masked, and a fragment is added where
        needed to tell two apps at one address apart."""
        masked, query = mask_url(self.url), urlsplit(self.url).query
        hosts = [value for name, value in self.headers if name.lower() == "host"]
        marks = [f"host={quote(host, ':')}" for host in hosts]
        hidden = [
            (n.lower(), v) for n, v in self.headers if v not in hosts and not is_credential(n, v)
        ]
        if hidden or urlsplit(masked).query != query:
            marks.append(hashlib.sha256(f"{query}{hidden or ''}".encode()).hexdigest()[:4])
        return f"{masked}#{'&'.join(marks)}" if marks else masked

    def __repr__(self) -> str:
        return f"Destination({self.name!r})"


class Target(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A destination as the user gives it: in flags, in a route, or to the control port."""

    to: str | None = None
    headers: dict[str, str] = {}
    insecure: bool | None = None
    ca_file: str | None = None

    def destination(self, url: str, known: Iterable[Destination] = ()) -> Destination:
        """Check the URL. If it is that of a `known` destination, start from that one's options."""
        checked = check_url(url)
        same = (one for one in known if url.strip() == one.name or checked == one.url)
        return self.over(next(same, Destination(checked)))

    def over(self, base: Destination) -> Destination:
        """That destination, with whatever options are given here."""
        given = {name.strip(): value.strip() for name, value in self.headers.items()}
        for name, value in given.items():
            if not re.fullmatch(HEADER_NAME, name) or name.lower() in _FRAMING:
                raise UsageError(f"Cannot add a header named {name!r}.")
            if not value.isprintable():
                raise UsageError(f"The value of {name} must be one line of text.")
        kept = [pair for pair in base.headers if pair[0].lower() not in map(str.lower, given)]
        ca_file = str(Path(self.ca_file).expanduser().absolute()) if self.ca_file else base.ca_file
        insecure = base.insecure if self.insecure is None else self.insecure
        if ca_file:
            tls_context(insecure, ca_file)
        return Destination(base.url, (*kept, *given.items()), insecure, ca_file)


@lru_cache
def tls_context(insecure: bool, ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Local authorities often leave out extensions that Python 3.13 began to insist on.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        if ca_file:
            context.load_verify_locations(cadata=Path(ca_file).read_text("ascii", "ignore"))
    except (OSError, ValueError) as error:
        unreadable = isinstance(error, OSError) and not isinstance(error, ssl.SSLError)
        problem = getattr(error, "strerror", "") if unreadable else "it holds no certificate"
        raise UsageError(f"Cannot use {ca_file}: {problem}. Name a CA's PEM file.") from None
    return context
