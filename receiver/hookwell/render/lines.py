"""Events and attempts in a few words, for logs, tables and test reports."""

from collections.abc import Callable, Sequence

from hookwell.http_messages import is_success
from hookwell.model import Attempt, Forward, Json
from hookwell.render import error_pages
from hookwell.render.text import clip, plural, printable
from hookwell.render.units import format_duration, local_time

Paint = Callable[[str, str], str]
"""Gives text a tone: `good`, `bad`, `warn` or `dim`."""

STATE_MARKS = {"accepted": "✓", "failing": "!", "rejected": "✗", "recovered": "↻", "probe": "·"}
STATE_TONES = {
    "accepted": "good",
    "failing": "warn",
    "rejected": "bad",
    "recovered": "good",
    "probe": "dim",
}
_ENDINGS = {
    "stalling": "stall…",
    "gave-up": "timeout",
    "reset": "reset",
    "close": "closed",
    "garbage": "garbage",
    "interrupted": "cut",
}


def plain(text: str, tone: str) -> str:
    return text


def forward_summary(forward: Forward, *, body: bool = True) -> str:
    """`forward to URL: 500 in 3 ms`."""
    text = forward.body if body else ""
    answer = app_answer(forward.status, forward.error, forward.duration, text)
    if forward.result == "waiting":
        answer = f"waiting: {printable(forward.error)}" if forward.error else "waiting"
    notes = [f"sent {forward.tries} times"] * (forward.tries > 1)
    notes += ["signed afresh"] * (forward.signed_afresh and forward.kind != "replay")
    how = f" ({', '.join(notes)})" if notes else ""
    kind = "edited " * forward.edited + forward.kind
    return f"{kind} to {printable(forward.destination)}{how}: {answer}"


def state_label(state: str, verified: bool) -> str:
    """An event that was let in without verification always says so."""
    unverified = not verified and state not in ("rejected", "probe")
    return f"{state}, UNVERIFIED" if unverified else state


def badge(attempt: Attempt) -> tuple[str, str]:
    """A word and a tone for an attempt, as in `500 500 ✓ dup`."""
    if attempt.recovered and not attempt.duplicate:
        return f"{attempt.status or ''}↻", "good"
    if attempt.outcome != "answered":
        return _ENDINGS[attempt.outcome], "warn"
    if is_success(attempt.status) and attempt.changed:
        return "changed", "warn"
    if is_success(attempt.status):
        return ("dup", "dim") if attempt.duplicate else ("✓", "good")
    return str(attempt.status), "bad" if attempt.reason else "warn"


def ending(outcome: str, status: int | None, duration: float, step: str | None) -> str:
    """What became of an attempt, in a phrase."""
    took = format_duration(duration)
    match outcome:
        case "stalling":
            return f"stalling ({step})" if step and step != "200" else "waiting for the app"
        case "gave-up":
            return f"the sender gave up after {took}"
        case "interrupted":
            return "the receiver stopped before it answered"
        case "answered":
            return f"answered {status}" + (f" after {took}" if duration >= 0.1 else "")
    done = {
        "reset": "connection reset",
        "close": "closed with no answer",
        "garbage": "sent garbage",
    }
    return done[outcome]


def attempt_summary(attempt: Attempt) -> str:
    on_purpose = attempt.step and attempt.outcome != "stalling" and attempt.step != "200"
    as_planned = attempt.step in (str(attempt.status), attempt.outcome)
    planned = "on purpose" if as_planned else f"planned as {attempt.step}"
    notes = [
        ending(attempt.outcome, attempt.status, attempt.duration, attempt.step),
        attempt.reason,
        "recovered later" if attempt.recovered else None,
        f"changed to payload {attempt.version}" if attempt.changed else None,
        "duplicate" if attempt.duplicate else None,
        planned if on_purpose else None,
    ]
    return ", ".join(filter(None, notes))


def app_answer(status: int | None, error: str | None, duration: float | None, body: str) -> str:
    if status is None:
        return printable(error or "waiting for the app")
    reply = "" if is_success(status) else clip(_one_line(body), 200)
    text = f"{status} in {format_duration(duration or 0)}" + (f": {reply}" if reply else "")
    return f"{text} ({printable(error)})" if error else text


def _one_line(body: str) -> str:
    """Of an HTML page, the exception that it reports, or else its visible text."""
    text = error_pages.as_text(body)
    if text != body and error_pages.EXCEPTION.search(text):
        return error_pages.summary(body)
    return printable(" ".join(text[:2000].split()))


