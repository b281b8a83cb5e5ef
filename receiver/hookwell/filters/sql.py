"""Pieces of SQL, and where in the schema a test looks."""

import re
import time
from enum import Enum
from typing import Any, NamedTuple


class Sql(NamedTuple):
    text: str
    params: tuple[Any, ...] = ()


class Ago(NamedTuple):
    """A parameter that moves with the clock, so that `since:10m` is never out of date."""

    seconds: float

    def microseconds(self) -> int:
        return max(0, int((time.time() - self.seconds) * 1e6))


class Scope(Enum):
    """What a test is about. Each value turns it into a test on a row of `events`."""

    EVENT = "{test}"
    LABEL = "{test} OR changed = 1 AND EXISTS (SELECT 1 FROM payloads WHERE event = seq AND {test})"
    PAYLOAD = (
        "{test} OR attempts > 1 AND EXISTS (SELECT 1 FROM payloads WHERE event = seq AND {test})"
    )
    LATER_ATTEMPT = "attempts > 1 AND EXISTS (SELECT 1 FROM attempts WHERE event = seq AND {test})"
    ATTEMPT = "EXISTS (SELECT 1 FROM attempts WHERE id = seq AND {test}) OR " + LATER_ATTEMPT

    def widen(self, test: Sql) -> Sql:
        uses = self.value.count("{test}")
        return Sql(self.value.replace("{test}", f"({test.text})"), test.params * uses)


def join(word: str, parts: list[Sql]) -> Sql:
    text = f" {word} ".join(f"({part.text})" for part in parts)
    return Sql(f"({text or 1})", tuple(param for part in parts for param in part.params))


def like(column: str, pattern: str) -> Sql:
    """`*` is the pattern's only wildcard. SQLite ignores the case of ASCII letters alone."""
    escaped = re.sub(r"[\\%_]", r"\\\g<0>", pattern).replace("*", "%")
    return Sql(rf"{column} LIKE ? ESCAPE '\'", (escaped,))
