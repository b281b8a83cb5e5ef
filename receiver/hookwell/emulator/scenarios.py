"""Scenarios: related notifications, as data, and the ways in which their delivery can go wrong."""

import random
import re
import uuid
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from hookwell.emulator import EPOCH
from hookwell.errors import UsageError
from hookwell.payload import jsontext
from hookwell.render.text import read_text, suggest
from hookwell.senders import samples

Notification = dict[str, Any]

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


class DeliveryFaults(NamedTuple):
    """Real delivery is best effort. Each number is a probability for each notification."""

    duplicate: float = 0
    drop: float = 0
    reorder: bool = False
    seed: int | None = None

    def apply(self, notifications: Sequence[Notification]) -> list[Notification]:
        dice = random.Random(self.seed)
        played = []
        for notification in notifications:
            dropped, duplicated = dice.random() < self.drop, dice.random() < self.duplicate
            fault = {"copies": 0} if dropped else {"copies": 2} if duplicated else {}
            played.append(notification | fault)
        if self.reorder:
            dice.shuffle(played)
        return played


@cache
def catalog() -> dict[str, Path]:
    return {path.stem: path for path in sorted(samples.SCENARIOS.glob("*.json"))}


def description(name: str) -> str:
    return str(msgspec.json.decode(read_text(catalog()[name]))["description"])


def load(name: str) -> list[Notification]:
    """A scenario, an Epoch sample or a file of either kind. Each {{name}} becomes one fresh id."""
    path = _locate(name)
    ids: defaultdict[str, str] = defaultdict(lambda: str(uuid.uuid4()))
    text = _PLACEHOLDER.sub(lambda found: ids[found[1]], read_text(path))
    document = jsontext.parse_input(text, path)
    if isinstance(document, dict):
        document = document.get("notifications", [document.get("notification", document)])
    if not document or not isinstance(document, list) or any(type(n) is not dict for n in document):
        raise UsageError(f'{path} must hold a notification, or {{"notifications": [...]}}.')
    if path.is_relative_to(samples.FOLDER):
        for notification in document:
            notification.pop("id", None)
    return document


def _locate(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    own = {key: path for key, path in samples.catalog().items() if path.parent.name == EPOCH}
    known = catalog() | own
    if name.lower() not in known:
        hint = suggest(name, known)
        hint = hint if hint.endswith("?") else "`hookwell samples` lists them."
        raise UsageError(f"There is no scenario, Epoch sample or file named {name!r}. {hint}")
    return known[name.lower()]
