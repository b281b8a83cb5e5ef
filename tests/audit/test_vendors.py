"""Right apps on the vendors' own libraries pass, and our samples parse in their typed models."""

import json

import pytest
import stripe
from flask import Flask, abort, request
from githubkit import webhooks
from shopify_app import ShopifyApp
from slack_bolt import App
from slack_bolt.adapter.flask import SlackRequestHandler
from slack_bolt.authorization import AuthorizeResult

from hookwell.senders import samples
from tests.audit.shops import serving
from tests.support import SECRET


def github():
    if not webhooks.verify(SECRET, request.data, request.headers.get("X-Hub-Signature-256", "")):
        abort(401)
    return webhooks.parse(request.headers["X-GitHub-Event"], request.data).sender.login


def stripe_app(parse):
    def hook():
        try:
            return parse(request.data, request.headers.get("Stripe-Signature"), SECRET).id
        except (ValueError, stripe.SignatureVerificationError):
            abort(400)

    return hook


def slack():
    known = AuthorizeResult(enterprise_id=None, team_id="T0SAMPLE1", bot_token="xoxb-test")
    bolt = App(signing_secret=SECRET, authorize=lambda **_: known, process_before_response=True)
    bolt.event("reaction_added")(lambda: None)
    return SlackRequestHandler(bolt).handle(request)


def shopify():
    seen = {"method": "POST", "headers": dict(request.headers), "body": request.data.decode()}
    answer = ShopifyApp("client-id", SECRET).verify_webhook_req(seen).response
    return answer.body, answer.status


THIN = stripe_app(stripe.StripeClient("sk_test_unused").parse_event_notification)


@pytest.mark.parametrize(
    ("sender", "hook", "events", "warned"),
    [
        ("github", github, [], ["an unknown event"]),
        ("github", github, ["pull_request"], ["an unknown event"]),
        ("stripe", stripe_app(stripe.Webhook.construct_event), ["refund"], []),
        ("stripe", THIN, [], ["a valid delivery"]),
        ("slack", slack, [], ["a valid delivery", "an unknown event"]),
        ("slack", slack, ["message"], ["a valid delivery"]),
        ("shopify", shopify, ["order"], []),
    ],
)
def test_a_right_app_passes(receiver, sender, hook, events, warned):
    app = Flask(__name__)
    app.post("/hook")(hook)
    with serving(app) as url:
        verdicts = receiver.check(url, sender=sender, events=events)
    assert [one.case for one in verdicts if one.verdict == "warn"] == warned


def test_githubs_samples_parse_as_their_events(receiver):
    for name in (names := samples.of("github")):
        signed = receiver.sign(name)
        model = type(webhooks.parse(signed.headers["X-GitHub-Event"], signed.body)).__name__
        assert model == "Webhook" + signed.name.title().replace("_", "").replace(".", "")
    assert len(names) >= 8


def missing(resource):
    """The fields that the library's class for it declares, and that it lacks."""
    declared = (name for name in type(resource).__annotations__ if name.islower())
    return [name for name in declared if name not in resource and name not in ("deleted",)]


def test_stripes_samples_have_every_field_that_its_library_declares(receiver):
    signed = (receiver.sign(name) for name in samples.of("stripe"))
    snapshots = [one for one in signed if json.loads(one.body)["object"] == "event"]
    for one in snapshots:
        event = stripe.Webhook.construct_event(one.body, one.headers["Stripe-Signature"], SECRET)
        assert type(event.data.object) is not stripe.StripeObject
        assert missing(event.data.object) == []
    assert len(snapshots) >= 12
