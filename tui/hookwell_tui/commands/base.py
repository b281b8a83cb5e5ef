"""What commands share: running beside the interface, dialogs, and the selected event."""

import functools
from collections.abc import Awaitable, Callable
from typing import TypeVar

from textual.screen import Screen

from hookwell.control.client import Control
from hookwell.errors import HookwellError
from hookwell_tui.detail import facts
from hookwell_tui.detail.facts import Facts
from hookwell_tui.detail.sections import Section
from hookwell_tui.inspector import Inspector
from hookwell_tui.keyboard import happens
from hookwell_tui.tasks import start

T = TypeVar("T")
S = TypeVar("S", bound=Inspector)

PATIENCE = 1


def command(action: Callable[[S], Awaitable[None]]) -> Callable[[S], None]:
    """Runs beside the interface, and shows a failure as a message.

    Later keys wait until it has opened its dialog, turned to the receiver or ended.
    """

    @functools.wraps(action)
    def begin(screen: S) -> None:
        async def run() -> None:
            try:
                await action(screen)
            except HookwellError as error:
                screen.tell(str(error), problem=True)
            finally:
                screen.keyboard.release()

        screen.keyboard.hold()
        start(screen, run)

    return begin


class Commands(Inspector):
    async def dialog(self, dialog: Screen[T]) -> T | None:
        if not self.is_active:  # A second click came right behind the first.
            return None
        self.app.clear_notifications()
        closed = self.app.push_screen(dialog, wait_for_dismiss=True)
        self.keyboard.release()
        result = await closed
        self.keyboard.hold()
        return result

    async def slowly(self, work: Awaitable[T]) -> T:
        """For what may take long, such as a replay to an app that sits on a breakpoint."""
        self.keyboard.release()
        return await work

    async def ask(self, command: Callable[[Control], T], *, needs_running: bool = False) -> T:
        return await self.slowly(self.link.ask(command, needs_running=needs_running))

    async def await_list(self) -> None:
        if not await happens(self.listed, PATIENCE):
            raise HookwellError("The list is still loading. Look at it first.")

    async def await_details(self) -> None:
        await self.await_list()
        if not await happens(self.detail.loaded, PATIENCE):
            raise HookwellError("The details are still loading. Look at them first.")

    async def under_the_cursor(self) -> tuple[Section, int]:
        await self.await_details()
        return self.detail.document.here()

    async def facts(self) -> Facts:
        """The selected event, with the attempt that is in view."""
        await self.await_list()
        seq, chosen = self.events.selected or 0, self.detail.chosen
        if found := await self.read(lambda reader: facts.load(reader, seq, chosen)):
            return found
        raise HookwellError("No event is selected.")
