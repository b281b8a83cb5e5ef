"""Ids for requests that have neither an id nor a signature.

Equal content may well be two notifications, so only a retry of a failure joins an earlier event.
"""

from hookwell.model import NewAttempt
from hookwell.senders.labels import anonymous_id
from hookwell.store.reader import Reader


class AnonymousIds:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._uncommitted: dict[tuple[str, str], NewAttempt] = {}

    def assign(self, attempt: NewAttempt) -> None:
        """Replace the attempt's content id with an event id. Call `forget` once it is stored."""
        verification = attempt.verification
        key = verification.sender, verification.id
        if last := self._uncommitted.get(key):
            failed = last.state != "accepted" and last.outcome != "stalling"
            retried = last.verification.id if failed else None
        else:
            retried = self._reader.open_event(*key)
        verification.id = retried or anonymous_id(verification.id, attempt.id)
        self._uncommitted[key] = attempt

    def forget(self, attempt: NewAttempt) -> None:
        key = attempt.verification.sender, attempt.verification.id.rpartition("-")[0]
        if self._uncommitted.get(key) is attempt:
            del self._uncommitted[key]
