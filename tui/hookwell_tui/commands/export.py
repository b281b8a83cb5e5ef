"""Copying events to the clipboard and saving them to files."""

from textual.widgets import Input

from hookwell.archive import curl, source
from hookwell.errors import HookwellError
from hookwell.payload import jsontext
from hookwell.render.text import plural
from hookwell.store.reader import Reader
from hookwell_tui import clipboard, forwards
from hookwell_tui.commands.base import Commands, command
from hookwell_tui.dialogs.save import SaveDialog
from hookwell_tui.tasks import in_thread
from hookwell_tui.widgets.lines import LineWidget


class ExportCommands(Commands):
    def selected_text(self) -> str:
        """The text that is selected on this screen or in a dialog."""
        screen = self.app.screen
        # An Input is skipped: it selects its text when it gets the focus, and may hold a secret.
        focused = None if isinstance(screen.focused, Input) else screen.focused
        edited = getattr(focused, "selected_text", "")
        return edited or "".join(widget.selected_text for widget in screen.query(LineWidget))

    @command
    async def action_copy(self) -> None:
        if selected := self.selected_text():
            for widget in self.app.screen.query(LineWidget):
                widget.deselect()
            return await self._copy(selected, "the selection")
        facts = await self.facts()
        if self.detail.has_focus_within:
            section, line = await self.section_at_cursor()
            value = section.value(line)
            return await self._copy(value, plural(len(value), "character"))
        if self.detail.tab == "Your app" and facts.forwards:
            (newest,) = await self.read(
                lambda r: forwards.latest(r, facts.event.seq, 1, whole=True)
            )
            return await self._copy(newest.body, "your app's answer")
        if not (payload := await self.read(lambda reader: reader.payload(facts.attempt.id))):
            raise HookwellError("This event has no JSON payload. Press w to save its bytes.")
        return await self._copy(jsontext.pretty(payload), "the payload")

    @command
    async def action_copy_path(self) -> None:
        section, line = await self.section_at_cursor()
        if not (path := section.path(line)):
            raise HookwellError("Press Enter, and move to a value in the payload first.")
        await self._copy(path, path)

    @command
    async def action_copy_curl(self) -> None:
        facts, to = await self.facts(), self._curl_target()

        def write(reader: Reader) -> str:
            record = source.record_of(reader, facts.event, facts.attempt, reveal=False)
            return b"".join(curl.write([record], to)).decode()

        await self._copy(await self.read(write), "a curl command")

    def _curl_target(self) -> str:
        return (self.status and self.status.url) or self.connection.sources.load().url

    async def _copy(self, text: str, what: str) -> None:
        if not text:
            raise HookwellError("There is nothing here to copy.")
        self.show_message(await self.releasing_keys(clipboard.copy(self.app, text, what)))

    @command
    async def action_save(self) -> None:
        facts = await self.facts()
        (event,) = await self.read(lambda reader: reader.events([facts.event.seq], payloads=True))
        chosen = facts.attempt if self.detail.chosen else None
        if request := await self.dialog(SaveDialog(event, chosen, self.events.filter)):
            directory, to = self.connection.directory, self._curl_target()
            await self.releasing_keys(in_thread(lambda: request.write(directory, to)))
            self.show_message(f"Saved {request.path}.")
