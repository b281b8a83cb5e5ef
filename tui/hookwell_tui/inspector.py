"""The main screen's layout, and keeping its panes in step with the store."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial

from rich.text import Text
from textual import on
from textual.containers import Container
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer

from hookwell.control.messages import Status
from hookwell.errors import StorageError
from hookwell.filters import Filter
from hookwell.render.text import printable, printable_lines
from hookwell.store.async_reader import AsyncReader
from hookwell.store.reader import Reader
from hookwell_tui.detail.pane import DetailPane
from hookwell_tui.events.pane import EventList
from hookwell_tui.filter.bar import FilterBar
from hookwell_tui.filter.completion import recent_data
from hookwell_tui.groups import grouping
from hookwell_tui.groups.pane import GroupTree
from hookwell_tui.link import Link
from hookwell_tui.status_bar import StatusBar
from hookwell_tui.tasks import start
from hookwell_tui.welcome import Welcome

BUSY_RATE = 200
BUSY_PAUSE = 0.5
"""Nobody can read a flood, so under one the panes refresh less often and leave it the CPU."""


class Inspector(Screen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (160, "-wide")]
    AUTO_FOCUS = "EventList"

    class Reported(Message):
        def __init__(self, status: Status | None) -> None:
            super().__init__()
            self.status = status

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link = link
        self._resources = resources = ExitStack()
        resources.callback(link.close)
        # A thread for each pane, so that a slow filter holds up neither of the others.
        self._read_list, self._read_groups, self.read = (
            resources.enter_context(AsyncReader(link.directory)) for _ in range(3)
        )
        self.reader = resources.enter_context(Reader(link.directory))
        self.status_bar, self.filter_bar, self.welcome = StatusBar(), FilterBar(), Welcome()
        self.groups, self.events = GroupTree(), EventList(self.reader)
        self.detail = DetailPane(self.read)
        self._panes = Container(self.groups, self.events, self.detail, id="panes")
        self._list_stale, self._groups_stale = asyncio.Event(), asyncio.Event()
        self._told_a_problem = False
        self._notices_seen: tuple[float, int] | None = None

    def compose(self) -> Iterator[Widget]:
        yield from (self.status_bar, self.filter_bar, self._panes, self.welcome)
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.set_class(not self.reader.newest(), "-empty")
        self.link.watch(lambda status: self.post_message(self.Reported(status)))
        self.restart_groups()
        self.choose_events()

    def on_unmount(self) -> None:
        self._resources.close()

    def on_resize(self) -> None:
        self.repaint()

    def repaint(self) -> None:
        self.status_bar.paint()
        self.welcome.show(self.status_bar.status)

    def reload(self) -> None:
        self._list_stale.set()
        self._groups_stale.set()

    @on(Reported)
    def _take_status(self, message: Reported) -> None:
        status, was = message.status, self.status_bar.status
        self.status_bar.show(status)
        self.reload()
        if self.has_class("-empty"):
            self.welcome.show(status)
            if status and not was:
                self.welcome.button.focus()
        if status:
            started, seen = self._notices_seen or (status.started, status.revision)
            for revision, notice in status.notices:
                if revision > seen or started != status.started:
                    self.tell(notice)
            self._notices_seen = status.started, status.revision

    def tell(self, message: str, *, problem: bool = False) -> None:
        text = printable_lines(message)
        if not self._told_a_problem:  # News replaces news, so that it does not cover the panes.
            self.app.clear_notifications()
        self._told_a_problem = problem
        self.notify(text, severity="error" if problem else "information", markup=False)

    # Groups

    def restart_groups(self) -> None:
        start(self, self._keep_groups_fresh, replacing="groups")

    async def _keep_groups_fresh(self) -> None:
        while True:
            self._groups_stale.clear()
            started = time.monotonic()
            with suppress(StorageError):  # The list reports it.
                load = partial(grouping.load, mode=self.groups.mode)
                nodes, self.filter_bar.completions.groups = await self._read_groups(load)
                self.groups.show(nodes)
                if not self.filter_bar.filter.text:
                    self._name_the_list()
                self._set_empty(not self.filter_bar.completions.groups)
            await self._rest(started)
            await self._groups_stale.wait()

    def _set_empty(self, empty: bool) -> None:
        if empty != self.has_class("-empty"):
            self.set_class(empty, "-empty")
            self.welcome.show(self.status_bar.status)
            self.action_back()

    async def _rest(self, started: float) -> None:
        """A costly query is repeated less often."""
        busy = BUSY_PAUSE if self.status_bar.rate > BUSY_RATE else 0
        await asyncio.sleep(max(busy, 3 * (time.monotonic() - started)))

    # Events

    @on(GroupTree.Selected)
    @on(FilterBar.Changed)
    def choose_events(self) -> None:
        group, typed = self.groups.selected, self.filter_bar.filter
        # "All events" leaves probes out, unless they are what the user asks for.
        everything = group.filter == grouping.ALL.filter and "probe" in typed.asks_for
        self.events.choose(typed if everything else Filter(group.filter) & typed)
        self._name_the_list(searching=not typed.only_groups)
        self._restart_list()

    @on(EventList.NeedsMore)
    def _restart_list(self) -> None:
        """Cancelling the worker also stops the query that it waits for."""
        start(self, self._keep_list_fresh, replacing="list")

    async def _keep_list_fresh(self) -> None:
        while True:
            self._list_stale.clear()
            started, query = time.monotonic(), self.events.window_query()
            try:
                self.events.show(query, await self._read_list(query.fetch))
            except StorageError as error:
                self.tell(str(error), problem=True)
            self._name_the_list()
            self._show_selected()
            await self._rest(started)
            await self._list_stale.wait()

    def _name_the_list(self, *, searching: bool = False) -> None:
        group = self.groups.selected
        named = self.groups.mode == "event" and group.scope.replace("event:", "").replace('"', "")
        name = named or group.label
        if searching:
            detail = "searching…"
        elif self.filter_bar.filter.text:
            detail = self.events.describe_matches()
        else:
            detail = f"{group.total:,}"
        self.events.border_title = Text(printable(f"{name} · {detail}"))

    @on(EventList.Selected)
    def _show_selected(self) -> None:
        self.detail.follow(self.events.selected)

    # Moving about

    def action_filter(self) -> None:
        if self.has_class("-empty"):
            return
        self.remove_class("-zoomed")
        self.filter_bar.input.focus()
        start(self, self._sample_data, replacing="completions")

    async def _sample_data(self) -> None:
        with suppress(StorageError):
            sample = partial(recent_data, also=self.events.selected)
            self.filter_bar.completions.data = await self._read_groups(sample)

    def action_regroup(self) -> None:
        self.groups.regroup()
        self.restart_groups()

    def action_focus_pane(self, step: int) -> None:
        panes: list[Widget] = [self.groups, self.events, self.detail.document]
        here = panes.index(self.focused) if self.focused in panes else 1
        if not self.has_class("-empty"):
            if step < 0:
                self.remove_class("-zoomed")
            panes[max(0, min(here + step, 2))].focus()

    def action_back(self) -> None:
        self.remove_class("-zoomed")
        (self.welcome.button if self.has_class("-empty") else self.events).focus()

    def action_escape(self) -> None:
        self.filter_bar.input.value = ""

    def action_zoom(self) -> None:
        if self.has_class("-zoomed"):
            self.action_back()
        elif self.detail.story:
            self.add_class("-zoomed")
            self.detail.document.focus()

    def on_descendant_focus(self) -> None:
        if self.detail.has_focus_within:
            self.events.hold()

    def action_jump(self, section: str) -> None:
        self.events.hold()
        self.detail.document.jump(section)

    def action_attempt(self, steps: int) -> None:
        self.events.hold()
        self.detail.step_attempt(steps)
