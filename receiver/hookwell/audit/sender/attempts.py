"""Stored attempts, with what a verdict needs to know of each."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import msgspec

from hookwell.http_messages import Reply, Request, is_success
from hookwell.model import Attempt, Event
from hookwell.senders import UNKNOWN
from hookwell.store.reader import Reader
from hookwell.store.rows import among

RUN_HEADER = "Hookwell-Audit"
"""Added to staged answers, to tell apart the runs of a trigger that always sends the same id."""
FOLLOWS_WITHIN = 5
"""Seconds after a redirect in which a request to its target counts as following it."""

_CONTENT_ID = re.compile(r"sha256-[0-9a-f]{20}")
_SIGNATURE = re.compile(rb"signature|hmac", re.IGNORECASE)
_TIME_ENTRY = re.compile(rb"\bts?=([0-9]{9,})")
_ISSUED_AT = """SELECT attempt, json_extract(payload, '$.iat') FROM attempt_details
    WHERE json_valid(payload) AND """


class ObservedAttempt(NamedTuple):
    attempt: Attempt
    event: Event
    head: Request
    answer: dict[str, str]
    """The answer's headers, by their names in lower case."""
    issued_at: object
    """The `iat` claim, if the body is a JWT."""

    @property
    def start(self) -> float:
        return self.attempt.received

    @property
    def end(self) -> float:
        return self.attempt.received + self.attempt.duration

    @property
    def status(self) -> int:
        return self.attempt.status or 0

    @property
    def failed(self) -> bool:
        return not is_success(self.attempt.status)

    @property
    def is_retryable(self) -> bool:
        return self.status >= 500 or self.status in (0, 429)

    @property
    def run(self) -> str:
        """The tag of the audit run that staged its answer, or empty."""
        return self.answer.get(RUN_HEADER.lower(), "")

    @property
    def has_id(self) -> bool:
        return not _CONTENT_ID.match(self.event.id)

    @property
    def id(self) -> str:
        """The id that the sender gave it, or else a hash of its content."""
        content = _CONTENT_ID.match(self.event.id)
        return content[0] if content else self.event.id

    @property
    def recipient(self) -> tuple[object, ...]:
        attempt, event = self.attempt, self.event
        return event.sender, event.verified, attempt.path, attempt.subscription, attempt.secret

    @property
    def signature_level(self) -> int:
        """2 if it verified, 1 if it has a signature that did not verify, and 0 if it has none."""
        if self.attempt.secret:
            return 2
        if self.attempt.reason == "malformed":
            return int(bool(self.attempt.proof))
        return int(self.attempt.reason not in (None, "unsigned"))

    def lost_body_of(self, earlier: "ObservedAttempt") -> bool:
        return self.attempt.size == 0 < earlier.attempt.size

    @property
    def retry_after(self) -> float:
        """The seconds that the answer's Retry-After asked for, or 0."""
        text = self.answer.get("retry-after", "").strip()
        if not text or not self.failed:
            return 0
        if re.fullmatch("[0-9]{1,9}", text):
            return int(text)
        from email.utils import parsedate_to_datetime  # Slow to import, and seldom needed.

        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(text)
            return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - self.end)
        return 0

    @property
    def signed_time(self) -> object:
        """A value that changes whenever the signed timestamp does, or None if none is signed."""
        headers = self.head.headers
        own_header = self.attempt.proof.partition(":")[2].lower().encode()
        signature = b" ".join(
            value
            for name, value in headers
            if name.lower() == own_header or _SIGNATURE.search(name)
        )
        time_is_checked = "times" in self.attempt.checks
        if signature and (time_is_checked or self.event.sender == UNKNOWN):
            times = _TIME_ENTRY.findall(signature)
            times += (value for name, value in headers if b"timestamp" in name.lower())
            if times:
                return times[0]
        return (signature or self.issued_at) if time_is_checked else None

    @property
    def redirect(self) -> bytes | None:
        """The path and query that a 3xx answer redirects to, if that is on this receiver."""
        if not (300 <= self.status < 400 and "location" in self.answer):
            return None
        host = self.head.header("Host") or ""
        with suppress(ValueError):
            own = f"http://{host}{self.head.target.decode()}"
            to = urlsplit(urljoin(own, self.answer["location"]))
            target = f"{to.path or '/'}?{to.query}".removesuffix("?").encode()
            return target if to.netloc == host and target != self.head.target else None
        return None


def load(reader: Reader, attempts: Sequence[Attempt]) -> list[ObservedAttempt]:
    """Leaves out attempts that were not read whole, or have been deleted."""
    events = {event.seq: event for event in reader.events(list({a.event for a in attempts}))}
    whole = among("id", [a.id for a in attempts if a.whole and a.event in events])
    rows = reader.rows(f"SELECT id, head, reply FROM attempts WHERE {whole.text}", whole.params)
    tokens = among("attempt", [a.id for a in attempts if "times" in a.checks and not a.proof])
    issued = dict(reader.rows(_ISSUED_AT + tokens.text, tokens.params))
    by_id = {attempt.id: attempt for attempt in attempts}
    observed = []
    for id, head, reply in rows:
        headers = msgspec.json.decode(reply, type=Reply).headers if reply else ()
        answer = {name.lower(): value for name, value in headers}
        attempt, request = by_id[id], Request.from_head(head, b"")
        observed.append(
            ObservedAttempt(attempt, events[attempt.event], request, answer, issued.get(id))
        )
    return observed


def followers(reader: Reader, redirected: ObservedAttempt) -> dict[int, str]:
    """The method of each request that followed a redirect, by its attempt id.

    This searches all attempts, since a request that became a GET is stored as a probe.
    """
    if (target := redirected.redirect) is None:
        return {}
    sql = """SELECT id, method FROM attempts WHERE id > ? AND id < ? AND size IN (0, ?)
        AND instr(head, ?) = length(method) + 1 ORDER BY id LIMIT 50"""
    attempt, end = redirected.attempt, int((redirected.end + FOLLOWS_WITHIN) * 1e6)
    return dict(reader.rows(sql, (attempt.id, end, attempt.size, b" %b HTTP/" % target)))
