"""The dialog for choosing a sample or scenario to send, with a preview of its payloads."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from textual import on
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input

from hookwell.errors import HookwellError, UsageError
from hookwell.outbound.messages import SendRequest
from hookwell.render.text import printable, read_text
from hookwell.senders import DEFAULT_SENDER, samples, scenarios
from hookwell.senders.message import Message
from hookwell.senders.sender import Sender
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.json_section import JsonSection
from hookwell_tui.detail.sections import BLANK, Heading, Section, paragraph
from hookwell_tui.dialogs.form import Picker, TargetInput, field, has_words
from hookwell_tui.spans import Line
from hookwell_tui.widgets.choices import Choices


class SampleChoice(NamedTuple):
    name: str
    request: SendRequest
    edit: bool = False


def payload_of(draft: Message) -> str:
    return draft.payload.text if draft.payload else "null"


class SendDialog(Picker[SampleChoice]):
    BINDINGS = [Binding("ctrl+e", "edit", "Edit", priority=True)]
    DEFAULT_CLASSES = "large"
    heading = "Send a sample or scenario"
    verb = "Send"

    def __init__(
        self, senders: Mapping[str, Sender], target: TargetInput, last: str | None
    ) -> None:
        super().__init__()
        self._senders, self._names = senders, _search("")
        self.target: TargetInput = target
        cursor = self._names.index(last) if last in self._names else 0
        self.choices = Choices(list(map(_label, self._names)), cursor, can_focus=False)
        self._words = Input(placeholder="e.g. stripe invoice", compact=True)
        self._preview = Document()
        self._preview.can_focus = False

    def fields(self) -> Iterator[Widget]:
        yield field("Search", self._words)
        yield Horizontal(self.choices, self._preview, classes="halves")
        yield field("To", self.target)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_preview)

    @on(Input.Changed)
    def _search_as_typed(self, event: Input.Changed) -> None:
        if event.input is self._words:
            self._names = _search(event.value)
            self.choices.show(list(map(_label, self._names)))

    @on(Choices.Moved)
    def _show_preview(self) -> None:
        width = self._preview.line_width
        try:
            sections = list(self._preview_sections(width))
        except HookwellError as error:
            sections = [paragraph(str(error), "dim", width)]
        self._preview.show(sections, reset=True)
        self.refresh_bindings()

    def _preview_sections(self, width: int) -> Iterator[Section]:
        if scenario := scenarios.catalog().get(self._chosen):
            yield paragraph(scenarios.description(scenario), "", width)
        for event in _request(self._chosen).outgoing():
            sender, draft, _ = event.draft(self._senders)
            if scenario:
                yield from (BLANK, Heading([(printable(sender.identity(draft)[1]), "heading")]))
            yield JsonSection(payload_of(draft), width, sender.extraction.data_path)

    @property
    def _chosen(self) -> str:
        if not self._names:
            raise UsageError("No sample or scenario matches.")
        return self._names[self.choices.cursor]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "edit":  # The editor holds one payload, and a scenario has several.
            return bool(self._names) and self._chosen not in scenarios.catalog()
        return super().check_action(action, parameters)

    def action_edit(self) -> None:
        try:
            self.dismiss(self.result()._replace(edit=True))
        except HookwellError as error:
            self.show_error(error)

    def result(self) -> SampleChoice:
        return SampleChoice(self._chosen, _request(self._chosen, self.target.url))


def _search(typed: str) -> list[str]:
    """The matching samples, then the matching scenarios."""

    def full_name(name: str) -> str:
        return name if "/" in name else f"{DEFAULT_SENDER}/{name}"

    return [
        *(name for name in samples.catalog() if has_words(full_name(name), typed)),
        *(name for name in scenarios.catalog() if has_words(f"{full_name(name)} scenario", typed)),
    ]


def _request(name: str, to: str | None = None) -> SendRequest:
    if path := scenarios.catalog().get(name):
        return SendRequest(events=scenarios.read(read_text(path), name), to=to)
    return SendRequest(name, to=to)


def _label(name: str) -> Line:
    sender, slash, event = name.rpartition("/")
    kind = " (scenario)" if name in scenarios.catalog() else ""
    return [(sender + slash, "dim"), (event, ""), (kind, "dim")]
