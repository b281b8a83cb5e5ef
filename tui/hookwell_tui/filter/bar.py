"""The filter line, with completions or a syntax error below it."""

from collections.abc import Iterator

from rich.cells import cell_len
from textual import on
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input, Static

from hookwell.errors import ParseError, UsageError
from hookwell.filters import Filter
from hookwell.render.text import printable
from hookwell_tui import themes
from hookwell_tui.filter.completion import Completions
from hookwell_tui.filter.history import History
from hookwell_tui.spans import Line, as_text, wrap

_PROMPT = " / "


class _InlineSuggester(Suggester):
    def __init__(self, completions: Completions) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._completions = completions

    async def get_suggestion(self, value: str) -> str | None:
        return None if value.endswith(" ") else next(iter(self._completions.suggest(value)), None)


class FilterBar(Vertical):
    BINDINGS = [
        Binding("enter", "done", "Done", priority=True),
        Binding("tab", "complete", "Complete"),
        Binding("up", "recall(1)", "History"),
        Binding("down", "recall(-1)", show=False),
        Binding("escape", "clear", "Clear"),
    ]

    class Changed(Message):
        pass

    def __init__(self, history: History) -> None:
        super().__init__()
        self._history = history
        self.filter = Filter()
        """The last valid filter."""
        self.completions = Completions()
        self.input = Input(
            placeholder="Filter, e.g. state:failing event:dds.* cocoa",
            suggester=_InlineSuggester(self.completions),
            select_on_focus=False,
            compact=True,
        )
        self.input.cursor_blink = False
        self._cycle: list[str] = []
        """The completions that Tab is stepping through."""
        self._hint = Static(id="hint")
        self._error: UsageError | None = None

    def compose(self) -> Iterator[Widget]:
        with Horizontal():
            yield Static(_PROMPT, id="prompt")
            yield self.input
        yield self._hint

    @on(Input.Changed)
    def _apply(self) -> None:
        typed = self.input.value
        meant = self.completions.while_typing(typed) if self.input.has_focus else typed
        try:
            filter, self._error = Filter(meant), None
        except UsageError as error:
            self._error = error
        else:
            if filter.text != self.filter.text:
                self.filter = filter
                self.post_message(self.Changed())
        self.set_class(bool(typed), "active")
        self.set_class(self._error is not None, "invalid")
        self.show_hint()

    def on_descendant_focus(self) -> None:
        self.show_hint()

    def on_descendant_blur(self) -> None:
        self._apply()

    def show_hint(self) -> None:
        typed, error = self.input.value, self._error
        if typed not in self._cycle:
            self._cycle = []
        options = self._options() if self.input.has_focus else []
        lines: list[Line] = [[]]
        if options:
            words = (option[typed.rfind(" ") + 1 :] for option in options)
            lines = [[(" " * len(_PROMPT) + printable("  ".join(words)), "dim")]]
        elif isinstance(error, ParseError):
            before = typed[: len(typed) - len(typed.lstrip()) + error.start]
            carets = " " * (len(_PROMPT) + cell_len(before)) + "^" * (error.end - error.start)
            problem = printable(error.problem.removeprefix("Bad filter. "))
            lines = [[(carets, "bad")], *wrap([("   ", "")], problem, "bad", self.size.width)]
        elif error:
            lines = [[(f"   {error}", "bad")]]
        self._hint.update(as_text(lines, themes.palette(self.app)))

    async def action_done(self) -> None:
        if self._error is None:
            self.use(self.completions.expand_prefix(self.input.value))
            await self.screen.run_action("back")

    def use(self, text: str) -> None:
        self._type(text)
        self._history.add(text.strip())

    def _type(self, text: str) -> None:
        self.input.value = text
        self.input.cursor_position = len(text)

    async def action_recall(self, back: int) -> None:
        """Step through the history. Going down past the newest entry moves to the list."""
        if (recalled := self._history.step(back, self.input.value)) is not None:
            self._type(recalled)
        elif back < 0:
            await self.action_done()

    def _options(self) -> list[str]:
        """The completions, in the order that Tab will insert them."""
        if self.input.value in self._cycle:
            position = self._cycle.index(self.input.value) + 1
            return self._cycle[position:] + self._cycle[:position]
        return self.completions.suggest(self.input.value)

    def action_complete(self) -> None:
        if options := self._options():
            # After completing a field name, the next Tab completes its value.
            self._cycle = [] if options[0].endswith(":") or len(options) == 1 else options
            self._type(options[0])

    async def action_clear(self) -> None:
        self.input.value = ""
        await self.screen.run_action("back")
