"""Tests the user's own endpoint against a sender's contract."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from msgspec import Struct

from hookwell.config.destination import Destination
from hookwell.errors import HookwellError
from hookwell.model import Request
from hookwell.outbound.client import Answer, Client
from hookwell.outbound.messages import SendRequest
from hookwell.render.units import format_duration
from hookwell.senders import samples
from hookwell.senders.keyring import Keyring
from hookwell.senders.message import Message
from hookwell.senders.sender import Sender

CONCURRENT_COPIES = 5
UNSEEN = (
    "Only answers can be seen from outside: not whether a duplicate was processed twice, whether "
    "a delivery was stored before its 2xx, or whether a refused one was acted on all the same."
)


class Case(NamedTuple):
    name: str
    genuine: bool
    fix: str
    request: Request
    copies: int = 1


class Verdict(Struct, frozen=True):
    name: str
    expected: str
    passed: bool
    status: int | None
    error: str | None
    duration: float
    body: str
    fix: str | None


async def check(to: Destination, sender: Sender, keyring: Keyring) -> AsyncIterator[Verdict]:
    has_secret = keyring.keys_for(sender.name, keyring.usual_subscription(sender.name))
    if sender.scheme.uses_secret and not has_secret:
        raise HookwellError(f"Enter your app's secret first: run {sender.scheme.secret_command()}.")
    async with Client() as client:
        for number, case in enumerate(_Contract(sender, keyring).cases()):
            answers = await asyncio.gather(
                *(client.send(case.request, to, sender.retries.timeout) for _ in range(case.copies))
            )
            if number == 0:
                if answers[0].failure == "unreachable":
                    raise HookwellError(f"Cannot reach {to.name}: {answers[0].error}.")
                takes_valid = answers[0].ok
            elif case.genuine and not takes_valid:
                case = case._replace(fix="Fix the valid delivery first.")
            yield _judge(case, answers, sender)


def _judge(case: Case, answers: list[Answer], sender: Sender) -> Verdict:
    # Any answer but a 2xx is a refusal to the sender. No answer at all proves nothing.
    wrong = [answer for answer in answers if answer.ok != case.genuine or answer.status is None]
    answer = wrong[0] if wrong else max(answers, key=lambda answer: answer.duration)
    fix = case.fix
    if answer.status is None:
        fix = (
            f"Answer within {format_duration(sender.retries.timeout)}, and do slow work afterwards."
        )
    elif case.genuine and 300 <= answer.status < 400:
        fix = "Answer at this very URL: a redirect counts as a failure."
    return Verdict(
        name=case.name,
        expected="2xx" if case.genuine else "refused",
        passed=not wrong,
        fix=fix if wrong else None,
        **answer.summary,
    )


class _Contract:
    def __init__(self, sender: Sender, keyring: Keyring) -> None:
        self.sender, self.keyring = sender, keyring
        owner = sender.definition.like or sender.name
        own = (name for name, path in samples.catalog().items() if path.parent.name == owner)
        self._sample = sender.definition.sample or next(own, None)

    def draft(self, *assignments: str, sample: str | None = None) -> Message:
        """A new event each time, so that no case is mistaken for a duplicate of another."""
        name = self.sender.name
        order = SendRequest(sample or self._sample, sender=name)
        if not order.sample:
            order = SendRequest(payload='{"check": true}', sender=name, event="hookwell.check")
        return self.sender.edit(order.draft({name: self.sender})[1], assignments)

    def signed(self, draft: Message, age: float = 0) -> Request:
        return self.sender.sign(draft, self.keyring, time.time() - age)

    def cases(self) -> Iterator[Case]:
        yield from self._genuine()
        yield from self._forged()

    def _genuine(self) -> Iterator[Case]:
        sender, first = self.sender, self.draft()
        secret = f"give Hookwell your app's secret with {sender.scheme.secret_command()}"
        if sender.extraction.subscription:
            secret += " and its subscription id with --subscription"
        fix = f"Verify the raw body, then answer 2xx. If it was refused, {secret}."
        yield Case("a valid delivery", True, fix, self.signed(first))
        fix = "Answer 2xx to an id that you have seen, or the sender keeps retrying."
        yield Case("its duplicate", True, fix, self.signed(first))
        fix = "Claim the id atomically, as with a unique key, and answer 2xx to the losers too."
        yield Case("concurrent duplicates", True, fix, self.signed(self.draft()), CONCURRENT_COPIES)
        for extra in sender.definition.cases:
            yield Case(extra.name, True, extra.fix, self.signed(self.draft(sample=extra.sample)))
        unknown = sender.label(self.draft(), name="hookwell_check.unknown")
        fix = "Answer 2xx to events that you do not handle: new ones can appear at any time."
        yield Case("an unknown event", True, fix, self.signed(unknown))
        text = self.draft("message=Côte d’Ivoire · Кофе · 咖啡 · ☕🌱")
        fix = "Verify the bytes as they came, and decode them as UTF-8."
        yield Case("non-ASCII text", True, fix, self.signed(text))

    def _forged(self) -> Iterator[Case]:
        sender, scheme = self.sender, self.sender.scheme
        subscription = sender.subscription(self.draft(), self.keyring)
        if not (key := self.keyring.signing_key(sender.name, subscription)):
            return

        def draft() -> Message:
            return sender.addressed(self.draft(), subscription)

        stranger = scheme.key_bytes(scheme.generate_secret())
        fix = "Verify the signature with your secret before you read the payload."
        yield Case("a wrong secret", False, fix, scheme.sign(draft(), [stranger], time.time()))
        if scheme.tolerance:
            fix = f"Refuse what was signed more than {format_duration(scheme.tolerance)} ago."
            yield Case(scheme.too_old, False, fix, self.signed(draft(), scheme.tolerance + 3600))
        for forgery in scheme.forgeries(draft, scheme.key_bytes(key.secret), time.time()):
            yield Case(forgery.name, False, forgery.fix, forgery.request)
