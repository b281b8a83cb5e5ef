"""The contents of each tab. A tab is laid out in a thread, and only when it is shown."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from hookwell.archive.source import exchange
from hookwell.audit.report import MARKS
from hookwell.http_messages import Reply, decode_headers
from hookwell.payload import jsontext
from hookwell.render.checks import check_lines
from hookwell.render.mask import MASK
from hookwell.render.text import plural, printable, printable_lines
from hookwell.render.units import format_duration, format_size, local_time
from hookwell.store.reader import Reader
from hookwell_tui import advice, forwards, labels
from hookwell_tui.detail import answers
from hookwell_tui.detail.facts import Facts
from hookwell_tui.detail.json_section import JsonSection
from hookwell_tui.detail.sections import (
    BLANK,
    MAX_TEXT,
    BytesSection,
    Field,
    Heading,
    Section,
    header,
    paragraph,
    text_section,
)
from hookwell_tui.detail.timeline import timeline
from hookwell_tui.filter.completion import filter_value
from hookwell_tui.spans import Span, wrap

_MARKS = {"passed": ("✓ ", "good"), "failed": ("✗ ", "bad"), "skipped": ("· ", "dim")}


class Tab(NamedTuple):
    sections: Callable[[Reader, Facts, int], Iterable[Section]]
    version: Callable[[Facts], Hashable]
    """A cache key: the tab is laid out again when this changes."""
    badge: Callable[[Facts], Span | None] = lambda _: None


def _payload(reader: Reader, facts: Facts, width: int) -> Iterator[Section]:
    if (text := reader.payload(facts.attempt.id)) is None:
        note = "The body is not text. Press 5 to see it." if facts.attempt.size else "No body."
        yield paragraph(note, "dim", width)
    else:
        yield JsonSection(text, width, facts.event.data_path)


def _payload_badge(facts: Facts) -> Span | None:
    if not facts.event.verified:
        return "untrusted", "warn"
    return (f"≠{facts.event.versions}", "warn") if facts.event.changed else None


def _checks(reader: Reader, facts: Facts, width: int) -> Iterator[Section]:
    event, attempt = facts.event, facts.attempt
    for check in check_lines(attempt):
        lead = [
            _MARKS[check.result],
            (f"{check.title:13}", "dim" if check.result == "skipped" else ""),
        ]
        tone = "bad" if check.result == "failed" else "dim"
        yield Section(wrap(lead, printable(advice.with_keys(check.text)), tone, width), check.text)
    yield BLANK
    named = {
        "id": event.id,
        "sender": event.sender,
        "path": attempt.path,
        "subscription": attempt.subscription,
        "namespace": event.namespace,
        "type": event.resource_type,
        "resource": event.resource_id,
    }
    for name, value in named.items():
        if value:
            yield Field(
                [(f"  {name.capitalize():13}", "dim")],
                value,
                width,
                f"{name}:{filter_value(value)}",
            )
    yield Field([(f"  {'Arrived':13}", "dim")], local_time(attempt.received), width)
    payload = reader.payload(attempt.id) if attempt.size < 2**20 else None
    for name, moment in _token_times(payload).items():
        offset = round(moment - int(attempt.received))
        text = local_time(moment)
        if offset:
            text += f", {format_duration(abs(offset))} {'later' if offset > 0 else 'earlier'}"
        yield Field([(f"  {name:13}", "dim")], text, width)


def _token_times(payload: str | None) -> dict[str, float]:
    claims = jsontext.parse(payload) if payload else None
    if not isinstance(claims, dict):
        return {}
    named = {"Issued": claims.get("iat"), "Expires": claims.get("exp")}
    return {
        name: at for name, at in named.items() if type(at) in (int, float) and at and 0 < at < 1e11
    }


def _attempts(reader: Reader, facts: Facts, width: int) -> Iterator[Section]:
    if (first := facts.first_number) > 1:
        yield paragraph(
            f"Press [ to step through {plural(first - 1, 'earlier attempt')}.", "dim", width
        )
    yield Section(timeline(facts.attempts, first, facts.attempt.id, width, time.time()))
    for verdict in facts.audit:
        mark, tone = MARKS[verdict.verdict]
        yield from (BLANK, Heading([(f"{mark} {verdict.case}", tone)]))
        yield text_section("\n".join(filter(None, (verdict.evidence, verdict.fix))), width)


def _attempts_badge(facts: Facts) -> Span | None:
    event = facts.event
    tone = "warn" if event.state == "failing" or facts.audit else "dim"
    return (f"×{event.attempts:,}", tone) if event.attempts > 1 else None


def _headers(reader: Reader, facts: Facts, width: int) -> Iterator[Section]:
    attempt, request, reply = exchange(reader, facts.attempt, reveal=False)
    method, target = printable(request.method), request.target.decode(errors="replace")
    yield Field([(f"{method} ", "strong")], target, width, f"path:{filter_value(attempt.path)}")
    for name, value in decode_headers(request.headers):
        wanted = "*" if MASK in value else filter_value(value.strip())
        yield header(name, value, width, f"header.{name.lower()}:{wanted}")
    if attempt.status and attempt.outcome == "answered":
        reply = reply or Reply.usual(attempt.status)
        yield from (BLANK, Heading([(f"Answered with {attempt.status}", "heading")]))
        yield from (header(*pair, width) for pair in reply.headers)
        yield from (BLANK, text_section(reply.body.decode(errors="replace"), width))


def _raw(reader: Reader, facts: Facts, width: int) -> Iterator[Section]:
    body = exchange(reader, facts.attempt, reveal=False).request.body
    yield Section([[(format_size(len(body)), "dim")]], body.decode(errors="replace"))
    with suppress(UnicodeDecodeError):
        if len(body) <= MAX_TEXT and b"\n" in body and _is_plain(text := body.decode()):
            yield text_section(text, width)
            return
    yield BytesSection(body, width)


def _is_plain(text: str) -> bool:
    return printable_lines(text) == text.expandtabs(4).replace("\r\n", "\n")


def _app(reader: Reader, facts: Facts, width: int) -> Iterator[Section]:
    if not facts.forwards:
        yield paragraph(
            "This event has not been sent to your app. Press r to replay it.", "dim", width
        )
    latest = forwards.latest(reader, facts.event.seq, answers.MAX_SHOWN, whole=True)
    yield from answers.of_forwards(latest, width)
    if len(latest) == answers.MAX_SHOWN:
        note = f"These are the latest {len(latest)} answers. `hookwell export` includes them all."
        yield paragraph(note, "dim", width)


def _of_attempt(facts: Facts) -> Hashable:
    return facts.attempt.id, facts.attempt.state, facts.attempt.outcome, facts.attempt.reason


TABS = {
    "Payload": Tab(_payload, lambda facts: facts.attempt.id, _payload_badge),
    "Checks": Tab(_checks, lambda _: time.time(), lambda s: s.attempt.reason and ("✗", "bad")),
    "Attempts": Tab(_attempts, lambda _: time.time(), _attempts_badge),
    "Headers": Tab(_headers, _of_attempt),
    "Raw": Tab(_raw, lambda facts: facts.attempt.id),
    "Your app": Tab(
        _app,
        lambda facts: tuple(facts.forwards),
        lambda facts: labels.app_status(facts.worst_forward) if facts.worst_forward else None,
    ),
}
