"""An event to send, wherever it comes from: a sample, the user's own payload, or a capture."""

import uuid
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hookwell.errors import HookwellError, UsageError
from hookwell.http_messages import Request
from hookwell.payload.formats import Payload
from hookwell.render.text import printable, read_text
from hookwell.senders import DEFAULT_SENDER, catalog, samples
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender

MAX_INFLATED = 2**28

BodyFormat = Literal["form", "form-field", "xml", "text"]
_CONTENT_TYPES: dict[BodyFormat, str] = {
    "form": "application/x-www-form-urlencoded",
    "form-field": "application/x-www-form-urlencoded",
    "xml": "application/xml",
    "text": "text/plain",
}


class Drafted(NamedTuple):
    sender: "Sender"
    draft: Message
    notes: list[str]
    """Warnings about likely mistakes."""


class Outgoing(Struct, frozen=True, forbid_unknown_fields=True):
    sample: str | None = None
    payload: str | None = None
    """JSON text."""
    request: Request | None = None
    """A captured request."""
    sender: str | None = None
    event: str | None = None
    id: str | None = None
    new_id: bool = False
    subscription: str | None = None
    set: list[str] = []
    format: BodyFormat | None = None
    """The body's format, if it is not the sender's usual one."""

    @property
    def sender_name(self) -> str:
        if self.sender or self.sample is None:
            return (self.sender or DEFAULT_SENDER).strip().lower()
        return samples.locate(self.sample).parent.name

    def sender_in(self, known: "Mapping[str, Sender]") -> "Sender":
        return self._locate(known)[0]

    def _locate(self, known: "Mapping[str, Sender]") -> "tuple[Sender, Path | None]":
        """A sender that is `like` a built-in one has that one's samples."""
        named = catalog.choose(known, self.sender) if self.sender else None
        if self.sample is None:
            return named or known[DEFAULT_SENDER], None
        owner = (named.definition.like or named.name) if named else None
        path = samples.locate(self.sample, owner)
        if named and path.parent.name != owner:
            title = known[path.parent.name].title
            raise UsageError(f"That sample is {title}'s. Leave out --sender.")
        return named or known[path.parent.name], path

    def draft(
        self, known: "Mapping[str, Sender]", default_subscription: str | None = None
    ) -> Drafted:
        """`default_subscription` also replaces a captured one, which may be someone else's."""
        if [self.sample, self.payload, self.request].count(None) != 2:
            raise UsageError("Give either a sample or a payload.")
        sender, path = self._locate(known)
        if self.request:
            draft = _read_captured(sender, self.request)
        else:
            draft = sender.draft(read_text(path) if path else self.payload or "")
            draft = _in_format(sender, draft, self.format) if self.format else draft
        # A sample gets a fresh id each time; the user's own payload keeps the one it has.
        own_id, own_name = sender.identity(draft)
        needs_id = path or self.new_id or not (own_id or self.request)
        if id := self.id or (sender.new_id() if needs_id else None):
            draft = with_id(sender, draft, id)
        name = self.event
        if not (name or own_name) and sender.extraction.name.headers:
            separator = sender.definition.event_separator
            name = path.stem.replace(".", separator) if path else "unnamed"
        unedited = sender.label(draft, name=name)
        draft = sender.edit(unedited, self.set)
        notes = list(added_keys(unedited.document, draft.document)) if self.set else []
        field, subscription = sender.extraction.subscription, self.subscription
        if field and (self.request or not field.read(draft)):
            subscription = subscription or default_subscription
        draft = sender.addressed(draft, subscription) if subscription else draft
        return Drafted(sender, draft, notes)


def with_id(sender: "Sender", draft: Message, id: str) -> Message:
    """Also derives the sender's other id headers from it, so one id always makes one event."""
    draft, derived = sender.label(draft, id=id), str(uuid.uuid5(uuid.NAMESPACE_OID, ascii(id)))
    others = (name for name, value in sender.definition.headers.items() if value == "{uuid}")
    return draft.with_headers({name: derived for name in others if draft.request.header(name)})


def added_keys(before: Any, after: Any, path: str = "") -> Iterator[str]:
    """A sentence for each key that an edit added, as that is often a typing mistake."""
    if isinstance(before, list) and isinstance(after, list):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if not isinstance(before, dict) or not isinstance(after, dict):
        return
    for key, value in after.items():
        if key in before:
            yield from added_keys(before[key], value, f"{path}{key}.")
            continue
        spellings = {str(name).lower(): name for name in before}
        near = get_close_matches(str(key).lower(), spellings, n=1)
        hint = f" Did you mean {spellings[near[0]]}?" if near else ""
        yield printable(f"The payload had no {path}{key}, so --set added it.{hint}")


def _read_captured(sender: "Sender", request: Request) -> Message:
    from hookwell.senders.verifier import inflate  # The schemes are slow to import.

    try:
        request = inflate(request, MAX_INFLATED)
    except Rejection as rejection:
        raise HookwellError(rejection.explanation) from None
    return sender.read(request.with_headers(dict.fromkeys(sender.retries.header_templates)))


def _in_format(sender: "Sender", draft: Message, format: BodyFormat) -> Message:
    field, text = sender.definition.json_field, draft.payload.text if draft.payload else ""
    request = replace(draft.request, body=f"{field}=".encode())
    empty = Message(request, Payload(format, "", None), field)
    return empty.with_headers({"Content-Type": _CONTENT_TYPES[format]}).with_payload(text)
