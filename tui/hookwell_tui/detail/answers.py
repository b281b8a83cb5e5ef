"""Laying out the app's answers: the error first, then the body, then the headers."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from hookwell.http_messages import is_success
from hookwell.model import Forward
from hookwell.outbound.messages import SendAttempt
from hookwell.render import error_pages
from hookwell.render.mask import mask_headers
from hookwell.render.text import clip, printable
from hookwell.render.units import format_duration, local_time
from hookwell_tui import labels
from hookwell_tui.detail.json_section import JsonSection
from hookwell_tui.detail.sections import BLANK, MAX_TEXT, Heading, Section, paragraph, text_section
from hookwell_tui.spans import wrap

MAX_SHOWN = 20
_FRAME = re.compile(r'\s+(?:File ".*", line \d+|at \S|from \S+:\d+)|#\d+ \S|\S+:\d+:in ')
_FRAME_OR_LINE = re.compile(r'^(?:  File ".*(?:\n    .*)*|.*)', re.MULTILINE)
_LIBRARY = re.compile(r"site-packages|dist-packages|node_modules|node:|/gems/|/vendor/|/lib/python")


def of_forwards(forwards: Iterable[Forward], width: int) -> Iterator[Section]:
    for forward in forwards:
        mark, tone = labels.APP_MARKS[forward.result]
        notes = [f"edited {forward.kind}" if forward.edited else forward.kind]
        if forward.tries > 1:
            notes.append(f"sent {forward.tries} times")
        if forward.signed_afresh and forward.kind != "replay":
            notes.append("signed again")
        when = local_time(forward.sent, "%H:%M:%S ") if forward.sent else ""
        details = f"  {when}{', '.join(notes)} to {labels.short_url(forward.destination)}"
        yield Heading(
            [(f"{mark} {outcome(forward)}", tone), (details, "dim")], forward.body or None
        )
        yield from _body(forward.body, labels.app_error(forward), tone, width)
        for name, value in mask_headers(forward.headers):
            yield Section(wrap([], printable(clip(f"{name}: {value}", 4000)), "dim", width), value)
        yield BLANK


def of_send(attempt: SendAttempt, at: float, width: int) -> Iterator[Section]:
    ok = is_success(attempt.status)
    mark, tone = labels.APP_MARKS["ok" if ok else "error"]
    details = f"  {local_time(at, '%H:%M:%S')} to {labels.short_url(attempt.url)}"
    status = _status(attempt.status, attempt.duration)
    yield Heading([(f"{mark} {status}", tone), (details, "dim")], attempt.body or None)
    if attempt.id_was_used:
        yield paragraph("This id was used before: a duplicate is not forwarded.", "warn", width)
    problem = "" if ok else attempt.error or error_pages.summary(attempt.body)
    yield from _body(attempt.body, problem, tone, width)


def outcome(forward: Forward) -> str:
    return "waiting" if forward.result == "waiting" else _status(forward.status, forward.duration)


def _status(status: int | None, duration: float | None) -> str:
    return f"{status} in {format_duration(duration or 0)}" if status else "no answer"


def _body(body: str, problem: str, tone: str, width: int) -> Iterator[Section]:
    document = error_pages.as_json(body)
    text = error_pages.as_text(body) if document is None else ""
    if problem:
        rows = wrap([], printable(problem), "alert" if tone == "bad" else tone, width)
        yield Section(rows, body or problem)
    if document is not None:
        yield JsonSection(body, width)
        for traceback in error_pages.tracebacks(document):
            yield from (BLANK, _traceback(traceback, width, traceback))
    elif text.strip() not in ("", problem):
        yield _traceback(text, width, body)
    if problem or body.strip():
        yield BLANK


def _traceback(text: str, width: int, whole: str) -> Section:
    """Highlight the user's own frames, and collapse consecutive library frames into one line."""

    def tone(row: str) -> str:
        if _FRAME.match(row):
            return "dim" if _LIBRARY.search(row) else "accent"
        if row.lstrip().startswith(("Traceback", "⋯")):
            return "dim"
        return "bad" if error_pages.EXCEPTION.match(row) else ""

    return text_section(
        "\n".join(_without_libraries(text[:MAX_TEXT])) + text[MAX_TEXT:], width, tone, whole
    )


def _without_libraries(text: str) -> Iterator[str]:
    """A Python frame is hidden with its source lines. The last frame, which raised, is kept."""
    pieces = [piece[0] for piece in _FRAME_OR_LINE.finditer(text)]
    frames = [n for n, piece in enumerate(pieces) if _FRAME.match(piece)]
    hidden = {n for n in frames[:-1] if _LIBRARY.search(pieces[n].partition("\n")[0])}
    for is_hidden, run in groupby(range(len(pieces)), hidden.__contains__):
        rows = [pieces[n] for n in run]
        yield from [f"  ⋯ {len(rows)} frames in libraries"] if is_hidden and len(rows) > 1 else rows
