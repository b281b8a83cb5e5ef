"""Schemes, handshakes and shared headers, on requests made here from each sender's description."""

import base64
import hashlib
import hmac
import json
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hookwell.errors import HookwellError
from hookwell.outbound.messages import ReplayRequest
from hookwell.testing import Hookwell
from tests.support import OTHER_SECRET, SECRET, json_lines, jwk, post, run, token

BODY = json.dumps({"id": "one", "type": "a.b"})
PAIR = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
PUBLIC = PAIR.public_key().public_bytes_raw()
SQUARE = "x-square-hmacsha256-signature"


def b64(data):
    return base64.b64encode(data).decode()


def mac(text, key=SECRET, algorithm="sha256"):
    return hmac.digest(key.encode(), text.encode(), algorithm)


def hub(body, key=SECRET):
    return {"X-Hub-Signature-256": f"sha256={mac(body, key).hex()}"}


def only(receiver):
    (event,) = receiver.events()
    return event


# Senders that share a header

META = json.dumps({"object": "page", "entry": [{"changes": [{"field": "feed"}]}]})
INTERCOM = json.dumps({"type": "notification_event", "topic": "ping"})
LEMON = json.dumps({"meta": {"event_name": "order_created"}})
GITHUB = {"X-GitHub-Event": "push", "X-GitHub-Delivery": "one"}
GITEA = {"X-Gitea-Event": "push", "X-Gitea-Delivery": "one", "X-Gitea-Signature": mac(BODY).hex()}
SHA256 = {"X-Hub-Signature": f"sha256={mac(BODY).hex()}"}
NETLIFY = {"iss": "netlify", "sha256": hashlib.sha256(BODY.encode()).hexdigest()}
SHARING = {
    "github": (BODY, GITHUB | hub(BODY)),
    "gitea": (BODY, GITEA | GITHUB | hub(BODY)),
    "meta": (META, hub(META) | {"X-Hub-Signature": "sha1=00"}),
    "bitbucket": (BODY, SHA256 | {"X-Event-Key": "repo:push"}),
    "jira": (BODY, SHA256 | {"X-Atlassian-Webhook-Identifier": "one"}),
    "intercom": (INTERCOM, {"X-Hub-Signature": f"sha1={mac(INTERCOM, algorithm='sha1').hex()}"}),
    "lemonsqueezy": (LEMON, {"X-Signature": mac(LEMON).hex()}),
    "netlify": (BODY, {"X-Webhook-Signature": jwt.encode(NETLIFY, jwk(SECRET))}),
}


@pytest.mark.parametrize("sender", SHARING)
@pytest.mark.parametrize("secret", [SECRET, OTHER_SECRET])
def test_senders_that_share_a_header_are_told_apart_with_or_without_the_secret(sender, secret):
    with Hookwell(secret) as receiver:
        post(receiver.url, *SHARING[sender])
        assert (only(receiver).sender, only(receiver).verified) == (sender, secret == SECRET)


@pytest.mark.parametrize("sender", ["gitea", "meta"])
def test_what_githubs_secret_verified_before_it_still_does(sender):
    with Hookwell(OTHER_SECRET) as receiver:
        receiver.set_secret(SECRET, sender="github")
        assert post(receiver.url, *SHARING[sender]).status == 200
        assert only(receiver).sender == "github"


@pytest.mark.parametrize("header", ["X-Signature", "X-Webhook-Signature", "X-Hub-Signature"])
def test_a_home_made_sender_with_a_common_header_stays_unknown(receiver, header):
    post(receiver.url, BODY, {header: mac(BODY, "its own").hex()})
    assert (only(receiver).sender, only(receiver).reason) == ("unknown", "unknown-signature")


@pytest.mark.parametrize("name", ["gitlab", "mine"])
def test_the_users_own_sender_keeps_its_name_and_its_header(name):
    with Hookwell(SECRET, senders={name: {"header": "X-Razorpay-Signature"}}) as receiver:
        post(
            receiver.url, BODY, {"X-Razorpay-Signature": mac(BODY).hex(), "X-Razorpay-Event-Id": 1}
        )
        assert (only(receiver).sender, only(receiver).verified) == (name, True)


def test_a_sender_known_only_by_authorization_takes_nothing_from_others():
    mine = {"verify": "token", "header": "Authorization", "prefix": "Bearer "}
    with Hookwell(SECRET, senders={"mine": mine}) as receiver:
        for body, headers in ((token(), {}), SHARING["github"], (BODY, {})):
            post(receiver.url, body, headers | {"Authorization": f"bearer {SECRET}"})
        found = [(event.sender, event.verified) for event in receiver.events()]
        assert sorted(found) == [("epoch", True), ("github", True), ("mine", True)]


