"""Relaying: the sender gets the answer that the user's app gives."""

import re
from urllib.parse import urlsplit

from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.config.settings import Settings
from hookwell.http_messages import Reply, Request, end_to_end
from hookwell.model import Forward, NewAttempt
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
    if request.method == "GET" and _exposes_whole_app(request, to):
        names = b" ".join([request.target.partition(b"?")[2], *(n for n, _ in request.headers)])
        return bool(_HANDSHAKE.search(names))
    # Anyone can make a POST look like a handshake, so it must not reach a path that they chose.
    return not request.body and (
        request.method in PROBE_METHODS or not _exposes_whole_app(request, to)
    )


def _exposes_whole_app(request: Request, to: Destination) -> bool:
    """A GET is unsigned. If the URL has no path, a stranger could request any page of the app."""
    return not request.body and not urlsplit(to.url).path


async def relay(
    attempt: NewAttempt, to: Destination, client: Client, reader: Reader
) -> Forward | None:
    """Send the attempt to the app, and make the app's answer its reply."""
    request = attempt.request
    answer = await client.send(client.marked(request), to, timeout=None)
    unsigned_page = attempt.verification.probe and _exposes_whole_app(request, to)
    if unsigned_page and len(answer.body) > LONGEST_HANDSHAKE:
        answer.error = "its answer is too long for a handshake: add the handler's path to --forward"
    attempt.status, attempt.reply = 502, None
    if answer.status and not answer.error:
        headers = end_to_end((name.encode(), value.encode()) for name, value in answer.headers)
        kept = tuple((name.decode(), value.decode()) for name, value in headers)
        attempt.status, attempt.reply = answer.status, Reply(kept, answer.body)
    for stored in reader.attempts_by_id([attempt.id]):
        forward = with_answer(new_forward(stored, "relay", to), answer)
        return replace(forward, result="error") if answer.error else forward
    return None
