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
    "verbatim": "Verbatim: not signed afresh",
}


class ReplayDialog(Form[ReplayRequest]):
    verb = "Replay"

    def __init__(
        self, event: Event, request: ReplayRequest, listed: str, target: TargetInput
    ) -> None:
        """`order` is for that event alone, and `listed` is the filter for all."""
        super().__init__()
        self.heading = f"Replay {event.name}" + f", attempt {request.attempt}" * bool(
            request.attempt
        )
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
        # Said here, while the dialog is still there to correct.
        if self._event.state in ("rejected", "probe") and request.seq and not request.verbatim:
            raise UsageError("It is not verified, so it is never signed. Tick Verbatim to send it.")
        if request.verbatim and request.new_id:
            raise UsageError("Verbatim sends the stored bytes, so it cannot go with a new id.")
        return request
