"""Where the control port listens, and which token opens it."""

import secrets
from collections.abc import Mapping
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from hookwell.config.urls import is_loopback
from hookwell.errors import UsageError
from hookwell.senders.keyring import Secret

BIND, TOKEN, URL = "HOOKWELL_CONTROL", "HOOKWELL_CONTROL_TOKEN", "HOOKWELL_CONTROL_URL"
SHORTEST_TOKEN = 24
FEWEST_SYMBOLS = 8


class ControlPort(NamedTuple):
    host: str
    port: int
    token: Secret

    @classmethod
    def of(cls, environment: Mapping[str, Secret]) -> Self:
        host, port = _parse(environment[BIND].reveal()) if BIND in environment else ("127.0.0.1", 0)
        token = given_token(environment)
        if not is_loopback(host) and not (token and _is_strong(token.reveal())):
            raise UsageError(
                f"Whoever reaches {host} could read every event and sign with your secrets. Set "
                f"{TOKEN} to at least {SHORTEST_TOKEN} random characters, such as those of "
                "`openssl rand -hex 32`."
            )
        return cls(host, port, token or Secret(secrets.token_urlsafe(32)))


def given_token(environment: Mapping[str, Secret]) -> Secret | None:
    token = environment.get(TOKEN)
    if token and not (token.reveal().isascii() and token.reveal().isprintable()):
        raise UsageError(f"{TOKEN} must be one line of ASCII text.")
    return token


def _is_strong(token: str) -> bool:
    return len(token) >= SHORTEST_TOKEN and len(set(token)) >= FEWEST_SYMBOLS


def _parse(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.port is not None and parts.netloc == text:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(f"{text!r} is not HOST:PORT. Write it like 0.0.0.0:8790 or [::1]:8790.")
