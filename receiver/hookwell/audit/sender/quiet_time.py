"""How long a staged run listens for another attempt. It shortens as the sender shows its pace."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from hookwell.audit.sender.deliveries import Delivery
from hookwell.audit.sender.policy import Policy

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender

FIRST_ATTEMPT = 10
UNKNOWN_PACE = 5
LEAST = 1
NEWS_TIME = 0.1
"""What it takes to hear of an attempt that has been made already."""
GROWTH = 4
"""How much longer than those before it a wait may be, with backoff and jitter together."""


class QuietTime:
    def __init__(self, senders: Mapping[str, "Sender"], quiet_for: float | None) -> None:
        self._senders, self._quiet_for = senders, quiet_for
        self.least = LEAST if quiet_for is None else max(quiet_for, NEWS_TIME)
        self.for_first = FIRST_ATTEMPT if quiet_for is None else max(LEAST, quiet_for)
        self.detached = False
        """The sender goes on after the trigger has ended, so that end says nothing."""

    def after(self, delivery: Delivery, seen: Sequence[Delivery], most: float = math.inf) -> float:
        """A wait that the sender's description promises counts only if it is at `most` that."""
        last, firsts = delivery.last, [one.waits[0] for one in seen if one.waits]
        expected = [self.least]
        if last.status == 200:
            return self.least
        if self.detached:
            expected += (GROWTH * wait for wait in [*firsts, *delivery.waits])
        if self._quiet_for is not None:
            return last.retry_after + max(expected)
        if len(delivery.attempts) == 1:
            expected.append(1.5 * max(firsts) if firsts else UNKNOWN_PACE)
        # Only a long silence after the first run shows that the trigger waits for its retries.
        if last.retry_is_due and (self.detached or not firsts or delivery is seen[0]):
            described = 1.5 * self._described_wait(delivery, firsts)
            expected += [UNKNOWN_PACE, described if described <= most else 0]
        return last.retry_after + max(expected)

    def _described_wait(self, delivery: Delivery, firsts: Sequence[float]) -> float:
        """Before its next retry, unless the sender is seen not to keep to its description."""
        described = Policy.described(self._senders.get(delivery.first.event.sender))
        if not described:
            return 0
        told = described.wait_after(1)
        keeps_to_it = all(abs(first - told) <= told / 2 for first in firsts)
        return described.wait_after(len(delivery.attempts)) if keeps_to_it else 0
