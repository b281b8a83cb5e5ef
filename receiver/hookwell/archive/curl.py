"""A curl command for each event, which sends the exact bytes again."""

import base64
import re
import shlex
from collections.abc import Iterable, Iterator

from hookwell.archive.source import Record
from hookwell.config.urls import destination_url
from hookwell.http_messages import UNREAD, Request, end_to_end

LONGEST_ARGUMENT = 60_000
_PLAIN = re.compile(rb"[\x20-\x7e]*")
_ADDED_BY_CURL = ("Accept", "Content-Type", "User-Agent", "Expect")


def write(records: Iterable[Record], to: str) -> Iterator[bytes]:
    """`to` is the user's choice. The Host header is the sender's, and is never followed."""
    for event, exchanges, _ in records:
        for attempt, request, _ in exchanges:
            if attempt.id == event.default_attempt and request != UNREAD:
                yield command(request, destination_url(to, request)).encode() + b"\n"
                break


def command(request: Request, url: str) -> str:
    method = "--head" if request.method == "HEAD" else f"-X {shlex.quote(request.method)}"
    lines = [f"curl -sS --globoff --path-as-is {method} {shlex.quote(url)}"]
    passed_on = end_to_end(request.headers)
    for name, value in passed_on:
        # To curl, `Name:` removes a header and `Name;` sends it empty.
        lines.append(f"-H {_word(name + b': ' + value if value else name + b';')}")
    present = {name.lower() for name, _ in passed_on}
    lines.append(" ".join(f"-H {n}:" for n in _ADDED_BY_CURL if n.lower().encode() not in present))
    body = request.body
    if len(body) <= LONGEST_ARGUMENT and _PLAIN.fullmatch(body):
        return " \\\n  ".join([*lines, *([f"--data-raw {_word(body)}"] if body else [])])
    sending = " \\\n  ".join([*lines, "--data-binary @-"])
    encoded = base64.encodebytes(body).decode()
    return f"{{ base64 -d | {sending}\n}} <<'END_OF_BODY'\n{encoded}END_OF_BODY"


def _word(data: bytes) -> str:
    """One shell word that is plain ASCII, whatever bytes it stands for."""
    if _PLAIN.fullmatch(data):
        return shlex.quote(data.decode())
    escaped = "".join(f"\\{byte:03o}" for byte in data)
    return f"\"$(printf '{escaped}')\""
