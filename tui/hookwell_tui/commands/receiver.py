"""Steering the receiver: faults, secrets and forwarding."""

from hookwell.control.client import Control
from hookwell.render.text import plural
from hookwell_tui.commands.base import Commands, command
from hookwell_tui.dialogs.faults import FaultDialog
from hookwell_tui.dialogs.secret import SecretDialog
from hookwell_tui.dialogs.your_app import AppDialog


class Steering(Commands):
    @command
    async def action_faults(self) -> None:
        if rule := await self.dialog(FaultDialog(self.groups.selected.scope)):
            await self.ask(lambda control: control.add_rule(rule), needs_running=True)

    @command
    async def action_faults_off(self) -> None:
        await self.ask(Control.clear_rules, needs_running=True)

    @command
    async def action_secret(self) -> None:
        status, story = self.status, self.detail.story
        senders = status.senders if status else list(self.link.sources.load().senders)
        if entry := await self.dialog(SecretDialog(senders, story.event.sender if story else "")):
            entered = await self.ask(lambda control: control.enter_secret(*entry))
            if not status:  # A running receiver announces it.
                self.tell(f"The secret is set. Recovered {plural(entered.recovered, 'event')}.")
            self.reload()

    @command
    async def action_your_app(self) -> None:
        status = await self.link.ask(Control.status, needs_running=True)
        if (order := await self.dialog(AppDialog(status, status.queues))) and (
            told := await self.ask(order, needs_running=True)
        ):
            self.tell(told)
