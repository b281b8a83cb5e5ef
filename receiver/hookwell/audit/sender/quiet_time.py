"""How long a run waits for another attempt. That gets shorter once the sender's waits are known."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from hookwell.audit.sender.deliveries import Delivery
from hookwell.audit.sender.policy import Policy

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender

FIRST_ATTEMPT = 10
FIRST_RETRY = 5
"""Seconds to wait for a retry from a sender that has not been seen to retry."""
MINIMUM = 1
NOTIFICATION_DELAY = 0.1
"""How long the receiver may take to tell us of an attempt."""
MAX_GROWTH = 4
"""With backoff and jitter, a wait may be this many times as long as any before it."""


class QuietTime:
    def __init__(self, senders: Mapping[str, "Sender"], quiet_for: float | None) -> None:
        self._senders, self._quiet_for = senders, quiet_for
        self.minimum = MINIMUM if quiet_for is None else max(quiet_for, NOTIFICATION_DELAY)
        self.first_attempt = FIRST_ATTEMPT if quiet_for is None else max(MINIMUM, quiet_for)
        self.detached = False
        """The sender keeps sending after the trigger has exited."""

    def after(self, delivery: Delivery, seen: Sequence[Delivery], limit: float = math.inf) -> float:
        """The quiet time after this delivery. It covers a described wait of up to `limit`."""
        last, first_waits = delivery.last, [one.waits[0] for one in seen if one.waits]
        expected = [self.minimum]
        if last.status == 200:
            return self.minimum
        if self.detached:
            expected += (MAX_GROWTH * wait for wait in [*first_waits, *delivery.waits])
        if self._quiet_for is not None:
            return last.retry_after + max(expected)
        if len(delivery.attempts) == 1:
            expected.append(1.5 * max(first_waits) if first_waits else FIRST_RETRY)
        # Only a long silence after the first run shows that the trigger waits for its retries.
        if last.is_retryable and (self.detached or not first_waits or delivery is seen[0]):
            described = 1.5 * self._described_wait(delivery, first_waits)
            expected += [FIRST_RETRY, described if described <= limit else 0]
        return last.retry_after + max(expected)

    def may_retry_much_later(self, delivery: Delivery, seen: Sequence[Delivery]) -> bool:
        """Whether the quiet time is only our guess, with no retry or stated policy to go by."""
        sender = self._senders.get(delivery.first.event.sender)
        if self._quiet_for is not None or (sender and sender.retries.stated):
            return False
        return delivery.last.is_retryable and not any(one.retries() for one in seen)

    def _described_wait(self, delivery: Delivery, first_waits: Sequence[float]) -> float:
        """The next wait in the sender's description, or 0 if its waits so far do not fit that."""
        described = Policy.described(self._senders.get(delivery.first.event.sender))
        if not described:
            return 0
        expected = described.wait_after(1)
        fits = all(abs(first - expected) <= expected / 2 for first in first_waits)
        return described.wait_after(len(delivery.attempts)) if fits else 0
