"""The values in a request that may be a signature, or a part of the signed text."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from math import log2
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from hookwell.http_messages import HEADER_NAME, decode_headers
from hookwell.senders import public_url
from hookwell.senders.definition import Encoding, TimeFormat
from hookwell.senders.message import Message
from hookwell.senders.schemes import encodings, header_jwt

_MAX_VALUES = 500
_MAX_LENGTH = 2048
_MAX_PARTS = 32
_SIZES = (20, 32, 48, 64, *range(68, 73))
"""The lengths in bytes of HMACs and Ed25519 signatures, and then of ECDSA signatures."""
_PLAIN_NAME = re.compile(r"[\w$@-]+", re.ASCII)
_SIGNATURE_NAME = re.compile(r"sig|mac|hash|digest|checksum", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:id$|delivery|nonce|token|salt|idempoten)")
_TRANSPORT_HEADER = re.compile(
    r"header:(host|user-agent|accept.*|content-(length|encoding)|connection|via|cookie|forwarded"
    r"|x-forwarded-.*|x-real-ip|cf-.*|cdn-loop|trace(parent|state)|baggage|x-amzn-trace-id)",
    re.IGNORECASE,
)
_PREFIXES = re.compile(r"[A-Za-z][\w-]{0,23}[=:]"), re.compile(r"[A-Za-z]\w{0,7}?[._-]")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LABEL = re.compile(r"[A-Za-z][\w-]{0,19}", re.ASCII)


class CandidateSignature(NamedTuple):
    """A value with the length and the encoding of a signature."""

    place: str
    prefix: str
    separator: str | None
    encoding: Encoding
    data: bytes


class Part(NamedTuple):
    """A value that may be part of the signed text."""

    template: str
    """How a definition's `signed` writes it."""
    value: bytes
    cost: int = 0
    """How unlikely it is. The search tries the lowest costs first."""
    place: str = ""
    time_format: TimeFormat | None = None


class Candidates:
    def __init__(self, message: Message, configured_url: str | None) -> None:
        self.message = message
        self.values = list(islice(_values(message), _MAX_VALUES))
        """Each place of the request with its text."""
        self.signatures = [
            signature
            for place, value in self.values
            if not place.startswith("body:") or _SIGNATURE_NAME.search(place.rpartition(".")[2])
            for signature in _signatures(place, value)
        ]
        self.signatures.sort(key=lambda signature: not _SIGNATURE_NAME.search(signature.place))
        self._configured_url = configured_url

    @cached_property
    def body_hash(self) -> str:
        return header_jwt.body_hash(self.message)

    def times(self) -> list[Part]:
        found = [entry for signature in self.signatures for entry in self._entries(signature)]
        times = [
            Part("{timestamp}", value.encode(), 2 * place.startswith("body:"), place, format)
            for place, value in dict.fromkeys([*found, *self.values])
            if (format := _time_format(value))
        ]
        return self._ranked(times)

    def _entries(self, signature: CandidateSignature) -> Iterator[tuple[str, str]]:
        """The other entries of a signature's header."""
        if signature.separator:
            text = next(value for place, value in self.values if place == signature.place)
            for number, entry in enumerate(_split(text, signature.separator)):
                key, equals, value = entry.partition("=")
                if equals and _PLAIN_NAME.fullmatch(key):
                    yield f"signature:{key}", value.strip('"')
                elif number == 0:
                    yield "signature:", entry

    def ids(self) -> list[Part]:
        """Any header may be signed. Of the body's fields, only those that look like ids are."""
        signatures = {one.place for one in self.signatures if _SIGNATURE_NAME.search(one.place)}
        ids = []
        for place, value in self.values:
            is_id, in_body = bool(_ID_NAME.search(place)), place.startswith("body:")
            if value.lower() == self.body_hash:
                ids.append(Part(f"{{{place}}}", value.encode(), 0, place))
            elif place in signatures or _time_format(value) or _TRANSPORT_HEADER.fullmatch(place):
                continue
            elif is_id or not in_body:
                cost = 2 * in_body + 2 * (not is_id) + (place.lower() == "header:content-type")
                ids.append(Part(f"{{{place}}}", value.encode(errors="replace"), cost, place))
        return self._ranked(ids)

    def urls(self) -> list[Part]:
        """A part's `place` holds the URL if verifying would need `public_url` to find it."""
        request = self.message.request
        first, *others = tried = public_url.candidates(request, self._configured_url)
        scheme, _, rest = first.partition("://")
        swapped = f"{'http' if scheme == 'https' else 'https'}://{rest}"
        base, mark, query = first.partition("?")
        slashed = (base[:-1] if base.endswith("/") else f"{base}/") + mark + query
        costs = dict.fromkeys((base, slashed, *others), 3) | {swapped: 1, first: 0}
        parts = [
            Part("{url}", url.encode(errors="replace"), cost, "" if url in tried else url)
            for url, cost in costs.items()
        ]
        return [*parts, Part("{path}", request.target, 1)]

    def labels(self) -> list[Part]:
        """The signatures' version labels, such as the `v0` of `v0=…`."""
        found = (_LABEL.match(signature.prefix) for signature in self.signatures)
        labels = dict.fromkeys(label[0].rstrip("_-") for label in found if label)
        return self._ranked([Part(label, label.encode()) for label in labels])

    def _ranked(self, parts: list[Part]) -> list[Part]:
        """The likeliest parts, each value once, with a cost that rises down the list."""
        # A sender's own headers tend to start alike, as X-Acme-Signature and X-Acme-Time do.
        place = self.signatures[0].place.lower() if self.signatures else ""
        family = _SIGNATURE_NAME.split(place)[0].rpartition("-")[0]

        def rank(part: Part) -> tuple[int, bool]:
            return part.cost, not part.place.lower().startswith(("signature:", family))

        distinct: dict[bytes, Part] = {}
        for part in sorted(parts, key=rank):
            distinct.setdefault(part.value, part)
        likeliest = enumerate(islice(distinct.values(), _MAX_PARTS), 1)
        return [part._replace(cost=part.cost + int(log2(n))) for n, part in likeliest]


