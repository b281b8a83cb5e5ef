"""Files of events to send: a single payload, or a scenario of related events."""

import re
import uuid
from collections import defaultdict
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from hookwell.errors import UsageError
from hookwell.payload import jsontext
from hookwell.render.text import read_text
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.outgoing import BodyFormat, Outgoing
from hookwell.senders.samples import SCENARIOS

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender

LABEL = "hookwell"
"""In a payload's file, the key that holds its sender, event name and so on. It is not sent."""

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


class Label(Struct, forbid_unknown_fields=True, omit_defaults=True):
    sender: str | None = None
    event: str | None = None
    id: str | None = None
    format: BodyFormat | None = None


class _Step(Label):
    sample: str | None = None
    payload: Any = None
    set: dict[str, Any] = {}


class _Scenario(Struct):
    sender: str | None = None
    events: list[str | _Step] = []
    notifications: list[dict[str, Any]] = []
    """Epoch's payloads, which it calls notifications."""


_KEYS = {"description", "sender", "events"}
_STEP_KEYS = set(_Step.__struct_fields__)
_OR_A_PAYLOAD = "If it is a payload, name its sender with --sender."


def description(path: Path) -> str:
    return str(jsontext.parse(read_text(path))["description"])


@cache
def catalog() -> dict[str, Path]:
    """By name: `checkout` for Epoch, `stripe/refund` for the others."""
    paths = [*sorted(SCENARIOS.glob("*.json")), *sorted(SCENARIOS.glob("*/*.json"))]
    return {path.relative_to(SCENARIOS).as_posix().removesuffix(".json"): path for path in paths}


def locate(name: str, sender: str | None = None) -> Path | None:
    wanted = name.strip().lower().removeprefix(f"{DEFAULT_SENDER}/").removesuffix(".json")
    return catalog().get(f"{sender}/{wanted}".lower()) or catalog().get(wanted)


def with_fresh_ids(text: str) -> str:
    """Each {{name}} becomes one fresh id."""
    ids: defaultdict[str, str] = defaultdict(lambda: str(uuid.uuid4()))
    return _PLACEHOLDER.sub(lambda found: ids[found[1]], text)


def read(text: str, source: object, sender: str | None = None) -> list[Outgoing]:
    """The events in a file. `sender` is the one that the user named, if any."""
    document = jsontext.parse_input(text, source)
    try:
        if _is_scenario(document, sender):
            document = jsontext.parse_exact(with_fresh_ids(text))
            return _events(msgspec.convert(document, _Scenario), source, sender)
        if not sender and (mistake := _scenario_mistake(document)):
            raise UsageError(f"{source} looks like a scenario, but {mistake}. {_OR_A_PAYLOAD}")
        label = document.get(LABEL) if isinstance(document, dict) else None
        if not isinstance(label, dict) or "sender" not in label:
            return [Outgoing(payload=text)]
        step = msgspec.convert(document.pop(LABEL) | {"payload": document}, _Step)
        return [_outgoing(step, None)]
    except msgspec.ValidationError as error:
        raise UsageError(f"{source}: {error}. docs/checking.md describes these files.") from None


def naming_note(event: Outgoing, known: "Mapping[str, Sender]") -> str | None:
    """A warning if a payload is sent as the default sender's, and does not look like one."""
    if event.payload is None or event.sender or event.event:
        return None
    sender, draft, _ = event.draft(known)
    if sender.identity(draft)[1] != sender.identity(sender.draft("{}"))[1]:
        return None
    return (
        f"This payload is sent as {sender.title}'s, but has no event name in the usual place. "
        "If it is another sender's, add --sender NAME."
    )


def _is_scenario(document: Any, sender: str | None) -> bool:
    """Some senders' own payloads are nothing but a list of `events` or `notifications`."""
    if not isinstance(document, dict):
        return False
    if isinstance(document.get("notifications"), list):
        return (sender or DEFAULT_SENDER).strip().lower() == DEFAULT_SENDER
    if not isinstance(steps := document.get("events"), list):
        return False
    if isinstance(document.get("sender"), str):
        return True
    return document.keys() <= _KEYS and _are_steps(steps)


def _scenario_mistake(document: Any) -> str | None:
    """What is wrong with an object that is nearly a scenario, such as a mistyped key."""
    if not isinstance(document, dict):
        return None
    intended = {key: _intended_key(key) for key in document}
    if None in intended.values() or "events" not in intended.values():
        return None
    if typed := next((key for key in document if key != intended[key]), None):
        has_steps = any(map(_are_steps, document.values()))
        return f'it has "{typed}" in place of "{intended[typed]}"' if has_steps else None
    if "sender" not in document:
        return None
    if not isinstance(document["events"], list):
        return 'its "events" are not a list'
    return 'its "sender" is not a name'


def _intended_key(key: str) -> str | None:
    word = key.strip().lower()
    near = ["events"] if word in ("steps", "samples") else get_close_matches(word, _KEYS, 1, 0.8)
    return near[0] if near else None


def _are_steps(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_step, value))


def _is_step(step: Any) -> bool:
    if isinstance(step, dict):
        return bool(step.keys() & {"sample", "payload"}) and step.keys() <= _STEP_KEYS
    return type(step) is str


def _events(scenario: _Scenario, source: object, named: str | None) -> list[Outgoing]:
    steps = [_Step(sample=step) if isinstance(step, str) else step for step in scenario.events]
    steps += (_Step(payload=payload) for payload in scenario.notifications)
    if not steps:
        raise UsageError(f"{source} has no events. Add one to its list.")
    for number, step in enumerate(steps, 1):
        if (step.sample is None) == (step.payload is None):
            raise UsageError(f'{source}: event {number} needs either a "sample" or a "payload".')
        sender = (named or step.sender or scenario.sender or "").strip()
        if not sender and step.payload is not None and number <= len(scenario.events):
            raise UsageError(
                f'{source}: event {number} is a payload with no sender. Add one, as in "sender": '
                '"stripe", or give --sender.'
            )
    return [_outgoing(step, scenario.sender) for step in steps]


def _outgoing(step: _Step, sender: str | None) -> Outgoing:
    return Outgoing(
        sample=step.sample,
        payload=None if step.payload is None else jsontext.dump_exact(step.payload),
        sender=step.sender or sender,
        event=step.event,
        id=step.id and str(step.id),
        set=[f"{path}={jsontext.dump(value)}" for path, value in step.set.items()],
        format=step.format,
    )
