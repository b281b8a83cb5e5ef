"""The names of the cases that judge a handler's state, and the wording of their verdicts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hookwell.audit.handler.state import Difference
from hookwell.audit.handler.verdict import HandlerVerdict, describe_answer, verdict
from hookwell.audit.report import Grade
from hookwell.outbound.client import Answer
from hookwell.outbound.order import Step
from hookwell.senders.sender import Sender

CLEAN = "state: clean run"
RETRY = "state: retry"
FORGERIES = "state: forgeries"
ORDER = "state: other orders"
CONCURRENT = "state: concurrent copies"
COMPARISONS = (RETRY, FORGERIES, ORDER, CONCURRENT)

_EXPECTED = "as a clean run"
_FIXES = {
    RETRY: "Store each event's id under a unique key, in the transaction that acts on it, and skip "
    "ids that you have stored.\nDo not compare bodies or signatures: a retry's may differ.",
    FORGERIES: "Verify the request before you act on it, and before you record its id.",
    ORDER: "Events can come in any order. Compute the state from all the events that you have "
    "seen, or never let an older event overwrite a newer one.",
    CONCURRENT: "Insert the id first, under a unique key, and act in the same transaction only if "
    "the insert succeeded.\nIf you look the id up and store it later, two copies can both get in.",
}
_RELY_ON_RETRIES = "Or refuse an early event, without recording its id, so that it is retried."
_MAY_BE_A_LOG = "If the + rows only log deliveries, that is no bug: leave them out of --state."
_MAY_BE_HARMLESS = (
    "That is harmless for a timestamp or a row id. For something like a licence key it is a bug:"
)


class Mismatch(NamedTuple):
    steps: list[Step]
    difference: Difference
    refused: Mapping[int, Answer] = {}
    """The last answer to each event that never got a 2xx."""


def passed(case: str, evidence: str, duration: float = 0) -> HandlerVerdict:
    return verdict(case, "pass", evidence, expected=_EXPECTED, duration=duration)


def unknown(case: str, evidence: str, **fields: Any) -> HandlerVerdict:
    return verdict(case, "unknown", evidence, expected=_EXPECTED, **fields)


def delivered(steps: Sequence[Step]) -> list[int]:
    """The genuine events, in the order of their first attempts."""
    return list(dict.fromkeys(step.event for step in steps if not step.forgery))


class Reporter(NamedTuple):
    sender: Sender
    names: Sequence[str]
    """The name of each event."""
    repeat_command: Callable[[Sequence[Step]], str]

    def changed_by(self, events: Sequence[int]) -> str:
        effective = dict.fromkeys(self.names[event] for event in events)
        others = ", ".join(name for name in dict.fromkeys(self.names) if name not in effective)
        return f"changed by {', '.join(effective)}" + (others and f"\nNot changed by {others}.")

    def failed(self, case: str, mismatch: Mismatch, duration: float = 0) -> HandlerVerdict:
        fixes = [_FIXES[case]]
        if case == ORDER and self.sender.retries.waits:
            fixes.append(_RELY_ON_RETRIES)
        # From outside, a log of deliveries looks just like a ledger that is credited twice.
        if case != ORDER and not mismatch.difference.missing:
            fixes.append(_MAY_BE_A_LOG)
        return self._verdict(case, "fail", "differs", mismatch, fixes, duration)

    def regenerated(self, mismatch: Mismatch, duration: float) -> HandlerVerdict:
        what, fixes = "a generated value changes", [_MAY_BE_HARMLESS, _FIXES[RETRY]]
        return self._verdict(RETRY, "warn", what, mismatch, fixes, duration)

    def _verdict(
        self,
        case: str,
        grade: Grade,
        what: str,
        mismatch: Mismatch,
        fixes: list[str],
        duration: float,
    ) -> HandlerVerdict:
        retries, repeat = self.sender.retries.waits, self.repeat_command(mismatch.steps)
        ending = "on every attempt" if retries else f"and {self.sender.title} never retries"
        lines = [f"{what} after {', then '.join(self._describe(mismatch.steps))}"]
        lines.append(str(mismatch.difference))
        for event, answer in mismatch.refused.items():
            lines.append(f"{self._name(event)} got {describe_answer(answer)}, {ending}.")
        lines.append(f"Repeat it: {repeat}")
        details = {"fix": "\n".join(fixes), "repeat": repeat, "duration": duration}
        return verdict(case, grade, "\n".join(lines), expected=_EXPECTED, **details)

    def _describe(self, steps: Sequence[Step]) -> Iterator[str]:
        for number, step in enumerate(steps):
            name = self._name(step.event)
            if step.forgery:
                yield f"a forged {name} ({step.forgery})"
            elif step.copies > 1:
                yield f"{step.copies} copies of {name} at once"
            else:
                yield f"a retry of {name}" if step.event in delivered(steps[:number]) else name

    def _name(self, event: int) -> str:
        name = self.names[event]
        return f"{name} #{event + 1}" if self.names.count(name) > 1 else name
