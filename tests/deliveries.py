"""Requests as Stripe, Standard Webhooks, GitHub and Slack sign them, made without our signer."""

import base64
import hmac
import json
import time

from tests.support import SECRET, post

STANDARD_SECRET = "whsec_" + base64.b64encode(b"twenty-four random bytes").decode()


def mac(key, text, algorithm="sha256"):
    key, text = (part.encode() if isinstance(part, str) else part for part in (key, text))
    return hmac.digest(key, text, algorithm)


def stripe(url, payload, secret=SECRET, age=0):
    body, now = json.dumps(payload), int(time.time()) - age
    return post(url, body, {"Stripe-Signature": f"t={now},v1={mac(secret, f'{now}.{body}').hex()}"})


def standard(url, id, body="{}"):
    now = str(int(time.time()))
    signature = base64.b64encode(mac(b"twenty-four random bytes", f"{id}.{now}.{body}")).decode()
    headers = {"webhook-id": id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
    return post(url, body, headers)


def github(url, id, body=b"{}", secret=SECRET, headers=()):
    signed = {
        "X-GitHub-Event": "push",
        "X-GitHub-Delivery": id,
        "X-Hub-Signature": "sha1=" + mac(secret, body, "sha1").hex(),
        "X-Hub-Signature-256": "sha256=" + mac(secret, body).hex(),
    }
    return post(url, body, signed | dict(headers))


def slack(url, form):
    now = str(int(time.time()))
    headers = {
        "Content-Type": "application/x-www-form-urlencoded",
        "X-Slack-Request-Timestamp": now,
        "X-Slack-Signature": "v0=" + mac(SECRET, f"v0:{now}:{form}").hex(),
    }
    return post(url, form, headers)
