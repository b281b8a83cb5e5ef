"""Requests that a vendor's library accepted or its server sent.

`RECORD_VECTORS=1 make vendors` records them again.
"""

import json
import os
from pathlib import Path

from hookwell.http_messages import Request, decode_headers

FILE = Path(__file__).with_name("vectors.json")


def load():
    return json.loads(FILE.read_text("utf-8"))


def request_of(vector):
    headers = tuple((name.encode(), value.encode()) for name, value in vector["headers"].items())
    return Request(vector["method"], vector["target"].encode(), headers, vector["body"].encode())


def record(case, secret, received, request, event):
    if not os.environ.get("RECORD_VECTORS"):
        return
    vector = {"secret": secret, "received": received, "event": event.name}
    vector |= {"method": request.method, "target": request.target.decode()}
    vector |= {"headers": dict(decode_headers(request.headers)), "body": request.body.decode()}
    vectors = sorted((load() | {case: vector}).items())
    lines = (f"{json.dumps(name)}: {json.dumps(one, ensure_ascii=False)}" for name, one in vectors)
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
