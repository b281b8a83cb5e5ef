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
    attempt: Attempt
    """The attempt whose payload, checks, headers and bytes are shown."""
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

    def number(self, attempt: Attempt) -> int:
        return self.event.attempts - len(self.attempts) + self.attempts.index(attempt) + 1


def load(reader: Reader, seq: int, chosen: int | None = None) -> Facts | None:
    events, attempts = reader.events([seq]), reader.attempts(seq, last=LAST_ATTEMPTS)
    if not events or not attempts:
        return None
    wanted = chosen or events[0].default_attempt
    attempt = next((one for one in attempts if one.id == wanted), attempts[-1])
    worst_forward = forwards.worst(reader, [seq]).get(seq)
    latest = forwards.latest(reader, seq, answers.MAX_SHOWN)
    return Facts(events[0], attempts, attempt, worst_forward, latest, findings(reader, events[0]))