def test_a_large_body_is_recognised_by_its_fields_too(receiver):
    body = json.dumps({"groupKey": "g", "status": "firing", "alerts": ["x" * 2**21]})
    receiver.set_secret("token", sender="alertmanager")
    assert post(receiver.url, body, {"Authorization": "Bearer token"}).status == 200
    assert (only(receiver).sender, only(receiver).verified) == ("alertmanager", True)


# Times, lists and batches


def twitch(body, at, kind="notification"):
    at = datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.123456789Z")
    fields = {"Id": "one", "Timestamp": at, "Type": kind}
    fields["Signature"] = f"sha256={mac(f'one{at}{body}').hex()}"
    return {f"Twitch-Eventsub-Message-{name}": value for name, value in fields.items()}


def test_an_rfc_3339_time_is_checked(receiver):
    assert post(receiver.url, BODY, twitch(BODY, time.time())).status == 200
    assert post(receiver.url, BODY, twitch(BODY, time.time() - 700)).body == b"expired\n"


def test_any_of_several_signatures_is_enough(receiver):
    listed = f"v1={'0' * 64},v1={mac(BODY).hex()}"
    assert post(receiver.url, BODY, {"X-PagerDuty-Signature": listed}).status == 200
    repeated = {
        "X-Mollie-Signature": "sha256=00",
        "x-mollie-signature": f"sha256={mac(BODY).hex()}",
    }
    assert post(receiver.url, BODY, repeated).status == 200


def test_a_batch_is_one_event_named_after_its_items(receiver):
    for ids in ("ab", "ab", "ac"):
        items = [{"webhookEventId": id, "type": type} for id, type in zip(ids, "xy", strict=True)]
        body = json.dumps({"events": items})
        post(receiver.url, body, {"X-Line-Signature": b64(mac(body))})
    found = sorted((event.id, event.name, event.attempts) for event in receiver.events())
    assert found == [("a, b", "x, y", 2), ("a, c", "x, y", 1)]


def test_equal_bodies_that_are_new_notifications_are_all_forwarded(app):
    with Hookwell(SECRET, forward=app.url) as receiver:
        for _ in range(2):
            post(receiver.url, BODY, {"X-Dropbox-Signature": mac(BODY).hex()})
        assert (len(app.wait_for(2)), len(receiver.events())) == (2, 2)


# The URL


@pytest.mark.parametrize(
    ("headers", "public_url"),
    [
        ({"Host": "a.example", "X-Forwarded-Proto": "https"}, None),
        ({"Host": "a.example"}, None),
        ({"X-Forwarded-Host": "a.example, inner", "X-Forwarded-Proto": "https,http"}, None),
        ({"Forwarded": 'for=x;host="a.example";proto=https, host=inner'}, None),
        ({}, "https://a.example"),
        ({}, "https://a.example/in"),
    ],
)
def test_the_public_url_comes_from_the_tunnel_or_the_settings(headers, public_url):
    with Hookwell(SECRET, public_url=public_url) as receiver:
        for host, status in (("a", 200), ("b", 401)):
            signature = b64(mac(f"https://{host}.example/in?x=%20{BODY}"))
            answer = post(f"{receiver.url}/in?x=%20", BODY, headers | {SQUARE: signature})
            assert answer.status == status


def test_forwards_keep_the_signed_url_and_a_replay_elsewhere_is_signed_for_there(app):
    with Hookwell(SECRET, forward=f"{app.url}/app") as receiver:
        original = b64(mac(f"https://a.example/in{BODY}"))
        post(f"{receiver.url}/in", BODY, {"X-Forwarded-Host": "a.example", SQUARE: original})
        app.wait_for(1)
        receiver.replay()
        receiver.replay(to=f"{app.url}/other")
    sent = [(one.headers[SQUARE], one.headers["X-Forwarded-Host"]) for one in app.received]
    assert sent == [(original, "a.example")] * 2 + [(b64(mac(f"{app.url}/other{BODY}")), None)]


def test_twilio_signs_a_get_and_no_body_slips_in_beside_it(receiver):
    url = f"{receiver.url}/sms?SmsStatus=received"
    headers = {"X-Twilio-Signature": b64(mac(url, algorithm="sha1"))}
    answer = post(url, headers=headers, method="GET")
    assert (answer.status, answer.body, only(receiver).name) == (200, b"", "message.received")
    assert post(url, BODY, headers).body == b"bad-signature\n"


# Tokens

CODE = "plain-looking-4821"
MINE = {"header": {"header": "X-Code"}, "query": {"place": "query:c"}, "body": {"place": "body:c"}}


