"""Verifies large bodies in another process.

Decoding JSON holds the interpreter's lock from start to end, so a thread would not do.
"""

import asyncio
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

from hookwell.model import Request, Verification
from hookwell.senders.base import Rejection
from hookwell.senders.verifier import Verifier

SMALL = 64 * 2**10
"""Up to this size a body takes a few milliseconds at most, and is verified in place."""
HUGE = 2 * 2**20
_LENGTH = 8


class VerifyWorker:
    def __init__(self, verifier: Verifier) -> None:
        self.use(verifier)
        # Two lanes, so that a 25 MB body does not hold up one of 100 kB.
        self._lanes = _Worker(), _Worker()

    def use(self, verifier: Verifier) -> None:
        self.verifier = verifier
        self._small = Verifier(verifier.senders, verifier.keyring, min(SMALL, verifier.max_size))

    def at_once(self, request: Request, now: float) -> Verification | None:
        """The finding, unless the body is large or inflates to that."""
        if len(request.body) > SMALL:
            return None
        finding = self._small.verify(request, now)
        if finding.reason == "too-large" and request.header("Content-Encoding"):
            return None
        return finding

    async def verify(self, request: Request, now: float) -> Verification:
        if finding := self.at_once(request, now):
            return finding
        lane = self._lanes[len(request.body) > HUGE or bool(request.header("Content-Encoding"))]
        while True:
            verifier = self.verifier
            finding = await lane.verify(verifier, request, now)
            if verifier is self.verifier:  # Otherwise a secret changed meanwhile.
                return finding

    async def close(self) -> None:
        for lane in self._lanes:
            await lane.stop()


class _Worker:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._turn = asyncio.Lock()

    async def verify(self, verifier: Verifier, request: Request, now: float) -> Verification:
        async with self._turn:
            try:
                return await self._ask(pickle.dumps((verifier, request, now)))
            except (OSError, RuntimeError, asyncio.IncompleteReadError):
                await self.stop()
                problem = "The process that verifies large bodies died: give it more memory."
                return verifier.refuse(request, Rejection("too-large", problem))
            except asyncio.CancelledError:
                await self.stop()  # Its next answer would be to this question.
                raise

    async def _ask(self, question: bytes) -> Verification:
        if self._process is None or self._process.returncode is not None:
            # -P keeps the user's own files in the working directory from shadowing our imports.
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", __name__, stdin=PIPE, stdout=PIPE, limit=HUGE
            )
        assert self._process.stdin
        assert self._process.stdout
        self._process.stdin.writelines((len(question).to_bytes(_LENGTH), question))
        length = int.from_bytes(await self._process.stdout.readexactly(_LENGTH))
        finding: Verification = pickle.loads(await self._process.stdout.readexactly(length))
        return finding

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def _answer_until_the_receiver_is_gone() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    questions, answers = sys.stdin.buffer, sys.stdout.buffer
    with suppress(EOFError, pickle.UnpicklingError, MemoryError):
        while length := int.from_bytes(questions.read(_LENGTH)):
            verifier, request, now = pickle.loads(questions.read(length))
            answer = pickle.dumps(verifier.verify(request, now))
            answers.writelines((len(answer).to_bytes(_LENGTH), answer))
            answers.flush()


if __name__ == "__main__":
    _answer_until_the_receiver_is_gone()
