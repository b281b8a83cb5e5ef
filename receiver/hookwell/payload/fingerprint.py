"""Telling whether two payloads say the same."""

import hashlib
from contextlib import suppress
from typing import Any

from hookwell.payload import jsontext
from hookwell.payload.paths import lookup_all


def fingerprint(content: str | bytes, volatile: str = "") -> str:
    """The same for payloads that differ only in spacing, escapes, the order of keys and the
    values at the `volatile` paths. Bytes are a body that has no payload."""
    if isinstance(content, str):
        document = jsontext.parse_exact(content)
        for path in volatile.splitlines():
            *parents, key = path.split(".")
            for holder in lookup_all(document, parents):
                for item in holder if isinstance(holder, list) else [holder]:
                    with suppress(TypeError, KeyError):
                        del item[key]
        content = jsontext.dump_exact(_sorted(document)).encode()
    return hashlib.sha256(content).hexdigest()[:20]


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
