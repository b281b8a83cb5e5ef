"""The application: themes, the keyboard, and ending cleanly."""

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
    ALLOW_SELECT = False  # The panes select text by themselves.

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
        """The themes name no ANSI colour, and looking for those takes a tenth of each frame."""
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
        # After a crash, a key that was on its way finds no screen.
        elif self.screen_stack or not isinstance(event, events.InputEvent):
            await super().on_event(event)

    def action_switch_theme(self) -> None:
        self.theme = themes.LIGHT if self.current_theme.dark else themes.DARK
        themes.remember(self.theme)
        self.call_after_refresh(self.main_screen.repaint)

    def action_interrupt(self) -> None:
        """With text selected, Ctrl+C is meant to copy it."""
        if self.main_screen.selected_text():
            self.main_screen.action_copy()
        else:
            self.exit()

    def _fatal_error(self) -> None:
        """Textual's own report prints every local variable, and one may hold a typed secret.

        It has no setting for that, and no public hook that is given the exception.
        """
        from rich.traceback import Traceback  # It is slow to import.

        self.panic(Traceback(show_locals=False))
