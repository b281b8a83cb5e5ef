"""Sending samples, replaying, and editing on the way."""

import time
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hookwell.errors import HookwellError
from hookwell.model import is_success
from hookwell.outbound.messages import Replayed, ReplayRequest, SendAttempt, SendRequest
from hookwell.render.text import plural
from hookwell.render.units import format_duration, format_size
from hookwell.senders.sender import Sender
from hookwell_tui import error_pages, forwards
from hookwell_tui.commands.base import Commands, command
from hookwell_tui.detail import answers
from hookwell_tui.detail.facts import Facts
from hookwell_tui.detail.sections import Section
from hookwell_tui.dialogs.form import TargetInput
from hookwell_tui.dialogs.replay import ReplayDialog
from hookwell_tui.dialogs.send import SendDialog, payload_of
from hookwell_tui.keyboard import Keyboard
from hookwell_tui.link import Link
from hookwell_tui.signs import short_url
from hookwell_tui.tasks import in_background

if TYPE_CHECKING:  # Textual's text area is slow to import.
    from hookwell_tui.dialogs.editor import Draft

FIRST_SAMPLES = (
    "ingestion.validated",
    "discovery.completed",
    "checkout.paid",
    "dds.records.created",
    "dds.submission.completed",
    "parcel.ingest.failed",
)
LARGEST_EDIT = 2**18


class Sending(Commands):
    def __init__(self, link: Link, keyboard: Keyboard) -> None:
        super().__init__(link, keyboard)
        self.last_replay: ReplayRequest | None = None
        self._last_send = SendRequest()
        self._drafts: dict[Hashable, Draft] = {}

    # Replaying

    def _replay_target(self) -> TargetInput:
        apps = self.status.forward if self.status else []
        usual = ", ".join(map(short_url, apps)) or "this receiver"
        last = self.last_replay.to if self.last_replay else None
        return TargetInput(last or "", usual + ", or type a URL", apps)

    def _order_for(self, facts: Facts) -> ReplayRequest:
        """Unless the user has stepped to an attempt, the receiver picks the one that failed."""
        attempt = facts.number(facts.attempt) if self.detail.chosen else None
        return ReplayRequest(seq=facts.event.seq, attempt=attempt)

    @command
    async def action_replay(self) -> None:
        facts, listed = await self.facts(), self.events.filter.text
        self.events.hold()  # The answer will show in this event's details.
        dialog = ReplayDialog(facts.event, self._order_for(facts), listed, self._replay_target())
        if order := await self.dialog(dialog):
            await self._replay_and_tell(order)

    @command
    async def action_repeat(self) -> None:
        if not self.last_replay:
            raise HookwellError("There is no replay to repeat yet. Press r or e first.")
        await self._replay_and_tell(self.last_replay)

    async def _replay(self, order: ReplayRequest) -> list[Replayed]:
        self.last_replay = order
        results = await self.ask(lambda control: list(control.replay(order)))
        self.reload()
        if not results:
            raise HookwellError("That event is gone.")
        return results

    async def _replay_and_tell(self, order: ReplayRequest) -> None:
        self.tell("Replaying…")
        results = await self._replay(order)
        self.tell(summary(results), problem=not all(is_success(one.status) for one in results))

    @command
    async def action_edit(self) -> None:
        from hookwell_tui.dialogs.editor import Draft, Editor, Job

        facts = await self.facts()
        event, attempt, order = facts.event, facts.attempt, self._order_for(facts)
        payload = await self.read(lambda reader: reader.payload(attempt.id))
        if not facts.is_editable:
            raise HookwellError(
                "It is not verified, so it is never signed. r can send it verbatim."
            )
        if payload is None:
            raise HookwellError("This event has no payload to edit. r sends it as it is.")
        if len(payload) > LARGEST_EDIT:
            too_large = f"Over {format_size(LARGEST_EDIT)} is too much to edit here."
            raise HookwellError(f"{too_large} `hookwell replay --edit` takes any size.")

        async def send(text: str, to: str | None, new_id: bool) -> None:
            results = await self._replay(replace(order, payload=text, to=to, new_id=new_id))
            if any(result.skipped for result in results):
                raise HookwellError(summary(results))

        async def answered(width: int) -> Iterable[Section]:
            latest = partial(forwards.latest, seq=event.seq, most=answers.MOST, whole=True)
            return await self.read(lambda r: list(answers.of_forwards(latest(r), width)))

        self.events.hold()
        draft = self._drafts.setdefault(attempt.id, Draft.of(payload, event.data_path))
        await self.dialog(Editor(Job(attempt.name, draft, send, answered), self._replay_target()))

    # Samples

    def _send_target(self) -> TargetInput:
        apps = self.status.forward if self.status else []
        return TargetInput(self._last_send.to or "", "this receiver, or type a URL", apps)

    @command
    async def action_send(self) -> None:
        senders = await in_background(lambda: self.link.sources.load().senders)
        dialog = SendDialog(senders, self._send_target(), self._last_send.sample)
        if chosen := await self.dialog(dialog):
            self._last_send = chosen.order
            if chosen.edit:
                await self._edit_sample(chosen.order, senders)
            else:
                await self._send_and_tell(chosen.order)

    @command
    async def action_send_samples(self) -> None:
        for sample in FIRST_SAMPLES:
            await self._send_and_tell(SendRequest(sample, attempts=1))

    async def _send(self, order: SendRequest) -> SendAttempt:
        attempts = await self.ask(lambda c: list(c.send(order)), needs_running=not order.to)
        return attempts[-1]

    async def _send_and_tell(self, order: SendRequest) -> None:
        last = await self._send(order)
        if not is_success(last.status):
            gave_up = f"{last.name} gave up after {plural(last.number, 'attempt')}"
            self.tell(f"{gave_up}. {_answer(last)}", problem=True)
        elif order.to:  # The list shows only what this receiver gets.
            self.tell(f"Sent {last.name}. {_answer(last)}")

    async def _edit_sample(self, order: SendRequest, senders: Mapping[str, Sender]) -> None:
        from hookwell_tui.dialogs.editor import Draft, Editor, Job

        sender, message, _ = order.draft(senders)
        (id, name), payload = sender.identity(message), payload_of(message)
        # What is in the payload is for the user to edit, and what is in headers stays.
        own_id, own_name = sender.identity(sender.draft(payload))
        base = SendRequest(sender=sender.name, event=None if own_name else name, attempts=1)
        sent: list[tuple[SendAttempt, float]] = []

        async def send(text: str, to: str | None, new_id: bool) -> None:
            self._last_send = replace(order, to=to)
            kept_id = None if new_id or own_id else id
            edited = replace(base, payload=text, to=to, id=kept_id, new_id=new_id)
            sent.append((await self._send(edited), time.time()))

        async def answered(width: int) -> Iterable[Section]:
            return [section for one in sent[::-1] for section in answers.of_send(*one, width)]

        fresh = Draft.of(payload, sender.extraction.data_path, new_id=True)
        draft = self._drafts.setdefault(order.sample, fresh)
        await self.dialog(Editor(Job(name, draft, send, answered), self._send_target()))


