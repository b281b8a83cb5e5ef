"""Lifelike deliveries, signed here without Hookwell's own signer."""

import base64
import hmac
import json
import random
import time
import uuid

from hookwell.senders import samples

SECRET = "benchmark-secret-of-a-lifelike-length-0123456789"
NOTIFICATIONS = [
    json.loads(path.read_text()) for name, path in samples.catalog().items() if "/" not in name
]
_rng = random.Random()


def new_id():
    return str(uuid.UUID(int=_rng.getrandbits(128), version=4))


def notification():
    """One of the samples at random, with a new id and a new resource."""
    return _rng.choice(NOTIFICATIONS) | {"id": new_id(), "resource_id": new_id()}


def _segment(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def token(content=None):
    now = int(time.time())
    claims = {"notification": content or notification(), "sub": "bench", "iss": "epoch-fm-api"}
    payload = json.dumps(claims | {"iat": now, "exp": now + 7200}, separators=(",", ":"))
    signed = _segment(b'{"alg":"HS256","typ":"JWT"}') + b"." + _segment(payload.encode())
    return signed + b"." + _segment(hmac.digest(SECRET.encode(), signed, "sha256"))


def github_body(size):
    """A push with as many commits as fill the size."""
    push = json.loads(samples.locate("github/push").read_text())
    commit = push["head_commit"] | {"message": "Round totals after tax\n\nSee the ledger’s notes."}
    count = max(1, (size - len(json.dumps(push))) // len(json.dumps(commit)))
    return json.dumps(push | {"commits": [commit] * count}, separators=(",", ":")).encode()


def github_signature(body):
    return "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex()
