"""Guessing a request's id, name and message, when no definition says where they are."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hookwell.senders.message import Message

# In order of preference, in lower case and without `_` or `-`.
_IDS = ("eventid", "deliveryid", "notificationid", "id")
_NAMES = (
    *("eventtype", "eventname", "webhookevent", "type", "event", "topic", "objectkind"),
    *("recordtype", "notificationtype", "action", "command"),
)
_LAST_RESORT_NAMES = ("status", "messagestatus", "smsstatus", "callstatus", "paymentstatus")
_MESSAGES = ("message", "summary", "title", "subject", "text", "description")
ID_HEADER = re.compile(rb"idempotency-key|ce-id|x-(.+-)?(delivery|delivery-id|event-id)", re.I)
_NAME_HEADER = re.compile(rb"ce-type|x-(.+-)?(event|event-type|event-name|event-key|topic)", re.I)
_ENVELOPES = ("event", "notification", "meta")
_MAX_KEYS = 200


def guess_id(message: Message) -> Any:
    return _header(message, ID_HEADER) or _field(_levels(message, _ENVELOPES), _IDS, (str, int))


def guess_name(message: Message) -> str:
    levels = list(_levels(message, (*_ENVELOPES, "data")))
    root = next(iter(message.document)) if is_xml(message) else None
    name = _header(message, _NAME_HEADER) or _field(levels, _NAMES) or root
    return str(name or _field(levels[:1], _LAST_RESORT_NAMES) or message.request.path)


def guess_message(message: Message) -> Any:
    if isinstance(text := message.document, str):
        return text.strip().partition("\n")[0].strip()
    return _field(_levels(message, _ENVELOPES), _MESSAGES)


def is_xml(message: Message) -> bool:
    return bool(message.payload and message.payload.format == "xml")


def _header(message: Message, name: re.Pattern[bytes]) -> str | None:
    values = (value for key, value in message.request.headers if name.fullmatch(key))
    return next((value.decode(errors="replace") for value in values), None)


def _levels(message: Message, envelopes: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """The payload's top level, and then the objects under the usual wrapper keys."""
    top = next(iter(message.document.values())) if is_xml(message) else message.document
    pending = [top]
    for level in pending:
        if isinstance(level, dict):
            keys = islice(level, _MAX_KEYS)
            fields = {re.sub("[_@-]", "", key[:40].lower()): level[key] for key in keys}
            yield fields
            pending += (fields[name] for name in envelopes if name in fields)


def _field(levels: Any, names: tuple[str, ...], kinds: tuple[type, ...] = (str,)) -> Any:
    values = (level.get(name) for level in levels for name in names)
    return next((value for value in values if type(value) in kinds and value != ""), None)
