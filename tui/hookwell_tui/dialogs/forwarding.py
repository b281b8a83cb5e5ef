"""The dialog that sets the forward URL, and skips or drops waiting events."""

from collections.abc import Callable, Iterator
from functools import partial

from textual import on
from textual.widget import Widget
from textual.widgets import Input

from hookwell.config.destination import Target
from hookwell.config.urls import check_url
from hookwell.control.client import Control
from hookwell.control.messages import Status
from hookwell.errors import UsageError
from hookwell.outbound.status import HEALTH_LABELS, QueueStatus
from hookwell.render.text import plural, printable
from hookwell_tui import advice
from hookwell_tui.dialogs.form import Picker, field
from hookwell_tui.labels import short_url
from hookwell_tui.spans import Line, cut, wrap
from hookwell_tui.widgets.choices import Choices
from hookwell_tui.widgets.lines import Lines

Action = Callable[[Control], str]
"""Returns a message for the user, or "" if the receiver announces the change itself."""
MAX_QUEUES = 4
WIDTH = 66


class ForwardingDialog(Picker[Action]):
    heading = "Your app"
    verb = "Apply"

    def __init__(self, status: Status) -> None:
        super().__init__()
        self._queues = sorted(status.queues, key=lambda queue: not queue.waiting)[:MAX_QUEUES]
        self._url = Input(placeholder="http://localhost:3000/hook", compact=True)
        self._actions: list[tuple[str, Action | None]] = [("Forward to this URL from now on", None)]
        for queue in self._queues:
            if queue.waiting:
                where = f" for {short_url(queue.destination)}" if len(self._queues) > 1 else ""
                first = queue.current.name if queue.current else "the first event"
                self._actions += [
                    (f"Skip {first}{where}, and send the rest", partial(_skip, queue)),
                    (
                        f"Drop the {plural(queue.waiting, 'waiting event')}{where}",
                        partial(_drop, queue),
                    ),
                ]
        if status.forward:
            self._actions.append(("Stop forwarding, but keep any waiting events", _stop))
        labels = [[(printable(label), "")] for label, _ in self._actions]
        self.choices = Choices(labels, can_focus=False)

    def fields(self) -> Iterator[Widget]:
        health = Lines()
        roomy = len(self._queues) <= 2
        described = [cut(line, WIDTH) for one in self._queues for line in _describe(one, roomy)]
        health.show(described or [[("Nothing is forwarded yet.", "dim")]])
        yield from (health, field("New URL", self._url), self.choices)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (
            len(self._actions) > 1 if action == "move" else super().check_action(action, parameters)
        )

    @on(Input.Changed)
    def _select_url_action(self) -> None:
        self.choices.move_to(0)

    def result(self) -> Action:
        if action := self._actions[self.choices.cursor][1]:
            return action
        if not self._url.value.strip():
            raise UsageError("Type your app's URL first.")
        return partial(_forward, check_url(self._url.value))


def _describe(queue: QueueStatus, roomy: bool) -> Iterator[Line]:
    backlog = f"  {queue.waiting:,} waiting" if queue.waiting else ""
    yield [
        HEALTH_LABELS[queue.health],
        (f"  {printable(queue.destination)}", ""),
        (backlog, "warn"),
    ]
    if queue.problem:
        problem = printable(advice.with_keys(queue.problem))
        yield from (
            wrap([("  ", "")], problem, "dim", WIDTH) if roomy else [[(f"  {problem}", "dim")]]
        )


def _forward(url: str, control: Control) -> str:
    control.set_forward(Target(to=url))
    return ""


def _stop(control: Control) -> str:
    control.set_forward(None)
    return ""


def _skip(queue: QueueStatus, control: Control) -> str:
    now = next(
        (one for one in control.status().queues if one.destination == queue.destination), queue
    )
    if queue.current and (not now.current or now.current.seq != queue.current.seq):
        return f"{queue.current.name} is no longer in the queue, so nothing was skipped."
    skipped = control.skip(queue.destination)
    name = queue.current.name if queue.current else skipped.id
    return f"Skipped {name}. You can replay it from App errors."


def _drop(queue: QueueStatus, control: Control) -> str:
    dropped = plural(control.drop(queue.destination).count, "event")
    return f"Dropped {dropped} from the queue. See App errors to replay."