def event_line(event: Json, paint: Paint = plain) -> str:
    state = event["state"]
    words = [
        paint(
            f"{STATE_MARKS[state]} {state_label(state, event['verified']):9}", STATE_TONES[state]
        ),
        f"{printable(event['name']):28}",
        paint(f"{printable(event['id']):8}", "dim"),
        paint(event["reason"], "bad") if event["reason"] else "",
        f"({event['attempts']} attempts)" if event["attempts"] > 1 else "",
        paint(f"changed ({event['versions']} payloads)", "warn") if event["changed"] else "",
        paint(f"app:{event['app']}", "bad") if event["app"] in ("error", "waiting") else "",
        _path_note(event["path"], event["name"]),
        printable(event["message"]) if event["message"] != event["id"] else "",
    ]
    return "  ".join([local_time(event["seq"] / 1e6), *filter(None, words)])


def _path_note(path: str, name: str) -> str:
    return "" if path in ("/", "-", name) or name.startswith("(") else f"at {clip(path, 60)}"


def activity_line(record: Json, paint: Paint = plain) -> str:
    """One record of the live stream."""
    if record["type"] == "notice":
        return paint(record["message"], "warn")
    name = record.get("attempt", record)["name"]
    what = f"{printable(name):28}  {paint(printable(clip(record['id'], 36)), 'dim')}"
    if forward := record.get("forward"):
        answer = app_answer(*(forward[key] for key in ("status", "error", "duration", "body")))
        label, tone = ("→ app", "good") if forward["result"] == "ok" else ("✗ app", "bad")
        kind = "edited " * forward["edited"] + forward["kind"]
        text = f"{kind} to {printable(forward['destination'])}: {answer}"
        return f"{'':8}  {paint(f'{label:9}', tone)}  {what}  {text}"
    attempt = record["attempt"]
    label, tone, notes = _attempt_words(record, attempt)
    time = local_time(attempt["id"] / 1e6, "%H:%M:%S")
    return f"{time}  {paint(f'{label:9}', tone)}  {what}  {'; '.join(filter(None, notes))}".rstrip()


def _attempt_words(record: Json, attempt: Json) -> tuple[str, str, list[str]]:
    status, outcome, step = attempt["status"], attempt["outcome"], attempt["step"]
    if record["type"] == "recovered":
        if attempt["secret"]:
            return "↻", "good", ["recovered: it is genuine under the new secret"]
        return "↻", "good", ["recovered: its sender is now described"]
    notes = ["duplicate" if attempt["duplicate"] else ""]
    if attempt["changed"]:
        notes = ["CHANGED: the same id came with another payload before"]
    notes.append(_path_note(attempt["path"], attempt["name"]))
    if outcome != "answered" or record["type"] == "outcome":
        notes.append(ending(outcome, status, attempt["duration"], step))
    elif step and not is_success(status):
        notes.append("on purpose")
    if attempt["reason"] and is_success(status):
        notes.append(f"UNVERIFIED ({attempt['reason']})")
    elif attempt["reason"]:
        notes.append(f"{attempt['reason']}: {printable(attempt['explanation'] or '')}")
    else:
        notes.append(printable(attempt["message"]))
    if hint := record.get("not_forwarded"):
        notes.append(f"not forwarded: {printable(hint)}")
    if outcome != "answered":
        return f"! {_ENDINGS[outcome]}", "warn", notes
    if record["state"] == "probe":
        return f"· {status}", "dim", [printable(attempt["message"])]
    if is_success(status):
        return f"✓ {status}", "warn" if attempt["reason"] or attempt["changed"] else "good", notes
    return (f"✗ {status}", "bad", notes) if attempt["reason"] else (f"! {status}", "warn", notes)


def timeout_report(
    filter: str, count: int, timeout: float, found: int, misses: Sequence[Json]
) -> str:
    wanted = f"matching {filter}" if filter else "to be accepted"
    lines = [
        f"Waited {format_duration(timeout)} for {plural(count, 'event')} {wanted}, and got {found}."
    ]
    lines.append("The nearest misses:" if misses else "Nothing else has arrived.")
    for miss in misses:
        lines += [f"  {event_line(miss)}", *(f"      {printable(why)}" for why in miss["why"])]
    return "\n".join(lines)