@pytest.mark.parametrize("where", MINE)
def test_a_token_is_masked_everywhere_and_only_an_unmasked_export_verifies_again(where, app):
    Path("hookwell.toml").write_text(
        '[senders.mine]\nverify = "token"\nid = "body:id"\n'
        + "".join(f'{key} = "{value}"\n' for key, value in MINE[where].items())
    )
    with Hookwell(
        CODE, senders={"mine": MINE[where] | {"verify": "token", "id": "body:id"}}
    ) as one:
        body = json.dumps({"id": "one"} | ({"c": CODE} if where == "body" else {}))
        url = one.url + (f"/?c={CODE}" if where == "query" else "")
        assert post(url, body, {"X-Code": CODE} if where == "header" else {}).status == 200
        commands = ["show one", "show one --json", "list --json", f"replay --to {app.url} id:one"]
        commands += ["export --format har", "export --format curl", "export"]
        outputs = [run(*words.split(), "--dir", one.directory).stdout for words in commands]
        unmasked = run("export", "--unmasked", "--dir", one.directory).stdout
    assert [words for words, text in zip(commands, outputs, strict=True) if CODE in text] == []
    assert CODE in str(app.received[0]) + str(app.received[0].headers)
    assert "The body is not signed" in outputs[0]

    for directory, export in (("masked", outputs[-1]), ("unmasked", unmasked)):
        run("secret", "set", "--sender", "mine", "--dir", directory, input=CODE)
        run("import", "-", "--dir", directory, input=export)
        (event,) = json_lines(run("show", "one", "--json", "--dir", directory).stdout)
        advice = event["history"][0]["explanation"] or ""
        assert ("--unmasked" in advice, event["verified"]) == (directory == "masked", not advice)


def test_gitlab_takes_its_token_or_its_signature(receiver):
    now, key = int(time.time()), "whsec_" + b64(b"signing")
    signed = {"webhook-id": "one", "webhook-timestamp": now}
    signed["webhook-signature"] = "v1," + b64(mac(f"one.{now}.{BODY}", "signing"))
    for headers, status in (({}, 401), ({"X-Gitlab-Token": SECRET}, 200), (signed, 401)):
        assert post(receiver.url, BODY, headers | {"X-Gitlab-Event": "Push Hook"}).status == status
    receiver.set_secret(key, sender="gitlab", name="signing")
    assert post(receiver.url, BODY, signed | {"X-Gitlab-Event": "Push Hook"}).status == 200
    assert "body" not in receiver.attempts(receiver.wait("sender:gitlab secret:signing"))[-1].checks


def test_cloudevents_takes_the_token_in_the_query_and_ids_within_their_source(receiver):
    for source in ("/a", "/b", "/a"):
        headers = {"ce-specversion": "1.0", "ce-id": "1", "ce-source": source, "ce-type": "t"}
        assert post(f"{receiver.url}/?access_token={SECRET}", "{}", headers).status == 200
    batch = json.dumps(
        [{"specversion": "1.0", "id": id, "source": "/a", "type": "t"} for id in "23"]
    )
    assert post(receiver.url, batch, {"Authorization": f"Bearer {SECRET}"}).status == 200
    assert sorted(event.id for event in receiver.events()) == ["1@/a", "1@/b", "2, 3@/a"]


# Key pairs


def discord(body):
    signature = PAIR.sign(f"17{body}".encode()).hex()
    return {"X-Signature-Ed25519": signature, "X-Signature-Timestamp": "17"}


def standard(signature, now):
    return {"webhook-id": "one", "webhook-timestamp": now, "webhook-signature": signature}


def test_a_replay_that_cannot_be_signed_says_so(receiver, app):
    pem = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    receiver.set_secret(PAIR.public_key().public_bytes(*pem).decode(), sender="discord")
    assert post(receiver.url, BODY, discord(BODY)).status == 200
    assert receiver.send("discord/command").status == 200  # With a key pair of our own.

    (plain,) = receiver.replay("id:one", app.url)
    assert (plain.signed_afresh, plain.note) == (False, "only Discord has its private key")
    assert app.received[0].headers["X-Signature-Ed25519"] == discord(BODY)["X-Signature-Ed25519"]
    (edited,) = receiver.control.replay(ReplayRequest("id:one", to=app.url, new_id=True))
    assert ("cannot be signed" in edited.skipped, len(app.received)) == (True, 1)


