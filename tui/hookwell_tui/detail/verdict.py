"""The verdict: a few lines above the tabs that say what happened to an event, problems first."""

from collections.abc import Iterator
from typing import NamedTuple

from hookwell.audit.report import MARKS
from hookwell.model import DEFAULT_SECRET
from hookwell.render import lines
from hookwell.render.text import printable
from hookwell.senders import UNKNOWN
from hookwell_tui import advice, labels
from hookwell_tui.detail import answers
from hookwell_tui.detail.facts import Facts
from hookwell_tui.spans import Line, cut, pad, width_of, wrap

USUAL_LINES = 3
MAX_AUDIT_FINDINGS = 2
_MARKS = {"bad": "✗", "warn": "!", "good": "✓", "dim": "·"}
_ORDER = {"bad": 0, "warn": 1, "good": 2, "dim": 2}


class Finding(NamedTuple):
    title: str
    tone: str
    headline: str
    detail: str = ""
    key: tuple[str, str] | None = None
    """A key that helps with the problem, and its label."""

    @property
    def is_problem(self) -> bool:
        return self.tone in ("bad", "warn")


def findings(facts: Facts) -> list[Finding]:
    found = [_signature(facts), _attempts(facts), _app(facts), *_others(facts)]
    return sorted(found, key=lambda finding: _ORDER[finding.tone])


def _signature(facts: Facts) -> Finding:
    attempt, sender = facts.attempt, facts.event.sender
    if attempt.state == "probe":
        return Finding("Signature", "dim", "none", "this is a probe, not an event")
    if attempt.reason:
        admitted = "" if attempt.state == "rejected" else "accepted UNVERIFIED, "
        key = ("S", "Secret") if facts.needs_secret else None
        key = ("L", "Learn") if sender == UNKNOWN and facts.is_learnable else key
        return Finding(
            "Signature",
            "bad",
            admitted + attempt.reason,
            advice.with_keys(attempt.explanation or ""),
            key,
        )
    if not attempt.secret:
        return Finding("Signature", "dim", "none", f"{sender} does not sign its requests")
    which = "" if attempt.secret == DEFAULT_SECRET else f" named {attempt.secret}"
    later = ", which was entered later" if attempt.recovered else ""
    return Finding("Signature", "good", "genuine", f"it matches {sender}'s secret{which}{later}")


def _attempts(facts: Facts) -> Finding:
    event, last = facts.event, facts.attempts[-1]
    tone = {"failing": "warn", "rejected": "dim"}.get(event.state, lines.STATE_TONES[event.state])
    badges = "".join(text for text, _ in labels.attempts(event, facts.attempts[-6:]))
    summary = lines.attempt_summary(last)
    return Finding(
        "Attempts", tone, event.state, f"{badges}: {summary}" if event.attempts > 1 else summary
    )


def _app(facts: Facts) -> Finding:
    if not (forward := facts.worst_forward):
        return Finding("Your app", "dim", "not sent")
    tone, error, newest = (
        labels.APP_MARKS[forward.result][1],
        labels.app_error(forward),
        facts.forwards[0],
    )
    notes = [error or f"at {labels.short_url(forward.destination)}"]
    if forward.edited:
        notes.append("(an edited replay)")
    elif newest.edited:
        notes.append(f"(edited: {labels.app_status(newest)[0]})")
    elif forward.result == "ok" and any(one.result == "error" for one in facts.forwards):
        notes.append("(it failed before)")
    key = {"error": ("e", "Edit"), "waiting": ("a", "App"), "ok": None}[forward.result]
    return Finding("Your app", tone, answers.outcome(forward), " ".join(notes), key)


def _others(facts: Facts) -> Iterator[Finding]:
    if facts.event.changed:
        versions = f"{facts.event.versions} payloads"
        yield Finding("Changed", "warn", versions, "arrived with the same id", ("d", "Diff"))
    for one in facts.audit[:MAX_AUDIT_FINDINGS]:
        tone, evidence = MARKS[one.verdict][1], one.evidence.partition("\n")[0]
        yield Finding("Audit", tone, one.case, evidence, ("3", "Attempts"))


def draw(found: list[Finding], width: int, *, roomy: bool) -> list[Line]:
    """The worst problem may wrap. If room is short, findings that are no problem share a line."""
    crowded = not roomy and len(found) > USUAL_LINES
    own = [finding for finding in found if finding.is_problem or not crowded]
    max_lines = 1
    if own[0].tone == "bad" and not crowded:
        max_lines = 3 if roomy else 2
    drawn = [line for n, one in enumerate(own) for line in _draw(one, width, 1 if n else max_lines)]
    shared = [(f"{_MARKS[one.tone]} {one.title}   ", one.tone) for one in found[len(own) :]]
    return [*drawn, cut(shared, width)] if shared else drawn


def _draw(finding: Finding, width: int, max_lines: int) -> list[Line]:
    key, label = finding.key or ("", "")
    hint: Line = [(f"  {key}", "key"), (f" {label}", "dim")] if key else []
    title = (f"{_MARKS[finding.tone]} {finding.title:10} ", finding.tone)
    headline, room = printable(finding.headline), width - width_of(hint)
    tone = finding.tone if finding.is_problem else "dim"
    text = " · ".join(filter(None, (headline, printable(finding.detail))))
    pieces = [row[-1][0] for row in wrap([title], text, tone, room)]
    first, *rest = map(str.rstrip, [*pieces[: max_lines - 1], "".join(pieces[max_lines - 1 :])])
    headline_tone = {"bad": "alert", "warn": "warn"}.get(tone, "")
    top = [title, (first[: len(headline)], headline_tone), (first[len(headline) :], tone)]
    margin = (" " * len(title[0]), "")
    return [[*pad(top, room), *hint], *(cut([margin, (row, tone)], room) for row in rest if row)]
