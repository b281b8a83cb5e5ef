"""Arranging the store's counts as a tree of groups, each of which is a filter."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from hookwell.filters import Filter, quote
from hookwell.model import Group
from hookwell.store.reader import Reader

MODES = ("event", "namespace", "resource type", "resource", "subscription")
MOST_NODES = 1000
MOST_RESOURCES = 200
DELIVERIES = "-state:rejected,probe"
_PLAIN = re.compile(r"[A-Za-z0-9_-]+")


class Node(NamedTuple):
    label: str
    filter: str
    total: int
    failing: int = 0
    depth: int = 0
    scope: str = ""
    """The filter that a fault rule for this group takes."""
    tone: str = ""


ALL = Node("All events", "-state:probe", 0, tone="strong")


def load(reader: Reader, mode: str) -> tuple[list[Node], list[Group]]:
    groups = reader.groups()
    deliveries = [group for group in groups if group.state not in ("rejected", "probe")]
    match mode:
        case "event":
            tree = _by_sender(deliveries)
        case "resource":
            tree = _resources(reader)
        case _:
            tree = _flat(deliveries, *_FLAT[mode])
    everything = _node(ALL.label, "", [group for group in groups if group.state != "probe"], 0)
    specials = [
        Node(label, filter, total, tone=tone)
        for label, filter, tone in _SPECIALS
        if (total := reader.count(Filter(filter)))
    ]
    top = ALL._replace(total=everything.total, failing=everything.failing)
    return [top, *specials, *list(tree)[:MOST_NODES]], groups


_SPECIALS = (
    ("✗ Rejected", "state:rejected", "bad"),
    ("✗ App errors", "app:error", "bad"),
    ("≠ Changed", "is:changed", "warn"),
    ("★ Pinned", "is:pinned", "accent"),
    ("· Probes", "state:probe", "dim"),
)
_FLAT: dict[str, tuple[str, Callable[[Group], Iterable[str]]]] = {
    "namespace": ("namespace", lambda group: [group.namespace]),
    "resource type": ("type", lambda group: [group.resource_type]),
    "subscription": ("subscription", lambda group: group.subscriptions),
}


def _node(label: str, scope: str, groups: Sequence[Group], depth: int) -> Node:
    failing = sum(group.total for group in groups if group.state == "failing")
    total = sum(group.total for group in groups)
    return Node(label, f"{scope} {DELIVERIES}", total, failing, depth, scope.strip())


def _split(
    groups: Iterable[Group], keys: Callable[[Group], Iterable[str]]
) -> list[tuple[str, list[Group]]]:
    parts = defaultdict(list)
    for group in groups:
        for key in keys(group):
            parts[key].append(group)
    return sorted(parts.items())


def _flat(
    groups: list[Group], field: str, keys: Callable[[Group], Iterable[str]]
) -> Iterator[Node]:
    for key, members in _split(groups, keys):
        yield _node(key or "(none)", f"{field}:{quote(key)}", members, 0)


def _by_sender(groups: list[Group]) -> Iterator[Node]:
    senders = _split(groups, lambda group: [group.sender])
    if len(senders) < 2:
        yield from _by_name(groups, "", "", 0)
        return
    for sender, members in senders:
        yield _node(sender, f"sender:{sender}", members, 0)._replace(tone="heading")
        yield from _by_name(members, f"sender:{sender} ", "", 1)


def _by_name(groups: list[Group], scope: str, above: str, depth: int) -> Iterator[Node]:
    """The names that start with `above`, nested on the dots. A chain with no fork is one node."""

    def branch(group: Group) -> list[str]:
        rest = group.name[len(above) :]
        first, dot, _ = rest.partition(".")
        # A stem's wildcard ignores letter case, so the branches do too.
        return [first.lower() + dot if dot and _PLAIN.fullmatch(first) else rest]

    for _, members in _split(groups, branch):
        names = {group.name for group in members}
        if len(names) == 1 or (stem := _common_stem(names)) == above:
            for name, same in _split(members, lambda group: [group.name]):
                yield _node(name[len(above) :] or name, f"{scope}event:{quote(name)}", same, depth)
        else:
            yield _node(stem[len(above) : -1], f"{scope}event:{stem}*", members, depth)
            yield from _by_name(members, scope, stem, depth + 1)


def _common_stem(names: set[str]) -> str:
    stem = ""
    for parts in zip(*(name.split(".")[:-1] for name in names), strict=False):
        if len({part.lower() for part in parts}) > 1 or not all(map(_PLAIN.fullmatch, parts)):
            break
        stem += parts[0].lower() + "."
    return stem


def _resources(reader: Reader) -> Iterator[Node]:
    for kind, id, total, failing in reader.recent_resources(MOST_RESOURCES):
        scope = f"resource:{quote(id)}"
        label = f"{id[:8]} {kind}" if kind else id
        yield Node(label, f"{scope} {DELIVERIES}", total, failing, scope=scope)
