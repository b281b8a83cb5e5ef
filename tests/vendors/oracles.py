"""Each vendor's own verification. One that refuses returns something false, or raises."""

import json
import subprocess
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import parse_qsl

import Adyen.util
import razorpay
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from discord_interactions import verify_key
from gocardless_pro import webhooks as gocardless_webhooks
from hubspot.utils.signature import Signature
from linebot.v3.webhook import SignatureValidator
from mailgun.security import SecurityGuard
from openai import OpenAI
from paddle_billing import Notifications
from requests.structures import CaseInsensitiveDict
from sendgrid.helpers.eventwebhook import EventWebhook
from square.utils.webhooks_helper import verify_signature
from standardwebhooks import WebhookAsymmetric
from twilio.request_validator import RequestValidator
from workos.webhooks._verification import verify_header


class Delivery(NamedTuple):
    url: str
    headers: CaseInsensitiveDict
    body: str


def node(function, sent, secret):
    given = {"secret": secret, "headers": dict(sent.headers.lower_items()), "body": sent.body}
    command = ["node", Path(__file__).with_name("libraries.js"), function, json.dumps(given)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def adyen(sent, secret):
    if signature := sent.headers.get("HmacSignature"):
        return Adyen.util.is_valid_hmac_payload(signature, secret, sent.body.encode())
    return Adyen.util.is_valid_hmac_notification(json.loads(sent.body), secret)


def cloudevents(sent, secret):
    event = from_http_event(HTTPMessage(dict(sent.headers.lower_items()), sent.body.encode()))
    return event.get_id() and sent.headers["Authorization"] == f"Bearer {secret}"


def discord(sent, secret):
    signed = sent.headers["X-Signature-Ed25519"], sent.headers["X-Signature-Timestamp"]
    return verify_key(sent.body.encode(), *signed, secret)


def gocardless(sent, secret):
    return gocardless_webhooks.parse(sent.body, secret, sent.headers["Webhook-Signature"])


def hubspot(sent, secret):
    signature, at = (sent.headers[f"X-HubSpot-{n}"] for n in ("Signature-v3", "Request-Timestamp"))
    return Signature.is_valid(signature, secret, sent.body, sent.url, "POST", "v3", at)


def line(sent, secret):
    return SignatureValidator(secret).validate(sent.body, sent.headers["X-Line-Signature"])


def mailgun(sent, secret):
    is_json = sent.body.startswith("{")
    proof = json.loads(sent.body)["signature"] if is_json else dict(parse_qsl(sent.body))
    return SecurityGuard.verify_webhook(
        secret, proof["token"], proof["timestamp"], proof["signature"]
    )


def paddle(sent, secret):
    request = SimpleNamespace(headers=sent.headers, body=sent.body.encode())
    return Notifications.Verifier().verify(request, Notifications.Secret(secret))


def razorpay_(sent, secret):
    signature = sent.headers["X-Razorpay-Signature"]
    return razorpay.Utility().verify_webhook_signature(sent.body, signature, secret)


def sendgrid(sent, secret):
    signed = (sent.headers[f"X-Twilio-Email-Event-Webhook-{n}"] for n in ("Signature", "Timestamp"))
    return EventWebhook(secret).verify_signature(sent.body, *signed)


def square(sent, secret):
    return verify_signature(
        request_body=sent.body,
        signature_header=sent.headers["x-square-hmacsha256-signature"],
        signature_key=secret,
        notification_url=sent.url,
    )


def standard(sent, secret):
    if secret.startswith("whpk_"):
        return WebhookAsymmetric("ep_1", [secret]).verify(sent.body, dict(sent.headers))
    OpenAI(api_key="-").webhooks.verify_signature(sent.body, dict(sent.headers), secret=secret)
    return True


def twilio(sent, secret):
    fields = sent.body if "bodySHA256" in sent.url else dict(parse_qsl(sent.body, True))
    algorithm = "HMAC_SHA256" if "X-Twilio-Webhooks-Signature-Settings" in sent.headers else None
    signature = sent.headers["X-Twilio-Signature"]
    return RequestValidator(secret).validate(sent.url, fields, signature, algorithm)


def workos(sent, secret):
    signature = sent.headers["WorkOS-Signature"]
    verify_header(event_body=sent.body.encode(), event_signature=signature, secret=secret)
    return True


ORACLES = {
    oracle.__name__.rstrip("_"): oracle
    for oracle in (
        *(adyen, cloudevents, discord, gocardless, hubspot, line, mailgun, paddle),
        *(razorpay_, sendgrid, square, standard, twilio, workos),
    )
} | {name: partial(node, name) for name in ("linear", "mux", "notion", "sanity")}
