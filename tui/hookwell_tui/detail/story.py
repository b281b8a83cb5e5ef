"""Reads one event from the store, and lays it out as sections. It runs in a thread."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from hookwell.archive.source import exchange
from hookwell.model import Attempt, Event, Forward, Reply, Request, decode_headers
from hookwell.payload import jsontext
from hookwell.render import lines
from hookwell.render.checks import check_lines
from hookwell.render.text import clip, printable
from hookwell.render.units import format_duration, format_size, local_time
from hookwell.store.reader import Reader
from hookwell_tui.detail.json_section import JsonSection
from hookwell_tui.detail.sections import BytesSection, Section
from hookwell_tui.detail.timeline import timeline
from hookwell_tui.spans import Line, wrap

LAST_ATTEMPTS = 50
LAST_FORWARDS = 20
_MARKS = {"passed": ("✓ ", "good"), "failed": ("✗ ", "bad"), "skipped": ("· ", "dim")}


class BodyKey(NamedTuple):
    seq: int
    attempt: int
    verified: bool
    width: int


class Body(NamedTuple):
    """The parts that are costly to lay out, and that never change."""

    key: BodyKey
    payload: Section
    times: dict[str, float]
    headers: Section
    raw: Section


class EventDetail(NamedTuple):
    event: Event
    attempts: list[Attempt]
    attempt: Attempt
    """The one whose checks, headers and bytes are shown."""
    body: Body
    sections: list[Section]


def load(
    reader: Reader, seq: int, chosen: int | None, width: int, last: EventDetail | None
) -> EventDetail | None:
    events, attempts = reader.events([seq]), reader.attempts(seq, last=LAST_ATTEMPTS)
    if not events or not attempts:
        return None
    event = events[0]
    wanted = chosen or event.default_attempt
    attempt = next((one for one in attempts if one.id == wanted), attempts[-1])
    key = BodyKey(seq, attempt.id, event.verified, width)
    body = last.body if last and last.body.key == key else _body(reader, event, attempt, key)
    first_number = event.attempts - len(attempts) + 1
    drawn = timeline(attempts, first_number, attempt.id, width, time.time())
    forwards = reader.forwards([seq])[-LAST_FORWARDS:]
    sections = [
        _summary(event, attempt, width),
        body.payload,
        Section("Checks", _checks(event, attempt, body.times, width)),
        Section("Attempts", drawn),
        *([Section("Your app", _forwards(forwards, width))] if forwards else []),
        body.headers,
        body.raw,
    ]
    return EventDetail(event, attempts, attempt, body, sections)


def _body(reader: Reader, event: Event, attempt: Attempt, key: BodyKey) -> Body:
    _, request, reply = exchange(reader, attempt, reveal=False)
    text = reader.payload(attempt.id)
    width = key.width
    title = "Payload" if event.verified else "Payload (untrusted)"
    payload: Section
    if text is not None:
        payload = JsonSection(title, text, width, event.data_path)
    else:
        what = "Not text: see the raw bytes." if request.body else "No body."
        payload = Section(title, [[(what, "dim")]])
    raw = BytesSection(f"Raw ({format_size(len(request.body))})", request.body, width)
    return Body(key, payload, _times(text), _headers(request, reply, width), raw)


def _times(payload: str | None) -> dict[str, float]:
    claims = jsontext.parse(payload) if payload and len(payload) < 2**20 else None
    if not isinstance(claims, dict):
        return {}
    named = {"Issued": claims.get("iat"), "Expires": claims.get("exp")}
    return {
        name: at for name, at in named.items() if type(at) in (int, float) and at and 0 < at < 1e11
    }


def _summary(event: Event, attempt: Attempt, width: int) -> Section:
    tone = lines.STATE_TONES[event.state] if event.verified or event.state == "probe" else "bad"
    state = f"{lines.STATE_MARKS[event.state]} {lines.state_label(event.state, event.verified)}"
    rows = wrap(
        [(state, tone), ("  ", "")], printable(attempt.message or attempt.name), "strong", width
    )
    values = [attempt.message or attempt.name] * len(rows)
    rows += wrap([], printable(f"{event.id} from {event.sender} to {attempt.path}"), "dim", width)
    values += [event.id] * (len(rows) - len(values))
    if event.changed:
        changed = f"Changed: this id came with {event.versions} payloads. Press d to compare them."
        rows += wrap([], changed, "warn", width)
        values += [changed] * (len(rows) - len(values))
    if attempt.reason:
        rows += wrap([], printable(f"{attempt.reason}: {attempt.explanation}"), "bad", width)
        if attempt.reason == "bad-signature":
            rows.append([("Press ", ""), ("S", "accent"), (" to enter the secret here.", "")])
        values += [attempt.explanation or ""] * (len(rows) - len(values))
    return Section("", rows, values)


def _checks(event: Event, attempt: Attempt, times: dict[str, float], width: int) -> Iterable[Line]:
    for stage in check_lines(attempt):
        tone = {"passed": "dim", "failed": "bad", "skipped": "dim"}[stage.result]
        lead = [
            _MARKS[stage.result],
            (f"{stage.title:11}", "dim" if stage.result == "skipped" else ""),
        ]
        yield from wrap(lead, printable(stage.text), tone, width)
    if attempt.subscription:
        yield from wrap([(f"  {'Through':11}", "")], printable(attempt.subscription), "dim", width)
    yield [(f"  {'Arrived':11}", ""), (local_time(attempt.received), "dim")]
    for name, moment in times.items():
        offset = round(moment - int(attempt.received))
        relative = f", {format_duration(abs(offset))} {'after' if offset > 0 else 'before'}"
        yield [(f"  {name:11}", ""), (local_time(moment) + (relative if offset else ""), "dim")]


def _forwards(forwards: list[Forward], width: int) -> Iterable[Line]:
    marks = {"ok": ("✓ ", "good"), "waiting": ("… ", "warn"), "error": ("✗ ", "bad")}
    for forward in forwards:
        when = local_time(forward.sent, "%H:%M:%S ") if forward.sent else ""
        told = lines.forward_summary(forward, body=False)
        mark = marks[forward.result]
        yield from wrap([mark, (when, "dim")], told, mark[1], width)
        for line in forward.body.splitlines()[:40]:
            yield from wrap([("  │ ", "faint")], printable(clip(line, 2000)), "dim", width)


def _headers(request: Request, reply: Reply | None, width: int) -> Section:
    rows: list[Line] = []
    values: list[str] = []

    def add(lead: Line, value: str) -> None:
        rows.extend(wrap(lead, printable(clip(value, 4000)), "", width))
        values.extend([value] * (len(rows) - len(values)))

    def add_all(headers: Iterable[tuple[str, str]]) -> None:
        for name, value in headers:
            add([(clip(printable(name), max(8, width // 2)), "accent"), (": ", "dim")], value)

    add([(printable(request.method) + " ", "strong")], request.target.decode(errors="replace"))
    add_all(decode_headers(request.headers))
    if reply:
        add([("Answered with ", "strong")], reply.body.decode(errors="replace").strip())
        add_all(reply.headers)
    return Section("Headers", rows, values)
