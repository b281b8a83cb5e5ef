"""Text for people: reading what they type, and showing them what senders sent."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from hookwell.errors import UsageError

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line of text that cannot command a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, re.split("\r?\n", text.expandtabs(4))))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows "Unknown word."."""
    choices = list(choices)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {nearest[0]}?"
    return f"Use one of: {', '.join(choices)}."


def decode_text(data: bytes, source: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), path)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def quote(value: str) -> str:
    """The value as a filter spells it to mean exactly that."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'


def quote_if_needed(id: str) -> str:
    return id if re.fullmatch(r"[\w.-]+", id) else quote(id)
