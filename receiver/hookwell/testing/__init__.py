"""A real receiver and a local sender for your tests. docs/testing.md has recipes."""

from hookwell.config.destination import Target
from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.emulator.api import emulating
from hookwell.emulator.client import EpochClient
from hookwell.errors import HookwellError
from hookwell.faults.rules import RuleSpec
from hookwell.filters import EVERYTHING, Filter
from hookwell.model import DEFAULT_SECRET, Attempt, Event, Forward
from hookwell.outbound.messages import Replayed, ReplayRequest, SendAttempt, SendRequest, Signed
from hookwell.outbound.status import QueueStatus
from hookwell.payload import jsontext
from hookwell.render import lines, views
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.keyring import LOCAL_SUBSCRIPTION, Secret, secret_variable
from hookwell.server.background import in_thread
from hookwell.server.receiver import receiving
from hookwell.store.reader import Reader
from hookwell.testing.emulator import Emulator
from hookwell.testing.reading import Reading, WaitTimeout
from hookwell.testing.sending import Sending

__all__ = [
    "DEFAULT_SECRET",
    "DEFAULT_SENDER",
    "EVERYTHING",
    "LOCAL_SUBSCRIPTION",
    "Attempt",
    "Control",
    "Directory",
    "Emulator",
    "EpochClient",
    "Event",
    "Filter",
    "Forward",
    "Hookwell",
    "HookwellError",
    "QueueStatus",
    "Reader",
    "ReplayRequest",
    "Replayed",
    "RuleSpec",
    "Secret",
    "SendAttempt",
    "SendRequest",
    "Signed",
    "Sources",
    "Target",
    "WaitTimeout",
    "emulating",
    "in_thread",
    "jsontext",
    "lines",
    "receiving",
    "secret_variable",
    "views",
]


class Hookwell(Reading, Sending):
    """A receiver on a free port, for the length of a `with` block.

    `settings` are those of hookwell.toml, such as `forward=` or `accept_unverified=`.
    """
