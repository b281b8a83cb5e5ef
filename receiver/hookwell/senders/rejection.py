"""Why a request is not genuine."""

from functools import cache
from typing import Self

from hookwell.model import CheckResult, Reason, Verification, encode_checks
from hookwell.payload import jsontext
from hookwell.render.units import format_duration, format_size


class Rejection(Exception):
    """A reason, a sentence for the user on what to do, and the check that failed."""

    def __init__(self, reason: Reason, explanation: str, check: str = "request") -> None:
        self.reason: Reason = reason
        self.explanation, self.check = explanation, check
        self._checks: tuple[str, ...] | None = None

    def with_checks(self, checks: tuple[str, ...]) -> Self:
        """Use these checks in place of the scheme's, for a variant that has its own."""
        self._checks = checks
        return self

    @property
    def signature_matched(self) -> bool:
        """The signature matched a current or retired secret, and something else failed."""
        return self.check in ("claims", "issuer", "subject", "times") or self.reason == "old-secret"

    def mark(self, verification: Verification, checks: tuple[str, ...] = ()) -> Verification:
        """Record this on a verification. `checks` are the scheme's, in the order they run."""
        verification.reason, verification.explanation = self.reason, self.explanation
        verification.checks = _stopped_at(self.check, ("request", *(self._checks or checks)))
        return verification


@cache
def _stopped_at(failed: str, checks: tuple[str, ...]) -> str:
    position = checks.index(failed)
    results: dict[str, CheckResult] = dict.fromkeys(checks, "skipped")
    results |= dict.fromkeys(checks[:position], "passed")
    results[failed] = "failed"
    return encode_checks(results)


def expired(seconds: float) -> Rejection:
    late = f"It expired {format_duration(seconds)} before it arrived: check this machine's clock."
    return Rejection("expired", late, "times")


def not_yet_valid(seconds: float) -> Rejection:
    return Rejection(
        "not-yet-valid",
        f"It is dated {format_duration(seconds)} after it arrived: "
        "check this machine's clock and the sender's.",
        "times",
    )


def too_deep() -> Rejection:
    return Rejection(
        "too-large",
        f"Its payload nests deeper than the limit of {jsontext.MAX_NESTING} levels: "
        "send a flatter one.",
    )


def too_large(verb: str, limit: int) -> Rejection:
    return Rejection(
        "too-large",
        f"The body {verb} the limit of {format_size(limit)}: "
        "raise `body` under [limits] in hookwell.toml.",
    )
