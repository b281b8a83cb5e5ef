"""What a receiver reports about itself through the control port."""

import json
from typing import Any

from msgspec import Raw, Struct

from hookwell.faults.rules import RuleSpec


class RuleStatus(Struct, frozen=True):
    description: str
    rule: RuleSpec
    starts: float
    ends: float | None


class Status(Struct, frozen=True):
    url: str | None
    started: float
    revision: int
    """Goes up whenever anything changes."""
    received: int
    """Attempts since the start."""
    rules: list[RuleStatus]
    secrets: dict[str, str]
    """Where each secret came from, by `sender` or `sender/subscription`."""
    senders: list[str]
    subscriptions: list[str]
    forward: list[str]
    relay: bool
    accept_unverified: bool
    problem: str | None
    notices: list[tuple[int, str]]


class SecretEntered(Struct, frozen=True):
    recovered: int
    overridden_by: str | None
    """The environment variable that will win again at the next start."""


class WaitResult(Struct, frozen=True):
    complete: bool
    events: list[Raw]
    """Left as JSON text, so that payloads keep their exact values."""
    misses: list[dict[str, Any]]

    def found(self) -> list[dict[str, Any]]:
        return [json.loads(bytes(event)) for event in self.events]


class Imported(Struct):
    imported: int = 0
    unverified: int = 0
    already_there: int = 0

    def add(self, other: "Imported") -> None:
        self.imported += other.imported
        self.unverified += other.unverified
        self.already_there += other.already_there
