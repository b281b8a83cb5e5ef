"""The main screen's panes, and the tasks that keep them up to date."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial

from rich.text import Text
from textual import on
from textual.containers import Container, Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget

from hookwell.control.messages import Status
from hookwell.errors import StorageError
from hookwell.filters import EVERYTHING, Filter
from hookwell.render.text import printable, printable_lines
from hookwell.store.async_reader import AsyncReader
from hookwell.store.reader import Reader
from hookwell_tui import advice
from hookwell_tui.connection import Connection
from hookwell_tui.detail.pane import DetailPane
from hookwell_tui.events.pane import EventList
from hookwell_tui.filter.bar import FilterBar
from hookwell_tui.filter.completion import recent_values
from hookwell_tui.filter.history import History
from hookwell_tui.groups import grouping
from hookwell_tui.groups.pane import GroupTree
from hookwell_tui.scan import NO_SCAN, Scan, scan
from hookwell_tui.status_bar import StatusBar
from hookwell_tui.tasks import start
from hookwell_tui.type_ahead import TypeAhead
from hookwell_tui.welcome import Welcome
from hookwell_tui.widgets.buttons import KeyHints

BUSY_RATE = 200
BUSY_PAUSE = 0.5
"""Above BUSY_RATE requests a second, refresh less often to leave the CPU to the receiver."""


class PanesScreen(Screen[None]):
    AUTO_FOCUS = "EventList"

    class StatusChanged(Message):
        def __init__(self, status: Status | None) -> None:
            super().__init__()
            self.status = status

    def __init__(self, connection: Connection, type_ahead: TypeAhead) -> None:
        super().__init__()
        self.connection, self.type_ahead = connection, type_ahead
        self._resources = resources = ExitStack()
        resources.callback(connection.close)
        # One thread per job, so that a slow filter or a large payload doesn't block the others.
        self._read_list, self._read_groups, self._read_scan, read_details, self.read = (
            resources.enter_context(AsyncReader(connection.directory)) for _ in range(5)
        )
        self.reader = resources.enter_context(Reader(connection.directory))
        self.status_bar, self.welcome, self.footer = StatusBar(), Welcome(), KeyHints()
        self.filter_bar = FilterBar(History(connection.directory))
        self.groups, self.events = GroupTree(), EventList(self.reader)
        self.detail = DetailPane(read_details)
        self._list_stale, self._groups_stale, self._scan_stale = (asyncio.Event() for _ in range(3))
        self._last_scan = NO_SCAN
        self.list_loaded = asyncio.Event()
        """Set once the list has loaded the current group and filter."""
        self._showing_error = False
        self._notices_seen: tuple[float, int] | None = None

    def compose(self) -> Iterator[Widget]:
        yield from (self.status_bar, self.filter_bar)
        yield Horizontal(self.groups, Container(self.events, self.detail, id="main"), id="panes")
        yield from (self.welcome, self.footer)

    def on_mount(self) -> None:
        self.set_class(not self.reader.newest(), "-empty")
        self.connection.watch(lambda status: self.post_message(self.StatusChanged(status)))
        self.restart_groups()
        self.choose_events()

    def on_unmount(self) -> None:
        self._resources.close()

    def on_resize(self) -> None:
        self.repaint()

    @property
    def status(self) -> Status | None:
        return self.status_bar.status

    @property
    def has_no_events(self) -> bool:
        return self.has_class("-empty")

    def repaint(self) -> None:
        self.status_bar.paint()
        self.welcome.show(self.status)

    def reload(self) -> None:
        self._list_stale.set()
        self._groups_stale.set()
        self._scan_stale.set()

    @on(StatusChanged)
    def _update_status(self, message: StatusChanged) -> None:
        status, was = message.status, self.status
        self.status_bar.show(status)
        self.reload()
        if self.has_no_events:
            self.welcome.show(status)
            if status and not was:
                self.set_focus(self.welcome.button)
        if status:
            started, seen = self._notices_seen or (status.started, status.revision)
            for revision, notice in status.notices:
                if revision > seen or started != status.started:
                    self.show_message(notice)
            self._notices_seen = status.started, status.revision

    def show_message(self, message: str, *, error: bool = False) -> None:
        text = printable_lines(advice.with_keys(message))
        if error or not self._showing_error:  # Stacked messages would hide the panes.
            self.app.clear_notifications()
        self._showing_error = error
        self.notify(text, severity="error" if error else "information", markup=False)

    async def _keep_fresh(self, stale: asyncio.Event, load: Callable[[], Awaitable[None]]) -> None:
        """Load now, and again whenever `stale` is set, but for at most a quarter of the time."""
        while True:
            stale.clear()
            started = time.monotonic()
            await load()
            busy = BUSY_PAUSE if self.status_bar.rate > BUSY_RATE else 0
            await asyncio.sleep(max(busy, 3 * (time.monotonic() - started)))
            await stale.wait()

    # Groups

    def restart_groups(self) -> None:
        if self.filter_bar.filter.terms:
            self.groups.start_counting()
        start(self, self._keep_groups_fresh, replacing="groups")

    async def _keep_groups_fresh(self) -> None:
        typed, scanned = self.filter_bar.filter, asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            if not typed.only_groups:  # Counting needs a scan, so show the groups and list first.
                await self._load_groups(EVERYTHING)
                self.groups.start_counting()
                await self.list_loaded.wait()
                rescan = partial(self._rescan, typed, scanned)
                tasks.create_task(self._keep_fresh(self._scan_stale, rescan))
                await scanned.wait()
                self._restart_list()  # It may be in a long pause after its own slow query.
            await self._keep_fresh(self._groups_stale, partial(self._load_groups, typed))

    async def _rescan(self, typed: Filter, done: asyncio.Event) -> None:
        with suppress(StorageError):  # The list reports it.
            self._last_scan = await self._read_scan(partial(scan, filter=typed))
            self._list_stale.set()
            self._groups_stale.set()
        done.set()

    def _scan_of(self, typed: Filter) -> Scan:
        return self._last_scan if self._last_scan.filter is typed else NO_SCAN

    async def _load_groups(self, typed: Filter) -> None:
        with suppress(StorageError):  # The list reports it.
            load = partial(
                grouping.load, mode=self.groups.mode, typed=typed, scan=self._scan_of(typed)
            )
            nodes, self.filter_bar.completions.groups = await self._read_groups(load)
            self.groups.show(nodes, filtered=bool(self.filter_bar.filter.terms))
            empty = not self.filter_bar.completions.groups
            if empty != self.has_no_events:
                self.set_class(empty, "-empty")
                self.welcome.show(self.status)
                await self.run_action("back")
        if typed is self.filter_bar.filter:
            self._update_list_title()

    # Events

    @on(FilterBar.Changed)
    def _refilter(self) -> None:
        self.groups.start_counting()
        self.choose_events()
        self.restart_groups()

    @on(GroupTree.Selected)
    def _switch_group(self) -> None:
        self.events.follow()
        self.choose_events()

    def choose_events(self) -> None:
        self.list_loaded.clear()
        self.events.choose(grouping.listed(self.groups.selected, self.filter_bar.filter))
        if not self.filter_bar.filter.only_groups:
            self._update_list_title()
        self._restart_list()

    @on(EventList.NeedsMore)
    def _restart_list(self) -> None:
        """Cancelling the worker also stops the query that it waits for."""
        start(self, partial(self._keep_fresh, self._list_stale, self._load_list), replacing="list")

    async def _load_list(self) -> None:
        query = self.events.window_query()
        fetch = partial(query.fetch, scan=self._scan_of(self.filter_bar.filter))
        try:
            window = await self._read_list(fetch)
        except StorageError as error:
            self.show_message(str(error), error=True)
        else:
            self._update_list_total()
            self.events.show(query, window)
            self.list_loaded.set()
        self._show_selected()
        self._update_list_title()

    def _update_list_total(self) -> None:
        group, is_filtered = self.groups.selected, bool(self.filter_bar.filter.terms)
        counted = None if self.groups.counting else group.matching
        self.events.total = counted if is_filtered else group.total

    def _update_list_title(self) -> None:
        self._update_list_total()
        group = self.groups.selected
        named = self.groups.mode == "event" and group.scope.rpartition("event:")[2].strip('"')
        count, is_exact = self.events.matches
        if not self.events.is_current:
            detail = "searching…"
        elif not self.filter_bar.filter.terms:
            detail = f"{group.total:,}"
        elif not is_exact:
            detail = f"{count:,}+ matching, counting…"
        else:
            detail = f"{count:,} matching" if count else "nothing matches"
        name = named if named and "event:" in group.scope else group.label
        self.events.border_title = Text(printable(f"{name} · {detail}"))

    @on(EventList.Selected)
    def _show_selected(self) -> None:
        self.detail.follow(self.events.selected)

    async def sample_completions(self) -> None:
        with suppress(StorageError):
            sample = partial(recent_values, also=self.events.selected)
            self.filter_bar.completions.recent = await self.read(sample)
            self.filter_bar.show_hint()  # The user may have typed while the query ran.
