"""Arranging the store's counts as a tree of groups, each of which is a filter."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from hookwell.filters import EVERYTHING, Filter, quote
from hookwell.senders import UNKNOWN
from hookwell.store.reader import Reader
from hookwell_tui.groups import counts
from hookwell_tui.groups.counts import GroupCount
from hookwell_tui.scan import NO_SCAN, Scan

MODES = {
    "event": "Event names, nested at each dot",
    "sender": "Who sent it",
    "namespace": "Its namespace, if the sender uses them",
    "resource type": "The type of object it is about",
    "resource": "The object it is about (the latest 200)",
    "subscription": "The subscription it came through",
}
MAX_GROUPS = 1000
MAX_RESOURCES = 200
MAX_UNKNOWN_NAMES = 12
"""Web scanners can produce any number of names."""
DELIVERIES = "-state:rejected,probe"
_PLAIN = re.compile(r"[A-Za-z0-9_-]+")


class Node(NamedTuple):
    label: str
    filter: str
    total: int = 0
    matching: int = 0
    """How many of them match the typed filter."""
    failing: int = 0
    """How many of those are failing."""
    depth: int = 0
    scope: str = ""
    """The filter that a fault rule for this group takes."""
    tone: str = ""


ALL = Node("All events", "-state:probe", tone="strong")


def listed(node: Node, typed: Filter) -> Filter:
    """The filter for the event list. "All events" omits probes unless the user asks for them."""
    everything = node.filter == ALL.filter and "probe" in typed.asks_for
    return typed & EVERYTHING if everything else Filter(node.filter) & typed


def load(
    reader: Reader, mode: str, typed: Filter = EVERYTHING, scan: Scan = NO_SCAN
) -> tuple[list[Node], list[GroupCount]]:
    """The tree's nodes and the unfiltered counts. Only resource nodes depend on the filter."""
    stored = list(counts.load(reader))
    matching = scan.load_counts(reader, typed) if typed.terms else stored
    rows = [*stored, *(count._replace(filtered=True) for count in matching)]
    requests = [count for count in rows if count.state != "probe"]
    deliveries = [count for count in requests if count.state != "rejected"]
    match mode:
        case "event":
            tree = _by_sender(deliveries)
        case "resource":
            tree = _resources(reader, typed, scan)
        case _:
            tree = _flat(deliveries, *_FLAT[mode])
    top = _counted(ALL, rows if "probe" in typed.asks_for else requests)
    top = top._replace(total=counts.total(requests))
    special = [*_special_groups(reader, rows, typed), *_unknown(requests)]
    nodes = chain([top], (node for node in special if node.total), tree)
    return list(islice(nodes, MAX_GROUPS)), stored


_FLAT: dict[str, tuple[str, Callable[[GroupCount], Iterable[str]]]] = {
    "sender": ("sender", lambda count: [count.sender]),
    "namespace": ("namespace", lambda count: [count.namespace]),
    "resource type": ("type", lambda count: [count.resource_type]),
    "subscription": ("subscription", lambda count: count.subscriptions),
}


def _special_groups(reader: Reader, rows: list[GroupCount], typed: Filter) -> Iterator[Node]:
    def in_state(label: str, state: str, tone: str) -> Node:
        members = [count for count in rows if count.state == state]
        return _counted(Node(label, f"state:{state}", tone=tone), members)

    def found(label: str, filter: str, tone: str) -> Node:
        total = reader.count(Filter(filter))
        matching = reader.count(Filter(filter) & typed) if total and typed.terms else total
        return Node(label, filter, total, matching, tone=tone)

    yield found("✗ App errors", "app:error", "bad")
    yield in_state("✗ Rejected", "rejected", "bad")
    yield found("≠ Changed", "is:changed", "warn")
    yield found("★ Pinned", "is:pinned", "accent")
    yield in_state("· Probes", "probe", "dim")


def _unknown(requests: list[GroupCount]) -> Iterator[Node]:
    """Requests from unknown senders, including rejected ones, by their guessed name or path."""
    members = [count for count in requests if count.sender == UNKNOWN]
    scope = f"sender:{UNKNOWN}"
    yield _counted(Node("? Unknown senders", f"{scope} {ALL.filter}", tone="warn"), members)
    named = _split(members, lambda count: [count.name])
    busiest = sorted(named, key=lambda pair: -counts.total(pair[1]))[:MAX_UNKNOWN_NAMES]
    for name, same in sorted(busiest):
        own = f"{scope} event:{quote(name)}"
        yield _counted(Node(name, f"{own} {ALL.filter}", depth=1, scope=own), same)


def _counted(node: Node, members: Sequence[GroupCount]) -> Node:
    failing = (count for count in members if count.state == "failing")
    return node._replace(
        total=counts.total(members),
        matching=counts.total(members, filtered=True),
        failing=counts.total(failing, filtered=True),
    )


def _node(label: str, scope: str, members: Sequence[GroupCount], depth: int) -> Node:
    return _counted(Node(label, f"{scope} {DELIVERIES}", depth=depth, scope=scope), members)


def _split(
    rows: Iterable[GroupCount], keys: Callable[[GroupCount], Iterable[str]]
) -> list[tuple[str, list[GroupCount]]]:
    parts = defaultdict(list)
    for count in rows:
        for key in keys(count):
            parts[key].append(count)
    return sorted(parts.items())


def _flat(
    rows: list[GroupCount], field: str, keys: Callable[[GroupCount], Iterable[str]]
) -> Iterator[Node]:
    for key, members in _split(rows, keys):
        yield _node(key or "(none)", f"{field}:{quote(key)}", members, 0)


def _by_sender(deliveries: list[GroupCount]) -> Iterator[Node]:
    rows = [count for count in deliveries if count.sender != UNKNOWN]
    shared = len(rows) < len(deliveries)  # An unknown sender may use the same names.
    senders = _split(rows, lambda count: [count.sender])
    if len(senders) < 2:
        yield from _by_name(rows, f"sender:{senders[0][0]} " if senders and shared else "", "", 0)
        return
    for sender, members in senders:
        yield _node(sender, f"sender:{sender}", members, 0)._replace(tone="heading")
        yield from _by_name(members, f"sender:{sender} ", "", 1)


def _by_name(rows: list[GroupCount], scope: str, above: str, depth: int) -> Iterator[Node]:
    """Nest the names that start with `above` at their dots. An only child joins its parent."""

    def branch(count: GroupCount) -> list[str]:
        rest = count.name[len(above) :]
        first, dot, _ = rest.partition(".")
        # A wildcard filter ignores case, so the branches must too.
        return [first.lower() + dot if dot and _PLAIN.fullmatch(first) else rest]

    for _, members in _split(rows, branch):
        names = {count.name for count in members}
        if len(names) == 1 or (stem := _common_stem(names)) == above:
            for name, same in _split(members, lambda count: [count.name]):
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


def _resources(reader: Reader, typed: Filter, scan: Scan) -> Iterator[Node]:
    deliveries = Filter(DELIVERIES)
    kinds = counts.recent_resources(reader, scan.speed_up(deliveries & typed), MAX_RESOURCES)
    totals = counts.by_resource(reader, list(kinds), deliveries)
    matches = counts.by_resource(reader, list(kinds), deliveries & typed) if typed.terms else totals
    for id, kind in kinds.items():
        label, scope = f"{id[:8]} {kind}" if kind else id, f"resource:{quote(id)}"
        total, (matching, failing) = totals.get(id, (0, 0))[0], matches.get(id, (0, 0))
        yield Node(label, f"{scope} {DELIVERIES}", total, matching, failing, scope=scope)
