"""Moving between panes, events and tabs, and finding related events."""

import re

from textual.widget import Widget

from hookwell.errors import HookwellError
from hookwell.filters import Filter, quote
from hookwell_tui.commands.base import Commands, command
from hookwell_tui.dialogs.group_by import GroupByDialog
from hookwell_tui.filter.completion import filter_value
from hookwell_tui.tasks import start

_TERM = re.compile(r"[\w.$@-]+:(?!//)")
MAX_TERM_LENGTH = 500
SHORT = 30
"""Below this height the filter line shows only while it is in use."""
WIDE = 185
"""From this width the details are beside the list, instead of below it."""
NARROW = 110
"""Below this width the tree shows only while it has the focus."""


class NavigationCommands(Commands):
    zoomed = False
    _pane: Widget | None = None
    """The pane that has the focus, or had it last."""

    # Panes

    def on_mount(self) -> None:
        """Arrange the panes before the first layout, so that the payload is laid out only once."""
        self._arrange()

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self) -> None:
        panes = self.groups, self.events, self.detail
        self._pane = next((pane for pane in panes if pane.has_focus_within), self.events)
        self._arrange()
        if self._pane is self.detail:
            self.events.pause()
        self.detail.update_subtitle()

    def _arrange(self) -> None:
        pane, (width, height) = self._pane or self.events, self.app.size
        self.set_class(width >= WIDE, "-wide")
        self.set_class(height < SHORT, "-short")
        self.set_class(self.zoomed, "-zoomed")
        tree_fits = not self.zoomed and width >= NARROW
        self.groups.display = pane is self.groups or tree_fits
        self.query_one("#main").display = not self.zoomed or pane is not self.groups
        for other in (self.events, self.detail):
            other.display = not self.zoomed or other is pane

    def _go_to(self, pane: Widget) -> None:
        self._pane = pane
        self._arrange()
        self.set_focus(self.detail.document if pane is self.detail else pane)

    def action_focus_pane(self, step: int, wrap: bool = False) -> None:
        panes: list[Widget] = [self.groups, self.events, self.detail]
        wanted = panes.index(self._pane or self.events) + step
        if not self.has_no_events:
            self._go_to(panes[wanted % 3 if wrap else max(0, min(wanted, 2))])

    def action_back(self) -> None:
        if self._pane is not self.events:
            self.zoomed = False
        self._go_to(self.events)
        if self.has_no_events:
            self.set_focus(self.welcome.button)

    def action_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self._arrange()

    def action_escape(self) -> None:
        if self.zoomed:
            self.zoomed = False
            self._arrange()
        elif self.filter_bar.input.value:
            self.events.pause()
            self.filter_bar.input.value = ""
        else:
            self.action_back()

    # Events, attempts and tabs

    def action_event(self, steps: int) -> None:
        self.events.action_move(steps)

    @command
    async def action_previous_attempt(self) -> None:
        await self._step_attempt(-1)

    @command
    async def action_next_attempt(self) -> None:
        await self._step_attempt(1)

    async def _step_attempt(self, steps: int) -> None:
        self.events.pause()
        await self.wait_for_details()
        self.detail.step_attempt(steps)

    def action_tab(self, name: str) -> None:
        self.detail.choose_tab(name)
        if not self.detail.display or self.zoomed:
            self._go_to(self.detail)

    # Related events

    def action_filter(self) -> None:
        if not self.has_no_events:
            self.set_focus(self.filter_bar.input)
            start(self, self.sample_completions, replacing="completions")

    @command
    async def action_group_by(self) -> None:
        if mode := await self.dialog(GroupByDialog(self.groups.mode)):
            self.groups.regroup(mode)
            self.restart_groups()
            if not self.groups.display:
                self._go_to(self.groups)

    @command
    async def action_related(self) -> None:
        if not (resource := (await self.facts()).event.resource_id):
            raise HookwellError(
                "This event has no resource id. Press = on a value to filter by it."
            )
        self._show_related(f"resource:{quote(resource)}")

    @command
    async def action_filter_by_value(self) -> None:
        term: str | None = f"event:{filter_value((await self.facts()).attempt.name)}"
        if self._pane is self.detail:
            section, line = await self.section_at_cursor()
            term = section.term(line)
        # The term comes from the sender, so keep control characters out of the filter line.
        if not term or not term.isprintable() or not _TERM.match(term):
            raise HookwellError("You can't filter by this. Try another value, or a header.")
        if len(term) > MAX_TERM_LENGTH:
            raise HookwellError("This value is too long for a filter.")
        kept = [part.text for part in self.filter_bar.filter.parts() if part.text != term]
        self._show_related(Filter(" ".join([*kept, term])).text)

    def _show_related(self, filter: str) -> None:
        self.events.pause()
        self.groups.select_all()
        self.filter_bar.use(filter)
        self.choose_events()
        self.zoomed = False
        self._go_to(self.events)
