"""Working out which senders a request may be from, at a cost that more senders do not raise."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from urllib.parse import parse_qsl

from hookwell.model import Request
from hookwell.senders import UNKNOWN
from hookwell.senders.catalog import Catalog
from hookwell.senders.definition import as_list
from hookwell.senders.message import Condition, Message, Place
from hookwell.senders.recogniser import AUTHORIZATION, Recogniser, decoded
from hookwell.senders.schemes.base import Scheme

LARGEST_READ = 2**20
"""Decoding twice would be slow for a larger body, and none that only its fields give away is."""
_MOST_RANKINGS = 1000
_BEARERS = f"header:{AUTHORIZATION}"


class _Index:
    """The senders' names, by what gives them away."""

    def __init__(self, senders: Catalog) -> None:
        self.signs: dict[str, Recogniser] = {}
        self.by_path: defaultdict[str, list[str]] = defaultdict(list)
        self.by_marker: defaultdict[str, list[str]] = defaultdict(list)
        self.by_challenge: defaultdict[str, list[str]] = defaultdict(list)
        self.by_shape: dict[str, Scheme] = {}
        for name in sorted(senders, key=lambda name: not senders.is_own(name)):
            definition = senders.definition(name)
            self.signs[name] = Recogniser(definition)
            if definition.path:
                self.by_path[definition.path.rstrip("/")].append(name)
                continue
            for key in {_key(marker) for marker in self.signs[name].markers}:
                self.by_marker[key].append(name)
            for handshake in definition.handshakes:
                self.by_challenge[_key(Condition(as_list(handshake.when)[0]).place)].append(name)
            if definition.verify == "jwt" and not (definition.header or definition.place):
                self.by_shape[name] = senders[name].scheme
        self.headers = frozenset().union(*(signs.headers for signs in self.signs.values()))


class Detector:
    """A path wins over headers, and headers over the body."""

    def __init__(self, senders: Catalog) -> None:
        self._senders = senders
        self._rankings: dict[frozenset[bytes], list[str]] = {}

    @cached_property
    def _index(self) -> _Index:
        """It reads the whole catalog, so it waits for the first request."""
        return _Index(self._senders)

    def candidates(self, request: Request) -> list[str]:
        """The likeliest sender's name, and then those that only a matching secret would prove."""
        index = self._index
        present = index.headers.intersection([name.lower() for name, _ in request.headers])
        if index.by_path and (at_path := index.by_path.get(request.path.rstrip("/"))):
            return self._ranked(at_path, present)
        if (ranked := self._rankings.get(present)) is None:
            ranked = self._by_headers(present)
        for name in ranked:
            if index.signs[name].fit(request):
                found = [name, *ranked]
                break
        else:
            found = (self._by_shape(request) or self._by_content(request) or [UNKNOWN]) + ranked
        if bearers := index.by_marker.get(_BEARERS):
            return [*found, *bearers]
        return found

    def greeted(self, request: Request) -> list[str]:
        """Those whose handshake a request with no body may be."""
        index = self._index
        keys = (*_query_keys(request), *(_header_key(name) for name, _ in request.headers))
        at_path = index.by_path.get(request.path.rstrip("/"), [])
        return [*at_path, *(name for key in keys for name in index.by_challenge.get(key, ()))]

    def _by_headers(self, present: frozenset[bytes]) -> list[str]:
        if len(self._rankings) >= _MOST_RANKINGS:
            self._rankings.clear()
        names = self._marked_by(map(_header_key, present))
        ranked = self._rankings[present] = self._ranked(names, present)
        return ranked

    def _marked_by(self, keys: Iterable[str]) -> set[str]:
        return {name for key in keys for name in self._index.by_marker.get(key, ())}

    def _ranked(self, names: Collection[str], present: frozenset[bytes]) -> list[str]:
        """By how many of each one's headers the request has.

        The user's own go first, except that a built-in one keeps a signature header that it
        shares with them if another header gives it away.
        """
        signs, own = self._index.signs, {name for name in names if self._senders.is_own(name)}
        signing = (name for name in own if self._senders[name].scheme.uses_secret)
        claimed = frozenset().union(*(signs[name].marker_headers for name in signing))

        def rank(name: str) -> tuple[int, int, bool, str]:
            shown = signs[name].marker_headers & present
            tier = 1 if name in own else 0 if shown & claimed and shown - claimed else 2
            return tier, -len(signs[name].headers & present), not signs[name].is_specific, name

        return sorted(names, key=rank)

    def _by_shape(self, request: Request) -> list[str]:
        return [name for name, one in self._index.by_shape.items() if one.recognises(request)]

    def _by_content(self, request: Request) -> list[str]:
        message = decoded(request) if len(request.body) <= LARGEST_READ else Message(request)
        fields = message.document if type(message.document) is dict else ("0", "*")
        names = self._marked_by([*_query_keys(request), *(f"body:{f}" for f in fields), _BEARERS])
        signs = self._index.signs
        return [
            name
            for name in (self._ranked(names, frozenset()) if names else ())
            if any(marker.read(message) is not None for marker in signs[name].markers)
            and signs[name].fit(request, message)
        ]


def _key(place: Place) -> str:
    if place.kind == "header":
        return f"header:{place.name.lower()}"
    return f"query:{place.name}" if place.kind == "query" else f"body:{place.path[0]}"


def _header_key(name: bytes) -> str:
    return f"header:{name.lower().decode('latin-1')}"


def _query_keys(request: Request) -> list[str]:
    return [f"query:{name}" for name, _ in parse_qsl(query)] if (query := request.query) else []
