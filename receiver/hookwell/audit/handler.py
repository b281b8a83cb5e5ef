"""Tests the user's own endpoint against a sender's contract."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from hookwell.errors import HookwellError
from hookwell.model import Request
from hookwell.outbound.client import Answer, Client
from hookwell.outbound.messages import SendRequest, edit
from hookwell.payload import jsontext
from hookwell.render.units import format_duration
from hookwell.senders import Sender, epoch, samples
from hookwell.senders.keyring import EPOCH, Key, Keyring

CONCURRENT_COPIES = 5
UNSEEN = (
    "Only answers can be seen from outside: not whether a duplicate was processed twice, whether "
    "a delivery was stored before its 2xx, or whether a refused one was acted on all the same."
)


class Case(NamedTuple):
    name: str
    genuine: bool
    fix: str
    request: Callable[[], Request]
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


async def check(url: str, sender: Sender, keyring: Keyring) -> AsyncIterator[Verdict]:
    if not keyring.key(sender.name, epoch.default_subscription(keyring)):
        raise HookwellError(f"Enter your app's secret first: run {sender.secret_command()}.")
    contract = _Contract(sender, keyring)
    async with Client() as client:
        for number, case in enumerate(contract.cases()):
            request = case.request()
            answers = await asyncio.gather(
                *(client.send(request, url, sender.timeout) for _ in range(case.copies))
            )
            if number == 0:
                if not answers[0].connected:
                    raise HookwellError(f"Cannot reach {url}: {answers[0].error}. Start your app.")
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
        fix = f"Answer within {format_duration(sender.timeout)}, and do slow work afterwards."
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
        own = [name for name, path in samples.catalog().items() if path.parent.name == sender.name]
        self._order = (
            SendRequest("parcel.ingest.failed" if sender.name == EPOCH else own[0])
            if own
            else SendRequest(payload='{"check": true}', sender=sender.name, event="hookwell.check")
        )
        self._known: Mapping[str, Sender] = {sender.name: sender}

    def draft(self, *assignments: str) -> Request:
        """A new event each time, so that no case is mistaken for a duplicate of another."""
        return edit(self._order.draft(self._known)[1], assignments)

    def signed(self, draft: Request, age: float = 0) -> Request:
        return self.sender.sign(draft, self.keyring, time.time() - age)

    def cases(self) -> Iterator[Case]:
        yield from self._genuine()
        yield from self._forged()
        if self.sender.name == EPOCH:
            yield from self._forged_tokens()

    def _genuine(self) -> Iterator[Case]:
        sender, first = self.sender, self.draft()
        secret = f"give Hookwell your app's secret with {sender.secret_command()}"
        if sender.name == EPOCH:
            secret += " and its subscription id with --subscription"
        fix = f"Verify the raw body, then answer 2xx. If it was refused, {secret}."
        yield Case("a valid delivery", True, fix, lambda: self.signed(first))
        fix = "Answer 2xx to an id that you have seen, or the sender keeps retrying."
        yield Case("its duplicate", True, fix, lambda: self.signed(first))
        fix = "Claim the id atomically, as with a unique key, and answer 2xx to the losers too."
        yield Case(
            "concurrent duplicates", True, fix, lambda: self.signed(self.draft()), CONCURRENT_COPIES
        )
        if sender.name == EPOCH:
            fix = (
                "Ingestion notifications have no data.event: branch on resource_type and namespace."
            )
            plain = SendRequest("ingestion.validated").draft(self._known)[1]
            yield Case("no data.event", True, fix, lambda: self.signed(plain))
        unknown = sender.label(self.draft(), name="hookwell_check.unknown")
        fix = "Answer 2xx to events that you do not handle: new ones can appear at any time."
        yield Case("an unknown event", True, fix, lambda: self.signed(unknown))
        text = self.draft("message=Côte d’Ivoire · Кофе · 咖啡 · ☕🌱")
        fix = "Verify the bytes as they came, and decode them as UTF-8."
        yield Case("non-ASCII text", True, fix, lambda: self.signed(text))

    def _forged(self) -> Iterator[Case]:
        sender = self.sender
        stranger = Keyring([Key(sender.name, sender.generate_secret())], self._subscriptions())
        fix = "Verify the signature with your secret before you read the payload."
        yield Case(
            "a wrong secret", False, fix, lambda: sender.sign(self.draft(), stranger, time.time())
        )
        fix = "Verify the signature over the whole body, exactly as it came."
        yield Case("an altered payload", False, fix, self._altered)
        if sender.name != EPOCH:
            yield Case("no signature", False, "Refuse a request with no signature.", self.draft)
        if sender.tolerance:
            name = "an expired token" if sender.name == EPOCH else "an old timestamp"
            fix = f"Refuse what was signed more than {format_duration(sender.tolerance)} ago."
            age = sender.tolerance + 3600
            yield Case(name, False, fix, lambda: self.signed(self.draft(), age))

    def _subscriptions(self) -> list[str]:
        return [epoch.default_subscription(self.keyring)]

    def _altered(self) -> Request:
        draft = self.draft()
        genuine, altered = self.signed(draft), self.signed(edit(draft, ["altered=true"]))
        if self.sender.name != EPOCH:
            return genuine.with_body(altered.body)
        signature = genuine.body.rpartition(b".")[2]
        return genuine.with_body(altered.body.rpartition(b".")[0] + b"." + signature)

    def _forged_tokens(self) -> Iterator[Case]:
        (subscription,) = self._subscriptions()
        key = self.keyring.key(EPOCH, subscription)
        assert key, "callers ensure a secret"

        def token(signed: bool = True, **changes: Any) -> Callable[[], Request]:
            draft = self.draft()
            claims = jsontext.parse_exact(draft.body.decode())
            claims |= epoch.standard_claims(subscription, time.time()) | changes
            claims = {name: value for name, value in claims.items() if value is not None}
            return lambda: draft.with_body(epoch.mint(claims, key.secret if signed else None))

        yield Case("alg: none", False, "Allow only the HS256 algorithm.", token(signed=False))
        fix = f"Require the issuer {epoch.ISSUER}."
        yield Case("a wrong issuer", False, fix, token(iss="someone-else"))
        fix = "Require `sub` to be your subscription's id."
        yield Case("a wrong subject", False, fix, token(sub="another-subscription"))
        fix = "PyJWT's subject= passes a token with no `sub`: add options={'require': ['sub']}."
        yield Case("a missing subject", False, fix, token(sub=None))
