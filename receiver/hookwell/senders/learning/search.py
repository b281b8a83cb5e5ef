"""Trying keys, algorithms and signed texts until a signature matches, the likeliest first."""

import hmac
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

from hookwell.senders.definition import Encoding
from hookwell.senders.keyring import Secret
from hookwell.senders.learning.candidates import Candidates, CandidateSignature, Part
from hookwell.senders.schemes import encodings
from hookwell.senders.schemes.base import KEY_PAIR_PREFIXES
from hookwell.senders.schemes.signed_text import CONTENT, content

SEPARATORS = (".", "", ":", "\n", "|", ",", " ", ";", "-", "_", "&", "+")
ALGORITHMS = {20: "sha1", 32: "sha256", 48: "sha384", 64: "sha512"}
_COMMON_SEPARATORS = SEPARATORS[:5]
_MAX_COST = 9
_KEY_PREFIX = re.compile(r"^[A-Za-z]+(?:_[a-z]+)?_")
_KEY_ENCODINGS: tuple[Encoding, ...] = ("hex", "base64")


class KeyForm(NamedTuple):
    name: str
    key: bytes
    settings: dict[str, Any]
    """The definition's keys that decode the secret in this way."""


class Matcher(NamedTuple):
    form: KeyForm
    settings: dict[str, Any]
    find: Callable[[bytes], CandidateSignature | None]
    """Returns the signature that matches a text, if any does."""


class Match(NamedTuple):
    signature: CandidateSignature
    matcher: Matcher
    parts: Sequence[Part]
    separators: Sequence[str]
    """The separator after each part."""

    def template(self, names: dict[str, str]) -> str:
        """The definition's `signed`. `names` replaces some parts, such as a header by `{id}`."""
        pairs = zip(self.parts, self.separators, strict=True)
        return "".join(names.get(part.template, part.template) + after for part, after in pairs)


def key_forms(secret: Secret) -> list[KeyForm]:
    text = secret.reveal()
    forms = [KeyForm("as text", text.encode(), {})]
    for start, encoding in product((*_KEY_PREFIX.findall(text), ""), _KEY_ENCODINGS):
        if key := encodings.decode(text.removeprefix(start), encoding):
            settings = {"key": encoding} | ({"key_prefix": start} if start else {})
            forms.append(KeyForm(f"{encoding}-decoded", key, settings))
    return forms


def hmac_matchers(
    forms: Sequence[KeyForm], signatures: Sequence[CandidateSignature]
) -> list[Matcher]:
    by_digest = {signature.data: signature for signature in reversed(signatures)}

    def find(key: bytes, algorithm: str, text: bytes) -> CandidateSignature | None:
        return by_digest.get(hmac.digest(key, text, algorithm))

    sizes = dict.fromkeys(len(signature.data) for signature in signatures)
    return [
        Matcher(form, {"algorithm": algorithm}, partial(find, form.key, algorithm))
        for algorithm in filter(None, map(ALGORITHMS.get, sizes))
        for form in forms
        if not form.settings.get("key_prefix", "").startswith(KEY_PAIR_PREFIXES)
    ]


def key_pair_matchers(
    forms: Sequence[KeyForm], signatures: Sequence[CandidateSignature]
) -> list[Matcher]:
    """Empty unless the secret is a public key and the request has a long enough signature."""
    if not (signatures := [signature for signature in signatures if len(signature.data) >= 64]):
        return []
    from hookwell.senders.schemes import curves

    def find(key: curves.Public, text: bytes) -> CandidateSignature | None:
        valid = (one for one in signatures if curves.verifies(key, one.data, text, "sha256"))
        return next(valid, None)

    matchers = []
    for form, kind in product(forms[1:], ("ed25519", "ecdsa")):
        with suppress(ValueError):
            key = curves.load(kind, form.key)
            matchers.append(Matcher(form, {"verify": kind}, partial(find, key)))
    return matchers


class Search:
    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self.tried = 0
        self.complete = True
        """False once a search has run out of time."""

    def matches(self, matchers: Sequence[Matcher], seconds: float) -> Iterator[Match]:
        """`seconds` is CPU time, so load does not matter. A large body gets up to 8 times it."""
        size = len(self._candidates.message.request.body)
        deadline = time.thread_time() + seconds * min(max(1, size / 20_000), 8)
        for parts, separators in self._texts() if matchers else ():
            if time.thread_time() > deadline:
                self.complete = False
                return
            pairs = zip(parts, separators, strict=True)
            text = b"".join(
                [piece for part, after in pairs for piece in (part.value, after.encode())]
            )
            self.tried += len(matchers)
            for matcher in matchers:
                if signature := matcher.find(text):
                    yield Match(signature, matcher, parts, separators)

    def _texts(self) -> Iterator[tuple[Sequence[Part], Sequence[str]]]:
        choices = list(self._choices())
        for level in range(_MAX_COST + 1):
            for cost, parts in choices:
                # Mixed separators are rare, so they cost 3 more.
                gaps = len(parts) - 1
                if level == cost:
                    layouts = [(*[one] * gaps, "") for one in SEPARATORS[: None if gaps else 1]]
                elif level == cost + 3:
                    mixed = product(_COMMON_SEPARATORS, repeat=gaps) if gaps in (2, 3) else ()
                    layouts = [(*some, "") for some in mixed if len(set(some)) > 1]
                    layouts.append(("\n",) * len(parts))
                else:
                    continue
                yield from product(permutations(parts), layouts)

    def _choices(self) -> Iterator[tuple[int, list[Part]]]:
        """Each set of parts that may be signed together, with its cost."""
        candidates, message = self._candidates, self._candidates.message
        # If `{payload}` or `{fields}` equals the body, call it `{body}`.
        bodies = {content(name, message): name for name in reversed(CONTENT)}
        contents = [([Part(f"{{{name}}}", value)], 0) for value, name in bodies.items()]
        ids, method = candidates.ids(), Part("{method}", message.request.method.encode())
        two_ids = [(list(pair), 2) for pair in combinations(ids[:4], 2)]
        # At each cost, the last group is tried first, so the commonest parts go last.
        groups: list[list[tuple[list[Part], int]]] = [
            [*contents, ([], 2)],
            [([], 0), ([method], 1)],
            [([], 0), *(([part], 0) for part in candidates.urls())],
            [([], 0), *(([part], 0) for part in candidates.labels()[:2])],
            [([], 0), *(([part], 0) for part in ids), *two_ids],
            [([], 0), *(([part], 0) for part in candidates.times())],
        ]
        for chosen in product(*groups):
            parts = [part for some, _ in chosen for part in some]
            cost = sum(extra for _, extra in chosen) + sum(part.cost for part in parts)
            if 0 < len(parts) <= 5 and (cost := cost + len(parts) - 1) <= _MAX_COST:
                yield cost, parts
