"""An attempt's verification, stage by stage."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from hookwell import senders
from hookwell.model import NOT_WHOLE, Attempt, Event
from hookwell.senders.base import Check
from hookwell.senders.hmac_sender import HmacSender
from hookwell.senders.keyring import EPOCH

_WHOLE = Check("Request", "It came whole, within the limits.", NOT_WHOLE)


class Stage(NamedTuple):
    title: str
    result: Literal["passed", "failed", "skipped"]
    text: str


def stages(event: Event, attempt: Attempt) -> Iterator[Stage]:
    """Verification stops at its first failure, so the reason tells how far it got."""
    if event.state == "probe":
        yield Stage("Probe", "skipped", "It is no delivery, so there is nothing to verify.")
        return
    known = senders.built_in().get(EPOCH if event.sender == "unknown" else event.sender)
    failed = False
    for check in (_WHOLE, *(known.checks if known else HmacSender.checks)):
        if failed:
            yield Stage(check.title, "skipped", "Not reached.")
        elif failed := attempt.reason in check.reasons:
            yield Stage(check.title, "failed", f"{attempt.reason}: {attempt.explanation}")
        else:
            yield Stage(check.title, "passed", check.passed)
