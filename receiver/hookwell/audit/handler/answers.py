"""Judging a handler by its answers."""

import re
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import NamedTuple

from hookwell.audit.handler.delivery import Handler, Run
from hookwell.audit.handler.verdict import HandlerVerdict, describe_answer, verdict
from hookwell.audit.handler.watcher import Watcher
from hookwell.audit.report import Grade
from hookwell.outbound.client import Answer
from hookwell.outbound.order import Step
from hookwell.outbound.signer import RETIRED, none_retired
from hookwell.render.units import format_duration
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.definition import as_list
from hookwell.senders.keyring import secret_variable
from hookwell.senders.message import Message, Place
from hookwell.senders.outgoing import with_id

DraftFactory = Callable[[], Message]
"""Drafts a new event each time, so that no case is mistaken for a duplicate of another."""

COPIES = 5
VALID = "a valid delivery"
NON_ASCII = "Côte d’Ivoire · Кофе · 咖啡 · ☕🌱"
CONTENT_TYPES = (
    "text/plain",
    "application/json",
    "application/x-www-form-urlencoded",
    "application/octet-stream",
)
_KEPT_ELSEWHERE = "A remote receiver does not share its old secrets. Unset HOOKWELL_CONTROL_URL."
_PREFER_401 = (
    "It changed nothing, but answer 401: if your secret is ever wrong, the sender retries."
)
_ABOUT_SIGNING = re.compile(r"signature|secret|hmac|unauthori[sz]ed", re.IGNORECASE)


class Events(NamedTuple):
    """Where the cases get their events."""

    chosen: Callable[[], Sequence[Message]] | None
    """The events that the user chose."""
    candidates: Sequence[DraftFactory]
    """The first of these that the handler accepts is used as the valid delivery."""
    sample: Callable[[str], Message]


