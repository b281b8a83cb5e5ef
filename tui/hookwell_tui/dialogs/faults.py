"""Choosing how to fail."""

from collections.abc import Iterator

from msgspec.structs import replace
from rich.text import Text
from textual import events, on
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input, OptionList

from hookwell.faults.rules import Rule, RuleSpec
from hookwell.render.text import printable
from hookwell_tui.dialogs.form import Form, Tick, field

PRESETS = {
    "Fail twice": RuleSpec("500x2,200"),
    "Time out": RuleSpec("hang"),
    "Always 500": RuleSpec("500"),
    "Rate limit": RuleSpec("429,200", headers={"Retry-After": "5"}),
    "Flaky": RuleSpec("503", probability=0.3),
    "Outage for 30 s": RuleSpec("503", lasts="30s"),
}


class FaultDialog(Form[RuleSpec]):
    BINDINGS = [Binding("j", "move(1)", show=False), Binding("k", "move(-1)", show=False)]
    heading = "Fail on purpose"
    verb = "Apply"

    def __init__(self, group: str) -> None:
        super().__init__()
        self._group = group
        labels = (
            Text.assemble(f"{name:18}", (str(Rule(rule)), "dim")) for name, rule in PRESETS.items()
        )
        self._presets = OptionList(*labels, compact=True)
        self._plan = Input(
            placeholder="such as reset,200@12s or drip", select_on_focus=False, compact=True
        )
        label = f"Only for {printable(group)}" if group else "Only for a group (select one first)"
        self._only = Tick(label, bool(group), disabled=not group)

    def fields(self) -> Iterator[Widget]:
        yield from (self._presets, field("Or a plan", self._plan), self._only)

    def on_key(self, event: events.Key) -> None:
        """Typing starts a plan, wherever the focus is."""
        if self._presets.has_focus and (event.character or "").isalnum() and event.key not in "jk":
            event.stop()
            self._plan.insert_text_at_cursor(event.character or "")
            self.set_focus(self._plan)

    def action_move(self, step: int) -> None:
        self._presets.highlighted = ((self._presets.highlighted or 0) + step) % len(PRESETS)

    @on(OptionList.OptionSelected)
    def _choose_preset(self) -> None:
        self._plan.value = ""
        self.action_submit()

    def result(self) -> RuleSpec:
        preset = list(PRESETS.values())[self._presets.highlighted or 0]
        rule = RuleSpec(self._plan.value) if self._plan.value.strip() else preset
        return Rule(replace(rule, when=self._group if self._only.value else "")).spec
