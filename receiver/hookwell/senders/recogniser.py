"""What gives a sender away. It is read from a definition, without building the sender."""

from contextlib import suppress

from hookwell.model import Request
from hookwell.payload import formats, jsontext
from hookwell.senders.definition import Definition, as_list
from hookwell.senders.message import Condition, Field, Message, Place

AUTHORIZATION = "authorization"
"""Anyone may send this header, so it tells least."""


class Recogniser:
    def __init__(self, definition: Definition) -> None:
        self.markers = [Place(place) for place in as_list(definition.recognise)]
        """Any of these makes a request a candidate."""
        self._conditions = [Condition(text) for text in as_list(definition.requires)]
        self._needs_payload = any(one.place.kind == "body" for one in self._conditions)
        carriers = [f"header:{header}" for header in as_list(definition.header)]
        carriers += as_list(definition.place)
        if definition.verify == "basic":
            carriers = carriers or [f"header:{AUTHORIZATION}"]
        if definition.verify != "none":
            places = [Place(place) for place in carriers]
            telling = [p for p in places if p.kind == "header" and p.name.lower() != AUTHORIZATION]
            self.markers += telling if self.markers else places
        self.marker_headers = _header_names(self.markers)
        others = [*as_list(definition.id), *as_list(definition.event)]
        others += (f"header:{extra.header}" for extra in definition.also_signs)
        self.headers = self.marker_headers | _header_names(Field(others).places)
        """All that it is known to send. The more of them a request has, the likelier it is."""

    @property
    def is_specific(self) -> bool:
        return bool(self._conditions)

    def fit(self, request: Request, message: Message | None = None) -> bool:
        """Whether the request has all that the sender `requires`. `message` is it, decoded."""
        if not self._conditions:
            return True
        message = message or (decoded(request) if self._needs_payload else Message(request))
        return all(condition.holds(message) for condition in self._conditions)


def decoded(request: Request, json_field: str = "") -> Message:
    message = Message(request, None, json_field)
    with suppress(jsontext.TooDeep):
        message.payload = formats.decode(request, json_field)
    return message


def _header_names(places: list[Place]) -> frozenset[bytes]:
    names = {place.name.lower() for place in places if place.kind == "header"}
    return frozenset(name.encode() for name in names - {AUTHORIZATION})