def test_standard_webhooks_takes_a_public_key_and_never_as_a_shared_secret(receiver):
    public, now = f"whpk_{b64(PUBLIC)}", int(time.time())
    receiver.set_secret(public, sender="standard")
    text = f"one.{now}.{BODY}"
    signature = f"v1a,{b64(PAIR.sign(text.encode()))}"
    assert post(receiver.url, BODY, standard(f"v1,AAAA {signature}", now)).status == 200
    assert receiver.send("standard/invoice.paid").status == 200
    for key in (public.encode(), PUBLIC):
        forged = f"v1,{b64(hmac.digest(key, text.encode(), 'sha256'))}"
        assert post(receiver.url, BODY, standard(forged, now)).status == 401

    post(receiver.url, BODY, standard("v2a,AAAA", now) | {"webhook-id": "two"})
    assert "endpoint_id" in receiver.attempts(receiver.events("id:two")[0])[0].explanation


@pytest.mark.parametrize("sender", ["discord", "sendgrid", "adyen", "postmark"])
def test_a_secret_of_the_wrong_kind_is_refused(receiver, sender):
    with pytest.raises(HookwellError, match="cannot be used: it is not"):
        receiver.set_secret("0Not a key", sender=sender)


# Handshakes

HANDSHAKES = {
    "meta": ("GET", "?hub.mode=subscribe&hub.verify_token=t&hub.challenge=a+b", {}, b"a b"),
    "dropbox": ("GET", "?challenge=%3Cb%3E", {}, b"<b>"),
    "okta": ("GET", "", {"X-Okta-Verification-Challenge": 'a"b'}, b'{"verification":"a\\"b"}'),
    "microsoftgraph": ("POST", "?validationToken=a%20b", {}, b"a b"),
}


@pytest.mark.parametrize("sender", HANDSHAKES)
def test_a_challenge_is_echoed_and_is_no_delivery(receiver, sender):
    method, query, headers, echo = HANDSHAKES[sender]
    answer = post(f"{receiver.url}/{query}", headers=headers, method=method)
    assert (answer.status, answer.body) == (200, echo)
    assert "html" not in answer.headers["Content-Type"]
    assert (only(receiver).sender, only(receiver).state) == (sender, "probe")


def test_metas_verify_token_is_checked_once_entered_and_signs_nothing(receiver):
    receiver.set_secret("t", sender="meta", name="verify-token")
    for offered, answer in (("t", b"42"), ("u", b"bad-signature\n")):
        query = urlencode(
            {"hub.mode": "subscribe", "hub.verify_token": offered, "hub.challenge": 42}
        )
        assert post(f"{receiver.url}/?{query}", method="GET").body == answer
    assert post(receiver.url, META, hub(META, "t")).status == 401


def test_cloudevents_gets_its_consent(receiver):
    answer = post(receiver.url, headers={"WebHook-Request-Origin": "a.example"}, method="OPTIONS")
    assert answer.headers["WebHook-Allowed-Origin"] == "a.example"


@pytest.mark.hookwell(accept_unverified=True)
def test_zooms_challenge_is_signed_only_for_zoom(receiver):
    body = json.dumps({"event": "endpoint.url_validation", "payload": {"plainToken": "p"}})

    def answer(key):
        signature = f"v0={mac(f'v0:17:{body}', key).hex()}"
        return post(receiver.url, body, {"x-zm-request-timestamp": 17, "x-zm-signature": signature})

    assert answer(SECRET).json() == {"plainToken": "p", "encryptedToken": mac("p").hex()}
    assert answer("a stranger's").body == b"ok\n"


def test_twitchs_challenge_and_discords_pings(receiver):
    body = json.dumps({"challenge": "c"})
    headers = twitch(body, time.time(), "webhook_callback_verification")
    assert post(receiver.url, body, headers).body == b"c"

    receiver.set_secret(PUBLIC.hex(), sender="discord")
    bodies = '{"type":1}', '{"type":0}', '{"type":1,"event":{"type":"X"}}'
    answers = [post(receiver.url, body, discord(body))[::2] for body in bodies]
    assert answers == [(200, b'{"type":1}'), (204, b""), (204, b"")]
    assert post(receiver.url, bodies[0], discord(bodies[1])).status == 401


def test_a_post_dressed_as_a_handshake_does_not_choose_its_path_in_the_app(app):
    with Hookwell(SECRET, forward=app.url, relay=True) as receiver:
        assert post(f"{receiver.url}/admin/reset?validationToken=x").body == b"x"
    assert app.received == []


@pytest.mark.parametrize(
    "table",
    [
        {"handshakes": [{"when": "body:c", "hmac": "body:c", "signed": False}]},
        {"handshakes": [{"when": "header:C", "hmac": "header:C"}]},
        {"signed": "{header:N}", "handshakes": [{"when": "body:c", "hmac": "body:c"}]},
    ],
)
def test_a_handshake_that_would_sign_a_strangers_text_is_refused(table):
    with pytest.raises(HookwellError, match="text that anyone can send"):
        Hookwell(senders={"mine": {"header": "X-Sig"} | table}).__enter__()
