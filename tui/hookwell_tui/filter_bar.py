"""The filter line. Under it, while it is typed in, stand completions or the mistake."""

import re
from collections.abc import Iterator

from rich.cells import cell_len
from textual import on
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input, Static

from hookwell.errors import SyntaxMistake, UsageError
from hookwell.filters import Filter
from hookwell.text import printable
from hookwell_tui.completion import Completions
from hookwell_tui.spans import Line, as_text, wrap

_PROMPT = " / "


class _Ghost(Suggester):
    def __init__(self, completions: Completions) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._completions = completions

    async def get_suggestion(self, value: str) -> str | None:
        return None if value.endswith(" ") else next(iter(self._completions.suggest(value)), None)


class FilterBar(Vertical):
    BINDINGS = [
        Binding("tab", "complete", "Complete"),
        Binding("escape", "clear", "Clear"),
        Binding("enter,down", "done", "Done", key_display="enter", priority=True),
    ]

    class Changed(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.filter = Filter()
        """The last one that made sense."""
        self.completions = Completions()
        self.input = Input(
            placeholder="Filter, as in  state:failing event:dds.* cocoa",
            suggester=_Ghost(self.completions),
            select_on_focus=False,
            compact=True,
        )
        self._hint = Static(id="hint")
        self._mistake: UsageError | None = None

    def compose(self) -> Iterator[Widget]:
        with Horizontal():
            yield Static(_PROMPT, id="prompt")
            yield self.input
        yield self._hint

    @on(Input.Changed)
    def _apply(self) -> None:
        typed = self.input.value
        # A word that may yet become a field's name is not searched for as text in the meantime.
        word = re.split(r"\s", typed)[-1]
        unfinished = self.input.has_focus and ":" not in word and self.completions.suggest(word)
        try:
            filter, self._mistake = Filter(typed), None
            filter = Filter(typed.removesuffix(word)) if unfinished else filter
        except UsageError as error:
            self._mistake = error
        else:
            if filter.text != self.filter.text:
                self.filter = filter
                self.post_message(self.Changed())
        self.set_class(bool(typed), "active")
        self.set_class(self._mistake is not None, "mistaken")
        self._explain()

    def on_descendant_focus(self) -> None:
        self._explain()

    def on_descendant_blur(self) -> None:
        self._apply()

    def _explain(self) -> None:
        typed, mistake = self.input.value, self._mistake
        options = self.completions.suggest(typed) if self.input.has_focus else []
        lines: list[Line] = [[]]
        if options:
            words = (option[max(option.rfind(" ", 0, len(typed)), -1) + 1 :] for option in options)
            lines = [[(" " * len(_PROMPT) + printable("  ".join(words)), "dim")]]
        elif isinstance(mistake, SyntaxMistake):
            before = typed[: len(typed) - len(typed.lstrip()) + mistake.start]
            carets = " " * (len(_PROMPT) + cell_len(before)) + "^" * (mistake.end - mistake.start)
            problem = printable(mistake.problem.removeprefix("Bad filter. "))
            lines = [[(carets, "bad")], *wrap([("   ", "")], problem, "bad", self.size.width)]
        elif mistake:
            lines = [[(f"   {mistake}", "bad")]]
        self._hint.update(as_text(lines, self.app.current_theme.dark))

    async def action_done(self) -> None:
        if self._mistake is None:
            await self.screen.run_action("back")

    def action_complete(self) -> None:
        if options := self.completions.suggest(self.input.value):
            self.input.value = options[0]
            self.input.cursor_position = len(options[0])

    async def action_clear(self) -> None:
        self.input.value = ""
        await self.screen.run_action("back")
