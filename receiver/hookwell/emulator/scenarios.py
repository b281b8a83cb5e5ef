"""Scenarios as notifications, and the ways in which their delivery can go wrong."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hookwell.emulator import EPOCH
from hookwell.emulator.sender import SENDER
from hookwell.errors import UsageError
from hookwell.outbound.order import shuffled
from hookwell.payload import jsontext
from hookwell.render.text import read_text
from hookwell.senders import samples, scenarios
from hookwell.senders.outgoing import Outgoing

Notification = dict[str, Any]


class DeliveryFaults(NamedTuple):
    """Real delivery is best effort. Each number is a probability for each notification."""

    duplicate: float = 0
    drop: float = 0
    reorder: bool = False
    seed: int | None = None

    def apply(self, notifications: Sequence[Notification]) -> list[Notification]:
        rng = random.Random(self.seed)
        played = []
        for notification in notifications:
            dropped, duplicated = rng.random() < self.drop, rng.random() < self.duplicate
            fault = {"copies": 0} if dropped else {"copies": 2} if duplicated else {}
            played.append(notification | fault)
        return shuffled(played, rng) if self.reorder else played


def catalog() -> dict[str, Path]:
    return {name: path for name, path in scenarios.catalog().items() if "/" not in name}


def load(name: str) -> list[Notification]:
    """A scenario, an Epoch sample or a file of either kind. Each {{name}} becomes one fresh id."""
    path = Path(name) if Path(name).is_file() else scenarios.locate(name) or samples.locate(name)
    text = scenarios.with_fresh_ids(read_text(path))
    if isinstance(jsontext.parse_input(text, path), list):
        text = f'{{"notifications": {text}}}'
    is_sample = path in samples.catalog().values()
    notifications = []
    for event in (
        [Outgoing(f"{path.parent.name}/{path.stem}")] if is_sample else scenarios.read(text, path)
    ):
        if event.sender_name != EPOCH:
            raise UsageError(f"{name} is not Epoch's. Play it with `hookwell send`.")
        draft = event.draft({EPOCH: SENDER}).draft
        claims = jsontext.parse_exact(draft.payload.text if draft.payload else "{}")
        if type(notification := claims.get("notification")) is not dict:
            raise UsageError(f'{path} must hold a notification, or {{"notifications": [...]}}.')
        notifications.append(notification)
    return notifications
