"""Replaying events and sending samples, with or without editing them first."""

import time
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hookwell.errors import HookwellError
from hookwell.http_messages import is_success
from hookwell.outbound.messages import Replayed, ReplayRequest, SendAttempt, SendRequest
from hookwell.render import error_pages
from hookwell.render.text import plural
from hookwell.render.units import format_duration, format_size
from hookwell.senders.sender import Sender
from hookwell_tui import forwards
from hookwell_tui.commands.base import Commands, command
from hookwell_tui.connection import Connection
from hookwell_tui.detail import answers
from hookwell_tui.detail.facts import Facts
from hookwell_tui.detail.sections import Section
from hookwell_tui.dialogs.form import TargetInput
from hookwell_tui.dialogs.replay import ReplayDialog
from hookwell_tui.dialogs.send import SendDialog, payload_of
from hookwell_tui.labels import short_url
from hookwell_tui.tasks import in_thread
from hookwell_tui.type_ahead import TypeAhead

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
MAX_EDIT_SIZE = 2**18
SLOW_REPLAY = 0.5
"""Only a replay that takes longer is announced. Textual can't clear a toast that is opening."""


class SendCommands(Commands):
    def __init__(self, connection: Connection, type_ahead: TypeAhead) -> None:
        super().__init__(connection, type_ahead)
        self.last_replay: ReplayRequest | None = None
        self._last_sample: str | None = None
        self._last_send_url: str | None = None
        self._drafts: dict[Hashable, Draft] = {}

    # Replaying

    def _replay_target(self) -> TargetInput:
        apps = self.status.forward if self.status else []
        default = ", ".join(map(short_url, apps)) or "this receiver"
        last = self.last_replay.to if self.last_replay else None
        return TargetInput(last or "", default + ", or type a URL", apps)

    def _replay_request(self, facts: Facts) -> ReplayRequest:
        """If the user has not chosen an attempt, the receiver picks the one that failed."""
        attempt = facts.number if self.detail.chosen else None
        return ReplayRequest(seq=facts.event.seq, attempt=attempt)

    @command
    async def action_replay(self) -> None:
        facts, listed = await self.facts(), self.events.filter.text
        self.events.pause()  # The answer will show in this event's details.
        dialog = ReplayDialog(
            facts.event, self._replay_request(facts), listed, self._replay_target()
        )
        if request := await self.dialog(dialog):
            await self._replay_and_report(request)

    @command
    async def action_repeat(self) -> None:
        if not self.last_replay:
            raise HookwellError("There is no replay to repeat yet. Press r or e first.")
        await self._replay_and_report(self.last_replay)

    async def _replay(self, request: ReplayRequest) -> list[Replayed]:
        self.last_replay = request
        results = await self.call(lambda control: list(control.replay(request)))
        self.reload()
        if not results:
            raise HookwellError("That event has been deleted.")
        return results

    async def _replay_and_report(self, request: ReplayRequest) -> None:
        timer = self.set_timer(SLOW_REPLAY, partial(self.show_message, "Replaying…"))
        try:
            results = await self._replay(request)
        finally:
            timer.stop()
        self.show_message(
            summary(results), error=not all(is_success(one.status) for one in results)
        )

    @command
    async def action_edit(self) -> None:
        from hookwell_tui.dialogs.editor import Draft, Editor, EditSubject

        facts = await self.facts()
        event, attempt, request = facts.event, facts.attempt, self._replay_request(facts)
        payload = await self.read(lambda reader: reader.payload(attempt.id))
        if not facts.is_editable:
            raise HookwellError(
                "An unverified event cannot be edited and signed. Press r to replay it verbatim."
            )
        if payload is None:
            raise HookwellError("This event has no payload to edit. Press r to replay it.")
        if len(payload) > MAX_EDIT_SIZE:
            too_large = f"This payload is over the editor's limit of {format_size(MAX_EDIT_SIZE)}."
            raise HookwellError(f"{too_large} Use `hookwell replay --edit`.")

        async def send(text: str, to: str | None, new_id: bool) -> None:
            results = await self._replay(replace(request, payload=text, to=to, new_id=new_id))
            if any(result.skipped for result in results):
                raise HookwellError(summary(results))

        async def load_answers(width: int) -> Iterable[Section]:
            latest = partial(forwards.latest, seq=event.seq, limit=answers.MAX_SHOWN, whole=True)
            return await self.read(lambda r: list(answers.of_forwards(latest(r), width)))

        self.events.pause()
        draft = self._drafts.setdefault(attempt.id, Draft.of(payload, event.data_path))
        await self.dialog(
            Editor(EditSubject(attempt.name, draft, send, load_answers), self._replay_target())
        )

    # Samples

    def _send_target(self) -> TargetInput:
        apps = self.status.forward if self.status else []
        return TargetInput(self._last_send_url or "", "this receiver, or type a URL", apps)

    @command
    async def action_send(self) -> None:
        senders = await in_thread(lambda: self.connection.sources.load().senders)
        dialog = SendDialog(senders, self._send_target(), self._last_sample)
        if chosen := await self.dialog(dialog):
            self._last_sample, self._last_send_url = chosen.name, chosen.request.to
            if chosen.edit:
                await self._edit_sample(chosen.request, senders)
            else:
                await self._send_and_report(chosen.request)

    @command
    async def action_send_samples(self) -> None:
        for sample in FIRST_SAMPLES:
            await self._send_and_report(SendRequest(sample, attempts=1))

    async def _send(self, request: SendRequest) -> list[SendAttempt]:
        """Return each event's last attempt."""
        attempts = await self.call(lambda c: list(c.send(request)), needs_running=not request.to)
        return [attempt for attempt in attempts if attempt.wait is None]

    async def _send_and_report(self, request: SendRequest) -> None:
        sent = await self._send(request)
        if failed := [last for last in sent if not is_success(last.status)]:
            first = failed[0]
            lines = [f"{len(failed)} of {len(sent)} events failed."] if len(sent) > 1 else []
            lines += [
                f"{first.name} failed after {plural(first.number, 'attempt')}. {_answer(first)}"
            ]
            self.show_message("\n".join([*lines, *first.notes]), error=True)
        elif request.to:  # These don't appear in the list, which shows only what we receive.
            what = sent[0].name if len(sent) == 1 else plural(len(sent), "event")
            self.show_message(f"Sent {what}. {_answer(sent[-1])}")

    async def _edit_sample(self, request: SendRequest, senders: Mapping[str, Sender]) -> None:
        from hookwell_tui.dialogs.editor import Draft, Editor, EditSubject

        sender, message, _ = request.draft(senders)
        (id, name), payload = sender.identity(message), payload_of(message)
        # An id or name in the payload can be edited. One that goes in a header must be passed on.
        own_id, own_name = sender.identity(sender.draft(payload))
        base = SendRequest(sender=sender.name, event=None if own_name else name, attempts=1)
        sent: list[tuple[SendAttempt, float]] = []

        async def send(text: str, to: str | None, new_id: bool) -> None:
            self._last_send_url = to
            kept_id = None if new_id or own_id else id
            edited = replace(base, payload=text, to=to, id=kept_id, new_id=new_id)
            sent.append(((await self._send(edited))[-1], time.time()))

        async def load_answers(width: int) -> Iterable[Section]:
            return [section for one in sent[::-1] for section in answers.of_send(*one, width)]

        fresh = Draft.of(payload, sender.extraction.data_path, new_id=True)
        draft = self._drafts.setdefault(request.sample, fresh)
        await self.dialog(Editor(EditSubject(name, draft, send, load_answers), self._send_target()))


