"""Choosing how to replay."""

from collections.abc import Iterator

from msgspec.structs import replace
from textual.containers import Grid
from textual.widget import Widget
from textual.widgets import Input

from hookwell.errors import UsageError
from hookwell.model import Event
from hookwell.outbound.messages import ReplayRequest
from hookwell_tui.dialogs.form import Form, TargetInput, TextCheckbox, field

_CHOICES = {
    "all": "All listed events",
    "shuffle": "In random order",
    "new_id": "With a new id",
    "verbatim": "Verbatim: don't sign again",
}


class ReplayDialog(Form[ReplayRequest]):
    verb = "Replay"

    def __init__(
        self, event: Event, request: ReplayRequest, listed: str, target: TargetInput
    ) -> None:
        """`request` replays this one event. `listed` is the filter for all listed events."""
        super().__init__()
        attempt = f", attempt {request.attempt}" if request.attempt else ""
        self.heading = f"Replay {event.name}{attempt}"
        self._event, self._request, self._listed = event, request, listed
        self.target: TargetInput = target
        self._copies = Input("1", type="integer", max_length=4, compact=True)
        self._choices = {name: TextCheckbox(label) for name, label in _CHOICES.items()}

    def fields(self) -> Iterator[Widget]:
        yield field("To", self.target)
        yield field("Copies at once", self._copies)
        yield Grid(*self._choices.values(), classes="checkboxes")

    def result(self) -> ReplayRequest:
        chosen = {name: box.value for name, box in self._choices.items()}
        if not self._copies.value.isdecimal() or not 1 <= int(self._copies.value) <= 1000:
            raise UsageError("Send between 1 and 1000 copies.")
        request = ReplayRequest(self._listed) if chosen.pop("all") else self._request
        request = replace(request, to=self.target.url, copies=int(self._copies.value), **chosen)
        # The receiver checks these too, but by then the dialog would be closed.
        if self._event.state in ("rejected", "probe") and request.seq and not request.verbatim:
            raise UsageError("An unverified event cannot be signed. Tick Verbatim to send it.")
        if request.verbatim and request.new_id:
            raise UsageError("Verbatim sends the stored bytes, so it cannot use a new id.")
        return request
