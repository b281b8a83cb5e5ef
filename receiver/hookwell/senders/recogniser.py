"""The headers and fields that identify a sender's requests, read from its definition."""

from contextlib import suppress

from hookwell.http_messages import Request
from hookwell.payload import formats, jsontext
from hookwell.senders.definition import Definition, as_list
from hookwell.senders.message import Condition, Field, Message, Place

AUTHORIZATION = "authorization"
"""Too many senders use this header for it to identify one."""


class Recogniser:
    def __init__(self, definition: Definition) -> None:
        self.markers = [Place(place) for place in as_list(definition.recognise)]
        """A request with a value in any of these places may be from this sender."""
        self._conditions = [Condition(text) for text in as_list(definition.requires)]
        self._needs_payload = any(one.place.kind == "body" for one in self._conditions)
        locations = [f"header:{header}" for header in as_list(definition.header)]
        locations += as_list(definition.place)
        if definition.verify == "basic":
            locations = locations or [f"header:{AUTHORIZATION}"]
        if definition.verify != "none":
            places = [Place(place) for place in locations]
            distinctive = [
                p for p in places if p.kind == "header" and p.name.lower() != AUTHORIZATION
            ]
            self.markers += distinctive if self.markers else places
        self.marker_headers = _header_names(self.markers)
        others = [*as_list(definition.id), *as_list(definition.event)]
        others += (f"header:{extra.header}" for extra in definition.also_signs)
        self.headers = self.marker_headers | _header_names(Field(others).places)
        """All its known headers. The more of them a request has, the likelier this sender is."""

    @property
    def has_conditions(self) -> bool:
        return bool(self._conditions)

    def matches(self, request: Request, message: Message | None = None) -> bool:
        """Whether the `requires` conditions hold. Pass `message` if it is decoded already."""
        if not self._conditions:
            return True
        message = message or (decode_message(request) if self._needs_payload else Message(request))
        return all(condition.holds(message) for condition in self._conditions)


def decode_message(request: Request, json_field: str = "") -> Message:
    message = Message(request, None, json_field)
    with suppress(jsontext.TooDeep):
        message.payload = formats.decode(request, json_field)
    return message


def _header_names(places: list[Place]) -> frozenset[bytes]:
    names = {place.name.lower() for place in places if place.kind == "header"}
    return frozenset(name.encode() for name in names - {AUTHORIZATION})
