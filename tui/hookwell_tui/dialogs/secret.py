"""Entering a signing secret."""

from collections.abc import Iterator, Sequence

from textual.widget import Widget
from textual.widgets import Input, Select, Static

from hookwell.errors import UsageError
from hookwell.senders.keyring import EPOCH, Secret
from hookwell_tui.dialogs.form import Form, field


class SecretDialog(Form[tuple[Secret, str, str]]):
    heading = "Enter a signing secret"
    verb = "Use it"

    def __init__(self, senders: Sequence[str], likely: str) -> None:
        super().__init__()
        self._secret = Input(password=True, compact=True)
        chosen = likely if likely in senders else EPOCH
        self._sender = Select.from_values(senders, value=chosen, allow_blank=False, compact=True)
        self._subscription = Input(placeholder="all (Epoch only)", compact=True)

    def fields(self) -> Iterator[Widget]:
        yield field("Secret", self._secret)
        yield field("Sender", self._sender)
        yield field("Subscription", self._subscription)
        yield Static(
            "It applies at once, and recovers what was rejected for want of it.", classes="note"
        )

    def result(self) -> tuple[Secret, str, str]:
        if not self._secret.value.strip():
            raise UsageError("Paste the secret first.")
        return Secret(self._secret.value), str(self._sender.value), self._subscription.value.strip()
