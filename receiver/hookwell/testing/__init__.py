"""A real receiver and a local sender for your tests. docs/testing.md has recipes."""

from hookwell.audit.report import Verdict
from hookwell.audit.sender.result import Audit
from hookwell.errors import HookwellError
from hookwell.model import Event, Forward
from hookwell.outbound.messages import Replayed, SendAttempt, Signed
from hookwell.outbound.status import QueueStatus
from hookwell.testing.auditing import Auditing
from hookwell.testing.emulator import Emulator
from hookwell.testing.reading import Attempt, Reading, WaitTimeout
from hookwell.testing.sending import CheckFailed, Sending

__all__ = [
    "Attempt",
    "Audit",
    "CheckFailed",
    "Emulator",
    "Event",
    "Forward",
    "Hookwell",
    "HookwellError",
    "QueueStatus",
    "Replayed",
    "SendAttempt",
    "Signed",
    "Verdict",
    "WaitTimeout",
]


class Hookwell(Auditing, Reading, Sending):
    """A receiver on a free port, for the length of a `with` block.

    `settings` are those of hookwell.toml, such as `forward=` or `accept_unverified=`.
    """
