"""The user's command or function that makes the sender send an event."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from hookwell.render.text import clip

SHOWN_OUTPUT = 1000


class Trigger(Protocol):
    def fire(self) -> str:
        """Run it, and say how it ended. It may well fail, since we fail its requests."""

    def stop(self) -> None:
        """End it early, if that can be done."""


class Command:
    def __init__(self, command: str, url: str) -> None:
        self._command, self._environment = command, os.environ | {"HOOKWELL_URL": url}
        self._process: subprocess.Popen[bytes] | None = None

    def fire(self) -> str:
        # A pipe would be held open by whatever the command leaves running in the background.
        with tempfile.TemporaryFile() as output:
            self._process = process = subprocess.Popen(
                self._command,
                shell=True,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
            ending = f"The trigger exited with {process.wait()}"
            output.seek(max(0, output.seek(0, os.SEEK_END) - SHOWN_OUTPUT))
            said = output.read(SHOWN_OUTPUT).decode(errors="replace").strip()
        return f"{ending}, and said:\n{said}" if said else f"{ending}."

    def stop(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)


class Call:
    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function

    def fire(self) -> str:
        try:
            self._function()
        except BaseException as error:  # noqa: BLE001 - it is the user's, and is reported
            return f"The trigger raised {type(error).__name__}: {clip(str(error), SHOWN_OUTPUT)}"
        return "The trigger returned."

    def stop(self) -> None:
        """A thread cannot be ended from outside."""
