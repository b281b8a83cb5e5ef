"""Comparing, pinning and deleting events."""

from contextlib import suppress

from hookwell.errors import HookwellError
from hookwell.filters import UNPINNED
from hookwell.render.text import plural
from hookwell.render.units import local_time
from hookwell.store.reader import Reader
from hookwell_tui.commands.base import Commands, command
from hookwell_tui.detail import diff
from hookwell_tui.dialogs.confirm import Confirm
from hookwell_tui.dialogs.diff import DiffDialog


class EventCommands(Commands):
    def action_mark(self) -> None:
        selected = self.events.selected
        self.events.marked = None if self.events.marked == selected else selected
        self.events.refresh()
        if self.events.marked:
            self.show_message("Marked. Select another event, and press d to compare.")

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
        with suppress(HookwellError, KeyError):  # Invalid settings, or a sender that was removed.
            return self.connection.sources.load().senders[sender].extraction.volatile.splitlines()
        return []

    @command
    async def action_pin(self) -> None:
        event = (await self.facts()).event
        await self.connection.call(lambda control: control.pin(event.seq, not event.pinned))
        self.reload()

    @command
    async def action_delete(self) -> None:
        event = (await self.facts()).event
        if event.pinned:
            raise HookwellError("This event is pinned. Press p to unpin it first.")
        question = f"Delete {event.name} ({event.id}), received {local_time(event.received)}?"
        if await self.dialog(Confirm(question, "Delete")):
            await self.call(lambda control: control.clear(seq=event.seq))
            self.reload()

    @command
    async def action_clear(self) -> None:
        await self.wait_for_list()
        filter, newest = self.events.filter, self.reader.newest()
        count = await self.releasing_keys(
            self.read(lambda r: r.count(filter & UNPINNED, before=newest + 1))
        )
        if not count:
            raise HookwellError("There is nothing here to delete. Pinned events stay.")
        question = f"Delete the {plural(count, 'event')} in this list? Pinned ones stay."
        if await self.dialog(Confirm(question, "Delete")):
            deleted = await self.call(lambda control: control.clear(filter.text, up_to=newest))
            self.show_message(f"Deleted {plural(deleted, 'event')}.")
            self.reload()
