"""Each request here is signed by a few lines of the test's own, as a home-made sender would."""

import base64
import gzip
import hashlib
import hmac
import json
import random
import time
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hookwell.config.settings import Sources
from hookwell.http_messages import Request
from hookwell.senders.catalog import built_in
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.learning.explain import explain
from hookwell.senders.learning.learn import NoMatch, learn
from hookwell.senders.verifier import Verifier
from tests.support import claims, json_lines, jwk, post, run, stored, token, until

KEY = "5f" * 32  # Text, hex and base64 at once.
NOW = 1_800_000_000
URL = "https://hooks.example.com/in?shop=1"
TUNNEL = {
    "Host": "hooks.example.com",
    "User-Agent": "Acme/2",
    "Content-Type": "application/json",
    "X-Forwarded-For": "192.0.2.1",
    "X-Forwarded-Proto": "https",
    "X-Request-Id": "0b1c2d",
}
PAIR = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
ENCODINGS = {
    "hex": bytes.hex,
    "HEX": lambda data: data.hex().upper(),
    "base64": lambda data: base64.b64encode(data).decode(),
    "base64url": lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
}


def body_of(number):
    return json.dumps({"id": f"evt_{number}", "type": "order.paid", "note": "é" * 20})


def request(body, headers, target="/in?shop=1"):
    pairs = tuple((name.encode(), str(v).encode()) for name, v in (TUNNEL | headers).items())
    return Request("POST", target.encode(), pairs, body.encode() if type(body) is str else body)


def mac(text, key=KEY, algorithm="sha256", encoding="hex"):
    key = key.encode() if type(key) is str else key
    return ENCODINGS[encoding](hmac.digest(key, text.encode(), algorithm))


def verdict(toml, secret, signed, now=NOW):
    """By a receiver that has only the printed table."""
    Path("learned.toml").write_text(toml)
    senders = Sources(file=Path("learned.toml")).load().senders
    return Verifier(senders, Keyring([Key("acme", Secret(secret))]), 2**20).verify(signed, now)


def assert_learned(sender, secret=KEY):
    """`sender` makes a request from a body and a time. What is learned must fit its later ones."""
    learned = learn(sender(body_of(0), NOW), NOW, Secret(secret), "acme", built_in())
    for number in range(1, 6):
        later = NOW + 1000 * number
        found = verdict(learned.toml, secret, sender(body_of(number), later), later)
        assert (found.sender, found.reason) == ("acme", None), learned.toml
    assert verdict(learned.toml, "0a" * 32, sender(body_of(0), NOW)).reason == "bad-signature"
    keyring = Keyring([Key("acme", Secret(secret))])
    if learned.sender.signing_key(keyring):
        draft = learned.sender.draft(body_of(9)).with_headers({"Host": "localhost"})
        assert verdict(learned.toml, secret, learned.sender.sign(draft, keyring, NOW)).verified
    return learned


def iso(now):
    return datetime.fromtimestamp(now, UTC).isoformat()


@pytest.mark.parametrize("seed", range(20))
def test_a_random_scheme_is_learned(seed):
    choose = random.Random(seed).choice
    algorithm, encoding = choose(["sha1", "sha256", "sha384", "sha512"]), choose(list(ENCODINGS))
    key = choose([KEY.encode(), bytes.fromhex(KEY), base64.b64decode(KEY)])
    parts = ["body", *(part for part in ("time", "id", "url", "label") if choose([True, False]))]
    random.Random(seed).shuffle(parts)
    separator, clock = choose([".", ":", "", "\n", "|"]), choose([str, lambda n: f"{n}123", iso])
    layout = choose(["v2={sig}", "t={time},v2={sig}", "v2={sig}; ts={time}", "v2,{sig}"])

    def sender(body, now):
        values = {"body": body, "time": clock(now), "id": f"d-{now}", "url": URL, "label": "v2"}
        signature = mac(separator.join(values[part] for part in parts), key, algorithm, encoding)
        headers = {"X-Acme-Sig": layout.format(sig=signature, **values), "X-Acme-Id": values["id"]}
        return request(body, headers | ({} if "time" in layout else {"X-Acme-At": values["time"]}))

    learned = assert_learned(sender)
    stale = verdict(learned.toml, KEY, sender(body_of(1), NOW - 3600))
    assert stale.reason == ("expired" if "time" in parts else None)
    altered = sender(body_of(1), NOW).with_body(body_of(2).encode())
    assert verdict(learned.toml, KEY, altered).reason == "bad-signature"


def form(body, now):
    fields = {"to": "é b", "At": str(now), "id": json.loads(body)["id"]}
    signature = mac(URL + "".join(name + fields[name] for name in sorted(fields)))
    headers = {"X-Sig": signature, "Content-Type": "application/x-www-form-urlencoded"}
    return request(urlencode(fields), headers)


