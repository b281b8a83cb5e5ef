"""A sender described in the settings file."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hookwell.errors import UsageError
from hookwell.model import HEADER_NAME
from hookwell.render.units import parse_duration
from hookwell.senders.hmac_sender import SIGNED_PART, HmacSender


class Description(Struct, frozen=True, forbid_unknown_fields=True):
    header: str
    algorithm: Literal["sha1", "sha256", "sha384", "sha512"] = "sha256"
    encoding: Literal["hex", "base64"] = "hex"
    prefix: str = ""
    signed: str = "{body}"
    timestamp: str | None = None
    tolerance: Annotated[float, Meta(gt=0)] | str = 300
    id: str | None = None
    event: str | None = None
    message: str | None = None


class Custom(HmacSender):
    timeout = 10
    retry_waits = (1, 2, 4)

    def __init__(self, name: str, description: Description) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
            raise UsageError("Use letters, digits, - and _ for a sender's name.")
        if not re.fullmatch(HEADER_NAME, description.header, re.ASCII):
            raise UsageError(f"{description.header!r} is not the name of a header.")
        parts = set(SIGNED_PART.findall(description.signed))
        if "body" not in parts or parts - {"body", "timestamp", "id"}:
            raise UsageError("`signed` must hold {body}, and may hold {timestamp} and {id}.")
        for part in parts - {"body"}:
            if getattr(description, part) is None:
                raise UsageError(f'`signed` holds {{{part}}}: add {part} = "header:NAME".')
        self.name = self.title = name
        self.markers = self.signature_headers = (description.header,)
        self.algorithm, self.encoding = description.algorithm, description.encoding
        self.prefix, self.signed = description.prefix, description.signed
        self.timestamp_from = _places(description.timestamp)
        self.id_from = _places(description.id)
        self.name_from = _places(description.event)
        self.message_from = _places(description.message)
        if description.timestamp:
            self.tolerance = parse_duration(str(description.tolerance))


def _places(place: str | None) -> tuple[str, ...]:
    if place is None:
        return ()
    kind, _, name = (part.strip() for part in place.partition(":"))
    normal = f"{kind.lower()}:{name}"
    if not re.fullmatch(rf"header:{HEADER_NAME}|body:.+", normal, re.ASCII):
        raise UsageError(f'{place!r} is not a place. Write "header:NAME" or "body:dotted.path".')
    return (normal,)