def summary(results: list[Replayed]) -> str:
    sent = [result for result in results if not result.skipped]
    failed = [result for result in sent if not is_success(result.status)]
    reasons = Counter(result.skipped for result in results if result.skipped)
    if len(results) == 1:
        (only,) = results
        what = f"{only.name}, edited" if only.edited else only.name
        note = f" It was not signed again: {only.note}." if only.note else ""
        return f"Replayed {what}. {_answer(only)}{note}" if sent else f"Not sent: {only.skipped}."
    counts = {
        "got a 2xx": len(sent) - len(failed),
        "failed": len(failed),
        "skipped": reasons.total(),
    }
    outcomes = ", ".join(f"{n:,} {what}" for what, n in counts.items() if n)
    lines = [f"{len(results):,} replays: {outcomes}."]
    lines += [f"First failure: {_answer(result)}" for result in failed[:1]]
    lines += [f"{n:,} skipped: {reason}." for reason, n in reasons.most_common(3)]
    return "\n".join(lines)


def _answer(result: Replayed | SendAttempt) -> str:
    if result.status is None:
        return f"{short_url(result.url)}: {result.error}"
    error = "" if is_success(result.status) else error_pages.summary(result.body)
    answer = (
        f"{short_url(result.url)} answered {result.status} in {format_duration(result.duration)}"
    )
    return f"{answer}: {error}" if error else f"{answer}."
