"""The welcome message, shown instead of the panes until the first request arrives."""

from collections.abc import Iterator

from textual.containers import Center, Vertical
from textual.widget import Widget
from textual.widgets import Button, Static

from hookwell.control.messages import Status
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.keyring import GENERATED
from hookwell_tui import themes
from hookwell_tui.spans import Line, as_text


class Welcome(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self._text = Static()
        self.button = Button(
            "Press Enter to send some samples", action="screen.send_samples", compact=True
        )

    def compose(self) -> Iterator[Widget]:
        yield self._text
        yield Center(self.button)

    def show(self, status: Status | None) -> None:
        lines: list[Line] = [[("Nothing has arrived yet", "heading")], []]
        if status is None:
            lines += [[("Start a receiver with ", ""), ("hookwell serve", "accent")]]
        else:
            lines += [
                [("Point your sender at ", ""), (str(status.url), "accent")],
                [("Any path will do. A remote sender needs a tunnel to this port.", "dim")],
            ]
            if status.secrets.get(DEFAULT_SENDER) == GENERATED:
                lines += [
                    [],
                    [
                        ("Press ", ""),
                        ("S", "accent"),
                        (" to enter your sender's signing secret.", ""),
                    ],
                    [
                        (
                            "Requests that arrive before then are kept, and verified once you do.",
                            "dim",
                        )
                    ],
                ]
            if not status.forward:
                forward = " to forward events to your app."
                lines += [[], [("Press ", ""), ("a", "accent"), (forward, "")]]
        self._text.update(as_text(lines, themes.palette(self.app)))
        self.button.display = status is not None
