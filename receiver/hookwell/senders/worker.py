"""Works on large bodies in another process.

Decoding JSON holds the interpreter's lock from start to end, so a thread would not do.
"""

import asyncio
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from hookwell.errors import HookwellError
from hookwell.http_messages import Request
from hookwell.model import Verification
from hookwell.senders.rejection import Rejection
from hookwell.senders.verifier import Verifier

T = TypeVar("T")

SMALL = 64 * 2**10
"""Up to this size a body takes a few milliseconds at most, and is verified in place."""
HUGE = 2 * 2**20


class WorkerDied(HookwellError):
    def __init__(self) -> None:
        super().__init__("The process that works on large bodies ran out of memory, or was killed.")


class VerifyWorker:
    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        # Two processes, so that a 25 MB body does not hold up one of 100 kB.
        self._processes = _Process(), _Process()

    def verify_if_small(self, request: Request, now: float) -> Verification | None:
        """The verification, unless the body is large or inflates to that."""
        if len(request.body) > SMALL:
            return None
        verification = self.verifier.verify(request, now, min(SMALL, self.verifier.max_size))
        if verification.reason == "too-large" and request.header("Content-Encoding"):
            return None
        return verification

    async def verify(self, request: Request, now: float) -> Verification:
        if verification := self.verify_if_small(request, now):
            return verification
        while True:
            verifier = self.verifier
            try:
                verification = await self.run(Verifier.verify, request, now)
            except WorkerDied as error:
                rejection = Rejection("not-checked", f"{error} Free some memory, and restart.")
                return verifier.refuse(request, rejection, whole=True)
            if verifier is self.verifier:  # Otherwise a secret changed meanwhile.
                return verification

    async def run(self, work: Callable[..., T], request: Request, *more: object) -> T:
        """`work(verifier, request, *more)`, in place if the body is small."""
        huge = len(request.body) > HUGE or bool(request.header("Content-Encoding"))
        if len(request.body) <= SMALL and not huge:
            return work(self.verifier, request, *more)
        result: T = await self._processes[huge].call(self.verifier, work, (request, *more))
        return result

    async def close(self) -> None:
        for process in self._processes:
            process.stop()


class _Process:
    """One worker process, which exits when the receiver does.

    The standard pools run the user's main module again in each worker. loky imports from the
    working directory, and its workers outlive a receiver that is killed.
    """

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._verifier: Verifier | None = None
        """The verifier that the process was last sent."""
        self._lock = asyncio.Lock()

    async def call(self, verifier: Verifier, work: object, arguments: tuple[object, ...]) -> Any:
        async with self._lock:
            try:
                pipe = self._pipe()
                job = verifier is not self._verifier and verifier, work, arguments
                self._verifier = verifier
                result = await asyncio.to_thread(_send_and_receive, pipe, job)
            except (OSError, EOFError, MemoryError, RuntimeError):
                self.stop()
                raise WorkerDied from None
            except asyncio.CancelledError:
                self.stop()  # Its next answer would be to this job.
                raise
        if isinstance(result, HookwellError):
            raise result
        return result

    def _pipe(self) -> Connection:
        if self._running is None or self._running[0].poll() is not None:
            ours, theirs = Pipe()
            # -P keeps the user's own files in the working directory from shadowing our imports.
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                )
            self._running, self._verifier = (process, ours), None
        return self._running[1]

    def stop(self) -> None:
        if self._running:
            self._running[0].kill()
            self._running[0].wait()
        self._running = None


def _send_and_receive(pipe: Connection, job: object) -> Any:
    pipe.send(job)
    return pipe.recv()


def _work_until_the_receiver_exits() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipe, verifier = Connection(sys.stdin.fileno()), None
    with suppress(EOFError, OSError, MemoryError):
        while True:
            new, work, arguments = pipe.recv()
            verifier = new or verifier
            try:
                pipe.send(work(verifier, *arguments))
            except HookwellError as error:
                pipe.send(error)
            del arguments


if __name__ == "__main__":
    _work_until_the_receiver_exits()
