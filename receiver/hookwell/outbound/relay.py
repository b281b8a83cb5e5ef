"""Letting the user's app give the answer."""

import re
from urllib.parse import urlsplit

from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.config.settings import Settings
from hookwell.model import Forward, NewAttempt, Reply, Request, end_to_end
from hookwell.outbound.client import Client
from hookwell.outbound.records import new_forward, with_answer
from hookwell.senders.verifier import PROBE_METHODS
from hookwell.store.reader import Reader

LONGEST_HANDSHAKE = 1024
_HANDSHAKE = re.compile(rb"challenge|verif|validat|crc_token|echo|hub\.mode|handshake", re.I)


def is_relayed(attempt: NewAttempt, settings: Settings) -> bool:
    verification, request, to = attempt.verification, attempt.request, settings.forward
    if not (settings.relay and to):
        return False
    if not verification.probe:
        return attempt.admitted and (verification.reason is None or settings.forward_unverified)
    if request.method == "GET" and _opens_every_page(request, to):
        names = b" ".join([request.target.partition(b"?")[2], *(n for n, _ in request.headers)])
        return bool(_HANDSHAKE.search(names))
    # Anyone can dress a POST up as a handshake, so it must not choose its path in the app.
    return not request.body and (
        request.method in PROBE_METHODS or not _opens_every_page(request, to)
    )


def _opens_every_page(request: Request, to: Destination) -> bool:
    """Nobody signs a GET, so a URL with no path would show a stranger all of the app."""
    return not request.body and not urlsplit(to.url).path


async def relay(
    attempt: NewAttempt, to: Destination, client: Client, reader: Reader
) -> Forward | None:
    """Put the app's own answer in the attempt."""
    request = attempt.request
    answer = await client.send(client.marked(request), to, timeout=None)
    unsigned_page = attempt.verification.probe and _opens_every_page(request, to)
    if unsigned_page and len(answer.body) > LONGEST_HANDSHAKE:
        answer.error = "its answer is too long for a handshake's: give --forward the handler's path"
    attempt.status, attempt.reply = 502, None
    if answer.status and not answer.error:
        headers = end_to_end((name.encode(), value.encode()) for name, value in answer.headers)
        kept = tuple((name.decode(), value.decode()) for name, value in headers)
        attempt.status, attempt.reply = answer.status, Reply(kept, answer.body)
    for stored in reader.attempts_by_id([attempt.id]):
        forward = with_answer(new_forward(stored, "relay", to), answer)
        return replace(forward, result="error") if answer.error else forward
    return None
