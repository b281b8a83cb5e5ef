"""A receiver that runs elsewhere, such as in another container."""

from collections.abc import Mapping, Sequence
from typing import Any, Self
from urllib.parse import urlsplit

from msgspec import msgpack

from hookwell.config.address import Address
from hookwell.config.control import TOKEN, URL, given_token
from hookwell.config.urls import check_url, http_url, is_loopback
from hookwell.control.json_client import JsonClient, UnexpectedAnswer
from hookwell.control.messages import Status
from hookwell.errors import NotRunning, UsageError
from hookwell.senders.keyring import Secret
from hookwell.store.schema import EVENTS

STATUS_TIMEOUT = 5


class RemoteReceiver:
    def __init__(self, url: str, token: Secret) -> None:
        self.url, self._token = check_url(url).rstrip("/"), token
        if "@" in urlsplit(self.url).netloc:
            raise UsageError(f"{URL} takes no user name or password. Set {TOKEN}.")
        self.missing = f"No receiver answers at {self.url}. Start it, or check {URL}."
        credentials = {"Authorization": Secret(f"Bearer {token.reveal()}")}
        self._api = JsonClient(self.url, credentials, self.missing)
        self._api_with_timeout = JsonClient(self.url, credentials, self.missing, STATUS_TIMEOUT)

    @classmethod
    def named_in(cls, environment: Mapping[str, Secret]) -> Self | None:
        if URL not in environment:
            return None
        if not (token := given_token(environment)):
            raise UsageError(f"{URL} is set. Set {TOKEN} too, to the receiver's token.")
        return cls(environment[URL].reveal(), token)

    def address(self) -> Address | None:
        try:
            delivery = urlsplit(self._api_with_timeout.call("GET", "/status", Status).url or "")
        except NotRunning:
            return None
        except UnexpectedAnswer:
            raise UsageError(
                f"{self.url} is not the control port of this release of Hookwell. Set {URL} to "
                "the address that the receiver was given with --control."
            ) from None
        # Its loopback address is not ours, so assume that both its ports are on the same host.
        host, there = delivery.hostname or "", urlsplit(self.url).hostname or ""
        host = there if is_loopback(host) and not is_loopback(there) else host
        return Address(http_url(host, delivery.port or 80), self.url, self._token.reveal(), 0)

    def rows(self, sql: str, params: Sequence[Any]) -> list[Any]:
        """MessagePack, as JSON has no bytes."""
        query = msgpack.encode((EVENTS.digest, sql, params))
        answer = self._api.call("POST", "/query", bytes, query)
        return msgpack.decode(answer, type=list[tuple[Any, ...]])
