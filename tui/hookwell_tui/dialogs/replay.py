"""Choosing how to replay."""

from collections.abc import Iterator

from textual import on
from textual.containers import Grid
from textual.widget import Widget
from textual.widgets import Checkbox, Input

from hookwell.config.urls import check_url
from hookwell.errors import UsageError
from hookwell.model import Event
from hookwell.outbound.messages import ReplayRequest
from hookwell.payload import jsontext
from hookwell_tui.dialogs.form import Form, Tick, field

LARGEST_EDIT = 2**18
_CHOICES = {
    "edit": "Edit the payload first",
    "new_id": "With a new id",
    "all": "All listed events",
    "shuffle": "In random order",
    "verbatim": "Verbatim: not signed afresh",
}


class ReplayDialog(Form[ReplayRequest]):
    heading = "Replay"
    verb = "Replay"

    def __init__(self, event: Event, listed: str, to: str) -> None:
        from textual.widgets import TextArea  # It is slow to import.

        super().__init__()
        self._event, self._listed = event, listed
        self._to = Input(to, "http://localhost:3000/hook", compact=True)
        self._copies = Input("1", type="integer", max_length=4, compact=True)
        self._choices = {name: Tick(label) for name, label in _CHOICES.items()}
        payload = event.payload_text if event.verified else None
        editable = payload is not None and len(payload) <= LARGEST_EDIT
        self._choices["edit"].disabled = not editable
        text = jsontext.readable(payload) if payload and editable else ""
        self._editor = TextArea(text, compact=True)
        self._editor.display = False

    def fields(self) -> Iterator[Widget]:
        yield field("To", self._to)
        yield field("Copies at once", self._copies)
        yield Grid(*self._choices.values(), classes="choices")
        yield self._editor

    @on(Checkbox.Changed)
    def _show_editor(self) -> None:
        self._editor.display = self._choices["edit"].value

    def result(self) -> ReplayRequest:
        chosen = {name for name, box in self._choices.items() if box.value}
        if not self._copies.value.isdecimal() or not 1 <= int(self._copies.value) <= 1000:
            raise UsageError("Send between 1 and 1000 copies.")
        if "edit" in chosen:
            jsontext.parse_input(self._editor.text, "The payload")
        order = ReplayRequest(
            filter=self._listed,
            seq=None if "all" in chosen else self._event.seq,
            to=check_url(self._to.value) if self._to.value.strip() else None,
            verbatim="verbatim" in chosen,
            payload=self._editor.text if "edit" in chosen else None,
            new_id="new_id" in chosen,
            copies=int(self._copies.value),
            shuffle="shuffle" in chosen,
        )
        # Said here, while the dialog and the edit in it are still there to correct.
        if self._event.state in ("rejected", "probe") and not chosen & {"verbatim", "all"}:
            raise UsageError("It is not verified, so it is never signed. Tick Verbatim to send it.")
        if "edit" in chosen and "all" in chosen:
            raise UsageError("An edit is for one event. Untick one of the two.")
        if order.verbatim and order.edits:
            raise UsageError("Verbatim sends the stored bytes, so it cannot go with a change.")
        return order
