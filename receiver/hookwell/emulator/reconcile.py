"""Comparing an API's list of notifications with what is stored here."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct

from hookwell.config.urls import check_url, is_loopback
from hookwell.emulator import EPOCH
from hookwell.emulator.client import EpochClient
from hookwell.emulator.sender import event_name
from hookwell.errors import UsageError
from hookwell.senders.keyring import Secret
from hookwell.senders.labels import as_label, as_message
from hookwell.store.reader import Reader


class Gap(Struct, frozen=True):
    id: str
    name: str
    message: str
    problem: Literal["never arrived", "rejected"]


def client_for(url: str, key: Secret | None) -> EpochClient:
    url = check_url(url)
    if key is None:
        raise UsageError("Put the API's key in the HOOKWELL_API_KEY environment variable.")
    if not url.startswith("https:") and not is_loopback(urlsplit(url).hostname):
        raise UsageError(
            "Over http:// the API key would cross the network unprotected. Use https://."
        )
    return EpochClient(url, key)


def compare(api: EpochClient, reader: Reader, scope: Mapping[str, Any]) -> Iterator[Gap | None]:
    """For each notification in scope, what is wrong, or None if a genuine copy is stored."""
    for notification in api.notifications():
        if any(value not in (None, notification.get(name)) for name, value in scope.items()):
            continue
        id = as_label(notification.get("id"))
        copies = reader.copies(EPOCH, id)
        if True in copies:
            yield None
        else:
            about = event_name(notification), as_message(notification.get("message"))
            yield Gap(id, *about, "rejected" if copies else "never arrived")
