"""Slack's Events API."""

import secrets
from typing import Any

from hookwell.model import Reply
from hookwell.senders.hmac_sender import HmacSender


class Slack(HmacSender):
    name = "slack"
    title = "Slack"
    markers = signature_headers = ("X-Slack-Signature",)
    prefix = "v0="
    signed = "v0:{timestamp}:{body}"
    timestamp_from = ("header:X-Slack-Request-Timestamp",)
    id_from = ("body:event_id",)
    name_from = ("body:event.type", "body:type")
    message_from = ("body:event.text",)
    resource_from = ("body:event.channel", "body:event.item.channel")
    tolerance = 300
    timeout = 3
    retry_waits = (0.1, 60, 300)

    def handshake(self, document: Any) -> Reply | None:
        match document:
            case {"type": "url_verification", "challenge": str(challenge)}:
                return Reply(body=challenge.encode(errors="replace"))
        return None

    def retry_headers(self, retry: int, status: int | None) -> dict[str, str | None]:
        reason = "http_timeout" if status is None else "http_error"
        return {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": reason}

    def new_id(self) -> str:
        return "Ev" + secrets.token_hex(6).upper()


SENDER = Slack()
