"""The main screen. It combines the panes with their commands, and fills in the footer."""

from collections.abc import Iterator
from dataclasses import replace

from textual import events, on
from textual.binding import Binding

from hookwell.senders import UNKNOWN
from hookwell_tui import keys
from hookwell_tui.commands.base import command
from hookwell_tui.commands.events import EventCommands
from hookwell_tui.commands.export import ExportCommands
from hookwell_tui.commands.navigation import NavigationCommands
from hookwell_tui.commands.receiver import ReceiverCommands
from hookwell_tui.commands.send import SendCommands
from hookwell_tui.detail.pane import DetailPane
from hookwell_tui.dialogs.help import HelpDialog
from hookwell_tui.dialogs.palette import PaletteDialog
from hookwell_tui.filter.bar import FilterBar
from hookwell_tui.panes import PanesScreen


class MainScreen(NavigationCommands, ReceiverCommands, SendCommands, ExportCommands, EventCommands):
    BINDINGS = [
        *keys.KEYS,
        Binding("tab", "focus_pane(1, True)"),
        Binding("shift+tab", "focus_pane(-1, True)"),
    ]

    def on_mount(self) -> None:
        self.bindings_updated_signal.subscribe(self, lambda _: self.update_footer())

    @command
    async def action_help(self) -> None:
        await self.dialog(HelpDialog())

    @command
    async def action_palette(self) -> None:
        if action := await self.dialog(PaletteDialog()):
            self.app.call_later(self.run_action, action)

    @on(DetailPane.Changed)
    @on(PanesScreen.StatusChanged)
    @on(events.ScreenSuspend)
    @on(events.ScreenResume)
    def _update_footer_soon(self) -> None:
        self.call_next(self.update_footer)

    def update_footer(self) -> None:
        if not self.is_active:
            self.footer.show_keys([])
        elif self.focused is self.filter_bar.input:
            own = [key for key in FilterBar.BINDINGS if isinstance(key, Binding) and key.show]
            self.footer.show_keys(own)
        elif self.focused is self.detail.search:
            self.footer.show_keys(
                [Binding("enter", "", "Browse the matches"), _key("escape", "Close")]
            )
        else:
            applying = [key for key, applies in self._candidates() if applies]
            self.footer.show_keys(applying, [_key("help"), _key("app.quit")])

    def _candidates(self) -> Iterator[tuple[Binding, object]]:
        """Each footer key and whether it applies now, most important first."""
        status, facts = self.status, None if self.has_no_events else self.detail.facts
        in_details, in_groups = self.detail.has_focus_within, self.groups.has_focus
        yield _key("copy", "Copy the selection"), self.selected_text()
        yield _key("zoom", "Unzoom"), self.zoomed
        if in_details:
            yield Binding("n", "", "Match", key_display="n N"), self.detail.search.value
            yield _key("escape", "Back"), True
            yield _key("filter", "Search"), facts
            yield _key("copy"), facts and not self.selected_text()
            yield (
                _key("filter_by_value"),
                facts and self.detail.tab in ("Payload", "Checks", "Headers"),
            )
            yield _key("event(1)", "Event", "J K"), facts
        else:
            yield _key("filter"), not self.has_no_events
            yield _key("escape"), self.filter_bar.input.value and not self.zoomed
        if in_groups:
            yield Binding("enter", "", "Events"), True
            yield Binding("space", "", "Fold"), self.groups.can_fold
            yield _key("group_by"), True
            yield _key("faults"), status
            yield _key("clear"), facts
        elif facts:
            event, marked = facts.event, self.events.marked
            yield _key("secret"), facts.needs_secret
            yield _key("learn"), event.sender == UNKNOWN and facts.is_learnable
            yield _key("replay"), True
            yield _key("edit"), facts.is_editable
            yield _key("repeat"), self.last_replay
            yield _key("diff"), event.changed or marked not in (None, event.seq)
            yield _key("related"), event.resource_id
            yield _key("focus_pane(-1)", "Groups", "←"), not self.groups.display and not in_details
            yield _key("next_attempt", "Attempt", "[ ]"), event.attempts > 1
        yield _key("send"), status
        yield _key("forwarding"), status
        yield _key("secret"), self.has_no_events
        yield _key("faults"), status and not in_groups
        yield _key("zoom"), not self.has_no_events and not self.zoomed
        if facts and not in_details and not in_groups:
            yield from (
                (_key(action), True) for action in ("group_by", "copy", "mark", "pin", "save")
            )


def _key(action: str, label: str = "", display: str | None = None) -> Binding:
    binding = keys.BY_ACTION[action]
    return replace(binding, description=label or binding.description, key_display=display)
