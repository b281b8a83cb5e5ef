"""Delivering to the handler as its sender would, but without the long waits."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hookwell.errors import HookwellError
from hookwell.http_messages import Request
from hookwell.outbound.client import Answer, Client
from hookwell.outbound.order import Step
from hookwell.outbound.signer import Signer
from hookwell.senders.message import Message
from hookwell.senders.outgoing import with_id
from hookwell.senders.sender import Sender


class Handler(NamedTuple):
    client: Client
    signer: Signer

    @property
    def sender(self) -> Sender:
        return self.signer.sender

    def name(self, draft: Message) -> str:
        return self.sender.identity(draft)[1] or "(unnamed)"

    async def post(self, request: Request, copies: int = 1) -> list[Answer]:
        to, timeout = self.signer.to, self.sender.retries.timeout
        sending = (self.client.send(request, to, timeout) for _ in range(copies))
        answers = await asyncio.gather(*sending)
        if all(answer.failure == "unreachable" for answer in answers):
            raise HookwellError(f"Cannot reach {to.name}: {answers[0].error}.")
        return answers


class Run:
    """One delivery of the events, under ids that the handler has never seen."""

    def __init__(self, handler: Handler, drafts: Sequence[Message]) -> None:
        self._handler, sender = handler, handler.sender
        # Sorted, so that a handler that breaks ties by id does so alike in every run.
        self.ids = sorted(sender.new_id() for _ in drafts)
        self._drafts = [with_id(sender, *pair) for pair in zip(drafts, self.ids, strict=True)]
        self._attempts: Counter[int] = Counter()
        self._accepted: set[int] = set()
        self.refused: dict[int, Answer] = {}
        """The last answer to each event that has had no 2xx."""

    async def send(self, step: Step) -> list[Answer]:
        signer, draft = self._handler.signer, self._drafts[step.event]
        if step.forgery:
            return await self._handler.post(signer.forge(draft, step.forgery))
        # A first attempt is dated a second back, so that its retry gets another signature.
        retry = self._attempts[step.event]
        request = signer.sign(signer.as_retry(draft, retry)) if retry else signer.sign(draft, age=1)
        self._attempts[step.event] += 1
        answers = await self._handler.post(request, step.copies)
        if any(answer.ok for answer in answers):
            self._accepted.add(step.event)
            self.refused.pop(step.event, None)
        elif step.event not in self._accepted:
            self.refused[step.event] = answers[0]
        return answers

    async def play(self, steps: Sequence[Step], retry_order: Sequence[int], lag: float) -> None:
        """Send the steps, then retry the events that were refused.

        `lag` is how long the handler works after it answers.
        """
        pending = set()
        for number, step in enumerate(steps, 1):
            answers = await self.send(step)
            if not step.forgery:
                pending |= {step.event for answer in answers if not answer.ok}
                await asyncio.sleep(lag if number < len(steps) else 0)
        for number, wait in enumerate(self._handler.sender.retries.waits):
            for event in (event for event in retry_order if event in pending):
                await asyncio.sleep(lag + min(wait, 0.05 * 2**number, 0.5))
                await self.send(Step(event))
            pending &= self.refused.keys()
