"""Finding the senders that a request may be from. An index keeps that fast with many senders."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain
from urllib.parse import parse_qsl

from hookwell.http_messages import Request
from hookwell.senders import UNKNOWN
from hookwell.senders.catalog import Catalog
from hookwell.senders.definition import as_list
from hookwell.senders.message import Condition, Place
from hookwell.senders.recogniser import AUTHORIZATION, Recogniser, decode_message
from hookwell.senders.schemes.base import Scheme

_MAX_RANKINGS = 1000
_AUTHORIZATION_KEY = f"header:{AUTHORIZATION}"


class _Index:
    """The senders' names, by the paths, headers and fields that identify them."""

    def __init__(self, senders: Catalog) -> None:
        self.recognisers: dict[str, Recogniser] = {}
        self.by_path: defaultdict[str, list[str]] = defaultdict(list)
        self.by_marker: defaultdict[str, list[str]] = defaultdict(list)
        self.by_challenge: defaultdict[str, list[str]] = defaultdict(list)
        self.by_shape: dict[str, Scheme] = {}
        for name in sorted(senders, key=lambda name: not senders.is_own(name)):
            definition = senders.definition(name)
            self.recognisers[name] = Recogniser(definition)
            if definition.path:
                self.by_path[definition.path.rstrip("/")].append(name)
                continue
            for key in {_key(marker) for marker in self.recognisers[name].markers}:
                self.by_marker[key].append(name)
            for handshake in definition.handshakes:
                self.by_challenge[_key(Condition(as_list(handshake.when)[0]).place)].append(name)
            if definition.verify == "jwt" and not (definition.header or definition.place):
                self.by_shape[name] = senders[name].scheme
        self.headers = frozenset().union(*(one.headers for one in self.recognisers.values()))


class Detector:
    """A path wins over headers, and headers over the body."""

    def __init__(self, senders: Catalog) -> None:
        self._senders = senders
        self._rankings: dict[frozenset[bytes], list[str]] = {}

    @cached_property
    def _index(self) -> _Index:
        """Built on first use, because it reads the whole catalog."""
        return _Index(self._senders)

    def candidates(self, request: Request) -> list[str]:
        """The likeliest sender's name, then others to try if its secrets do not match."""
        index = self._index
        present = index.headers.intersection([name.lower() for name, _ in request.headers])
        if index.by_path and (at_path := index.by_path.get(request.path.rstrip("/"))):
            return self._ranked(at_path, present)
        if (ranked := self._rankings.get(present)) is None:
            ranked = self._by_headers(present)
        for name in ranked:
            if index.recognisers[name].matches(request):
                found = [name, *ranked]
                break
        else:
            found = (self._by_shape(request) or self._by_content(request) or [UNKNOWN]) + ranked
        if by_authorization := index.by_marker.get(_AUTHORIZATION_KEY):
            return [*found, *by_authorization]
        return found

    def handshake_senders(self, request: Request) -> list[str]:
        """The senders from which a request with no body may be a handshake."""
        index = self._index
        keys = (*_query_keys(request), *(_header_key(name) for name, _ in request.headers))
        at_path = index.by_path.get(request.path.rstrip("/"), [])
        return [*at_path, *(name for key in keys for name in index.by_challenge.get(key, ()))]

    def _by_headers(self, present: frozenset[bytes]) -> list[str]:
        if len(self._rankings) >= _MAX_RANKINGS:
            self._rankings.clear()
        names = self._marked_by(map(_header_key, present))
        ranked = self._rankings[present] = self._ranked(names, present)
        return ranked

    def _marked_by(self, keys: Iterable[str]) -> set[str]:
        return {name for key in keys for name in self._index.by_marker.get(key, ())}

    def _ranked(self, names: Collection[str], present: frozenset[bytes]) -> list[str]:
        """Sorted by how many of each sender's headers the request has.

        The user's own senders come first. The exception is a built-in sender that shares a
        signature header with one of them, when the request has another of its headers too.
        """
        recognisers = self._index.recognisers
        own = {name for name in names if self._senders.is_own(name)}
        signing = (name for name in own if self._senders[name].scheme.uses_secret)
        own_headers = frozenset().union(*(recognisers[name].marker_headers for name in signing))

        def rank(name: str) -> tuple[int, int, bool, str]:
            recogniser = recognisers[name]
            matched = recogniser.marker_headers & present
            beats_own = matched & own_headers and matched - own_headers
            tier = 1 if name in own else 0 if beats_own else 2
            return tier, -len(recogniser.headers & present), not recogniser.has_conditions, name

        return sorted(names, key=rank)

    def _by_shape(self, request: Request) -> list[str]:
        return [name for name, one in self._index.by_shape.items() if one.recognises(request)]

    def _by_content(self, request: Request) -> list[str]:
        message = decode_message(request)
        fields = message.document if type(message.document) is dict else ("0", "*")
        in_body = (f"body:{field}" for field in fields)
        names = self._marked_by(chain(_query_keys(request), in_body, [_AUTHORIZATION_KEY]))
        recognisers = self._index.recognisers
        return [
            name
            for name in (self._ranked(names, frozenset()) if names else ())
            if any(marker.read(message) is not None for marker in recognisers[name].markers)
            and recognisers[name].matches(request, message)
        ]


def _key(place: Place) -> str:
    if place.kind == "header":
        return f"header:{place.name.lower()}"
    return f"query:{place.name}" if place.kind == "query" else f"body:{place.path[0]}"


def _header_key(name: bytes) -> str:
    return f"header:{name.lower().decode('latin-1')}"


def _query_keys(request: Request) -> list[str]:
    return [f"query:{name}" for name, _ in parse_qsl(query)] if (query := request.query) else []
