"""How long a staged run listens for another attempt. It shortens as the sender shows its pace."""

from collections.abc import Mapping, Sequence

from hookwell.audit.sender.deliveries import Delivery
from hookwell.senders.sender import Sender

FIRST_ATTEMPT = 10
UNKNOWN_PACE = 5
LEAST = 1
GROWTH = 2.5
"""How much longer than those before it a wait may be."""


class Patience:
    def __init__(self, senders: Mapping[str, Sender], quiet_for: float | None) -> None:
        self._senders, self._quiet_for = senders, quiet_for
        self.least = LEAST if quiet_for is None else quiet_for
        self.for_first = FIRST_ATTEMPT if quiet_for is None else max(LEAST, quiet_for)
        self.detached = False
        """The sender goes on after the trigger has ended, so that end says nothing."""

    def after(self, delivery: Delivery, seen: Sequence[Delivery]) -> float:
        last, firsts = delivery.last, [one.waits[0] for one in seen if one.waits]
        if last.status == 200:
            return self.least
        expected = [self.least]
        if self.detached:
            expected += (GROWTH * wait for wait in [*firsts, *delivery.waits])
        if self._quiet_for is None and len(delivery.attempts) == 1:
            expected.append(1.5 * max(firsts) if firsts else UNKNOWN_PACE)
        if self._quiet_for is None and (self.detached or not firsts):
            expected.append(1.5 * self._described_wait(delivery, firsts))
        return last.retry_after + max(expected)

    def _described_wait(self, delivery: Delivery, firsts: Sequence[float]) -> float:
        """Before its next retry, unless the sender is seen not to keep to its description."""
        sender, last = self._senders.get(delivery.first.event.sender), delivery.last
        due = last.status >= 500 or last.status in (0, 429)
        if not (due and sender and sender.definition.retry_waits):
            return 0
        waits = sender.retries.waits
        if any(abs(first - waits[0]) > waits[0] / 2 for first in firsts):
            return 0
        return sum(waits[len(delivery.attempts) - 1 :][:1])
