"""Addresses that the user gives."""

import ipaddress
from urllib.parse import quote, urlsplit, urlunsplit

from hookwell.errors import UsageError
from hookwell.http_messages import Request
from hookwell.render.mask import mask_url


def check_url(url: str) -> str:
    """The URL, ready to send to. `localhost:3000/hook` is taken as http."""
    url = url.strip()
    complete = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(complete)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
        usable = usable and parts.hostname is not None and bool(parts.hostname.encode("idna"))
    except ValueError:
        usable = False
    # Without a scheme, only a port tells an address from a typing mistake.
    if not usable or " " in parts.netloc or (complete != url and parts.port is None):
        shown = "That" if "@" in url else repr(mask_url(url))
        raise UsageError(f"{shown} is not an HTTP URL. Write it like http://localhost:3000/hook.")
    path, query = (quote(part, safe="%/:?#[]@!$&'()*+,;=~") for part in (parts.path, parts.query))
    return urlunsplit((parts.scheme, parts.netloc, path, query, ""))


def destination_url(destination: str, request: Request) -> str:
    """Exactly the URL given, plus the request's query. With no path, it takes the request's."""
    parts = urlsplit(destination)
    path = parts.path or (request.path if request.path.startswith("/") else "/")
    query = "&".join(filter(None, (parts.query, request.query)))
    return urlunsplit((parts.scheme, parts.netloc, path, query, ""))


def resolved_url(destination: str, path: str) -> str:
    """Which of the user's handlers a request to that path ends up at."""
    parts = urlsplit(destination)
    own_path = parts.path or (path if path.startswith("/") else "/")
    return urlunsplit((parts.scheme, parts.netloc, own_path, parts.query, parts.fragment))


def is_local_name(host: str) -> bool:
    return f".{host.rstrip('.')}".endswith(".localhost")


def is_loopback(host: str | None) -> bool:
    try:
        return is_local_name(host or "") or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def http_url(host: str, port: int) -> str:
    """Where a server bound to this address can be reached from this machine."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def same_server(url: str, other: str) -> bool:
    first, second = urlsplit(url), urlsplit(other)
    hosts = first.hostname, second.hostname
    return first.port == second.port and (hosts[0] == hosts[1] or all(map(is_loopback, hosts)))
