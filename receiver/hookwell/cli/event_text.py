"""The text that `hookwell show` prints for one event."""

from collections.abc import Iterator

from hookwell.archive.source import exchange
from hookwell.audit.report import verdict_text
from hookwell.audit.sender.passive import findings
from hookwell.cli.common import paint
from hookwell.http_messages import decode_headers
from hookwell.model import DEFAULT_SECRET, Attempt, Event, Forward
from hookwell.payload import jsontext
from hookwell.render import lines
from hookwell.render.checks import check_lines
from hookwell.render.mask import mask_forward
from hookwell.render.text import printable, printable_lines
from hookwell.render.units import format_duration, local_time
from hookwell.store.reader import Reader

LAST_ATTEMPTS = 100
_MARKS = {"passed": ("✓", "good"), "failed": ("✗", "bad"), "skipped": ("·", "dim")}


def event_text(
    reader: Reader, event: Event, attempt: Attempt, *, reveal: bool, cause: str | None = None
) -> Iterator[str]:
    """The payload, checks and request are those of `attempt`. `cause` explains a bad signature."""
    state = paint(lines.state_label(event.state, event.verified), lines.STATE_TONES[event.state])
    yield f"{paint(printable(attempt.name), 'strong')}  {state}"
    yield printable(f"{event.id}  from {event.sender}  at {local_time(event.received)}")
    if event.changed:
        changed = f"Changed: this id came with {event.versions} different payloads."
        shown = f"This is attempt {reader.attempt_number(attempt)}"
        yield f"{paint(changed, 'warn')} {shown}; --attempt N shows another."

    request = exchange(reader, attempt, reveal=reveal).request
    yield _heading("Payload" if event.verified else "Payload (untrusted)")
    payload = reader.payload(attempt.id)
    if payload is None or payload.startswith('"'):
        yield printable_lines(request.body.decode(errors="replace")) or "(empty)"
    else:
        yield jsontext.readable(payload)

    yield _heading("Checks")
    for check in check_lines(attempt):
        yield f"{paint(*_MARKS[check.result])} {check.title:10} {printable(check.text)}"
        if cause and check.result == "failed":
            yield f"{'':13}{paint(cause, 'warn')}"

    yield _heading("Attempts")
    yield from _attempts(event, reader.attempts(event.seq, last=LAST_ATTEMPTS), attempt)

    if found := findings(reader, event):
        yield _heading("Findings on the sender")
        yield from (verdict_text(verdict, paint, width=16) for verdict in found)

    if forwards := reader.forwards([event.seq]):
        yield _heading("Your app")
        yield from (lines.forward_summary(forward) for forward in forwards[-LAST_ATTEMPTS:])
        failed = [one for one in reader.latest_forwards(event.seq) if one.result == "error"]
        last = (failed or forwards)[-1]
        yield from _answer(last if reveal else mask_forward(last))

    yield _heading("Request")
    yield printable(f"{request.method} {request.target.decode(errors='replace')}")
    yield from (printable(f"{name}: {value}") for name, value in decode_headers(request.headers))


def _attempts(event: Event, attempts: list[Attempt], shown: Attempt) -> Iterator[str]:
    several_paths = len({attempt.path for attempt in attempts}) > 1
    previous = None
    for number, attempt in enumerate(attempts, event.attempts - len(attempts) + 1):
        gap = f"+{format_duration(attempt.received - previous)}" if previous else ""
        previous = attempt.received
        notes = [
            lines.attempt_summary(attempt),
            attempt.name if attempt.name != shown.name else "",
            attempt.path if several_paths else "",
            attempt.subscription,
            f"secret {attempt.secret}" if attempt.secret not in ("", DEFAULT_SECRET) else "",
        ]
        summary = printable("  ".join(filter(None, notes)))
        yield f"{number:>3}  {local_time(attempt.received)}  {gap:9} {summary}"


def _answer(forward: Forward) -> Iterator[str]:
    if forward.status:
        yield _heading(f"Its {forward.status} answer")
        yield from (printable(f"{name}: {value}") for name, value in forward.headers)
        if forward.body:
            yield "\n" + printable_lines(forward.body.rstrip())


def _heading(text: str) -> str:
    return "\n" + paint(text, "strong")
