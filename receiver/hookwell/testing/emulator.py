"""A local Epoch for a test."""

import secrets
from contextlib import ExitStack
from typing import Self

from hookwell.control.client import Control
from hookwell.emulator.api import emulating
from hookwell.emulator.client import EpochClient
from hookwell.senders.keyring import Secret
from hookwell.server.background import in_thread
from hookwell.testing.receiver import Receiver, scratch_directory

TIME_SCALE = 0.01

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class Emulator(EpochClient):
    """A local Epoch with shortened waits, for the length of a `with` block."""

    def __init__(self, time_scale: float = TIME_SCALE) -> None:
        self._time_scale = time_scale
        self._key = Secret(f"sk-epoch-{secrets.token_hex(24)}")
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            server = emulating(scratch_directory(stack), time_scale=self._time_scale, key=self._key)
            super().__init__(stack.enter_context(in_thread(server)).control, self._key)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def api_key(self) -> str:
        return self._key.reveal()

    def connect(self, receiver: Receiver | Control) -> str:
        return super().connect(receiver.control if isinstance(receiver, Receiver) else receiver)
