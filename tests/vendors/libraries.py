"""Both directions against the vendors' libraries. Only `make vendors` runs this."""

import base64
import hashlib
import hmac
import json
import time
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import urlencode, urlsplit

import Adyen.util
import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from hubspot.utils.signature import Signature
from requests.structures import CaseInsensitiveDict
from standardwebhooks import Webhook, WebhookAsymmetric, WebhookAsymmetricSigner
from twilio.request_validator import RequestValidator

from hookwell.senders.catalog import built_in
from hookwell.senders.keyring import Keyring
from hookwell.senders.samples import catalog
from hookwell.testing import Hookwell
from tests.senders import vectors
from tests.support import post
from tests.vendors.oracles import ORACLES, Delivery, node

KEY = "0123456789abcdef" * 4
URL = "https://hooks.example.com/in?shop=1"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
SEED = bytes(range(32))
ED25519 = ed25519.Ed25519PrivateKey.from_private_bytes(SEED)
P256 = ec.derive_private_key(int.from_bytes(SEED), ec.SECP256R1())
SIGNER = WebhookAsymmetricSigner("whsk_" + base64.b64encode(SEED).decode())


def b64(data):
    return base64.b64encode(data).decode()


def mac(text):
    return hmac.digest(KEY.encode(), text.encode(), "sha256")


def sample_name(sender):
    return next(name for name in catalog() if name.startswith(f"{sender}/"))


def sample(sender, **changes):
    document = json.loads(catalog()[sample_name(sender)].read_text())
    return json.dumps(document | changes if changes else document, ensure_ascii=False)


def delivery(body, headers, url=URL):
    return Delivery(url, CaseInsensitiveDict({"Content-Type": "application/json"} | headers), body)


def accepts(sender, sent, secret):
    with suppress(Exception):  # Each library has its own for a refusal.
        return bool(ORACLES[sender](sent, secret))
    return False


def adyen(body, now):
    document = json.loads(body)
    item = document["notificationItems"][0]["NotificationRequestItem"]
    item["additionalData"] = {
        "hmacSignature": Adyen.util.generate_notification_sig(item, KEY).decode()
    }
    return delivery(json.dumps(document), {})


def cloudevent(write, body):
    attributes = {"type": "com.example.order.placed", "source": "/shop", "id": "one"}
    message = write(
        CloudEvent(attributes | {"datacontenttype": "application/json"}, json.loads(body))
    )
    return delivery(message.body.decode(), message.headers | {"Authorization": f"Bearer {KEY}"})


def hubspot(body, now):
    signature = Signature.get_signature(KEY, body, "v3", URL, "POST", f"{now}000")
    headers = {"X-HubSpot-Signature-v3": signature, "X-HubSpot-Request-Timestamp": f"{now}000"}
    return delivery(body, headers)


def linear(_, now):
    body = sample("linear", webhookTimestamp=now * 1000)
    return delivery(body, {"Linear-Signature": mac(body).hex(), "Linear-Delivery": "one"})


def mailgun_proof(now):
    return {"timestamp": str(now), "token": "a" * 50, "signature": mac(f"{now}{'a' * 50}").hex()}


def sendgrid(body, now):
    signature = b64(P256.sign(f"{now}{body}".encode(), ec.ECDSA(hashes.SHA256())))
    start = "X-Twilio-Email-Event-Webhook"
    return delivery(body, {f"{start}-Signature": signature, f"{start}-Timestamp": str(now)})


def standard(now, body, sign):
    signature = sign("one", datetime.fromtimestamp(now, UTC), body)
    headers = {"webhook-id": "one", "webhook-timestamp": str(now), "webhook-signature": signature}
    return delivery(body, headers)


def twilio_form(body, algorithm=None, url=URL):
    fields = json.loads(body) | {"Body": "Ça va? 1+1=2 & ☕", "Empty": ""}
    headers = {
        "X-Twilio-Signature": RequestValidator(KEY).compute_signature(url, fields, algorithm)
    }
    settings = {"X-Twilio-Webhooks-Signature-Settings": f"key=k,algorithm={algorithm}"}
    return delivery(urlencode(fields), FORM | headers | (settings if algorithm else {}))


def twilio_json(body, now):
    url = f"{URL}&bodySHA256={hashlib.sha256(body.encode()).hexdigest()}"
    signature = RequestValidator(KEY).compute_signature(url, {})
    return delivery(body, {"X-Twilio-Signature": signature}, url)


def by_node(function, header):
    return lambda body, now: delivery(body, {header: node(function, delivery(body, {}), KEY)})