def _values(message: Message) -> Iterator[tuple[str, str]]:
    headers = decode_headers(message.request.headers)
    named = [(f"header:{n}", v.strip()) for n, v in headers if re.fullmatch(HEADER_NAME, n)]
    query = parse_qsl(message.request.query)
    named += ((f"query:{name}", value) for name, value in query if _PLAIN_NAME.fullmatch(name))
    levels: list[tuple[str, Any]] = [("body:", message.document)]
    for path, level in levels:
        fields = level.items() if isinstance(level, dict) and len(named) < _MAX_VALUES else ()
        for name, value in islice(fields, _MAX_VALUES):
            if type(value) in (str, int) and _PLAIN_NAME.fullmatch(name):
                named.append((path + name, str(value)))
            elif path.count(".") < 2 and _PLAIN_NAME.fullmatch(name):
                levels.append((f"{path}{name}.", value))
    return ((place, value) for place, value in named if 0 < len(value) <= _MAX_LENGTH)


def _split(text: str, separator: str) -> list[str]:
    return re.split(rf"[\s,;{re.escape(separator)}]+", text)


def _signatures(place: str, text: str) -> Iterator[CandidateSignature]:
    if _UUID.fullmatch(text):  # Part of a UUID looks like base64url, which doubles the search.
        return
    usual = re.search(r"[,;] ?| ", text)
    for separator in (usual[0] if usual else "", *(mark for mark in ".:|&" if mark in text)):
        entries = _split(text, separator)[:20]
        for before, entry in zip(["", *entries], entries, strict=False):
            # As in `v1,…` and `HMAC …`.
            label = before + separator if _LABEL.fullmatch(before) else ""
            splits = [(label if label + entry in text else "", entry)]
            starts = filter(None, (pattern.match(entry) for pattern in _PREFIXES))
            splits += ((start[0], entry[start.end() :]) for start in starts)
            for prefix, value in splits:
                is_list = len(entries) > 1 + (prefix == label != "")
                if decoded := _decode(value.strip('"')):
                    between = separator if is_list else None
                    yield CandidateSignature(place, prefix, between, *decoded)


def _decode(text: str) -> tuple[Encoding, bytes] | None:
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
