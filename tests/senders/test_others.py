"""In both directions, against the senders' own libraries where they have one."""

import base64
import hmac
import json
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlencode

import pytest
import stripe
from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook

from hookwell.senders.samples import catalog
from hookwell.testing import Hookwell
from tests.support import OTHER_SECRET, SECRET, post, token

KEY = "whsec_" + base64.b64encode(b"twenty-four random bytes").decode()
WRONG = "whsec_" + base64.b64encode(b"some other bytes, as many").decode()
BODY = json.dumps({"id": "same", "event_id": "same", "type": "a.b", "action": "opened", "é": 1})


def mac(key, text):
    return hmac.digest(key.encode(), text.encode(), "sha256")


def standard(body, key=KEY, age=0, family="webhook"):
    now = int(time.time()) - age
    signature = Webhook(key).sign("same", datetime.fromtimestamp(now, UTC), body)
    return {f"{family}-id": "same", f"{family}-timestamp": now, f"{family}-signature": signature}


def by_stripe(body, key=KEY, age=0):
    now = int(time.time()) - age
    signature = stripe.WebhookSignature._compute_signature(f"{now}.{body}", key)
    return {"Stripe-Signature": f"t={now},v1={signature}"}


def slack(body, key=KEY, age=0):
    now = str(int(time.time()) - age)
    signature = SignatureVerifier(key).generate_signature(timestamp=now, body=body)
    return {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature}


def github(body, key=KEY):
    signature = "sha256=" + mac(key, body).hex()
    return {
        "X-GitHub-Event": "issues",
        "X-GitHub-Delivery": "same",
        "X-Hub-Signature-256": signature,
    }


def shopify(body, key=KEY, x="X-"):
    return {
        f"{x}Shopify-Hmac-Sha256": base64.b64encode(mac(key, body)).decode(),
        f"{x}Shopify-Topic": "orders/paid",
        f"{x}Shopify-Webhook-Id": "same",
    }


SIGNERS = {
    "standard": standard,
    "stripe": by_stripe,
    "slack": slack,
    "github": github,
    "shopify": shopify,
}
NAMES = dict.fromkeys(SIGNERS, "a.b") | {"github": "issues.opened", "shopify": "orders/paid"}


def accepted_by(sender, headers, body):
    """Whether a receiver written with the sender's library, or from its docs, would take it."""
    text = body.decode() if isinstance(body, bytes) else body
    if sender == "standard":
        return Webhook(KEY).verify(text, dict(headers)) is not None
    if sender == "stripe":
        return stripe.WebhookSignature.verify_header(text, headers["Stripe-Signature"], KEY)
    if sender == "slack":
        return SignatureVerifier(KEY).is_valid_request(text, dict(headers))
    name = "X-Hub-Signature-256" if sender == "github" else "X-Shopify-Hmac-Sha256"
    return headers[name] == SIGNERS[sender](text)[name]


@pytest.fixture
def keyed(receiver):
    for sender in SIGNERS:
        receiver.set_secret(KEY, sender=sender)
    return receiver


def test_all_share_one_port_and_no_id_collides(keyed):
    for _ in range(2):
        assert post(keyed.url, token("same")).status == 200
        for signer in SIGNERS.values():
            assert post(keyed.url, BODY, signer(BODY)).status == 200

    found = {event.sender: (event.id, event.name, event.attempts) for event in keyed.events()}
    names = NAMES | {"epoch": "thing.happened"}
    assert found == {sender: ("same", name, 2) for sender, name in names.items()}


@pytest.mark.parametrize("sample", [name for name in catalog() if name.split("/")[0] in SIGNERS])
def test_what_we_sign_they_accept(keyed, sample):
    signed = keyed.sign(sample)
    assert accepted_by(sample.partition("/")[0], signed.headers, signed.body)
    assert signed.name.replace("/", ".") == sample.partition("/")[2]


@pytest.mark.parametrize("sender", SIGNERS)
def test_a_wrong_secret_or_an_altered_body_is_refused(keyed, sender):
    signer = SIGNERS[sender]
    assert post(keyed.url, BODY, signer(BODY, WRONG)).body == b"bad-signature\n"
    assert post(keyed.url, BODY + " ", signer(BODY)).body == b"bad-signature\n"


@pytest.mark.parametrize("sender", SIGNERS)
def test_with_no_secret_it_is_kept_explained_and_recovered(receiver, sender):
    receiver.set_secret(KEY)  # Epoch's secret verifies nobody else.
    assert post(receiver.url, BODY, SIGNERS[sender](BODY)).status == 401
    (attempt,) = receiver.attempts(receiver.events()[0])
    assert f"`hookwell secret set --sender {sender}`" in attempt.explanation

    assert receiver.set_secret(KEY, sender=sender) == 1
    assert receiver.wait(f"sender:{sender}").state == "recovered"
    receiver.set_secret(WRONG, sender=sender)
    assert post(receiver.url, BODY, SIGNERS[sender](BODY)).body == b"old-secret\n"


