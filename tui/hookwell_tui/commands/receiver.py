"""Commands that configure the receiver: faults, secrets, senders and forwarding."""

from functools import partial

from hookwell.config.secret_store import SecretStore
from hookwell.config.settings import SETTINGS_FILE
from hookwell.control.client import Control
from hookwell.errors import HookwellError
from hookwell.render.text import plural
from hookwell.senders.keyring import Secret
from hookwell.store.reader import Reader
from hookwell_tui.commands.base import Commands, command
from hookwell_tui.detail.facts import Facts
from hookwell_tui.dialogs.faults import FaultDialog
from hookwell_tui.dialogs.forwarding import ForwardingDialog
from hookwell_tui.dialogs.secret import SecretDialog
from hookwell_tui.tasks import in_thread


class ReceiverCommands(Commands):
    @command
    async def action_faults(self) -> None:
        if rule := await self.dialog(FaultDialog(self.groups.selected.scope)):
            await self.call(lambda control: control.add_rule(rule), needs_running=True)

    @command
    async def action_faults_off(self) -> None:
        await self.call(Control.clear_rules, needs_running=True)

    @command
    async def action_secret(self) -> None:
        facts = self.detail.facts
        status = self.status or await self.connection.call(Control.status)
        sender, subscription = facts.event.sender if facts else "", ""
        # A subscription with its own secret ignores the shared one, so that is the one to replace.
        if facts and facts.needs_secret:
            scopes = {label.partition(":")[0] for label in status.secrets}
            if f"{sender}/{facts.attempt.subscription}" in scopes:
                subscription = facts.attempt.subscription
        dialog = SecretDialog(status.senders, sender, subscription, partial(self._diagnose, facts))
        if entry := await self.dialog(dialog):
            entered = await self.call(lambda control: control.enter_secret(*entry))
            if not self.status:  # A running receiver announces it.
                self.show_message(
                    f"The secret is set. Recovered {plural(entered.recovered, 'event')}."
                )
            self.reload()

    async def _diagnose(self, facts: Facts | None) -> str | None:
        if not facts or facts.attempt.reason != "bad-signature":
            return None
        from hookwell.senders.learning.explain import explain  # The search is slow to import.

        def search(reader: Reader) -> str | None:
            request, settings = reader.exchange(facts.attempt.id)[0], self.connection.sources.load()
            keyring = SecretStore(self.connection.directory, settings).keyring
            return explain(request, facts.event.sender, settings.senders, keyring)

        return await self.read(search)

    @command
    async def action_forwarding(self) -> None:
        status = await self.connection.call(Control.status, needs_running=True)
        action = await self.dialog(ForwardingDialog(status))
        if action and (message := await self.call(action, needs_running=True)):
            self.show_message(message)

    @command
    async def action_learn(self) -> None:
        # The search is slow to import.
        from hookwell.config.sender_file import add_sender
        from hookwell.senders.learning.learn import Learned, learn
        from hookwell.server.save_sender import other_requests, save_sender
        from hookwell_tui.dialogs.learn import LearnDialog

        facts, directory, sources = (
            await self.facts(),
            self.connection.directory,
            self.connection.sources,
        )
        attempt = facts.attempt
        if not facts.is_learnable:
            raise HookwellError("Select a complete request that failed verification.")
        request = await self.read(lambda reader: reader.exchange(attempt.id)[0])
        others = await self.read(lambda reader: other_requests(reader, facts.event, attempt))

        def search(secret: Secret, name: str) -> Learned:
            return learn(request, attempt.received, secret, name, sources.load().senders, others)

        if not (found := await self.dialog(LearnDialog(attempt, search))):
            return
        file = sources.file or SETTINGS_FILE
        if found.learned:
            save = partial(save_sender, directory, sources, found.learned, found.secret)
            recovered = plural(await self.releasing_keys(in_thread(save)), "event")
            self.show_message(
                f"Saved {found.name} in {file}, with its secret. Recovered {recovered}."
            )
        elif directory.remote:
            raise HookwellError(f"Add this to the remote receiver's settings file:\n{found.toml}")
        else:
            add_sender(file, found.name, found.toml)
            self.show_message(f"Saved {found.name} in {file}.")
        self.reload()
