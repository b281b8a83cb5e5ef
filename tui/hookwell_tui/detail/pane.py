"""The details pane: a verdict, tabs and a search box."""

import asyncio
from collections.abc import Hashable, Iterator
from functools import partial

from rich.text import Text
from textual import on
from textual.binding import Binding
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input

from hookwell.errors import HookwellError
from hookwell.render.text import clip, printable
from hookwell.store.async_reader import AsyncReader
from hookwell.store.reader import Reader
from hookwell_tui.detail import facts, verdict
from hookwell_tui.detail.document import Document
from hookwell_tui.detail.facts import Facts
from hookwell_tui.detail.sections import Section, paragraph
from hookwell_tui.detail.tabs import TABS
from hookwell_tui.spans import Line, width_of
from hookwell_tui.tasks import start
from hookwell_tui.widgets.buttons import Buttons
from hookwell_tui.widgets.lines import Lines

LOADING_DELAY = 0.2
ROOMY_HEIGHT = 20
HUGE_LINE_COUNT = 50_000
NO_VERDICT: list[Line] = [[]] * verdict.USUAL_LINES
Layouts = dict[str, tuple[Hashable, list[Section]]]
"""The cache key and the sections of each tab that has been shown."""


class DetailPane(Vertical):
    BINDINGS = [
        Binding("slash", "search", show=False),
        Binding("escape", "leave", show=False),
    ]

    class Changed(Message):
        pass

    def __init__(self, read: AsyncReader) -> None:
        super().__init__()
        self._read = read
        self._seq: int | None = None
        self._layouts: Layouts = {}
        self._shown: Hashable = None
        self._subtitle = Text()
        self._stale = False
        self.loaded = asyncio.Event()
        """Set once the pane has loaded the current event, attempt and tab."""
        self.loaded.set()
        self.chosen: int | None = None
        """The number of the attempt that the user has stepped to."""
        self.tab = next(iter(TABS))
        self.facts: Facts | None = None
        self._verdict, self._tabs, self.document = Lines(), Buttons(), Document()
        self._verdict.show(NO_VERDICT)
        self.search = Input(placeholder="Search this tab", compact=True)

    def compose(self) -> Iterator[Widget]:
        yield from (self._verdict, self._tabs, self.document, self.search)

    def on_mount(self) -> None:
        self.search.display = self.search.cursor_blink = False
        self._clock = self.set_interval(0.5, self.reload, pause=True)

    def on_resize(self) -> None:
        self.call_after_refresh(self.reload)

    # Choosing what to show

    def follow(self, seq: int | None) -> None:
        if seq != self._seq:
            self._seq, self.chosen = seq, None
        self.reload()

    def choose_tab(self, name: str) -> None:
        self.tab = name
        self.reload()

    def step_attempt(self, steps: int) -> None:
        if self.facts:
            self.chosen = (self.facts.number - 1 + steps) % self.facts.event.attempts + 1
            self.reload()

    # Loading

    def reload(self) -> None:
        """Any number of calls during a load cause one more load."""
        self._stale = True
        if self.loaded.is_set():
            self.loaded.clear()
            start(self, self._load)

    async def _load(self) -> None:
        while self._stale and (width := self.size.width - 2) >= 10:  # A hidden pane has no width.
            self._stale = False
            seq, tab = self._seq or 0, self.tab
            cached = self._layouts if self.facts and self.facts.event.seq == seq else {}
            is_other = not cached or tab not in cached
            slow = asyncio.get_running_loop().call_later(
                LOADING_DELAY, self._show_loading, is_other
            )
            try:
                loaded, self._layouts = await self._read(
                    partial(
                        _lay_out, seq=seq, chosen=self.chosen, tab=tab, width=width, cached=cached
                    )
                )
            except HookwellError as error:
                self._show(None, tab, [paragraph(str(error), "bad", width)])
            else:
                self._show(loaded, tab, self._layouts[tab][1] if loaded else [])
            finally:
                slow.cancel()
        self.loaded.set()

    def _show_loading(self, is_other: bool) -> None:
        """During a slow load, don't keep showing the details of another event or tab."""
        if is_other:
            self._show(None, self.tab, [Section([[("Loading…", "dim")]])])

    # Showing

    def _show(self, new: Facts | None, tab: str, sections: list[Section]) -> None:
        self.facts, was_shown, self._shown = new, self._shown, new and (new.event.seq, tab)
        width, reset = max(10, self.size.width - 2), not new or was_shown != self._shown
        found = verdict.findings(new) if new else []
        drawn = (
            verdict.draw(found, width, roomy=self.size.height >= ROOMY_HEIGHT)
            if new
            else NO_VERDICT
        )
        self._verdict.show(drawn)
        self._show_tabs(new, width)
        self.document.show(sections, reset=reset)
        title = "Details"
        if new:
            which = f"attempt {new.number} of {new.event.attempts}"
            parts = new.attempt.name, which if new.event.attempts > 1 else "", new.attempt.message
            title = printable(" · ".join(filter(None, parts)))
        self.border_title = Text(title)
        self.update_subtitle()
        stalling = new and any(attempt.outcome == "stalling" for attempt in new.attempts)
        if stalling and tab == "Attempts":
            self._clock.resume()
        else:
            self._clock.pause()
        self.post_message(self.Changed())

    def _show_tabs(self, shown: Facts | None, width: int) -> None:
        """If the tabs don't fit, shorten the names of all but the active one."""

        def label(number: int, name: str, length: int) -> Line:
            badge = shown and TABS[name].badge(shown)
            if name == self.tab:
                return [(f" {number} {name}{f' {badge[0]}' if badge else ''} ", "chosen")]
            short = name if len(name) <= length else name.split()[-1].capitalize()[:length]
            badges = [(f" {badge[0]}", badge[1])] if badge else []
            return [(f" {number}", "key"), (f" {short}".rstrip(), ""), *badges, (" ", "")]

        for length in (99, 7, 4, 0):
            labels = [label(number, name, length) for number, name in enumerate(TABS, 1)]
            if (spare := width - sum(map(width_of, labels))) >= 0:
                break
        presses = [partial(self.choose_tab, name) for name in TABS]
        self._tabs.show_buttons(list(zip(labels, presses, strict=True)), [("─" * spare, "faint")])

    @on(Document.Moved)
    def update_subtitle(self) -> None:
        start(self, self._update_subtitle, replacing="describe")

    async def _update_subtitle(self) -> None:
        """Show the path of the value at the cursor, or else the event's id and sender."""
        if self.document.count > HUGE_LINE_COUNT:  # This is slow, so wait for the cursor to stop.
            await asyncio.sleep(LOADING_DELAY)
        section, line = self.document.at_cursor()
        progress = self.document.match_position()
        path = section.path(line) if self.has_focus_within else None
        where = ""
        if self.facts:
            event, attempt = self.facts.event, self.facts.attempt
            where = path or f"{clip(event.id, 40)} from {event.sender} to {attempt.path}"
        subtitle = Text(printable(" · ".join(filter(None, (progress, where)))))
        if subtitle != self._subtitle:  # Setting it repaints the whole pane.
            self._subtitle = self.border_subtitle = subtitle
        self.search.set_class(progress == "no match", "no-match")

    # Searching

    def action_search(self) -> None:
        self.search.display = True
        self.screen.set_focus(self.search)

    @on(Input.Changed)
    def _search_as_typed(self, event: Input.Changed) -> None:
        event.stop()
        self.document.search(event.value)

    @on(Input.Submitted)
    def _browse_matches(self, event: Input.Submitted) -> None:
        event.stop()
        self.screen.set_focus(self.document)

    async def action_leave(self) -> None:
        if self.search.display:
            self.screen.set_focus(self.document)
            self.search.value, self.search.display = "", False
            self.post_message(self.Changed())
        else:
            await self.screen.run_action("back")


def _lay_out(
    reader: Reader, seq: int, chosen: int | None, tab: str, width: int, cached: Layouts
) -> tuple[Facts | None, Layouts]:
    if not (loaded := facts.load(reader, seq, chosen)):
        return None, {}
    version = TABS[tab].version(loaded), width
    if tab in cached and cached[tab][0] == version:
        return loaded, cached
    return loaded, cached | {tab: (version, list(TABS[tab].sections(reader, loaded, width)))}