@pytest.mark.parametrize("signer", [standard, by_stripe, slack])
def test_a_signed_time_must_be_fresh(keyed, signer):
    assert post(keyed.url, BODY, signer(BODY, age=400)).body == b"expired\n"
    assert post(keyed.url, BODY, signer(BODY, age=-400)).body == b"not-yet-valid\n"


@pytest.mark.parametrize("sender", SIGNERS)
def test_a_replay_is_signed_afresh_with_the_body_untouched(receiver, app, sender):
    receiver.set_secret(WRONG, sender=sender)
    post(receiver.url, BODY, SIGNERS[sender](BODY, WRONG))
    receiver.set_secret(KEY, sender=sender)

    receiver.replay(f"sender:{sender}", app.url)
    assert app.received[0].body == BODY.encode()
    assert accepted_by(sender, app.received[0].headers, app.received[0].body)


def test_the_example_in_githubs_documentation(receiver):
    receiver.set_secret("It's a Secret to Everybody", sender="github")
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert post(receiver.url, "Hello, World!", {"X-Hub-Signature-256": signature}).status == 200


def test_the_second_header_families(keyed):
    assert post(keyed.url, BODY, standard(BODY, family="svix")).status == 200
    assert post(keyed.url, BODY, shopify(BODY, x="")).status == 200


def test_one_good_signature_among_several_is_enough(keyed):
    headers = standard(BODY)
    headers["webhook-signature"] = f"v1a,AAAA v1,AAAA {headers['webhook-signature']}"
    assert post(keyed.url, BODY, headers).status == 200
    header = by_stripe(BODY)["Stripe-Signature"].replace(",", ",v0=aa,v1=bb,")
    assert post(keyed.url, BODY, {"Stripe-Signature": header}).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        lambda: standard(BODY) | {"webhook-signature": "v9,AAAA"},
        lambda: {"X-GitHub-Event": "push", "X-Hub-Signature": "sha1=00"},
    ],
)
def test_an_unsupported_signature_version_says_so(keyed, headers):
    assert post(keyed.url, BODY, headers()).body == b"wrong-algorithm\n"
    assert "unsupported version" in keyed.attempts(keyed.events()[0])[0].explanation


def test_githubs_form_is_decoded_and_replayed_as_a_form(keyed, app):
    form = urlencode({"payload": BODY})
    post(keyed.url, form, github(form) | {"Content-Type": "application/x-www-form-urlencoded"})
    assert keyed.wait("event:issues.opened").payload == json.loads(BODY)

    keyed.replay("sender:github", app.url)
    assert parse_qs(app.received[0].body.decode()) == {"payload": [BODY]}
    assert accepted_by("github", app.received[0].headers, app.received[0].body)


def test_slacks_challenge_is_echoed_only_when_genuine(keyed):
    body = json.dumps({"type": "url_verification", "challenge": "abc123"})
    assert post(keyed.url, body, slack(body)).body == b"abc123"
    assert post(keyed.url, body, slack(body, WRONG)).body == b"bad-signature\n"


def test_the_standard_challenge_is_answered_and_is_no_delivery(keyed):
    response = post(keyed.url, "{}", {"webhook-challenge": "xyz"})
    proof = Webhook(KEY).endpoint_verification_response("xyz")
    assert (response.status, response.headers["webhook-challenge-response"]) == (200, proof)
    assert keyed.events()[0].state == "probe"


@pytest.mark.parametrize(
    ("sample", "attempts"),
    [
        ("checkout.paid", 4),
        ("github/push", 1),
        ("slack/app_mention", 4),
        ("standard/invoice.paid", 8),
        ("shopify/orders.create", 9),
    ],
)
def test_send_follows_each_senders_schedule(receiver, sample, attempts):
    receiver.respond(500)
    assert receiver.send(sample).number == attempts
    assert receiver.events("state:failing")[0].attempts == attempts


def test_an_in_house_sender_needs_no_code():
    acme = {
        "header": "X-Acme-Signature",
        "algorithm": "sha512",
        "prefix": "mac=",
        "signed": "{timestamp}:{body}",
        "timestamp": "header:X-Acme-Time",
        "id": "body:id",
        "event": "header:X-Acme-Event",
    }
    now = str(int(time.time()))
    digest = hmac.digest(OTHER_SECRET.encode(), f"{now}:{BODY}".encode(), "sha512").hex()
    headers = {"X-Acme-Signature": f"mac={digest}", "X-Acme-Time": now, "X-Acme-Event": "rocket"}
    with Hookwell(SECRET, senders={"acme": acme}) as receiver:
        receiver.set_secret(OTHER_SECRET, sender="acme")
        assert post(receiver.url, BODY, headers).status == 200
        assert post(receiver.url, BODY, headers | {"X-Acme-Time": int(now) + 1}).status == 401
        assert receiver.wait("sender:acme event:rocket").id == "same"
        assert receiver.send({"n": 1}, sender="acme", event="anvil").status == 200
