"""Epoch as a sender."""

from typing import Any

from hookwell.emulator import EPOCH
from hookwell.payload import jsontext
from hookwell.senders.catalog import built_in

SENDER = built_in()[EPOCH]


def event_name(notification: dict[str, Any]) -> str:
    return SENDER.extraction.event_name(SENDER.draft(jsontext.dump({"notification": notification})))
