"""Signatures, keys and times as text."""

import base64
import re
from contextlib import suppress
from datetime import UTC, datetime

from hookwell.senders.definition import Encoding, TimeFormat

TIME_FORMATS: dict[TimeFormat, str] = {
    "seconds": "Unix seconds",
    "milliseconds": "Unix milliseconds",
    "rfc3339": "an RFC 3339 time",
}
_NUMBER = re.compile(r"[0-9]{1,15}")
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S*", re.ASCII | re.IGNORECASE)


def encode(data: bytes, encoding: Encoding) -> str:
    if encoding == "hex":
        return data.hex()
    if encoding == "base64":
        return base64.b64encode(data).decode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decode(text: str, encoding: Encoding) -> bytes:
    """Empty if the text is not in that encoding. Both base64 alphabets work, padded or not."""
    with suppress(ValueError):
        if encoding == "hex":
            return bytes.fromhex(text)
        bare = text.rstrip("=")
        return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)
    return b""


def read_time(text: str, format: TimeFormat) -> float | None:
    if format != "rfc3339":
        return int(text) / (1 if format == "seconds" else 1000) if _NUMBER.fullmatch(text) else None
    with suppress(ValueError, OverflowError):
        if _RFC_3339.fullmatch(text):
            moment = datetime.fromisoformat(text.upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def write_time(now: float, format: TimeFormat) -> str:
    if format == "rfc3339":
        return datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return str(int(now if format == "seconds" else now * 1000))
