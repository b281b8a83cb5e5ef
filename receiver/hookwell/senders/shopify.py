"""Shopify, in both of its header families."""

from hookwell.model import Request
from hookwell.senders.hmac_sender import HmacSender


class Shopify(HmacSender):
    name = "shopify"
    title = "Shopify"
    signature_headers = ("X-Shopify-Hmac-Sha256", "Shopify-Hmac-Sha256")
    markers = (*signature_headers, "X-Shopify-Topic")
    encoding = "base64"
    id_from = ("header:X-Shopify-Webhook-Id", "header:Shopify-Webhook-Id")
    name_from = ("header:X-Shopify-Topic", "header:Shopify-Topic")
    message_from = ("body:title", "body:name")
    resource_from = ("body:admin_graphql_api_id", "body:id")
    timeout = 5
    # Shopify states eight retries within four hours, backing off exponentially.
    retry_waits = tuple(56 * 2**retry for retry in range(8))

    def draft(self, payload: str) -> Request:
        # Shopify's own libraries refuse a delivery without these.
        shop = {
            "X-Shopify-Shop-Domain": "example.myshopify.com",
            "X-Shopify-API-Version": "2026-10",
        }
        return super().draft(payload).with_headers(shop)

    def sample_event(self, file_name: str) -> str:
        return file_name.replace(".", "/")


SENDER = Shopify()
