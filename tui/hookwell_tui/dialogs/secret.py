"""Entering a signing secret."""

from collections.abc import Iterator, Sequence

from textual.widget import Widget
from textual.widgets import Input, Select, Static

from hookwell.errors import UsageError
from hookwell.model import DEFAULT_SECRET
from hookwell.senders import DEFAULT_SENDER, UNKNOWN
from hookwell.senders.keyring import Secret
from hookwell_tui.dialogs.form import Form, field


class SecretDialog(Form[tuple[Secret, str, str, str]]):
    heading = "Enter a signing secret"
    verb = "Use it"

    def __init__(self, senders: Sequence[str], likely: str) -> None:
        super().__init__()
        self._secret = Input(password=True, compact=True)
        senders = [name for name in senders if name != UNKNOWN]
        chosen = likely if likely in senders else DEFAULT_SENDER
        self._sender = Select.from_values(senders, value=chosen, allow_blank=False, compact=True)
        self._subscription = Input(placeholder="all", compact=True)
        self._secret_name = Input(
            placeholder="give one to keep several secrets in use", compact=True
        )

    def fields(self) -> Iterator[Widget]:
        yield field("Secret", self._secret)
        yield field("Sender", self._sender)
        yield field("Subscription", self._subscription)
        yield field("Name", self._secret_name)
        yield Static(
            "It applies at once, and recovers what was rejected for want of it.", classes="note"
        )

    def result(self) -> tuple[Secret, str, str, str]:
        if not self._secret.value.strip():
            raise UsageError("Paste the secret first.")
        scope = str(self._sender.value), self._subscription.value.strip()
        return Secret(self._secret.value), *scope, self._secret_name.value.strip() or DEFAULT_SECRET
