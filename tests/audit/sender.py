"""A Standard Webhooks sender with one flaw at a time. As a program: `sender.py [FLAW]`."""

import base64
import hmac
import http.client
import json
import os
import random
import sys
import time
import uuid
from urllib.parse import urljoin, urlsplit

FLAWS = {
    "no-retry": ("retry", "fail"),
    "no-wait": ("backoff", "fail"),
    "constant-wait": ("backoff", "fail"),
    "new-id": ("same-id", "fail"),
    "new-payload": ("same-payload", "fail"),
    "old-signature": ("fresh-signature", "warn"),
    "only-200": ("success", "fail"),
    "dies-on-reset": ("reset", "fail"),
    "dies-on-timeout": ("timeout", "fail"),
    "no-timeout": ("timeout", "warn"),
    "ignores-retry-after": ("retry-after", "warn"),
    "ignores-410": ("gone", "warn"),
    "follows-redirects": ("redirect", "warn"),
    "never-gives-up": ("gives-up", "fail"),
}
"""Each with the case that must find it, and its verdict."""
JITTERS = {
    "none": lambda wait: wait,
    "tenth": lambda wait: wait * random.uniform(0.9, 1.1),
    "half": lambda wait: wait * random.uniform(0.5, 1.5),
    "full": lambda wait: wait * random.random(),
}


def deliver(url, secret=None, flaw=None, *, base=0.2, attempts=4, timeout=0.5, jitter="none"):
    id, signed_at, order = f"msg_{uuid.uuid4().hex}", int(time.time()), uuid.uuid4().hex
    for number in range({"no-retry": 1, "never-gives-up": 100}.get(flaw, attempts)):
        id = f"msg_{uuid.uuid4().hex}" if flaw == "new-id" else id
        data = {"order": order, "try": number if flaw == "new-payload" else 0}
        body = json.dumps({"type": "order.paid", "data": data})
        signed_at = signed_at if flaw == "old-signature" else int(time.time())
        headers = signed(secret, id, signed_at, body)
        wait = {"no-wait": 0, "constant-wait": base}.get(flaw, base * 2 ** min(number, 2))
        wait = JITTERS[jitter](wait)
        try:
            answer = post(url, body, headers, None if flaw == "no-timeout" else timeout)
            if flaw == "follows-redirects" and (location := answer.getheader("Location")):
                answer = post(urljoin(url, location), body, headers, timeout)
        except OSError as error:
            if flaw == ("dies-on-timeout" if type(error) is TimeoutError else "dies-on-reset"):
                raise
        else:
            delivered = answer.status == 200 if flaw == "only-200" else answer.status < 300
            if delivered or (answer.status == 410 and flaw != "ignores-410"):
                return
            if flaw != "ignores-retry-after":
                wait = max(wait, int(answer.getheader("Retry-After", 0)))
        if number + 1 != attempts:
            time.sleep(wait)


def signed(secret, id, signed_at, body):
    if not secret:
        return {"X-Event-Id": id}
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{id}.{signed_at}.{body}".encode(), "sha256")
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": id, "webhook-timestamp": signed_at, "webhook-signature": signature}


def post(url, body, headers, timeout):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
    try:
        target = url.partition(parts.netloc)[2] or "/"
        connection.request("POST", target, body, {"Content-Type": "application/json", **headers})
        return connection.getresponse()
    finally:
        connection.close()


if __name__ == "__main__":
    deliver(os.environ["HOOKWELL_URL"], os.environ.get("SENDER_SECRET"), *sys.argv[1:])
