"""A client of Epoch's webhook API as the emulator serves it."""

from collections.abc import Iterator
from typing import Self
from urllib.parse import quote

import msgspec

from hookwell.config.address import Address
from hookwell.config.directory import Directory
from hookwell.control.client import Control
from hookwell.control.json_client import JsonClient
from hookwell.emulator import EPOCH, scenarios
from hookwell.emulator.messages import EmitQuery, Page
from hookwell.emulator.scenarios import DeliveryFaults, Notification
from hookwell.errors import NotRunning
from hookwell.model import Json
from hookwell.payload import jsontext
from hookwell.senders.keyring import Secret

PAGE = 1000
_TIMEOUT = 600  # A call that waits for its deliveries may sit through every retry.


class EpochClient:
    def __init__(self, url: str, key: Secret) -> None:
        self.url = url
        lost = f"{url} does not answer. Check the URL, or start `hookwell emulate`."
        self._api = JsonClient(url, {"x-api-key": key}, lost, _TIMEOUT)

    @classmethod
    def find(cls, directory: Directory, key: Secret | None = None) -> Self:
        if address := Address.published(directory, "emulator"):
            return cls(address.control, key or Secret(address.token))
        raise NotRunning(f"No emulator is running for {directory.path}. Start `hookwell emulate`.")

    def subscribe(
        self, url: str, resource_type: str | None = None, namespace: str | None = None
    ) -> Json:
        """Returns the subscription with its `id` and `secret`. It has yet to be verified."""
        body = {"url": url, "resource_type": resource_type, "namespace": namespace}
        return self._api.call("POST", "/webhooks", Json, body)

    def adopt(self, url: str, id: str, secret: str) -> Json:
        """Subscribe and verify a URL whose app has a subscription's id and secret already."""
        self._api.call("POST", "/_emulate/webhooks", Json, {"url": url, "id": id, "secret": secret})
        return self.verify(id)

    def subscriptions(self) -> Iterator[Json]:
        return self._pages("/webhooks")

    def change(self, id: str, **changes: object) -> Json:
        return self._api.call("PATCH", _webhook(id), Json, changes)

    def verify(self, id: str) -> Json:
        return self._api.call("POST", _webhook(id) + "/verify", Json)

    def rotate(self, id: str) -> str:
        """Returns the new secret."""
        return str(self._api.call("POST", _webhook(id) + "/rotate-secret", Json)["secret"])

    def deliveries(self, id: str) -> list[Json]:
        """A log for each attempt, newest first."""
        return list(self._pages(_webhook(id) + "/deliveries"))

    def notifications(self) -> Iterator[Json]:
        return self._pages("/notifications")

    def emit(self, notification: Notification, *, wait: bool = True) -> Json:
        """With `wait`, it returns once delivery has ended, and `deliveries` says how."""
        body = msgspec.Raw(jsontext.dump(notification).encode())
        return self._api.call("POST", "/_emulate/notifications", Json, body, EmitQuery(wait))

    def play(
        self,
        name: str,
        *,
        duplicate: float = 0,
        drop: float = 0,
        reorder: bool = False,
        seed: int | None = None,
    ) -> list[Json]:
        """Emit a scenario or a sample, each notification once the one before has been delivered."""
        notifications = DeliveryFaults(duplicate, drop, reorder, seed).apply(scenarios.load(name))
        return [self.emit(notification) for notification in notifications]

    def connect(self, receiver: Control) -> str:
        """Subscribe the receiver, give it the secret, and verify. Returns the subscription's id."""
        url, known = str(receiver.address.url), receiver.status().secrets
        adopted = self._api.call("GET", "/_emulate/webhooks", list[Json])
        subscriptions = (*adopted, *self.subscriptions())
        earlier = (one["id"] for one in subscriptions if f"{EPOCH}/{one['id']}" in known)
        if id := next(earlier, ""):  # Connecting twice must not deliver everything twice.
            self.change(id, url=url, active=True)
            if all(one["id"] != id for one in adopted):  # An app's own secret must stay.
                receiver.enter_secret(Secret(self.rotate(id)), EPOCH, id)
        else:
            subscription = self.subscribe(url)
            id = subscription["id"]
            receiver.enter_secret(Secret(subscription.pop("secret")), EPOCH, id)
        self.verify(id)
        return str(id)

    def disconnect(self, url: str, *, but: str) -> None:
        """Stop all other subscriptions to a URL, so that nothing is delivered there twice."""
        for subscription in self.subscriptions():
            if subscription["url"] == url and subscription["id"] != but:
                self.change(subscription["id"], active=False)

    def _pages(self, path: str) -> Iterator[Json]:
        """Until a page brings nothing new: a server may cap its pages, or ignore the paging."""
        seen: set[str] = set()
        offset = 0
        while True:
            page = self._api.call("GET", path, list[Json], query=Page(PAGE, offset))
            if not (fresh := [item for item in page if str(item.get("id")) not in seen]):
                return
            seen.update(str(item.get("id")) for item in fresh)
            offset += len(page)
            yield from fresh


def _webhook(id: str) -> str:
    return f"/webhooks/{quote(id, safe='')}"
