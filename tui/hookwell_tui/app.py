"""The application: themes, the command palette, and ending cleanly."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen

from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.store.prepare import prepare
from hookwell_tui import keys, themes
from hookwell_tui.link import Link
from hookwell_tui.workbench import Workbench


class HookwellApp(App[None]):
    TITLE = "Hookwell"
    CSS_PATH = "app.tcss"
    BINDINGS = [Binding("ctrl+c", "quit", show=False, priority=True)]

    def __init__(self, directory: Directory, sources: Sources) -> None:
        super().__init__()
        prepare(directory, sources)
        self._link = Link(directory, sources)
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.theme = themes.remembered()
        self.animation_level = "none"

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return themes.DARK.variables

    def get_default_screen(self) -> Workbench:
        self.workbench = Workbench(self._link)
        return self.workbench

    def on_mount(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        if screen is self.workbench:
            for binding in (*keys.DOING, *keys.SEEING, *keys.GENERAL):
                key = self.get_key_display(Binding(binding.key.split(",")[0], ""))
                run = partial(screen.run_action, binding.action)
                yield SystemCommand(binding.description, f"{binding.tooltip}  ({key})", run)

    def action_switch_theme(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name
        themes.remember(self.theme)
        self.call_after_refresh(self.workbench.repaint)

    def _fatal_error(self) -> None:
        """Textual's own report prints every local variable, and one may hold a typed secret."""
        from rich.traceback import Traceback  # It is slow to import.

        self.panic(Traceback(show_locals=False))