def in_the_body(body, now):
    proof = {"time": now, "token": f"n{now}x", "signature": mac(f"{now}n{now}x")}
    return request(json.dumps(json.loads(body) | {"proof": proof}), {})


def with_a_jwt(body, now):
    signed = {"iss": "acme", "exp": now + 60, "digest": hashlib.sha256(body.encode()).hexdigest()}
    return request(body, {"Authorization": f"Bearer {jwt.encode(signed, jwk(KEY))}"})


SHAPES = {
    "a time before a dot": lambda b, t: request(b, {"X-Sig": f"{t}.{mac(f'{t}.{b}')}"}),
    "quoted entries": lambda b, t: request(b, {"X-Sig": f'ts="{t}", sig="{mac(f"{t}{b}")}"'}),
    "an old and a new key": lambda b, t: request(b, {"X-Sig": f"s={mac(b, 'old')},s={mac(b)}"}),
    "a scheme's name": lambda b, t: request(b, {"Authorization": f"HMAC {mac(b)}"}),
    "the method": lambda b, t: request(b, {"X-Sig": mac(f"POST{URL}{b}{t}"), "X-Time": t}),
    "mixed separators": lambda b, t: request(b, {"X-Sig": f"v1={mac(f'v1:{t}.{b}')}", "X-T": t}),
    "a nonce": lambda b, t: request(b, {"X-Sig": mac(f"n{t}\n{b}\n"), "X-Nonce": f"n{t}"}),
    "the http URL": lambda b, t: request(b, {"X-Sig": mac(URL.replace("https", "http") + b)}),
    "in the query": lambda b, t: request(b, {}, f"/in?sig={mac(b)}"),
    "GitHub's header": lambda b, t: request(
        b, {"X-Hub-Signature-256": f"sha256={mac(b + '.' + URL)}"}
    ),
    "compressed": lambda b, t: request(
        gzip.compress(b.encode()), {"X-Sig": mac(b), "Content-Encoding": "gzip"}
    ),
    "a form's field": lambda b, t: request(urlencode({"payload": b}), {"X-Sig": mac(b)}),
    "sorted fields": form,
    "in the body": in_the_body,
    "a JWT": with_a_jwt,
    "a token": lambda b, t: request(b, {"X-Acme-Code": KEY}),
    "a bearer token": lambda b, t: request(b, {"Authorization": f"Bearer {KEY}"}),
    "a token in the query": lambda b, t: request(b, {}, f"/in?k={KEY}"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_odd_shape_is_learned(shape):
    assert KEY not in assert_learned(SHAPES[shape]).toml


@pytest.mark.parametrize("family", ["X-Acme", "X"])
def test_the_signed_headers_are_found_among_many_like_them(family):
    def sender(body, now):
        others = {f"X-Hop-{n}-Id": f"hop{n}" for n in range(12)}
        others |= {f"X-Hop-{n}-At": now - 1 - n for n in range(12)}
        # With no name in common to go by, only one of the two is signed.
        text = f"d{now}.{now}.{body}" if family == "X-Acme" else f"{now}.{body}"
        own = {"Time": now, "Delivery": f"d{now}", "Signature": mac(text)}
        return request(body, others | {f"{family}-{name}": value for name, value in own.items()})

    assert_learned(sender)


def test_a_prefixed_key_basic_and_a_public_key_are_learned():
    secret = "whsec_" + base64.b64encode(b"some bytes").decode()
    assert_learned(lambda b, t: request(b, {"X-Sig": mac(b, b"some bytes")}), secret)
    assert_learned(lambda b, t: request(b, {"Authorization": "Basic dTpw"}), "u:p")
    assert_learned(
        lambda b, t: request(b, {"X-Sig": PAIR.sign(f"{t}|{b}".encode()).hex(), "X-Time": t}),
        PAIR.public_key().public_bytes_raw().hex(),
    )


def test_guesses_are_marked_and_a_signed_id_is_preferred():
    def sender(body, now):
        return request(body, {"X-Sig": mac(f"m{now}.{body}"), "Acme-Message-Id": f"m{now}"})

    lines = assert_learned(sender).toml.splitlines()
    assert [line.partition("  # A guess")[:2] for line in lines[-2:]] == [
        ('id = "header:Acme-Message-Id"', "  # A guess"),
        ('event = "body:type"', "  # A guess"),
    ]


def test_a_built_in_senders_request_is_like_it():
    learned = learn(request(token(secret=KEY), {}), time.time(), Secret(KEY), "acme", built_in())
    assert learned.table == {"like": "epoch"}


def test_no_match_says_what_was_tried():
    signed = request(body_of(0), {"X-Sig": mac("something else"), "X-Time": NOW})
    with pytest.raises(NoMatch, match=r"(?s)header:X-Sig.*HMAC-SHA256.*base64.*header:X-Time"):
        learn(signed, NOW, Secret(KEY), "acme", built_in())


@pytest.mark.parametrize("text", ["{key}{body}", "{body}:{key}"])
def test_a_plain_hash_is_named_so_that_the_user_does_not_doubt_the_secret(text):
    body = body_of(0)
    digest = hashlib.sha1(text.format(key=KEY, body=body).encode()).hexdigest()
    with pytest.raises(NoMatch, match="secret is right, but header:X-Sig is a plain SHA1 hash"):
        learn(request(body, {"X-Sig": digest}), NOW, Secret(KEY), "acme", built_in())


@pytest.mark.parametrize("header", ["X-Content-SHA256", "X-Body-Hash"])
def test_a_signed_hash_of_the_body_is_checked_against_the_body(header):
    def sender(body, now):
        digest = hashlib.sha256(body.encode()).hexdigest()
        return request(body, {header: digest, "X-Sig": mac(f"{now}.{digest}"), "X-Time": now})

    altered = sender(body_of(1), NOW).with_body(body_of(2).encode())
    assert verdict(assert_learned(sender).toml, KEY, altered).reason == "bad-signature"


def deliver(url, number):
    now, body = int(time.time()), body_of(number)
    return post(url, body, {"X-Acme-Signature": f"t={now},v1={mac(f'{now}.{body}')}"}).status


@pytest.mark.parametrize("running", [True, False])
def test_saving_keeps_the_file_stores_the_secret_and_recovers(serve, data, running):
    before = b"\xef\xbb\xbf# mine\r\n[limits]\r\nbody = '1MB'"
    (file := Path("hookwell.toml")).write_bytes(before)
    server = serve()
    assert [deliver(server.url, number) for number in (1, 2)] == [401, 401]
    if not running:
        server.stop()

    printed = run("learn", "evt_1", "--name", "Acme", input=KEY + "\r\n")
    assert tomllib.loads(printed.stdout)["senders"]["acme"]["signed"] == "{timestamp}.{body}"
    assert run("learn", "evt_1", "--name", "acme", "--save", input="wrong").returncode == 1
    assert (file.read_bytes(), stored(data, "verified:true")) == (before, [])

    (saved,) = json_lines(
        run("learn", "evt_1", "--name", "acme", "--save", "--json", input=KEY).stdout
    )
    assert (saved["recovered"], saved["guesses"]) == (2, ["id", "event"])
    assert file.read_bytes() == before + b"\r\n\r\n" + printed.stdout.replace("\n", "\r\n").encode()
    assert {(one.sender, one.state) for one in stored(data)} == {("acme", "recovered")}
    assert deliver((server if running else serve()).url, 3) == 200

    again = run("learn", "evt_1", "--name", "acme", "--save", input=KEY)
    assert (again.returncode, "already" in again.stderr) == (2, True)


def github(body, signature):
    return request(body, {"X-GitHub-Event": "push", "X-Hub-Signature-256": f"sha256={signature}"})


BODY = body_of(0)
COMPACT = json.dumps(json.loads(BODY), separators=(",", ":"), ensure_ascii=False)
SQUARE = "x-square-hmacsha256-signature"
CAUSES = {
    "the secret is base64-decoded": ("github", github(BODY, mac(BODY, base64.b64decode(KEY)))),
    "the secret is hex-decoded": (
        "epoch",
        request(jwt.encode(claims(), jwk(bytes.fromhex(KEY))), {}),
    ),
    "followed by a newline": ("github", github(BODY, mac(BODY, KEY + "\n"))),
    "your Stripe secret": ("github", github(BODY, mac(BODY, "stripe's"))),
    "before it was re-serialised": ("github", github(BODY, mac(COMPACT))),
    "white space was added": ("github", github(BODY + "\n", mac(BODY))),
    "signed with sha512": ("github", github(BODY, mac(BODY, algorithm="sha512"))),
    "is in base64, not hex": ("github", github(BODY, mac(BODY, encoding="base64"))),
    "signed for http://hooks.example.com/in?shop=1": (
        "square",
        request(BODY, {SQUARE: mac(URL.replace("https", "http") + BODY, encoding="base64")}),
    ),
    'It signs "{body}", not "{url}{body}"': (
        "square",
        request(BODY, {SQUARE: mac(BODY, encoding="base64")}),
    ),
}
KEYRING = Keyring(
    [Key(name, Secret(KEY)) for name in ("epoch", "github", "square")]
    + [Key("stripe", Secret("stripe's"))]
)


@pytest.mark.parametrize("cause", CAUSES)
def test_a_bad_signature_is_explained(cause):
    sender, signed = CAUSES[cause]
    assert Verifier(built_in(), KEYRING, 2**20).verify(signed, NOW).reason == "bad-signature"
    sentence = explain(signed, sender, built_in(), KEYRING)
    assert (cause in sentence, sentence.count(". ") <= ("Stripe" in cause)) == (True, True)


def test_a_forgery_has_no_explanation():
    assert explain(github(BODY, mac(BODY, "a stranger's")), "github", built_in(), KEYRING) is None


def test_with_no_name_the_command_explains(serve):
    server = serve()
    run("secret", "set", "--sender", "github", input=KEY)
    signature = "sha256=" + mac(BODY, bytes.fromhex(KEY))
    post(server.url, BODY, {"X-GitHub-Delivery": "one", "X-Hub-Signature-256": signature})
    assert run("learn", "one").stdout == "It matches if the secret is hex-decoded.\n"


ORDER = {"id": "ord_7", "type": "order.paid"}


@pytest.mark.parametrize(
    ("bodies", "id", "comment"),
    [
        ([ORDER], None, '# id = "body:id"'),
        ([ORDER | {"object": "event"}], "body:id", "A guess"),
        ([ORDER | {"order": 7, "event_id": 7}], "body:event_id", "A guess"),
        ([{"event": ORDER}], "body:event.id", "A guess"),
        ([{"id": "evt_1", "n": n} for n in (1, 2)], None, "body:id is not the id"),
        ([{"event_id": 1, "delivery_id": n} for n in (1, 2)], "body:delivery_id", "A guess"),
        ([ORDER | {"delivery": way} for way in ("post", "van")], None, "No certain id"),
        ([{"uid": "u1", "kind": "paid"}], None, "No event name was found"),
    ],
)
def test_an_id_is_written_only_if_it_is_beyond_doubt(bodies, id, comment):
    first, *others = (request(body, {"X-Sig": mac(body)}) for body in map(json.dumps, bodies))
    toml = learn(first, NOW, Secret(KEY), "acme", built_in(), others).toml
    assert tomllib.loads(toml)["senders"]["acme"].get("id") == id
    assert comment in toml


@pytest.mark.parametrize("field", ["delivery", "note"])
def test_events_that_share_an_orders_id_are_both_forwarded_once_saved(serve, app, field):
    server = serve("--forward", app.url)
    bodies = [json.dumps(ORDER | {"type": t, field: f"{t}1"}) for t in ("paid", "refunded")]
    for body in bodies:
        post(server.url, body, {"X-Kite-Signature": mac(body)})
    result = run("learn", "ord_7", "--name", "kite", "--save", input=KEY)
    assert ('id = "body:delivery"' in result.stdout) == (field == "delivery")
    assert ("No certain id" in result.stderr) == (field == "note")
    until(lambda: sorted(one.body.decode() for one in app.received) == bodies)


@pytest.mark.parametrize("encoding", ["hex", "HEX", "base64"])
@pytest.mark.parametrize("algorithm", ["sha1", "sha256", "sha384", "sha512"])
@pytest.mark.parametrize("layout", ["{}", "ts=1800000000;s2={}", "HMAC {}", "1800000000.{}"])
def test_a_digest_in_any_header_gets_the_advice_to_learn(layout, algorithm, encoding):
    signed = request(BODY, {"X-Zed-Auth": layout.format(mac(BODY, KEY, algorithm, encoding))})
    found = Verifier(built_in(), KEYRING, 2**20).verify(signed, NOW)
    assert found.reason == "unknown-signature"
    assert "X-Zed-Auth. `hookwell learn" in found.explanation


@pytest.mark.parametrize(
    "headers",
    [
        {"traceparent": f"00-{'4b' * 16}-{'f0' * 8}-01"},
        {"X-Amzn-Trace-Id": f"Root={mac(BODY)}"},
        {"X-Request-Id": mac(BODY, encoding="base64")},
        {"Content-Digest": f"sha-256=:{mac(BODY, encoding='base64')}:"},
        {"X-Job": "0b1c2d3e-0b1c-4d3e-8b1c-0b1c2d3e0b1c"},
        {"X-Topic": "OrderPaymentWasCapturedAndSettledByTheStore"},
    ],
)
def test_an_id_is_not_taken_for_a_digest(headers):
    found = Verifier(built_in(), KEYRING, 2**20).verify(request(BODY, headers), NOW)
    assert found.reason == "unsigned"
