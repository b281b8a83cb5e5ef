"""Loading the data that the details pane shows for one event. This runs in a thread."""

from typing import NamedTuple

from hookwell.audit.report import Verdict
from hookwell.audit.sender.passive import findings
from hookwell.model import WRONG_SECRET, Attempt, Event, Forward
from hookwell.store.reader import Reader
from hookwell_tui import forwards
from hookwell_tui.detail import answers

LAST_ATTEMPTS = 50


class Facts(NamedTuple):
    event: Event
    attempts: list[Attempt]
    """The last LAST_ATTEMPTS."""
    attempt: Attempt
    """The attempt whose payload, checks, headers and bytes are shown."""
    number: int
    """The number of that attempt, counted from 1."""
    worst_forward: Forward | None
    forwards: list[Forward]
    """The latest forwards, newest first, with only an excerpt of each body."""
    audit: list[Verdict]
    """Problems with the sender's behaviour that this event shows."""

    @property
    def is_learnable(self) -> bool:
        return bool(self.attempt.reason and self.attempt.whole and not self.event.verified)

    @property
    def is_editable(self) -> bool:
        """Sending an edit means signing it, and we never sign an unverified request."""
        return self.attempt.state != "probe" and not self.attempt.reason

    @property
    def needs_secret(self) -> bool:
        return self.attempt.reason in WRONG_SECRET and not self.event.verified

    @property
    def first_number(self) -> int:
        """The number of `attempts[0]`."""
        return self.event.attempts - len(self.attempts) + 1


def load(reader: Reader, seq: int, chosen: int | None = None) -> Facts | None:
    """`chosen` is the number of the attempt to show, if not the event's default one."""
    events, attempts = reader.events([seq]), reader.attempts(seq, last=LAST_ATTEMPTS)
    if not events or not attempts:
        return None
    event = events[0]
    attempt = reader.attempt(event, chosen and min(chosen, event.attempts))
    return Facts(
        event,
        attempts,
        attempt,
        reader.attempt_number(attempt),
        forwards.worst(reader, [seq]).get(seq),
        forwards.latest(reader, seq, answers.MAX_SHOWN),
        findings(reader, event),
    )
