"""Helpers for commands: running in the background, opening dialogs and reading the selection."""

import functools
from collections.abc import Awaitable, Callable
from typing import TypeVar

from textual.screen import Screen

from hookwell.control.client import Control
from hookwell.errors import HookwellError
from hookwell_tui.detail import facts
from hookwell_tui.detail.facts import Facts
from hookwell_tui.detail.sections import Section
from hookwell_tui.panes import PanesScreen
from hookwell_tui.tasks import start
from hookwell_tui.type_ahead import wait_until_set

T = TypeVar("T")
S = TypeVar("S", bound=PanesScreen)

LOAD_TIMEOUT = 1


def command(action: Callable[[S], Awaitable[None]]) -> Callable[[S], None]:
    """Run an action in the background, and show a HookwellError as a message.

    Later keys are held back until the action opens a dialog, starts slow work or ends.
    """

    @functools.wraps(action)
    def start_command(screen: S) -> None:
        async def run() -> None:
            try:
                await action(screen)
            except HookwellError as error:
                screen.show_message(str(error), error=True)
            finally:
                screen.type_ahead.release()

        screen.type_ahead.hold()
        start(screen, run)

    return start_command


class Commands(PanesScreen):
    async def dialog(self, dialog: Screen[T]) -> T | None:
        if not self.is_active:  # A double click must not open two dialogs.
            return None
        self.app.clear_notifications()
        closed = self.app.push_screen(dialog, wait_for_dismiss=True)
        self.type_ahead.release()
        result = await closed
        self.type_ahead.hold()
        return result

    async def releasing_keys(self, work: Awaitable[T]) -> T:
        """Keep handling keys during slow work, such as a replay to an app at a breakpoint."""
        self.type_ahead.release()
        return await work

    async def call(self, command: Callable[[Control], T], *, needs_running: bool = False) -> T:
        return await self.releasing_keys(self.connection.call(command, needs_running=needs_running))

    async def wait_for_list(self) -> None:
        if not await wait_until_set(self.list_loaded, LOAD_TIMEOUT):
            raise HookwellError("The list is still loading. Try again when it appears.")

    async def wait_for_details(self) -> None:
        await self.wait_for_list()
        if not await wait_until_set(self.detail.loaded, LOAD_TIMEOUT):
            raise HookwellError("The details are still loading. Try again when they appear.")

    async def section_at_cursor(self) -> tuple[Section, int]:
        await self.wait_for_details()
        return self.detail.document.at_cursor()

    async def facts(self) -> Facts:
        """The selected event, with the attempt that is in view."""
        await self.wait_for_list()
        seq, chosen = self.events.selected or 0, self.detail.chosen
        if found := await self.read(lambda reader: facts.load(reader, seq, chosen)):
            return found
        raise HookwellError("No event is selected.")
