"""The order in which events are sent, and the syntax of `--order`."""

import random
import re
from collections.abc import Sequence
from typing import Annotated, TypeVar

from msgspec import Meta, Struct

from hookwell.errors import UsageError
from hookwell.render.text import plural

T = TypeVar("T")

MAX_COPIES = 1000
_POSITION = re.compile(r"([0-9]{1,9})(f?)")


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    event: Annotated[int, Meta(ge=0)]
    """Its position among the events, from 0. A position that repeats is a retry."""
    copies: Annotated[int, Meta(ge=1, le=MAX_COPIES)] = 1
    """How many copies are sent at once."""
    forgery: str | None = None


def shuffled(items: Sequence[T], rng: random.Random) -> list[T]:
    """A random order that is never the original one, unless there is only one item."""
    positions = list(range(len(items)))
    while len(items) > 1 and positions == sorted(positions):
        rng.shuffle(positions)
    return [items[position] for position in positions]


def parse_order(
    order: str, count: int, copies: int, forgery: str | None, seed: int | None
) -> list[Step]:
    """The steps for `count` events. `forgery` applies to positions like `2f`, or else to all."""
    given = [Step(event, copies, forgery) for event in range(count)]
    match order := order.strip().lower():
        case "given":
            return given
        case "reverse":
            return given[::-1]
        case "shuffle":
            return shuffled(given, random.Random(seed))
    if "f" in order and not forgery and all(map(_POSITION.fullmatch, _split(order))):
        raise UsageError("An f in --order marks a forgery. Say which kind with --forge.")
    steps = []
    for word in _split(order):
        if not (found := _POSITION.fullmatch(word)):
            raise UsageError("--order must be given, reverse, shuffle, or a list such as 2,1,1.")
        if not 1 <= int(found[1]) <= count:
            raise UsageError(
                f"--order has no position {found[1]}. Count from 1, up to {plural(count, 'event')}."
            )
        forged = found[2] or "f" not in order
        steps.append(Step(int(found[1]) - 1, copies, forgery if forged else None))
    return steps


def _split(order: str) -> list[str]:
    return [word.strip() for word in order.split(",")]


def order_options(steps: Sequence[Step], count: int) -> list[str]:
    """The options of `send` that give these steps. --copies applies to every step."""
    positions, given = [step.event for step in steps], list(range(count))
    forgeries = [step.forgery for step in steps if step.forgery]
    mixed, words = 0 < len(forgeries) < len(steps), []
    if count > 1 and not mixed and positions == given[::-1]:
        words += ["--order", "reverse"]
    elif mixed or positions != given:
        marked = (f"{step.event + 1}{'f' if mixed and step.forgery else ''}" for step in steps)
        words += ["--order", ",".join(marked)]
    copies = max(step.copies for step in steps)
    words += ["--copies", str(copies)] if copies > 1 else []
    return words + (["--forge", forgeries[-1]] if forgeries else [])
