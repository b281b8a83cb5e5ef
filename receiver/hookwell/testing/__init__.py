"""A real receiver and a local sender for your tests. docs/testing.md has recipes."""

from hookwell.errors import HookwellError
from hookwell.model import Attempt, Event, Forward
from hookwell.outbound.messages import Replayed, SendAttempt, Signed
from hookwell.outbound.status import QueueStatus
from hookwell.testing.emulator import Emulator
from hookwell.testing.reading import Reading, WaitTimeout
from hookwell.testing.sending import Sending

__all__ = [
    "Attempt",
    "Emulator",
    "Event",
    "Forward",
    "Hookwell",
    "HookwellError",
    "QueueStatus",
    "Replayed",
    "SendAttempt",
    "Signed",
    "WaitTimeout",
]


class Hookwell(Reading, Sending):
    """A receiver on a free port, for the length of a `with` block.

    `settings` are those of hookwell.toml, such as `forward=` or `accept_unverified=`.
    """
