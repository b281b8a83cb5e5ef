"""A sender's retry policy, as observed or as described."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import TYPE_CHECKING, NamedTuple, Self

from hookwell.audit.sender import waits
from hookwell.audit.sender.deliveries import Delivery
from hookwell.render.text import plural
from hookwell.render.units import format_duration
from hookwell.senders.definition import Definition

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender


class Policy(NamedTuple):
    attempts: int
    """The most attempts that one event had, up to its first 2xx."""
    stopped: bool
    """The sender was seen to give up after that many."""
    waits: tuple[float, ...]
    jitter: bool
    timeout: float | None

    @classmethod
    def observed(cls, deliveries: Sequence[Delivery]) -> Self:
        def attempts_made(delivery: Delivery) -> tuple[int, bool]:
            failures, status = len(delivery.failures), delivery.last.status
            ran_out = failures == len(delivery.attempts) and (status >= 500 or not status)
            return min(failures + 1, len(delivery.attempts)), ran_out and delivery.finished

        schedules = [one.waits for one in deliveries]
        attempts = (one.attempt for delivery in deliveries for one in delivery.attempts)
        timeouts = [attempt.duration for attempt in attempts if attempt.outcome == "gave-up"]
        return cls(
            *max((attempts_made(one) for one in deliveries if one.failures), default=(0, False)),
            tuple(waits.typical(schedules)),
            waits.has_jitter(schedules),
            median(timeouts) if timeouts else None,
        )

    @classmethod
    def described(cls, sender: "Sender | None") -> Self | None:
        """None if the sender's description has no `retry_waits`."""
        if sender is None or sender.definition.retry_waits is None:
            return None
        retries = sender.retries
        timeout = None if sender.definition.timeout == Definition().timeout else retries.timeout
        return cls(len(retries.waits) + 1, True, retries.waits, False, timeout)

    def wait_after(self, attempt: int) -> float:
        return self.waits[attempt - 1] if attempt <= len(self.waits) else 0

    def __str__(self) -> str:
        at_least = "" if self.stopped else "at least "
        parts = [at_least + plural(self.attempts, "attempt")] if self.attempts else []
        if self.waits:
            parts.append(waits.listed(self.waits) + (", with jitter" if self.jitter else ""))
        if self.timeout:
            parts.append(f"gives up on an answer after {format_duration(self.timeout)}")
        return "; ".join(parts) or "nothing yet, as no attempt has failed"

    def differences(self, described: "Policy") -> Iterator[tuple[str, str]]:
        """Each part of the described policy that this one contradicts, with its case's name."""
        too_few = self.stopped and self.attempts < described.attempts
        if too_few or self.attempts > described.attempts:
            yield "gives-up", plural(described.attempts, "attempt")
        tolerance = 0.6 if self.jitter else 0.25
        pairs = zip(self.waits, described.waits, strict=False)
        if any(abs(seen - expected) > tolerance * expected + 0.1 for seen, expected in pairs):
            yield "backoff", waits.listed(described.waits)
        seen, expected = self.timeout, described.timeout
        if seen and expected and abs(seen - expected) > 0.1 * expected + 0.3:
            yield "timeout", f"a timeout of {format_duration(expected)}"
