"""The Textual application: themes, key handling, signals and crash reports."""

import asyncio
import signal
import threading
from collections.abc import Sequence
from functools import partial

from textual import events
from textual.app import App
from textual.binding import Binding
from textual.filter import ANSIToTruecolor, LineFilter

from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.store.prepare import prepare
from hookwell_tui import themes
from hookwell_tui.connection import Connection
from hookwell_tui.main_screen import MainScreen
from hookwell_tui.tasks import start
from hookwell_tui.type_ahead import TypeAhead


class HookwellApp(App[None]):
    TITLE = "Hookwell"
    CSS_PATH = "app.tcss"
    BINDINGS = [Binding("ctrl+c", "interrupt", show=False, priority=True)]
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False  # The panes implement their own text selection.

    def __init__(self, directory: Directory, sources: Sources) -> None:
        super().__init__()
        prepare(directory, sources)
        self._connection, self._type_ahead = Connection(directory, sources), TypeAhead(self)
        for name in (themes.DARK, themes.LIGHT):
            self.register_theme(themes.theme(self, name))
        self.theme = themes.remembered()
        self.animation_level = "none"
        self.set_class(self.console.color_system == "standard", "-sixteen-colours", update=False)

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return themes.theme(self, themes.DARK).variables

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Skip the ANSI colour filter: our themes don't need it, and it takes 10% of each frame."""
        return [one for one in super().get_line_filters() if not isinstance(one, ANSIToTruecolor)]

    def get_default_screen(self) -> MainScreen:
        self.main_screen = MainScreen(self._connection, self._type_ahead)
        return self.main_screen

    def on_mount(self) -> None:
        start(self, partial(self._type_ahead.run, super().on_event))
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, (events.Key, events.Paste)) and not event.is_forwarded:
            self._type_ahead.queue.put_nowait(event)
        # After a crash there is no screen left to take input.
        elif self.screen_stack or not isinstance(event, events.InputEvent):
            await super().on_event(event)

    def action_switch_theme(self) -> None:
        self.theme = themes.LIGHT if self.current_theme.dark else themes.DARK
        themes.remember(self.theme)
        self.call_after_refresh(self.main_screen.repaint)

    def action_interrupt(self) -> None:
        """Ctrl+C copies the selected text, or quits if nothing is selected."""
        if self.main_screen.selected_text():
            self.main_screen.action_copy()
        else:
            self.exit()

    def _fatal_error(self) -> None:
        """Report a crash without local variables, which may hold a secret that the user typed.

        This overrides a private method, because Textual has no setting to hide them and no public
        hook that receives the exception. A test fails if Textual stops calling it.
        """
        from rich.traceback import Traceback  # It is slow to import.

        self.panic(Traceback(show_locals=False))
