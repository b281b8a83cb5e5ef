"""Masking whatever looks like a credential. Signatures and ids are not secret, and stay."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote, unquote_to_bytes

from msgspec.structs import replace

from hookwell.http_messages import Reply, Request
from hookwell.model import Forward

MASK = "***"

_SECRET_NAME = re.compile(
    r"token|secret|passw|passphrase|passcode|credential|cookie|session|bearer|jwt|assertion"
    r"|auth(?!or(?:-|$)|ority)|key(?:s|\d*)(?:-|$)|verif-hash|(?:^|-)(?:pass|pwd?|psk)(?:-|$)"
)
_PUBLIC_NAME = re.compile(
    r"(?:signature|hmac|digest)(?!.*(?:secret|key|token|password)$)"
    r"|idempoten|challenge|www-authenticate|public-key"
    r"|(?:^|-)(?:event|issue|project|routing|partition|dedupe?|websocket)-key$"
    r"|-(?:id|type|algo|algorithm|version|timestamp)$"
)
_SECRET_IN_QUERY = ("code", "sig")
"""As parameters, these are how Azure passes keys."""
_SECRET_VALUE = re.compile(
    r"(?:bearer|basic) \S|(?:[sr]k_live|[sr]k_test|whsec|gh[pousr]|github_pat)_\w"
    r"|(?:sk|glpat|xox.)-\w",
    re.IGNORECASE,
)
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;?\s]+)=((?:[^&;#\s]|;(?![^=&;\s]++=))+)")
_USER = re.compile(r"(?<=//)([^/?#\s:]*+:(?!@))?[^/?#\s]*@")
SHORTEST_ECHO = 6
"""A shorter value could appear in a text by chance."""


def is_credential(name: str, value: str = "") -> bool:
    words = re.sub(r"[^a-z0-9]+", "-", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower())
    secret_name = _SECRET_NAME.search(words) and not _PUBLIC_NAME.search(words)
    return bool(secret_name or _SECRET_VALUE.match(value))


@lru_cache(256)
def _roles(proof: str) -> dict[str, str]:
    """An attempt's `proof`, as the role of each header, `query:NAME` and `body:PATH` in it."""
    entries = (entry.partition(":") for entry in proof.split())
    return {place if ":" in place else place.lower(): role for role, _, place in entries}


def mask_url(url: str, proof: str = "") -> str:
    """A URL, or text with URLs in it, without passwords and secret parameters."""

    def parameter(found: re.Match[str]) -> str:
        name = unquote(found[1])
        if role := _roles(proof).get(f"query:{name}"):
            secret = role == "credential"
        else:
            secret = name.lower() in _SECRET_IN_QUERY or is_credential(name, unquote(found[2]))
        return f"{found[1]}={MASK}" if secret else found[0]

    url = _USER.sub(rf"\1{MASK}@", url) if "@" in url else url
    return _PARAMETER.sub(parameter, url) if "?" in url else url


def mask_header(name: str, value: str, proof: str = "") -> str:
    """`proof` is an attempt's: what its sender says of a header overrules any guess."""
    if role := _roles(proof).get(name.lower()):
        return value if role == "signature" else MASK
    return MASK if value and is_credential(name, value) else mask_url(value, proof)


def mask_fields(text: str, proof: str) -> str:
    """JSON or a form, without the tokens that `proof` says are in the body."""
    for place, role in _roles(proof).items():
        if role == "credential" and place.startswith("body:"):
            name = re.escape(place.removeprefix("body:").rpartition(".")[2])
            value = r'"(?:[^"\\]|\\.)*+"|[0-9]+'
            text = re.sub(rf'("{name}"\s*:\s*)(?:{value})', rf'\1"{MASK}"', text)
            text = re.sub(rf'((?:^|&){name}=)[^&"]*', rf"\1{MASK}", text)
    return text


def mask_headers(headers: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    return tuple((name, mask_header(name, value)) for name, value in headers)


def mask_request(request: Request, proof: str = "") -> Request:
    # Latin-1 takes any bytes there and back.
    headers = tuple(
        (
            name,
            mask_header(name.decode("latin-1"), value.decode("latin-1"), proof).encode("latin-1"),
        )
        for name, value in request.headers
    )
    target = mask_url(request.target.decode("latin-1"), proof).encode("latin-1")
    body = request.body
    if "credential:body:" in proof:
        body = mask_fields(body.decode("latin-1"), proof).encode("latin-1")
        # A body that is compressed, XML or UTF-16 may hold the token unmasked, so hide it all.
        is_json = body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in b"{[" and b"\0" not in body
        body = body if is_json or body != request.body else MASK.encode()
    return replace(request, target=target, headers=headers, body=body)


def mask_reply(reply: Reply) -> Reply:
    return Reply(mask_headers(reply.headers), reply.body)


def mask_forward(forward: Forward, proof: str = "") -> Forward:
    request = forward.request and mask_request(forward.request, proof)
    return replace(forward, headers=mask_headers(forward.headers), request=request)


def credentials_in(request: Request) -> set[bytes]:
    """The credentials in the request's head, in the forms in which an app might echo them."""
    masked = mask_request(replace(request, body=b""))
    found = {
        part
        for (_, value), (_, shown) in zip(request.headers, masked.headers, strict=True)
        if shown == MASK.encode()
        for part in (value, value.rpartition(b" ")[2])
    }
    for name, value in _PARAMETER.findall(request.target.decode("latin-1")):
        if mask_url(f"?{name}={value}").endswith(MASK):
            found |= {value.encode("latin-1"), unquote_to_bytes(value)}
    return found


def mask_echoes(text: bytes, credentials: Iterable[bytes]) -> bytes:
    for credential in sorted(credentials, key=len, reverse=True):
        if len(credential) >= SHORTEST_ECHO:
            text = text.replace(credential, MASK.encode())
    return text
