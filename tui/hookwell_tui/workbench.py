"""The main screen's commands: everything that the user can do to events and the receiver."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from textual.screen import Screen

from hookwell.archive import curl, source
from hookwell.errors import HookwellError
from hookwell.filters import UNPINNED
from hookwell.model import Event, is_success
from hookwell.outbound.messages import Replayed, SendRequest
from hookwell.payload import jsontext
from hookwell.render import lines
from hookwell.render.text import plural
from hookwell.render.units import format_size, local_time
from hookwell.store.reader import Reader
from hookwell_tui import keys
from hookwell_tui.detail.diff import two_attempts, two_events
from hookwell_tui.dialogs.confirm import Confirm
from hookwell_tui.dialogs.faults import FaultDialog
from hookwell_tui.dialogs.reading import DiffDialog, HelpDialog
from hookwell_tui.dialogs.replay import ReplayDialog
from hookwell_tui.dialogs.save import SaveDialog
from hookwell_tui.dialogs.secret import SecretDialog
from hookwell_tui.dialogs.send import SendDialog
from hookwell_tui.inspector import Inspector
from hookwell_tui.link import Link
from hookwell_tui.tasks import in_background, start

T = TypeVar("T")

FIRST_SAMPLES = (
    "ingestion.validated",
    "discovery.completed",
    "checkout.paid",
    "dds.records.created",
    "dds.submission.completed",
    "parcel.ingest.failed",
)
LARGEST_BY_TERMINAL = 2**20


def command(action: Callable[["Workbench"], Awaitable[None]]) -> Callable[["Workbench"], None]:
    """Runs beside the interface, and shows a failure as a message."""

    @functools.wraps(action)
    def begin(screen: "Workbench") -> None:
        async def run() -> None:
            try:
                await action(screen)
            except HookwellError as error:
                screen.tell(str(error), problem=True)

        start(screen, run)

    return begin


class Workbench(Inspector):
    BINDINGS = list(keys.KEYS)

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self.replayed_to = ""
        self._asking = asyncio.Lock()

    async def _dialog(self, dialog: Screen[T]) -> T | None:
        if self._asking.locked():  # Keys that came together asked for several.
            return None
        async with self._asking:
            self.app.clear_notifications()
            return await self.app.push_screen_wait(dialog)

    async def _event(self) -> Event:
        seq = self.events.selected or 0
        if found := await self.read(lambda reader: reader.events([seq], payloads=True)):
            return found[0]
        raise HookwellError("No event is selected.")

    @command
    async def action_help(self) -> None:
        await self._dialog(HelpDialog())

    # The receiver

    @command
    async def action_faults(self) -> None:
        if rule := await self._dialog(FaultDialog(self.groups.selected.scope)):
            await self.link.ask(lambda control: control.add_rule(rule), needs_running=True)

    @command
    async def action_faults_off(self) -> None:
        await self.link.ask(lambda control: control.clear_rules(), needs_running=True)

    @command
    async def action_secret(self) -> None:
        status, story = self.status_bar.status, self.detail.story
        senders = status.senders if status else list(self.link.sources.load().senders)
        if entry := await self._dialog(SecretDialog(senders, story.event.sender if story else "")):
            entered = await self.link.ask(lambda control: control.enter_secret(*entry))
            if not status:  # A running receiver announces it.
                self.tell(f"The secret is set. Recovered {plural(entered.recovered, 'event')}.")
            self.reload()

    # Sending

    @command
    async def action_send(self) -> None:
        if sample := await self._dialog(SendDialog()):
            await self._send(SendRequest(sample))

    @command
    async def action_send_samples(self) -> None:
        for sample in FIRST_SAMPLES:
            await self._send(SendRequest(sample, attempts=1))

    async def _send(self, order: SendRequest) -> None:
        *_, last = await self.link.ask(lambda c: list(c.send(order)), needs_running=True)
        if not is_success(last.status):
            outcome = lines.app_answer(last.status, last.error, last.duration, last.body)
            self.tell(f"{last.name} gave up after {plural(last.number, 'attempt')}: {outcome}")

    @command
    async def action_replay(self) -> None:
        event, status = await self._event(), self.status_bar.status
        to = self.replayed_to or (status.forward[0] if status and len(status.forward) == 1 else "")
        if order := await self._dialog(ReplayDialog(event, self.events.filter.text, to)):
            self.replayed_to = order.to or ""
            results = await self.link.ask(lambda control: list(control.replay(order)))
            failed = [result for result in results if not is_success(result.status)]
            self.tell(_replay_summary(results, failed), problem=bool(failed))
            self.reload()

    # Keeping and deleting

    @command
    async def action_pin(self) -> None:
        event = await self._event()
        await self.link.ask(lambda control: control.pin(event.seq, not event.pinned))
        self.reload()

    @command
    async def action_delete(self) -> None:
        event = await self._event()
        if event.pinned:
            raise HookwellError("This event is pinned. Press p to unpin it first.")
        question = f"Delete {event.name} of {local_time(event.received)}, with id {event.id}?"
        if await self._dialog(Confirm(question, "Delete")):
            await self.link.ask(lambda control: control.clear(seq=event.seq))
            self.reload()

    @command
    async def action_clear(self) -> None:
        if not self.events.is_current:
            raise HookwellError("The list is still loading. Look at it first.")
        filter, newest = self.events.filter, self.reader.newest()
        count = await self.read(lambda reader: reader.count(filter & UNPINNED))
        if not count:
            raise HookwellError("There is nothing here to delete. Pinned events stay.")
        question = f"Delete the {plural(count, 'event')} in this list? Pinned ones stay."
        if await self._dialog(Confirm(question, "Delete")):
            deleted = await self.link.ask(lambda control: control.clear(filter.text, up_to=newest))
            self.tell(f"Deleted {plural(deleted, 'event')}.")
            self.reload()

    # Taking things out

    @command
    async def action_copy(self) -> None:
        if self.detail.document.has_focus and self.detail.story:
            await self._copy(self.detail.document.value() or "", "the value")
        elif payload := (await self._event()).payload_text:
            await self._copy(jsontext.pretty(payload), "the payload")
        else:
            raise HookwellError("This event has no JSON payload. Press w to save its bytes.")

    @command
    async def action_copy_path(self) -> None:
        if not (path := self.detail.story and self.detail.document.path()):
            raise HookwellError("Press Enter, and move to a value in the payload first.")
        await self._copy(path, path)

    @command
    async def action_copy_curl(self) -> None:
        event = await self._event()
        records = await self.read(lambda reader: _curl(reader, event, self._curl_target()))
        await self._copy(records, "a curl command")

    def _curl_target(self) -> str:
        status = self.status_bar.status
        return (status and status.url) or self.link.sources.load().url

    async def _copy(self, text: str, what: str) -> None:
        """Both ways: the clipboard is out of reach over SSH, and some terminals lack OSC 52."""
        import pyperclip

        text = text.encode(errors="replace").decode()
        if len(text) <= LARGEST_BY_TERMINAL:
            self.app.copy_to_clipboard(text)
        hint = " If your terminal ignores that, w saves to a file."
        with suppress(pyperclip.PyperclipException, OSError):
            await in_background(lambda: pyperclip.copy(text))
            hint = ""
        if hint and len(text) > LARGEST_BY_TERMINAL:
            raise HookwellError(
                f"{format_size(len(text))} is too much to copy. Press w to save it."
            )
        self.tell(f"Copied {what}.{hint}")

    @command
    async def action_save(self) -> None:
        event = await self._event()
        if saving := await self._dialog(SaveDialog(event, self.events.filter)):
            directory, to = self.link.directory, self._curl_target()
            await in_background(lambda: saving.write(directory, to))
            self.tell(f"Saved {saving.path}.")

    # Comparing

    def action_mark(self) -> None:
        selected = self.events.selected
        self.events.marked = None if self.events.marked == selected else selected
        self.events.refresh()
        if self.events.marked:
            self.tell("Marked. Select another event, and press d to compare.")

    @command
    async def action_diff(self) -> None:
        event, marked, story = await self._event(), self.events.marked, self.detail.story
        chosen = story.attempt.id if story else event.seq
        if marked and marked != event.seq:
            sides = await self.read(lambda reader: two_events(reader, marked, event))
        else:
            sides = await self.read(lambda reader: two_attempts(reader, event, chosen))
        await self._dialog(DiffDialog(*sides))


def _curl(reader: Reader, event: Event, to: str) -> str:
    return b"".join(curl.write(source.records(reader, [[event]], reveal=False), to)).decode()


def _replay_summary(results: list[Replayed], failed: list[Replayed]) -> str:
    if not results:
        return "That event is gone."
    shown = (failed or results)[0]
    answer = lines.app_answer(shown.status, shown.error, shown.duration, shown.body)
    outcome = f"Skipped: {shown.skipped}." if shown.skipped else f"{shown.url}: {answer}"
    if len(results) == 1:
        return outcome
    return f"{len(results) - len(failed)} of {len(results)} got a 2xx. {outcome}"
