"""The dialog that makes the receiver fail on purpose."""

from collections.abc import Iterator

from msgspec.structs import replace
from textual import events, on
from textual.widget import Widget
from textual.widgets import Input

from hookwell.faults.rules import Rule, RuleSpec
from hookwell.render.text import printable
from hookwell_tui.dialogs.form import Form, TextCheckbox, field
from hookwell_tui.widgets.choices import Choices

PRESETS = {
    "Fail twice": RuleSpec("500x2,200"),
    "Time out": RuleSpec("hang"),
    "Always 500": RuleSpec("500"),
    "Rate limit": RuleSpec("429,200", headers={"Retry-After": "5"}),
    "Flaky": RuleSpec("503", probability=0.3),
    "Outage for 30 s": RuleSpec("503", lasts="30s"),
}


class FaultDialog(Form[RuleSpec]):
    heading = "Fail on purpose"
    verb = "Apply"

    def __init__(self, group: str) -> None:
        super().__init__()
        self._group = group
        self._presets = Choices(
            [[(f"{name:18}", ""), (str(Rule(rule)), "dim")] for name, rule in PRESETS.items()]
        )
        self._plan = Input(
            placeholder="such as reset,200@12s or drip", select_on_focus=False, compact=True
        )
        self._only = TextCheckbox(f"Only for {printable(group)}", bool(group))
        self._only.display = bool(group)

    def fields(self) -> Iterator[Widget]:
        yield from (self._presets, field("Or type a plan", self._plan), self._only)

    def on_key(self, event: events.Key) -> None:
        """Typing in the list of presets moves to the plan field."""
        if self._presets.has_focus and (event.character or "").isalnum() and event.key not in "jk":
            event.stop()
            self._plan.insert_text_at_cursor(event.character or "")
            self.set_focus(self._plan)

    @on(Choices.Moved)
    def _clear_plan(self) -> None:
        self._plan.value = ""

    def result(self) -> RuleSpec:
        preset = list(PRESETS.values())[self._presets.cursor]
        rule = RuleSpec(self._plan.value) if self._plan.value.strip() else preset
        return Rule(replace(rule, when=self._group if self._only.value else "")).spec
