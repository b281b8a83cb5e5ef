"""One event in full, as text."""

from collections.abc import Iterator

from hookwell.cli.common import paint
from hookwell.model import Event, decode_headers
from hookwell.payload import jsontext
from hookwell.render import lines
from hookwell.render.text import printable, printable_lines
from hookwell.render.units import format_duration, local_time
from hookwell.senders.checks import stages
from hookwell.store.reader import Reader

LAST_ATTEMPTS = 100
_MARKS = {"passed": ("✓", "good"), "failed": ("✗", "bad"), "skipped": ("·", "dim")}


def report(reader: Reader, event: Event) -> Iterator[str]:
    state = paint(lines.state_label(event.state, event.verified), lines.STATE_TONES[event.state])
    yield f"{paint(printable(event.name), 'strong')}  {state}"
    yield printable(f"{event.id}  from {event.sender}  at {local_time(event.received)}")

    request = reader.request(event)
    yield _heading("Payload" if event.verified else "Payload (untrusted)")
    if event.payload_text is None:
        yield printable_lines(request.body.decode(errors="replace")) or "(empty)"
    else:
        yield jsontext.readable(event.payload_text)

    attempts = reader.attempts(event.seq, last=LAST_ATTEMPTS)
    yield _heading("Checks")
    for stage in stages(event, attempts[-1]):
        yield f"{paint(*_MARKS[stage.result])} {stage.title:10} {printable(stage.text)}"

    yield _heading("Attempts")
    previous = None
    for number, attempt in enumerate(attempts, event.attempts - len(attempts) + 1):
        gap = f"+{format_duration(attempt.received - previous)}" if previous else ""
        previous = attempt.received
        notes = [lines.attempt_summary(attempt), printable(attempt.subscription)]
        yield f"{number:>3}  {local_time(attempt.received)}  {gap:9} {'  '.join(notes)}"

    if forwards := reader.forwards([event.seq]):
        yield _heading("Your app")
        for forward in forwards:
            answer = lines.app_answer(forward.status, forward.error, forward.duration, forward.body)
            yield f"{forward.kind} to {printable(forward.destination)}: {answer}"

    yield _heading("Request")
    yield printable(f"{request.method} {request.target.decode(errors='replace')}")
    for name, value in decode_headers(request.headers):
        yield printable(f"{name}: {value}")


def _heading(text: str) -> str:
    return "\n" + paint(text, "strong")
