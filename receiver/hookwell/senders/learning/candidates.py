"""What in a request may be a signature, and what else it may cover."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from hookwell.model import HEADER_NAME, decode_headers
from hookwell.senders import public_url
from hookwell.senders.definition import Encoding, TimeFormat
from hookwell.senders.message import Message
from hookwell.senders.schemes import encodings

_MOST_VALUES = 500
_LONGEST_VALUE = 2048
_SIZES = (20, 32, 48, 64, *range(68, 73))
"""Of HMACs and Ed25519's signatures, and then of ECDSA's."""
_PLAIN_NAME = re.compile(r"[\w$@-]+", re.ASCII)
_SIGNATURE_NAME = re.compile(r"sig|mac|hash|digest|checksum", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:id$|delivery|nonce|token|salt|idempoten)")
_ON_THE_WAY = re.compile(
    r"header:(host|user-agent|accept.*|content-(length|encoding)|connection|via|cookie|forwarded"
    r"|x-forwarded-.*|x-real-ip|cf-.*|cdn-loop|trace(parent|state)|baggage|x-amzn-trace-id)",
    re.IGNORECASE,
)
_PREFIXES = re.compile(r"[A-Za-z][\w-]{0,23}[=:]"), re.compile(r"[A-Za-z]\w{0,7}?[._-]")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LABEL = re.compile(r"[A-Za-z][\w-]{0,19}", re.ASCII)


class CandidateSignature(NamedTuple):
    """Something that has the shape of a signature."""

    place: str
    prefix: str
    separator: str | None
    encoding: Encoding
    data: bytes


class Part(NamedTuple):
    """Something that a signature may cover."""

    template: str
    """As `signed` would have it."""
    value: bytes
    doubt: int = 0
    """The higher, the later it is tried."""
    place: str = ""
    time_format: TimeFormat | None = None


class Candidates:
    def __init__(self, message: Message, configured_url: str | None) -> None:
        self.message = message
        self.values = list(islice(_values(message), _MOST_VALUES))
        """Each place of the request with its text."""
        self.offers = [
            offer
            for place, value in self.values
            if not place.startswith("body:") or _SIGNATURE_NAME.search(place.rpartition(".")[2])
            for offer in _offers(place, value)
        ]
        self.offers.sort(key=lambda offer: not _SIGNATURE_NAME.search(offer.place))
        self._configured_url = configured_url

    def times(self) -> list[Part]:
        found = [entry for offer in self.offers for entry in self._entries(offer)]
        times = [
            Part("{timestamp}", value.encode(), 2 * place.startswith("body:"), place, format)
            for place, value in dict.fromkeys([*found, *self.values])
            if (format := _time_format(value))
        ]
        return _ranked(times)

    def _entries(self, offer: CandidateSignature) -> Iterator[tuple[str, str]]:
        """The other entries of a signature's header."""
        if offer.separator:
            text = next(value for place, value in self.values if place == offer.place)
            for number, entry in enumerate(_split(text, offer.separator)):
                key, equals, value = entry.partition("=")
                if equals and _PLAIN_NAME.fullmatch(key):
                    yield f"signature:{key}", value.strip('"')
                elif number == 0:
                    yield "signature:", entry

    def ids(self) -> list[Part]:
        """Any header may be signed. Of the body's fields, only those that look like ids are."""
        signatures = {offer.place for offer in self.offers if _SIGNATURE_NAME.search(offer.place)}
        ids = []
        for place, value in self.values:
            is_id, in_body = bool(_ID_NAME.search(place)), place.startswith("body:")
            useless = place in signatures or _time_format(value) or _ON_THE_WAY.fullmatch(place)
            if not useless and (is_id or not in_body):
                doubt = 2 * in_body + 2 * (not is_id) + (place.lower() == "header:content-type")
                ids.append(Part(f"{{{place}}}", value.encode(errors="replace"), doubt, place))
        return _ranked(ids)

    def urls(self) -> list[Part]:
        """`place` is the URL where it is none that verifying would try."""
        request = self.message.request
        first, *others = tried = public_url.candidates(request, self._configured_url)
        scheme, _, rest = first.partition("://")
        swapped = f"{'http' if scheme == 'https' else 'https'}://{rest}"
        base, mark, query = first.partition("?")
        slashed = (base[:-1] if base.endswith("/") else f"{base}/") + mark + query
        doubts = dict.fromkeys((base, slashed, *others), 3) | {swapped: 1, first: 0}
        parts = [
            Part("{url}", url.encode(errors="replace"), doubt, "" if url in tried else url)
            for url, doubt in doubts.items()
        ]
        return [*parts, Part("{path}", request.target, 1)]

    def labels(self) -> list[Part]:
        """A signature's own version, such as the `v0` of `v0=…`."""
        found = (_LABEL.match(offer.prefix) for offer in self.offers)
        labels = dict.fromkeys(label[0].rstrip("_-") for label in found if label)
        return _ranked([Part(label, label.encode()) for label in labels])


