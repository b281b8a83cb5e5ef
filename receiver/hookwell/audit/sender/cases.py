"""The cases of an audit: how each is graded, where its rule comes from, and the fix."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hookwell.audit.report import Verdict
from hookwell.audit.sender import grading
from hookwell.audit.sender.deliveries import Delivery
from hookwell.errors import UsageError
from hookwell.render.text import clip, suggest

_RELIABILITY = 'Standard Webhooks, "Deliverability and reliability"'
_METADATA = 'Standard Webhooks, "Webhook metadata"'
_STATUSES = 'Standard Webhooks, "Delivery success and failure"'
_CLOUDEVENTS = "CloudEvents HTTP 1.1 Web Hooks, section 2.2"
_WORST_FIRST = ("fail", "warn", "pass", "unknown")


class Case(NamedTuple):
    grader: grading.Grader
    needs: str
    """What must have been seen for the case to get a verdict."""
    source: str
    fix: str


CASES = {
    "retry": Case(
        grading.retry,
        "5xx answer",
        _RELIABILITY,
        "Send the event again after a 5xx, or it is lost.",
    ),
    "backoff": Case(
        grading.backoff,
        "retry",
        _RELIABILITY,
        "Multiply the wait after each failure, and add jitter.",
    ),
    "same-id": Case(
        grading.same_id,
        "retry",
        _METADATA,
        "Make the id once, outside the retry loop: receivers drop duplicates by it.",
    ),
    "same-payload": Case(
        grading.same_payload,
        "retry",
        _METADATA,
        "Build the payload once: a receiver keeps only one version of an event.",
    ),
    "fresh-signature": Case(
        grading.fresh_signature,
        "retry",
        _METADATA,
        "Sign each attempt with the same secret and the current time, or receivers refuse it.",
    ),
    "success": Case(
        grading.success,
        "2xx other than 200",
        f"{_STATUSES}; {_CLOUDEVENTS}",
        "Treat every status from 200 to 299 as success.",
    ),
    "reset": Case(
        grading.reset,
        "broken connection",
        _STATUSES,
        "Catch connection errors, and retry them like a 5xx.",
    ),
    "timeout": Case(
        grading.timeout,
        "timeout",
        'Standard Webhooks, "Request timeouts"',
        "Wait 15 to 30 s for an answer, and then retry.",
    ),
    "retry-after": Case(
        grading.retry_after,
        "answer with Retry-After",
        f"RFC 9110, section 10.2.3; {_CLOUDEVENTS}",
        "Retry, but no sooner than Retry-After says.",
    ),
    "gone": Case(
        grading.gone,
        "410 answer",
        f"{_STATUSES}; {_CLOUDEVENTS}",
        "After a 410, stop sending to that URL.",
    ),
    "redirect": Case(
        grading.redirect,
        "redirect within this receiver",
        f"{_STATUSES}; {_CLOUDEVENTS}",
        "Turn redirects off in the HTTP client, and count a 3xx as a failure.",
    ),
    "gives-up": Case(
        grading.gives_up,
        "series of failures",
        _RELIABILITY,
        "Limit the number of attempts, and spread them out.",
    ),
}


def choose(names: Iterable[str]) -> list[str]:
    """The cases of these names in their usual order, or all of them if there are no names."""
    wanted = {part.strip().lower() for name in names for part in name.split(",")}
    for name in sorted(wanted - CASES.keys()):
        raise UsageError(f"There is no case {name!r}. {suggest(name, CASES)}")
    return [name for name in CASES if name in wanted or not wanted]


def judge(name: str, deliveries: Sequence[Delivery], *, name_event: bool = False) -> Verdict:
    """The worst grade among the deliveries. It is `unknown` only if none gives any other."""
    case = CASES[name]
    findings = list(case.grader(deliveries))
    if not findings:
        evidence = f"No {case.needs} was seen."
        return Verdict(case=name, verdict="unknown", evidence=evidence, source=case.source)
    grade, evidence, delivery = min(findings, key=lambda one: _WORST_FIRST.index(one.grade))
    if grade in ("pass", "unknown"):
        return Verdict(case=name, verdict=grade, evidence=evidence, source=case.source)
    if name_event:
        others = len({id(one.delivery) for one in findings if one.grade == grade}) - 1
        evidence += f"\nSeen in {clip(delivery.first.event.id, 80)}"
        evidence += f" and {others:,} more." if others else "."
    return Verdict(case=name, verdict=grade, evidence=evidence, fix=case.fix, source=case.source)
