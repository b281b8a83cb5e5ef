"""The cases that judge a handler's state, and how a failure of one is told."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hookwell.audit.handler.state import Difference
from hookwell.audit.handler.verdict import HandlerVerdict, describe_answer, verdict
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
    "an id that is there.\nNever go by the body or the signature: a retry's may differ.",
    FORGERIES: "Verify the request before you act on it, and before you record its id.",
    ORDER: "Events can come in any order. Work the state out from all that you have seen, or let "
    "none overwrite a later one.",
    CONCURRENT: "Insert the id first, under a unique key, and act in the same transaction only if "
    "the insert took.\nTo look it up and store it later leaves a gap.",
}
_RELY_ON_RETRIES = "\nOr refuse an early event, without recording its id, so that it is retried."


class Mismatch(NamedTuple):
    steps: list[Step]
    difference: Difference
    refused: Mapping[int, Answer] = {}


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
    """Of the events."""
    repeat: Callable[[Sequence[Step]], str]
    """Gives the command that sends these steps."""

    def changed_by(self, events: Sequence[int]) -> str:
        effective = dict.fromkeys(self.names[event] for event in events)
        others = ", ".join(name for name in dict.fromkeys(self.names) if name not in effective)
        return f"changed by {', '.join(effective)}" + f"\nNot changed by {others}." * bool(others)

    def failed(self, case: str, mismatch: Mismatch, duration: float = 0) -> HandlerVerdict:
        retries, repeat = bool(self.sender.retries.waits), self.repeat(mismatch.steps)
        ending = "on every attempt" if retries else f"and {self.sender.title} never retries"
        lines = [
            f"differs after {', then '.join(self._story(mismatch.steps))}",
            str(mismatch.difference),
            *(
                f"{self._name(e)} got {describe_answer(one)}, {ending}."
                for e, one in mismatch.refused.items()
            ),
            f"Repeat it: {repeat}",
        ]
        fix = _FIXES[case] + _RELY_ON_RETRIES * (case == ORDER and retries)
        details = {"expected": _EXPECTED, "fix": fix, "repeat": repeat, "duration": duration}
        return verdict(case, "fail", "\n".join(lines), **details)

    def _story(self, steps: Sequence[Step]) -> Iterator[str]:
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
