"""Choosing a sample to send, beside a preview of it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from textual import on
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input

from hookwell.errors import HookwellError, UsageError
from hookwell.outbound.messages import SendRequest
from hookwell.senders.message import Message
from hookwell.senders.samples import catalog
from hookwell.senders.sender import Sender
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.json_section import JsonSection
from hookwell_tui.detail.sections import Section, paragraph
from hookwell_tui.dialogs.form import Picker, TargetInput, field, has_words
from hookwell_tui.spans import Line
from hookwell_tui.widgets.choices import Choices


class SampleChoice(NamedTuple):
    request: SendRequest
    edit: bool = False


def payload_of(draft: Message) -> str:
    return draft.payload.text if draft.payload else "null"


class SendDialog(Picker[SampleChoice]):
    BINDINGS = [Binding("ctrl+e", "edit", "Edit", priority=True)]
    DEFAULT_CLASSES = "large"
    heading = "Send a sample"
    verb = "Send"

    def __init__(
        self, senders: Mapping[str, Sender], target: TargetInput, last: str | None
    ) -> None:
        super().__init__()
        self._senders, self._names = senders, list(catalog())
        self.target: TargetInput = target
        cursor = self._names.index(last) if last in self._names else 0
        self.choices = Choices(list(map(_label, self._names)), cursor, can_focus=False)
        self._words = Input(placeholder="Type to search, e.g. stripe invoice", compact=True)
        self._preview = Document()
        self._preview.can_focus = False

    def fields(self) -> Iterator[Widget]:
        yield field("Sample", self._words)
        yield Horizontal(self.choices, self._preview, classes="halves")
        yield field("To", self.target)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_preview)

    @on(Input.Changed)
    def _search(self, event: Input.Changed) -> None:
        if event.input is self._words:
            paths = catalog().items()
            self._names = [
                n for n, path in paths if has_words(f"{path.parent.name}/{path.stem}", event.value)
            ]
            self.choices.show(list(map(_label, self._names)))

    @on(Choices.Moved)
    def _show_preview(self) -> None:
        width = self._preview.line_width
        try:
            sender, draft, _ = SendRequest(self._sample).draft(self._senders)
            section: Section = JsonSection(payload_of(draft), width, sender.extraction.data_path)
        except HookwellError as error:
            section = paragraph(str(error), "dim", width)
        self._preview.show([section], reset=True)

    @property
    def _sample(self) -> str:
        if not self._names:
            raise UsageError("No sample matches.")
        return self._names[self.choices.cursor]

    def action_edit(self) -> None:
        try:
            self.dismiss(self.result()._replace(edit=True))
        except HookwellError as error:
            self.show_error(error)

    def result(self) -> SampleChoice:
        return SampleChoice(SendRequest(self._sample, to=self.target.url))


def _label(name: str) -> Line:
    sender, slash, event = name.rpartition("/")
    return [(sender + slash, "dim"), (event, "")]
