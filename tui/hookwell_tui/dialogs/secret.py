"""Entering a signing secret."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress

from rich.text import Text
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Static

from hookwell.errors import HookwellError, UsageError
from hookwell.model import DEFAULT_SECRET
from hookwell.render.text import suggest
from hookwell.senders import DEFAULT_SENDER, UNKNOWN
from hookwell.senders.keyring import Secret
from hookwell_tui.dialogs.form import Form, field
from hookwell_tui.tasks import start


class SecretDialog(Form[tuple[Secret, str, str, str]]):
    heading = "Enter a signing secret"
    verb = "Save"

    def __init__(
        self,
        senders: Sequence[str],
        sender: str,
        subscription: str,
        diagnose: Callable[[], Awaitable[str | None]],
    ) -> None:
        """`diagnose` looks for the reason why the selected event's signature does not match."""
        super().__init__()
        self._diagnose, self._cause = diagnose, Static(id="cause")
        self._secret = Input(password=True, compact=True)
        self._senders = [name for name in senders if name != UNKNOWN]
        chosen = sender if sender in self._senders else DEFAULT_SENDER
        self._sender = Input(chosen, suggester=SuggestFromList(self._senders), compact=True)
        self._subscription = Input(subscription, placeholder="all", compact=True)
        self._secret_name = Input(
            placeholder="optional, to use several secrets at once", compact=True
        )

    def fields(self) -> Iterator[Widget]:
        yield self._cause
        yield field("Secret", self._secret)
        yield field("Sender", self._sender)
        yield field("Subscription", self._subscription)
        yield field("Name", self._secret_name)
        yield Static("Rejected events are checked again with the new secret.", classes="note")

    def on_mount(self) -> None:
        start(self, self._show_cause)

    async def _show_cause(self) -> None:
        with suppress(HookwellError):  # It is only a hint.
            if cause := await self._diagnose():
                self._cause.update(Text(f"The selected event: {cause}"))
                self._cause.display = True

    def result(self) -> tuple[Secret, str, str, str]:
        if not self._secret.value.strip():
            raise UsageError("Paste the secret first.")
        typed = self._sender.value.strip().lower()
        completions = (name for name in self._senders if typed and name.startswith(typed))
        if not (sender := typed if typed in self._senders else next(completions, "")):
            raise UsageError(f"Unknown sender {typed!r}. {suggest(typed, self._senders)}")
        scope = sender, self._subscription.value.strip()
        return Secret(self._secret.value), *scope, self._secret_name.value.strip() or DEFAULT_SECRET
