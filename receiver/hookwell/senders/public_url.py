"""The URL that a sender called. Some senders sign it, and behind a tunnel it is not ours."""

import re
from urllib.parse import urlsplit

from hookwell.http_messages import Request

FORWARDING_HEADERS = ("Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Forwarded-Port")
_PORT = re.compile(r":[0-9]+$")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def candidates(request: Request, configured: str | None) -> list[str]:
    """Possible URLs, likeliest first. Senders differ on keeping the port and a lone slash."""
    target = request.target.decode(errors="replace")
    urls = [_public(configured, target)] if configured else []
    host = _forwarded(request, "host") or request.header("Host") or "localhost"
    bare, stated = _PORT.sub("", host), _forwarded(request, "proto").lower()
    for scheme in [stated] if stated in _USUAL_PORTS else ["https", "http"]:
        port = request.header("X-Forwarded-Port")
        hosts = host, bare, bare + (f":{port}" if port else _USUAL_PORTS[scheme])
        urls += (f"{scheme}://{one}{target}" for one in hosts)
    if request.path == "/":
        urls += [re.sub(r"(?<=[^/])/(?=\?|$)", "", url, count=1) for url in urls]
    return list(dict.fromkeys(urls))


def to_sign(url: str, configured: str | None) -> str:
    """The URL to sign when sending to `url`: its public form, or it without credentials."""
    parts = urlsplit(url)
    target = (parts.path or "") + "?" * bool(parts.query) + parts.query
    if configured and not url.startswith(configured):
        return _public(configured, target)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{target}"


def _public(configured: str, target: str) -> str:
    """Adds the path to `public_url`, unless that has a path which does not end in a slash."""
    if configured.endswith("/") or not urlsplit(configured).path:
        return configured.rstrip("/") + target
    query = target.partition("?")[2]
    return f"{configured.partition('?')[0]}?{query}" if query else configured


def _forwarded(request: Request, what: str) -> str:
    """Each proxy adds its own value, so the first is the public one."""
    if value := request.header(f"X-Forwarded-{what}"):
        return value.partition(",")[0].strip()
    first = (request.header("Forwarded") or "").partition(",")[0]
    found = re.search(rf'(?:^|;)\s*{what}="?([^";]+)', first, re.IGNORECASE)
    return found[1].strip() if found else ""
