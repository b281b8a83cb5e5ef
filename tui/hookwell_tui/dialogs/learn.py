"""The dialog that works out a sender's definition from one of its requests."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from textual import on
from textual.widget import Widget
from textual.widgets import Input

from hookwell.errors import HookwellError
from hookwell.model import Attempt
from hookwell.render.text import printable
from hookwell.senders import catalog
from hookwell.senders.keyring import Secret
from hookwell.senders.learning.learn import Learned
from hookwell.senders.toml_text import table_text
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.sections import BLANK, paragraph, text_section
from hookwell_tui.dialogs.form import Form, TextCheckbox, field
from hookwell_tui.tasks import in_thread, start

_ENTER_SAVES = "Enter adds it to your settings file."


class NewSender(NamedTuple):
    name: str
    toml: str
    learned: Learned | None = None
    """None for a sender that does not sign its requests."""
    secret: Secret = Secret("")


class LearnDialog(Form[NewSender]):
    heading = "Learn this sender"
    verb = "Find its scheme"

    def __init__(self, attempt: Attempt, learn: Callable[[Secret, str], Learned]) -> None:
        super().__init__()
        self._path, self._learn = attempt.path, learn
        self._sender = Input(placeholder="what to call it, such as acme", compact=True)
        self._secret = Input(password=True, compact=True)
        self._unsigned = TextCheckbox(
            printable(f"It doesn't sign: accept every request to {attempt.path}")
        )
        # A path wins over headers, so a sender at / would take in every other sender's requests.
        self._unsigned.display = attempt.reason == "unsigned" and attempt.path != "/"
        self._outcome = Document()
        self._found: NewSender | None = None

    def fields(self) -> Iterator[Widget]:
        yield from (field("Name", self._sender), field("Secret", self._secret))
        yield from (self._unsigned, self._outcome)

    def on_resize(self) -> None:
        if not self._found:
            self.call_after_refresh(self._reset)

    @on(Input.Changed)
    @on(TextCheckbox.Changed)
    def _reset(self) -> None:
        self.workers.cancel_group(self, "learn")
        self._show("Hookwell uses the secret to work out how this request was signed.", "dim")

    def _show(
        self, headline: str, tone: str, text: str = "", found: NewSender | None = None
    ) -> None:
        self._found, self.verb = found, "Save and recover" if found else LearnDialog.verb
        width = self._outcome.line_width
        body = text_section(text, width, lambda row: "dim" if row.startswith("#") else "")
        top = paragraph(headline, tone, width)
        self._outcome.show([top, BLANK, body] if text else [top], reset=True)
        self._outcome.styles.height = self._outcome.count
        self.refresh_bindings()

    def action_submit(self) -> None:
        if self._found:
            super().action_submit()
        elif not self._secret.value.strip() and not self._unsigned.value:
            self.set_focus(self._secret if self._sender.value.strip() else self._sender)
        else:
            start(self, self._search, replacing="learn")

    async def _search(self) -> None:
        name, secret = self._sender.value.strip().lower(), Secret(self._secret.value)
        self._show("Searching…", "dim")
        try:
            catalog.check_name(name)
            if self._unsigned.value:
                found = NewSender(name, table_text(name, {"path": self._path, "verify": "none"}))
                self._show(
                    f"Anyone who can reach this path can send events. {_ENTER_SAVES}",
                    "warn",
                    found.toml,
                    found,
                )
                return
            learned = await in_thread(lambda: self._learn(secret, name))
        except HookwellError as error:
            headline, _, rest = str(error).partition("\n")
            self._show(headline, "bad", rest)
        else:
            warnings = []
            if not learned.sender.scheme.covers_body:
                warnings.append("The signature does not cover the body.")
            if name in catalog.built_in():
                warnings.append(f"It replaces the built-in {name}.")
            headline = " ".join(["This verifies the request.", *warnings, _ENTER_SAVES])
            found = NewSender(name, learned.toml, learned, secret)
            self._show(headline, "warn" if warnings else "good", found.toml, found)

    def result(self) -> NewSender:
        assert self._found
        return self._found
