"""The checks that an attempt went through, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from hookwell.model import DEFAULT_SECRET, Attempt, CheckResult

_PASSED = {
    "request": "It came whole, within the limits.",
    "format": "The body is a JWT.",
    "headers": "It has what the signature needs.",
    "algorithm": "It is signed with the expected algorithm.",
    "signature": "It matches the secret.",
    "claims": "sub, iss, iat and exp are there.",
    "issuer": "It is the expected one.",
    "subject": "The subscription is admitted.",
    "times": "It was valid when it arrived.",
}
_BODY_UNSIGNED = (
    "The body is not signed, or only in part: anyone who has seen one request could forge another."
)


class CheckLine(NamedTuple):
    title: str
    result: CheckResult
    text: str


def check_lines(attempt: Attempt) -> Iterator[CheckLine]:
    if attempt.state == "probe":
        yield CheckLine("Probe", "skipped", "It is not a delivery, so there is nothing to verify.")
    for name, result in attempt.checks.items():
        if result == "failed":
            text = f"{attempt.reason}: {attempt.explanation}"
        elif name == "body":
            text = _BODY_UNSIGNED
        elif result == "skipped":
            text = "Not reached." if attempt.reason else "Not checked: this sender signs nothing."
        elif name == "signature" and attempt.secret not in ("", DEFAULT_SECRET):
            text = f"It matches the secret named {attempt.secret}."
        else:
            text = _PASSED[name]
        is_token = attempt.proof.startswith("credential:") and "algorithm" not in attempt.checks
        if is_token and result == "passed" and name == "headers":
            text = "It has a token."
        title = "Token" if is_token and name == "signature" else name.capitalize()
        yield CheckLine(title, result, text)