class AnswerCheck:
    def __init__(
        self,
        handler: Handler,
        events: Events,
        watcher: Watcher | None,
        *,
        harmless: bool,
        remote: bool,
    ) -> None:
        """`harmless` says that forgeries are known to leave the handler's state alone."""
        self._handler, self._events, self._harmless = handler, events, harmless
        self._sender, self._signer = handler.sender, handler.signer
        self._watcher, self._new_draft = watcher, events.candidates[0]
        self._remote = remote

    async def verdicts(self) -> AsyncIterator[HandlerVerdict]:
        valid, run = await self._valid()
        yield valid
        if run:
            async for one in self._genuine(run):
                yield one
        else:
            fix = "This needs a valid delivery that gets a 2xx."
            for case in ("its duplicate", "concurrent duplicates", "an unknown event"):
                yield verdict(case, "unknown", fix, expected="2xx")
        # A refusal says nothing if a valid delivery is refused as well.
        async for one in self._forged(proven=valid.passed):
            yield one

    async def _valid(self) -> tuple[HandlerVerdict, Run | None]:
        """Try each candidate, as an app may refuse the kinds of event that it does not handle."""
        refusals: list[tuple[str, Answer]] = []
        for new_draft in self._events.candidates:
            run, name = await self._new_run([draft := new_draft()]), self._handler.name(draft)
            (answer,) = await run.send(Step(0))
            if answer.ok:
                self._new_draft = new_draft
                if not refusals or self._events.chosen:
                    return _verdict(VALID, "pass", answer), run
                fix = f"{refusals[0][0]} got {describe_answer(refusals[0][1])}\n"
                fix += f"The cases use {name} instead. Choose what your app handles with --event."
                return _verdict(VALID, "warn", answer, fix), run
            refusals.append((name, answer))
            if (answer.status or 0) < 400 or answer.status in (401, 403, 405):
                break
        return _verdict(VALID, *await self._diagnose(refusals[0][1])), None

    async def _diagnose(self, answer: Answer) -> tuple[Grade, Answer, str]:
        """Work out why a genuine event was refused. If a forgery gets the same answer, the event
        probably did not get past verification."""
        if not answer.status or answer.status < 400:
            return "fail", answer, self._general_fix(answer) or ""
        forged = next(iter(self._signer.forgeries(self._with_new_id).values()), None)
        control = (await self._handler.post(forged.request))[0] if forged else None
        alike = control is not None and control.status == answer.status
        if answer.status == 405 or (answer.status == 404 and (alike or not control)):
            return "fail", answer, "Check the URL's path, and that its route accepts POST."
        if answer.status == 404:
            return "warn", answer, "The app does not handle this event. Name one with --event."
        if "csrf" in answer.text.lower():
            return "fail", answer, "Exempt this route from CSRF checks: a sender has no token."
        same = control is not None and (answer.status, answer.body) == (400, control.body)
        if alike and (answer.status in (401, 403) or same or _ABOUT_SIGNING.search(answer.text)):
            return "fail", answer, f"A forgery gets the same answer. {self._secret_advice()}"
        return "fail", answer, "See the app's log, or name an event that it handles with --event."

    def _secret_advice(self) -> str:
        if key := self._sender.public_key(self._signer.keyring):
            return f"Verify the raw body, and have your app trust this public key:\n{key}"
        advice = f"Verify the raw body, and {self._how_to_give_the_secret()}"
        if self._sender.extraction.subscription:
            advice += ", and give its subscription id with --subscription"
        if self._sender.name == DEFAULT_SENDER and not self._events.chosen:
            advice += (
                f".\nThese requests are {self._sender.title}'s. For any other, add --sender NAME"
            )
        return f"{advice}."

    def _how_to_give_the_secret(self) -> str:
        sender, draft, keyring = self._sender, self._new_draft(), self._signer.keyring
        key, variable = self._signer.key(draft), secret_variable(sender.name)
        keys = keyring.keys_for(sender.name, sender.subscription(draft, keyring))
        if key and (others := ", ".join(one.name for one in keys if one.name != key.name)):
            return f"choose your app's secret with --secret NAME: {others}, in place of {key.name}"
        if self._remote:
            return f"set {variable} to your app's secret"
        unset = f", with {variable} unset" if key and key.origin == variable else ""
        return f"give Hookwell your app's secret with {sender.scheme.secret_command()}{unset}"

    async def _genuine(self, first: Run) -> AsyncIterator[HandlerVerdict]:
        fix = "Answer 2xx to an id that you have seen, or the sender keeps retrying."
        yield self._expect_2xx("its duplicate", await first.send(Step(0)), fix)
        yield await self._concurrent()
        if self._events.chosen:
            for one in await self._chosen(self._events.chosen()):
                yield one
        for extra in self._sender.definition.cases:
            answers = await self._send(self._events.sample(extra.sample))
            yield self._expect_2xx(
                extra.name, answers, extra.fix, only_warn=answers[0].status == 404
            )
        answers = await self._send(
            self._sender.label(self._new_draft(), name="hookwell_check.unknown")
        )
        fix = "Answer 2xx to events that you do not handle: new ones can appear at any time."
        # Where nothing is retried, a refusal costs only a red mark in the sender's log.
        only_warn = answers[0].status == 404 or not self._sender.retries.waits
        yield self._expect_2xx("an unknown event", answers, fix, only_warn=only_warn)
        if text := self._with_non_ascii(self._new_draft()):
            fix = "Verify the raw bytes, and decode them as UTF-8."
            yield self._expect_2xx("non-ASCII text", await self._send(text), fix)
        if self._sender.definition.content_type == "application/jwt":
            yield await self._content_types()

    async def _concurrent(self) -> HandlerVerdict:
        case, run = "concurrent duplicates", await self._new_run([self._new_draft()])
        answers = await run.send(Step(0, COPIES))
        fix = "Record the id atomically, such as under a unique key, and answer 2xx to every copy."
        # Refusing a copy while the first is in progress is fine, as long as its retry succeeds.
        some = any(answer.ok for answer in answers) and not all(answer.ok for answer in answers)
        return self._expect_2xx(
            case, answers, fix, only_warn=some and (await run.send(Step(0)))[0].ok
        )

    async def _chosen(self, drafts: Sequence[Message]) -> list[HandlerVerdict]:
        """A verdict for each event name. A refused event is sent again after the others."""
        run, events = await self._new_run(drafts), range(len(drafts))
        answers = [(await run.send(Step(event)))[0] for event in events]
        for event in events:
            if answers[event].status and not answers[event].ok and event < events[-1]:
                (answers[event],) = await run.send(Step(event))
        by_name: dict[str, list[Answer]] = {}
        for draft, answer in zip(drafts, answers, strict=True):
            by_name.setdefault(self._handler.name(draft), []).append(answer)
        verdicts = []
        for name, own in by_name.items():
            unhandled = all(answer.ok or answer.status == 404 for answer in own)
            fix = (
                "Answer 2xx even to an event that you ignore."
                if unhandled
                else "See the app's log."
            )
            verdicts.append(self._expect_2xx(f"{name} in time", own, fix, only_warn=unhandled))
        return verdicts

    async def _content_types(self) -> HandlerVerdict:
        answers = {
            type: (await self._send(self._new_draft().with_headers({"Content-Type": type})))[0]
            for type in CONTENT_TYPES
        }
        refused = ", ".join(type for type, answer in answers.items() if not answer.ok)
        fix = f"Read the raw body, even as {refused}: {self._sender.title} states no Content-Type."
        return self._expect_2xx("any Content-Type", answers.values(), fix)

    async def _forged(self, proven: bool) -> AsyncIterator[HandlerVerdict]:
        forgeries = self._signer.forgeries(self._with_new_id)
        for name, (request, fix) in forgeries.items():
            (answer,) = await self._handler.post(request)
            yield _verdict(name, *self._refusal(answer, fix, proven), expected="refused")
        if forgeries and RETIRED not in forgeries:
            fix = _KEPT_ELSEWHERE if self._remote else none_retired(self._sender)
            yield verdict(RETIRED, "unknown", fix, expected="refused")

    def _refusal(self, answer: Answer, fix: str, proven: bool) -> tuple[Grade, Answer, str | None]:
        if answer.ok and self._harmless:
            return "warn", answer, _PREFER_401
        if answer.ok or answer.status is None:
            return "fail", answer, self._general_fix(answer) or fix
        if not proven:
            return "unknown", answer, None
        if answer.status >= 500:
            return "warn", answer, "This looks like a crash. Answer 401 instead."
        return "pass", answer, None

    def _expect_2xx(
        self, case: str, answers: Iterable[Answer], fix: str, *, only_warn: bool = False
    ) -> HandlerVerdict:
        """The verdict on answers that should all be 2xx."""
        answer = max(answers, key=lambda one: (not one.ok, one.status is None, one.duration))
        if answer.ok:
            return _verdict(case, "pass", answer)
        grade: Grade = "warn" if only_warn and answer.status else "fail"
        return _verdict(case, grade, answer, self._general_fix(answer) or fix)

    def _general_fix(self, answer: Answer) -> str | None:
        if answer.failure == "timeout":
            timeout = format_duration(self._sender.retries.timeout)
            return f"Answer within {timeout}, and do slow work afterwards."
        if answer.status is None:
            return "See the app's log: it may have crashed."
        if 300 <= answer.status < 400:
            return "Answer at this exact URL: senders count a redirect as a failure."
        return None

    async def _new_run(self, drafts: Sequence[Message]) -> Run:
        """Reset first if we can, as an app may refuse a second payment for the same order."""
        if self._watcher:
            await self._watcher.reset()
        return Run(self._handler, drafts)

    async def _send(self, draft: Message) -> list[Answer]:
        return await (await self._new_run([draft])).send(Step(0))

    def _with_new_id(self) -> Message:
        return with_id(self._sender, self._new_draft(), self._sender.new_id())

    def _with_non_ascii(self, draft: Message) -> Message | None:
        """Add non-ASCII text. Prefer an existing field, as a typed model may refuse new ones."""
        for text in as_list(self._sender.definition.message):
            if text.startswith("body:") and isinstance((place := Place(text)).read(draft), str):
                return place.write(draft, NON_ASCII)
        has_room = draft.payload and draft.payload.format not in ("xml", "text")
        return self._sender.edit(draft, [f"message={NON_ASCII}"]) if has_room else None


def _verdict(
    case: str, grade: Grade, answer: Answer, fix: str | None = None, expected: str = "2xx"
) -> HandlerVerdict:
    wanted = "must get 2xx" if expected == "2xx" else "must be refused"
    result = (
        describe_answer(answer)
        if grade != "pass" or answer.ok
        else describe_answer(answer).partition(":")[0]
    )
    if grade == "unknown":
        result = f"{answer.status}, which proves nothing while a valid delivery fails"
    return verdict(
        case, grade, f"{wanted:16} {result}", expected=expected, fix=fix, **answer.summary
    )
