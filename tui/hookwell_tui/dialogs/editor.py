"""The payload editor. It shows the app's answers, and stays open after sending."""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import click
from rich.text import Text
from textual import on
from textual.app import SuspendNotSupported
from textual.binding import Binding
from textual.containers import Container, Horizontal
from textual.widget import Widget
from textual.widgets import Label, TextArea

from hookwell.errors import HookwellError, UsageError
from hookwell.payload import jsontext
from hookwell.render.text import printable
from hookwell_tui import themes
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.json_section import JsonSection, highlight_json
from hookwell_tui.detail.sections import Section, paragraph
from hookwell_tui.dialogs.form import Dialog, TargetInput, TextCheckbox
from hookwell_tui.spans import as_text
from hookwell_tui.tasks import start


@dataclass
class Draft:
    """The editor's state. It is kept after the editor closes, so that Escape loses nothing."""

    original: str
    text: str
    new_id: bool = False
    cursor: tuple[int, int] = (0, 0)

    @classmethod
    def of(cls, payload: str, data_path: str, *, new_id: bool = False) -> "Draft":
        text = jsontext.readable(payload)
        row = JsonSection(payload, len(text) * 2, data_path).main_rows().start
        return cls(text, text, new_id, (row, len(text.split("\n")[row])))


class EditSubject(NamedTuple):
    """What is being edited, how to send it and how to load the answers."""

    title: str
    draft: Draft
    send: Callable[[str, str | None, bool], Awaitable[None]]
    """Takes the text, the URL and whether to use a new id."""
    answers: Callable[[int], Awaitable[Iterable[Section]]]
    """Takes a width, and returns the answers so far, newest first."""


class JsonArea(TextArea):
    def get_line(self, line_index: int) -> Text:
        line = highlight_json(self.document.get_line(line_index))
        text = as_text([line], themes.palette(self.app))
        text.end, text.no_wrap = "", True
        return text


class Editor(Dialog[None]):
    BINDINGS = [
        Binding("ctrl+s", "submit", "Send", priority=True),
        Binding("ctrl+o", "open_editor", "$EDITOR"),
        Binding("ctrl+n", "new_id", "New id"),
        Binding("ctrl+r", "reset", "Reset"),
        Binding("escape", "dismiss", "Close"),
    ]
    AUTO_FOCUS = "TextArea"
    HORIZONTAL_BREAKPOINTS = [(0, "-stacked"), (100, "-beside")]
    verb = "Send"

    def __init__(self, subject: EditSubject, target: TargetInput) -> None:
        super().__init__()
        self._subject, self._draft = subject, subject.draft
        self.target: TargetInput = target
        self._area = JsonArea(
            subject.draft.text, soft_wrap=False, show_line_numbers=True, highlight_cursor_line=False
        )
        self._area.cursor_blink = self._area.match_cursor_bracket = False
        self._new_id = TextCheckbox("With a new id", subject.draft.new_id)
        self._answers = Document()
        self._sends_running = 0

    def fields(self) -> Iterator[Widget]:
        yield Container(self._area, self._answers, classes="halves")
        yield Horizontal(Label("To"), self.target, self._new_id, classes="field")

    def on_mount(self) -> None:
        self._update_titles()
        self._area.move_cursor(self._draft.cursor)
        self.call_after_refresh(self._area.scroll_cursor_visible, center=True)

    def on_resize(self) -> None:
        self.call_after_refresh(self._reload_answers)

    @on(TextArea.Changed)
    @on(TextArea.SelectionChanged)
    @on(TextCheckbox.Changed)
    def _save_draft(self) -> None:
        draft, area = self._draft, self._area
        draft.text, draft.cursor, draft.new_id = area.text, area.cursor_location, self._new_id.value
        self._update_titles()

    def _update_titles(self) -> None:
        edited = " · edited" if self._draft.text != self._draft.original else ""
        self._area.border_title = Text(f"Edit {printable(self._subject.title)}{edited}")
        self._answers.border_title = "Answers · waiting…" if self._sends_running else "Answers"

    def _reload_answers(self) -> None:
        start(self, self._show_answers, replacing="answers")

    async def _show_answers(self) -> None:
        width = self._answers.line_width
        try:
            sections = list(await self._subject.answers(width))
        except HookwellError as error:
            sections = [paragraph(str(error), "bad", width)]
        self._answers.show(sections or [paragraph("None yet.", "dim", width)], reset=True)

    def action_submit(self) -> None:
        start(self, self._send)

    async def _send(self) -> None:
        self._sends_running += 1
        self.show_error(None)
        self._update_titles()
        try:
            await self._subject.send(self._checked_text(), self.target.url, self._new_id.value)
        except HookwellError as error:
            self.show_error(error)
        self._sends_running -= 1
        self._update_titles()
        self._reload_answers()

    def _checked_text(self) -> str:
        text = self._area.text
        try:
            jsontext.parse_exact(text)
        except ValueError as error:
            if isinstance(error, json.JSONDecodeError):
                self._area.move_cursor((error.lineno - 1, error.colno - 1))
            raise UsageError(f"The payload is not valid JSON: {error}.") from None
        return text

    def action_new_id(self) -> None:
        self._new_id.toggle()

    def action_reset(self) -> None:
        self._replace(self._draft.original)

    def _replace(self, text: str) -> None:
        """Replace the text as an edit, so that Ctrl+Z undoes it."""
        cursor = self._area.cursor_location
        self._area.replace(text, (0, 0), self._area.document.end)
        self._area.move_cursor(cursor)

    def action_open_editor(self) -> None:
        problem = None
        try:
            with self.app.suspend():
                try:  # An exception that escapes this block would leave the app suspended.
                    saved = click.edit(
                        self._area.text + "\n", extension=".json", require_save=False
                    )
                except (click.ClickException, UnicodeError) as error:
                    problem = (
                        f"{error}. Set $EDITOR to an editor that saves UTF-8 and runs until closed."
                    )
        except SuspendNotSupported:
            problem = "An external editor cannot be opened in this terminal."
        self.show_error(HookwellError(problem) if problem else None)
        if not problem:
            self._replace(str(saved).rstrip())
