"""A verdict on a handler."""

from typing import Any

from hookwell.audit.report import Grade, Verdict
from hookwell.outbound.client import Answer
from hookwell.render.lines import app_answer


class HandlerVerdict(Verdict, frozen=True, kw_only=True):
    name: str
    """The same as `case`."""
    expected: str
    passed: bool
    """False if it makes the exit code 1."""
    status: int | None = None
    error: str | None = None
    body: str = ""
    repeat: str | None = None
    """A command that sends what caused the failure."""


def verdict(case: str, grade: Grade, evidence: str, **fields: Any) -> HandlerVerdict:
    fields = {"passed": grade != "fail"} | fields
    return HandlerVerdict(case=case, name=case, verdict=grade, evidence=evidence, **fields)


def describe_answer(answer: Answer) -> str:
    return app_answer(answer.status, answer.error, answer.duration, answer.whole_text)
