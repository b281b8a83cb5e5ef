"""GitHub: the body is JSON, or a form whose `payload` field holds it."""

from typing import Any
from urllib.parse import quote_plus, unquote_to_bytes

from hookwell.model import Request
from hookwell.senders.base import as_label
from hookwell.senders.hmac_sender import HmacSender, find
from hookwell.senders.keyring import Keyring

_FIELD = b"payload="


class GitHub(HmacSender):
    name = "github"
    title = "GitHub"
    # The second is the SHA-1 signature. Alone, it is refused as an unsupported version.
    signature_headers = ("X-Hub-Signature-256", "X-Hub-Signature")
    markers = ("X-GitHub-Event", "X-GitHub-Delivery", "X-Hub-Signature-256")
    prefix = "sha256="
    id_from = ("header:X-GitHub-Delivery",)
    name_from = ("header:X-GitHub-Event",)
    message_from = (
        "body:pull_request.title",
        "body:issue.title",
        "body:head_commit.message",
        "body:zen",
        "body:repository.full_name",
    )
    resource_from = ("body:repository.full_name",)
    timeout = 10
    retry_waits = ()

    def event_name(self, request: Request, document: Any) -> str:
        action = as_label(find(("body:action",), request, document))
        return ".".join(filter(None, (super().event_name(request, document), action)))

    def label(self, draft: Request, *, id: str | None = None, name: str | None = None) -> Request:
        # The action, after the dot, is in the payload.
        return super().label(draft, id=id, name=name and name.partition(".")[0])

    def unsign(self, request: Request) -> Request:
        if not request.body.startswith(_FIELD):
            return request
        field = request.body.removeprefix(_FIELD).partition(b"&")[0]
        return request.with_body(unquote_to_bytes(field.replace(b"+", b" ")))

    def sign(self, draft: Request, keyring: Keyring, now: float) -> Request:
        if "urlencoded" in (draft.header("Content-Type") or ""):
            draft = draft.with_body(_FIELD + quote_plus(draft.body).encode())
        return super().sign(draft.with_headers({"X-Hub-Signature": None}), keyring, now)


SENDER = GitHub()
