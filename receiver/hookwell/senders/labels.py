"""A sender's values as short text that is safe to store and to show."""

import hashlib
import re
from typing import Any

from hookwell.payload import jsontext
from hookwell.render.text import clip, printable

MAX_LABEL = 200


def as_label(value: Any) -> str:
    """An id or a name. Only strings and integers count."""
    if type(value) is not str:
        return as_label(str(value)) if type(value) is int else ""
    if len(value) <= MAX_LABEL and value.isprintable():
        return value
    # The digest keeps two long or odd ids apart.
    digest = hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{clip(printable(value[:MAX_LABEL]), MAX_LABEL - 14)} #{digest}"


def as_message(value: Any) -> str:
    if type(value) is not str:
        return ""
    return value[:MAX_LABEL] if value.isprintable() else printable(value[:MAX_LABEL])


def content_id(content: bytes) -> str:
    """An id for a request that has none. Equal content gets the same id."""
    return "sha256-" + hashlib.sha256(content).hexdigest()[:20]


def anonymous_id(content_id: str, seq: int) -> str:
    """A distinct id for each event with the same content. The ids sort by arrival."""
    return f"{content_id}-{seq:013x}"


def is_anonymous(id: str) -> bool:
    return bool(re.fullmatch(r"sha256-\w{20}-\w{13}", id))


def quoted(value: Any) -> str:
    if isinstance(value, (dict, list)):
        return "not a string"
    return clip(printable(jsontext.dump(value)), 80)
