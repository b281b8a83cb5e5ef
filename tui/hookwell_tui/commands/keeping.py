"""Copying, saving, comparing, pinning and deleting events."""

from contextlib import suppress

from textual.widgets import Input

from hookwell.archive import curl, source
from hookwell.errors import HookwellError
from hookwell.filters import UNPINNED
from hookwell.payload import jsontext
from hookwell.render.text import plural
from hookwell.render.units import local_time
from hookwell.store.reader import Reader
from hookwell_tui import clipboard, forwards
from hookwell_tui.commands.base import Commands, command
from hookwell_tui.detail import diff
from hookwell_tui.dialogs.confirm import Confirm
from hookwell_tui.dialogs.reading import DiffDialog
from hookwell_tui.dialogs.save import SaveDialog
from hookwell_tui.tasks import in_background
from hookwell_tui.widgets.lines import Painted


class Keeping(Commands):
    # Taking things out

    def selected_text(self) -> str:
        """What the user has selected, on this screen or in a dialog."""
        screen = self.app.screen
        # An input selects its text by itself, and may hold a secret.
        edited = (
            ""
            if isinstance(screen.focused, Input)
            else getattr(screen.focused, "selected_text", "")
        )
        return edited or "".join(widget.selected_text for widget in screen.query(Painted))

    @command
    async def action_copy(self) -> None:
        if selected := self.selected_text():
            for widget in self.app.screen.query(Painted):
                widget.deselect()
            return await self._copy(selected, "the selection")
        facts = await self.facts()
        if self.detail.has_focus_within:
            section, line = await self.under_the_cursor()
            value = section.value(line)
            return await self._copy(value, plural(len(value), "character"))
        if self.detail.tab == "Your app" and facts.forwards:
            (newest,) = await self.read(
                lambda r: forwards.latest(r, facts.event.seq, 1, whole=True)
            )
            return await self._copy(newest.body, "your app's answer")
        if not (payload := await self.read(lambda reader: reader.payload(facts.attempt.id))):
            raise HookwellError("This event has no JSON payload. Press w to save its bytes.")
        return await self._copy(jsontext.pretty(payload), "the payload")

    @command
    async def action_copy_path(self) -> None:
        section, line = await self.under_the_cursor()
        if not (path := section.path(line)):
            raise HookwellError("Press Enter, and move to a value in the payload first.")
        await self._copy(path, path)

    @command
    async def action_copy_curl(self) -> None:
        facts, to = await self.facts(), self._curl_target()

        def write(reader: Reader) -> str:
            record = source.record_of(reader, facts.event, facts.attempt, reveal=False)
            return b"".join(curl.write([record], to)).decode()

        await self._copy(await self.read(write), "a curl command")

    def _curl_target(self) -> str:
        return (self.status and self.status.url) or self.link.sources.load().url

    async def _copy(self, text: str, what: str) -> None:
        if not text:
            raise HookwellError("There is nothing here to copy.")
        self.tell(await self.slowly(clipboard.copy(self.app, text, what)))

    @command
    async def action_save(self) -> None:
        facts = await self.facts()
        (event,) = await self.read(lambda reader: reader.events([facts.event.seq], payloads=True))
        chosen = facts.attempt if self.detail.chosen else None
        if saving := await self.dialog(SaveDialog(event, chosen, self.events.filter)):
            directory, to = self.link.directory, self._curl_target()
            await self.slowly(in_background(lambda: saving.write(directory, to)))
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
        facts, marked = await self.facts(), self.events.marked

        def compare(
            reader: Reader,
        ) -> tuple[tuple[diff.Side, diff.Side], list[diff.Change], list[str]]:
            if marked and marked != facts.event.seq:
                sides = diff.two_events(reader, marked, facts)
            else:
                sides = diff.two_attempts(reader, facts)
            return sides, diff.changes(*sides), self._volatile(facts.event.sender)

        sides, changes, volatile = await self.read(compare)
        await self.dialog(DiffDialog(sides, changes, facts.event.data_path, volatile))

    def _volatile(self, sender: str) -> list[str]:
        with suppress(HookwellError, KeyError):  # Broken settings, or a sender that is gone.
            return self.link.sources.load().senders[sender].extraction.volatile.splitlines()
        return []

    # Pinning and deleting

    @command
    async def action_pin(self) -> None:
        event = (await self.facts()).event
        await self.link.ask(lambda control: control.pin(event.seq, not event.pinned))
        self.reload()

    @command
    async def action_delete(self) -> None:
        event = (await self.facts()).event
        if event.pinned:
            raise HookwellError("This event is pinned. Press p to unpin it first.")
        question = f"Delete {event.name} of {local_time(event.received)}, with id {event.id}?"
        if await self.dialog(Confirm(question, "Delete")):
            await self.ask(lambda control: control.clear(seq=event.seq))
            self.reload()

    @command
    async def action_clear(self) -> None:
        await self.await_list()
        filter, newest = self.events.filter, self.reader.newest()
        count = await self.slowly(
            self.read(lambda r: r.count(filter & UNPINNED, before=newest + 1))
        )
        if not count:
            raise HookwellError("There is nothing here to delete. Pinned events stay.")
        question = f"Delete the {plural(count, 'event')} in this list? Pinned ones stay."
        if await self.dialog(Confirm(question, "Delete")):
            deleted = await self.ask(lambda control: control.clear(filter.text, up_to=newest))
            self.tell(f"Deleted {plural(deleted, 'event')}.")
            self.reload()