def _ranked(parts: list[Part]) -> list[Part]:
    """The likeliest few, each value once. Among equals, the later are doubted more."""
    distinct: dict[bytes, Part] = {}
    for part in sorted(parts, key=lambda part: part.doubt):
        distinct.setdefault(part.value, part)
    likeliest = islice(distinct.values(), 8)
    return [part._replace(doubt=part.doubt + (n + 1) // 2) for n, part in enumerate(likeliest)]


def _values(message: Message) -> Iterator[tuple[str, str]]:
    headers = decode_headers(message.request.headers)
    named = [(f"header:{n}", v.strip()) for n, v in headers if re.fullmatch(HEADER_NAME, n)]
    query = parse_qsl(message.request.query)
    named += ((f"query:{name}", value) for name, value in query if _PLAIN_NAME.fullmatch(name))
    levels: list[tuple[str, Any]] = [("body:", message.document)]
    for path, level in levels:
        fields = level.items() if isinstance(level, dict) and len(named) < _MOST_VALUES else ()
        for name, value in islice(fields, _MOST_VALUES):
            if type(value) in (str, int) and _PLAIN_NAME.fullmatch(name):
                named.append((path + name, str(value)))
            elif path.count(".") < 2 and _PLAIN_NAME.fullmatch(name):
                levels.append((f"{path}{name}.", value))
    return ((place, value) for place, value in named if 0 < len(value) <= _LONGEST_VALUE)


def _split(text: str, separator: str) -> list[str]:
    return re.split(rf"[\s,;{re.escape(separator)}]+", text)


def _offers(place: str, text: str) -> Iterator[CandidateSignature]:
    if _UUID.fullmatch(text):  # Its tail passes for base64url, and would double the search.
        return
    usual = re.search(r"[,;] ?| ", text)
    for separator in (usual[0] if usual else "", *(mark for mark in ".:|&" if mark in text)):
        entries = _split(text, separator)[:20]
        for before, entry in zip(["", *entries], entries, strict=False):
            # As in `v1,…` and `HMAC …`.
            label = before + separator if _LABEL.fullmatch(before) else ""
            readings = [(label if label + entry in text else "", entry)]
            starts = filter(None, (pattern.match(entry) for pattern in _PREFIXES))
            readings += ((start[0], entry[start.end() :]) for start in starts)
            for prefix, value in readings:
                is_list = len(entries) > 1 + (prefix == label != "")
                if shape := _shape(value.strip('"')):
                    yield CandidateSignature(place, prefix, separator if is_list else None, *shape)


def _shape(text: str) -> tuple[Encoding, bytes] | None:
    if len(data := encodings.decode(text, "hex")) in _SIZES:
        return "hex", data
    if len(data := encodings.decode(text, "base64")) in _SIZES:
        url_safe = "-" in text or "_" in text or len(text) % 4
        return "base64url" if url_safe else "base64", data
    return None


def _time_format(text: str) -> TimeFormat | None:
    for format in encodings.TIME_FORMATS:
        if 1e9 <= (encodings.read_time(text, format) or 0) < 1e10:
            return format
    return None
