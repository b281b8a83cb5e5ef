"""The detail pane: a document that follows the selected event, and a line to search it."""

from collections.abc import Iterator, Sequence
from functools import partial

from rich.text import Text
from textual import on
from textual.binding import Binding
from textual.containers import Vertical
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input

from hookwell.errors import HookwellError
from hookwell.render.text import printable
from hookwell.store.async_reader import AsyncReader
from hookwell_tui.detail import story
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.sections import Section
from hookwell_tui.detail.story import EventDetail
from hookwell_tui.spans import wrap
from hookwell_tui.tasks import start

SLOW = 0.2
SECTIONS = ("Payload", "Checks", "Attempts", "Headers", "Raw", "Your app")


class DetailPane(Vertical):
    BINDINGS = [
        Binding("slash", "search", "Search", key_display="/"),
        Binding("escape", "leave", "Back", show=False),
    ]

    def __init__(self, read: AsyncReader) -> None:
        super().__init__()
        self._read = read
        self._seq: int | None = None
        self._chosen: int | None = None
        self._clock: Timer | None = None
        self._loading = self._stale = False
        self.story: EventDetail | None = None
        self.document = Document()
        self._search = Input(placeholder="Search this event", compact=True)

    def compose(self) -> Iterator[Widget]:
        yield self.document
        yield self._search

    def on_mount(self) -> None:
        self._search.display = False
        self._clock = self.set_interval(0.5, self.reload, pause=True)

    def on_resize(self) -> None:
        self.call_after_refresh(self.reload)

    def follow(self, seq: int | None) -> None:
        if seq != self._seq:
            self._seq, self._chosen = seq, None
            self.set_timer(SLOW, partial(self._admit_to_loading, seq))
        self.reload()

    def _admit_to_loading(self, seq: int | None) -> None:
        """Another event's details must not stand beside the selection for long."""
        if self._loading and seq == self._seq and not (self.story and self.story.event.seq == seq):
            self._show(None)
            self.document.show([Section("", [[("Loading…", "dim")]])], afresh=True)

    def step_attempt(self, steps: int) -> None:
        if self.story:
            attempts = self.story.attempts
            position = attempts.index(self.story.attempt) + steps
            self._chosen = attempts[position % len(attempts)].id
            self.reload()

    def reload(self) -> None:
        """Requests that come during a load are served by one more load."""
        self._stale = True
        if not self._loading:
            self._loading = True
            start(self, self._load)

    async def _load(self) -> None:
        while self._stale:
            self._stale = False
            seq, chosen, width, last = self._seq, self._chosen, self.document.line_width, self.story
            if width < 10:  # Not laid out yet, or hidden.
                break
            try:
                loaded = await self._read(lambda r: story.load(r, seq or 0, chosen, width, last))  # noqa: B023
            except HookwellError as error:
                self.story = None
                problem = Section("", wrap([], printable(str(error)), "bad", width))
                self.document.show([problem], afresh=True)
            else:
                self._show(loaded)
        self._loading = False

    def _show(self, new: EventDetail | None) -> None:
        old, self.story = self.story, new
        same = bool(old and new and old.event.seq == new.event.seq)
        self.document.show(new.sections if new else [], afresh=not same)
        title = "Details"
        if new:
            number = new.event.attempts - len(new.attempts) + new.attempts.index(new.attempt) + 1
            which = f" · attempt {number} of {new.event.attempts}  [ ]"
            title = printable(new.attempt.name) + (which if new.event.attempts > 1 else "")
        self.border_title = Text(title)
        self._offer_jumps(SECTIONS if new and new.event.app else SECTIONS[:-1])
        if self._clock:
            stalling = new and any(attempt.outcome == "stalling" for attempt in new.attempts)
            self._clock.resume() if stalling else self._clock.pause()

    def _offer_jumps(self, names: Sequence[str]) -> None:
        links = (f"[@click=screen.jump('{name}')]{n} {name}[/]" for n, name in enumerate(names, 1))
        fits = self.size.width > len("  1 ".join(names)) + 8
        self.border_subtitle = "  ".join(links) if fits else f"1-{len(names)} sections"

    def action_search(self) -> None:
        self._search.display = True
        self._search.focus()

    @on(Input.Changed)
    def _search_as_typed(self, event: Input.Changed) -> None:
        event.stop()
        self._search.set_class(not self.document.search(event.value), "no-match")

    @on(Input.Submitted)
    def _browse_matches(self, event: Input.Submitted) -> None:
        event.stop()
        self.document.focus()

    async def action_leave(self) -> None:
        if self._search.display:
            self._search.value, self._search.display = "", False
            self.document.focus()
        else:
            await self.screen.run_action("back")
