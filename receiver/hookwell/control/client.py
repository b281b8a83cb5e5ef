"""The client of the control port, shared by the CLI, the TUI and the testing API."""

from collections.abc import Iterator, Sequence
from typing import Self

from hookwell.archive.ndjson import ArchivedEvent, Imported
from hookwell.config.address import Address
from hookwell.config.destination import Target
from hookwell.config.directory import Directory
from hookwell.control.json_client import JsonClient, Stream
from hookwell.control.messages import (
    Deleted,
    DeleteQuery,
    FilterQuery,
    PinRequest,
    QueueName,
    RuleStatus,
    SecretEntered,
    SecretInfo,
    SecretName,
    SecretRequest,
    Status,
    WaitQuery,
    WaitResult,
)
from hookwell.errors import NotRunning
from hookwell.faults.rules import RuleSpec
from hookwell.model import DEFAULT_SECRET
from hookwell.outbound.messages import (
    GivenUp,
    Replayed,
    ReplayRequest,
    SendAttempt,
    SendRequest,
    Signed,
)
from hookwell.outbound.status import QueueStatus
from hookwell.senders.keyring import Secret

__tracebackhide__ = True  # A failing test shows its own line, and none of ours.


class Control:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._api = JsonClient(
            address.control,
            {"Authorization": Secret(f"Bearer {address.token}")},
            lost="The receiver stopped. Start it again with `hookwell serve`.",
        )

    @classmethod
    def find(cls, directory: Directory) -> Self:
        """The running receiver's client, or NotRunning."""
        if address := Address.published(directory):
            return cls(address)
        raise NotRunning(
            f"No receiver is running for {directory}. Start one with `hookwell serve`, "
            "or name its directory with --dir."
        )

    def status(self) -> Status:
        return self._api.call("GET", "/status", Status)

    def statuses(self) -> Stream[Status]:
        """The status now, and again whenever anything changes."""
        return self._api.stream("GET", "/status/stream", Status)

    def activity(self, filter: str) -> Iterator[bytes]:
        """A JSON line for everything that happens from now on."""
        return self._api.stream("GET", "/stream", object, query=FilterQuery(filter)).lines()

    def wait(
        self, filter: str, count: int, timeout: float, new: bool, quiet_for: float = 0
    ) -> WaitResult:
        query = WaitQuery(filter, count, timeout, new, quiet_for)
        return self._api.call("GET", "/wait", WaitResult, query=query)

    def add_rule(self, rule: RuleSpec) -> list[RuleStatus]:
        return self._api.call("POST", "/rules", list[RuleStatus], rule)

    def clear_rules(self) -> None:
        self._api.call("DELETE", "/rules", object)

    def hold_stage(self, rule: RuleSpec) -> Stream[list[int]]:
        """The rule holds until the stream closes. Its lines are ids of new or ended attempts."""
        return self._api.stream("POST", "/stage", list[int], rule)

    def change_stage(self, rule: RuleSpec) -> None:
        self._api.call("PUT", "/stage", object, rule)

    def enter_secret(
        self, secret: Secret, sender: str, subscription: str = "", name: str = DEFAULT_SECRET
    ) -> SecretEntered:
        body = SecretRequest(secret, sender=sender, subscription=subscription, name=name)
        return self._api.call("POST", "/secrets", SecretEntered, body)

    def secrets(self) -> list[SecretInfo]:
        return self._api.call("GET", "/secrets", list[SecretInfo])

    def remove_secret(self, which: SecretName) -> None:
        self._api.call("DELETE", "/secrets", object, query=which)

    def queues(self) -> list[QueueStatus]:
        return self._api.call("GET", "/forward", list[QueueStatus])

    def set_forward(self, target: Target | None) -> list[QueueStatus]:
        return self._api.call("POST" if target else "DELETE", "/forward", list[QueueStatus], target)

    def skip(self, destination: str | None = None) -> GivenUp:
        return self._api.call("POST", "/forward/skip", GivenUp, QueueName(destination))

    def drop(self, destination: str | None = None) -> GivenUp:
        return self._api.call("POST", "/forward/drop", GivenUp, QueueName(destination))

    def sign(self, request: SendRequest) -> Signed:
        return self._api.call("POST", "/sign", Signed, request)

    def send(self, request: SendRequest) -> Stream[SendAttempt]:
        return self._api.stream("POST", "/send", SendAttempt, request)

    def replay(self, request: ReplayRequest) -> Stream[Replayed]:
        return self._api.stream("POST", "/replay", Replayed, request)

    def pin(self, seq: int, pinned: bool) -> None:
        self._api.call("POST", "/pin", PinRequest, PinRequest(seq, pinned))

    def clear(self, filter: str = "", *, seq: int | None = None, up_to: int | None = None) -> int:
        """Delete the matching events that are not pinned. Returns how many."""
        return self._api.call(
            "DELETE", "/events", Deleted, query=DeleteQuery(filter, up_to, seq)
        ).deleted

    def import_events(self, events: Sequence[ArchivedEvent]) -> Imported:
        return self._api.call("POST", "/import", Imported, events)