# Signed by the library where it can sign, and otherwise here, from the vendor's description.
THEIRS = {
    "adyen": adyen,
    "adyen banking": lambda b, t: delivery(
        b := '{"type": "balancePlatform.transfer.created"}',
        {"HmacSignature": Adyen.util.generate_payload_sig(b.encode(), KEY).decode()},
    ),
    "cloudevents binary": lambda b, t: cloudevent(to_binary_event, b),
    "cloudevents structured": lambda b, t: cloudevent(to_structured_event, b),
    "discord": lambda b, t: delivery(
        b,
        {"X-Signature-Ed25519": ED25519.sign(f"{t}{b}".encode()).hex()}
        | {"X-Signature-Timestamp": str(t)},
    ),
    "gocardless": lambda b, t: delivery(b, {"Webhook-Signature": mac(b).hex()}),
    "hubspot": hubspot,
    "line": lambda b, t: delivery(b, {"X-Line-Signature": b64(mac(b))}),
    "linear": linear,
    "mailgun": lambda b, t: delivery(sample("mailgun", signature=mailgun_proof(t)), {}),
    "mailgun form": lambda b, t: delivery(
        urlencode(mailgun_proof(t) | {"event": "opened", "recipient": "a@example.com"}), FORM
    ),
    "mux": lambda b, t: delivery(b, {"Mux-Signature": f"t={t},v1={mac(f'{t}.{b}').hex()}"}),
    "notion": by_node("signNotion", "X-Notion-Signature"),
    "paddle": lambda b, t: delivery(
        b, {"Paddle-Signature": f"ts={t};h1={'0' * 64};h1={mac(f'{t}:{b}').hex()}"}
    ),
    "razorpay": lambda b, t: delivery(b, {"X-Razorpay-Signature": mac(b).hex()}),
    "sanity": by_node("signSanity", "sanity-webhook-signature"),
    "sendgrid": sendgrid,
    "square": lambda b, t: delivery(b, {"x-square-hmacsha256-signature": b64(mac(URL + b))}),
    "standard": lambda b, t: standard(t, b, Webhook(SECRETS["standard"]).sign),
    "standard v2a": lambda b, t: standard(t, b, lambda *parts: SIGNER.sign("ep_1", *parts)),
    "twilio form": lambda b, t: twilio_form(b),
    "twilio json": twilio_json,
    "twilio port": lambda b, t: twilio_form(b, url=URL.replace(".com", ".com:443")),
    "twilio sha256": lambda b, t: twilio_form(b, "HMAC_SHA256"),
    "workos": lambda b, t: delivery(
        b, {"WorkOS-Signature": f"t={t}000, v1={mac(f'{t}000.{b}').hex()}"}
    ),
}
DER = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
SECRETS = {
    "discord": ED25519.public_key().public_bytes_raw().hex(),
    "sendgrid": b64(P256.public_key().public_bytes(*DER)),
    "standard": "whsec_" + b64(SEED),
    "standard v2a": SIGNER.public_key(),
}


@pytest.fixture
def receiver():
    with Hookwell(senders={"standard": {"endpoint_id": "ep_1"}}) as running:
        yield running


@pytest.mark.parametrize("case", THEIRS)
def test_what_they_accept_we_verify(receiver, case):
    sender, secret = case.partition(" ")[0], SECRETS.get(case, KEY)
    receiver.set_secret(secret, sender=sender)
    sent = THEIRS[case](sample(sender), int(time.time()))
    assert ORACLES[sender](sent, secret)

    url = urlsplit(sent.url)
    tunnel = {"Host": url.netloc, "X-Forwarded-Proto": "https"}
    post(f"{receiver.url}{url.path}?{url.query}", sent.body.encode(), dict(sent.headers) | tunnel)
    (event,) = receiver.events()
    assert (event.sender, event.verified) == (sender, True)
    with receiver.reader() as reader:
        vectors.record(case, secret, event.received, reader.exchange(event.seq)[0], event)


@pytest.mark.parametrize("case", [*ORACLES, "standard v2a", "twilio json"])
def test_what_we_sign_they_accept_and_what_we_forge_they_refuse(receiver, app, case):
    name = case.partition(" ")[0]
    if case == "standard v2a":
        receiver.set_secret("whsk_" + b64(SEED), sender=name)
    sender, url = built_in()[name], f"{app.url}/in?shop=1"
    payload = {"nested": {"é": 1}} if case == "twilio json" else sample_name(name)
    secret = receiver.secret_for(name)
    receiver.send(payload, url, sender=name)
    (got,) = app.received
    sent = Delivery(app.url + got.target, CaseInsensitiveDict(got.headers), got.body.decode())
    assert ORACLES[name](sent, secret)

    stranger = sender.missing_key(Keyring([])).secret
    if case != "standard v2a":
        assert not accepts(name, sent, sender.scheme.public_key(stranger) or stranger.reveal())
    if sender.scheme.covers_body:
        assert not accepts(name, sent._replace(body=sent.body + " "), secret)


def test_the_asymmetric_challenge_is_answered_as_the_library_expects(receiver):
    receiver.set_secret(SIGNER.public_key(), sender="standard")
    answer = post(receiver.url, "{}", {"webhook-challenge": "xyz"})
    expected = WebhookAsymmetric("ep_1", [SIGNER.public_key()]).endpoint_verification_response(
        "xyz"
    )
    assert answer.headers["webhook-challenge-response"] == expected