def summary(results: list[Replayed]) -> str:
    sent = [result for result in results if not result.skipped]
    failed = [result for result in sent if not is_success(result.status)]
    reasons = Counter(result.skipped for result in results if result.skipped)
    if len(results) == 1:
        (only,) = results
        what = f"{only.name}{', edited' * only.edited}"
        note = f" It went as stored: {only.note}." if only.note else ""
        return f"Replayed {what}. {_answer(only)}{note}" if sent else f"Not sent: {only.skipped}."
    counts = {
        "got a 2xx": len(sent) - len(failed),
        "failed": len(failed),
        "skipped": reasons.total(),
    }
    told = [
        f"Of {len(results):,}: {', '.join(f'{n:,} {what}' for what, n in counts.items() if n)}."
    ]
    told += [f"First failure: {_answer(result)}" for result in failed[:1]]
    told += [f"{n:,} skipped: {reason}." for reason, n in reasons.most_common(3)]
    return "\n".join(told)


def _answer(result: Replayed | SendAttempt) -> str:
    if result.status is None:
        return f"{short_url(result.url)}: {result.error}"
    said = "" if is_success(result.status) else error_pages.gist(result.body)
    answer = (
        f"{short_url(result.url)} answered {result.status} in {format_duration(result.duration)}"
    )
    return f"{answer}: {said}" if said else f"{answer}."
