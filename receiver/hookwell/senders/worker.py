"""Works on large bodies in another process.

Decoding JSON holds the interpreter's lock from start to end, so a thread would not do.
"""

import asyncio
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from hookwell.errors import HookwellError
from hookwell.model import Request, Verification
from hookwell.senders.rejection import Rejection
from hookwell.senders.verifier import Verifier

T = TypeVar("T")

SMALL = 64 * 2**10
"""Up to this size a body takes a few milliseconds at most, and is verified in place."""
HUGE = 2 * 2**20
_LENGTH = 8


class WorkerDied(HookwellError):
    def __init__(self) -> None:
        super().__init__("The process that works on large bodies ran out of memory, or was killed.")


class VerifyWorker:
    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        # Two lanes, so that a 25 MB body does not hold up one of 100 kB.
        self._lanes = _Process(), _Process()

    def at_once(self, request: Request, now: float) -> Verification | None:
        """The verification, unless the body is large or inflates to that."""
        if len(request.body) > SMALL:
            return None
        verification = self.verifier.verify(request, now, min(SMALL, self.verifier.max_size))
        if verification.reason == "too-large" and request.header("Content-Encoding"):
            return None
        return verification

    async def verify(self, request: Request, now: float) -> Verification:
        if verification := self.at_once(request, now):
            return verification
        while True:
            verifier = self.verifier
            try:
                verification = await self.run(Verifier.verify, request, now)
            except WorkerDied as error:
                rejection = Rejection("not-checked", f"{error} Give it more, and restart.")
                return verifier.refuse(request, rejection, whole=True)
            if verifier is self.verifier:  # Otherwise a secret changed meanwhile.
                return verification

    async def run(self, work: Callable[..., T], request: Request, *more: object) -> T:
        """`work(verifier, request, *more)`, in place if the body is small."""
        huge = len(request.body) > HUGE or bool(request.header("Content-Encoding"))
        if len(request.body) <= SMALL and not huge:
            return work(self.verifier, request, *more)
        result: T = await self._lanes[huge].call(self.verifier, work, (request, *more))
        return result

    async def close(self) -> None:
        for lane in self._lanes:
            await lane.stop()


class _Process:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._verifier: Verifier | None = None
        """The one that the process has already."""
        self._turn = asyncio.Lock()

    async def call(self, verifier: Verifier, work: object, arguments: tuple[object, ...]) -> Any:
        async with self._turn:
            try:
                result = await self._ask(verifier, work, arguments)
            except (OSError, RuntimeError, MemoryError, asyncio.IncompleteReadError):
                await self.stop()
                raise WorkerDied from None
            except asyncio.CancelledError:
                await self.stop()  # Its next answer would be to this question.
                raise
        if isinstance(result, HookwellError):
            raise result
        return result

    async def _ask(self, verifier: Verifier, work: object, arguments: tuple[object, ...]) -> Any:
        if self._process is None or self._process.returncode is not None:
            # -P keeps the user's own files in the working directory from shadowing our imports.
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", __name__, stdin=PIPE, stdout=PIPE, limit=HUGE
            )
            self._verifier = None
        assert self._process.stdin
        assert self._process.stdout
        question = pickle.dumps((verifier is not self._verifier and verifier, work, arguments))
        self._verifier = verifier
        self._process.stdin.writelines((len(question).to_bytes(_LENGTH), question))
        del question
        length = int.from_bytes(await self._process.stdout.readexactly(_LENGTH))
        return pickle.loads(await self._process.stdout.readexactly(length))

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def _answer_until_the_receiver_is_gone() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    questions, answers, verifier = sys.stdin.buffer, sys.stdout.buffer, None
    with suppress(EOFError, pickle.UnpicklingError, MemoryError):
        while length := int.from_bytes(questions.read(_LENGTH)):
            new, work, arguments = pickle.loads(questions.read(length))
            verifier = new or verifier
            try:
                answer = pickle.dumps(work(verifier, *arguments))
            except HookwellError as error:
                answer = pickle.dumps(error)
            answers.writelines((len(answer).to_bytes(_LENGTH), answer))
            answers.flush()
            del arguments, answer


if __name__ == "__main__":
    _answer_until_the_receiver_is_gone()
