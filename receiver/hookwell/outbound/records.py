"""Building the stored record of a forward, relay or replay."""

from typing import Literal

from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.config.urls import resolved_url
from hookwell.model import Attempt, Forward
from hookwell.outbound.client import Answer


def new_forward(attempt: Attempt, kind: Literal["relay", "replay"], to: Destination) -> Forward:
    name = to.name
    return Forward(0, attempt.event, attempt.id, kind, name, resolved_url(name, attempt.path))


def with_answer(forward: Forward, answer: Answer, *, signed_afresh: bool = False) -> Forward:
    return replace(
        forward,
        result="ok" if answer.ok else "error",
        sent=answer.sent,
        signed_afresh=signed_afresh,
        tries=forward.tries if answer.failure == "unreachable" else forward.tries + 1,
        status=answer.status,
        error=answer.error,
        duration=answer.duration,
        headers=answer.headers,
        body=answer.whole_text,
        request=answer.request,
    )
