"""Stripe: one header holds the timestamp and the signatures."""

import secrets
from typing import Any

from hookwell.model import Request
from hookwell.senders.hmac_sender import HmacSender


class Stripe(HmacSender):
    name = "stripe"
    title = "Stripe"
    markers = signature_headers = ("Stripe-Signature",)
    prefix = "v1="
    signed = "{timestamp}.{body}"
    id_from = ("body:id",)
    name_from = ("body:type",)
    message_from = ("body:data.object.description",)
    resource_from = ("body:data.object.id", "body:related_object.id")
    tolerance = 300
    # Stripe states only that a sandbox retries three times within a few hours.
    timeout = 10
    retry_waits = (1800, 3600, 7200)

    def timestamp(self, request: Request, header: str, document: Any) -> str:
        entries = (entry.strip().partition("=") for entry in header.split(","))
        return next((value for key, _, value in entries if key == "t"), "")

    def signature_header(self, digest: str, timestamp: str) -> str:
        return f"t={timestamp},v1={digest}"

    def new_id(self) -> str:
        return "evt_" + secrets.token_hex(12)


SENDER = Stripe()
