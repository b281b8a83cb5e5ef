"""Working out a sender's definition from a stored request and its secret."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import msgspec

from hookwell.errors import HookwellError, UsageError
from hookwell.http_messages import Request
from hookwell.model import Verification
from hookwell.render.mask import MASK
from hookwell.render.text import plural
from hookwell.senders import catalog, guess
from hookwell.senders.definition import Definition
from hookwell.senders.detection import Detector
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.learning import ids, search
from hookwell.senders.learning.candidates import Candidates
from hookwell.senders.recogniser import decode_message
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes import header_jwt
from hookwell.senders.schemes.signed_text import CONTENT
from hookwell.senders.sender import Sender
from hookwell.senders.toml_text import table_text
from hookwell.senders.verifier import Verifier, inflate

Table = dict[str, Any]

_SECONDS = 1.0
_MAX_BODY = 2**30
"""No real limit is needed: a stored request has passed the user's own."""
_NONCE = re.compile(r"nonce|token|salt", re.IGNORECASE)
_JWT = re.compile(r"(.{0,20} )?(eyJ[\w-]+\.[\w-]+\.[\w-]+)", re.ASCII)
_DEFAULTS = {"algorithm": "sha256", "encoding": "hex", "signed": "{body}"}
_DEFAULTS |= {"timestamp_format": "seconds", "prefix": ""}
_COMMENTS = {
    "id": "A guess: it must be the same on a retry, and differ between events.",
    "event": "A guess.",
    "tolerance": "The request's time was missing or too far off, so times are not checked.",
    "path": "Its headers alone do not tell it apart from another sender.",
}


class NoMatch(HookwellError):
    """The message says what was tried."""


class Learned(NamedTuple):
    sender: Sender
    table: Table
    guesses: list[str]
    """The keys that the match does not prove."""
    id: ids.IdChoice

    @property
    def gaps(self) -> list[str]:
        """A sentence for each thing that was looked for and is not in the table."""
        sentences, definition = [], self.sender.definition
        if not definition.id and "like" not in self.table:
            if self.id.rejected:
                sentences.append(
                    f"{self.id.rejected} is not the id: different requests share its value."
                )
            sentences.append(
                "No certain id was found, so a retry with a different body counts as a new event."
            )
        if not definition.event and "like" not in self.table:
            sentences.append('No event name was found. If it has one, add event = "body:FIELD".')
        return sentences

    @property
    def toml(self) -> str:
        lines = [f"# {gap}\n" for gap in self.gaps]
        if self.id.suggested:
            lines.append(
                f'# id = "{self.id.suggested}"  # Use this if no two events ever share it.\n'
            )
        return table_text(self.sender.name, self.table, _COMMENTS) + "".join(lines)


def learn(
    request: Request,
    received: float,
    secret: Secret,
    name: str,
    senders: catalog.Catalog,
    others: Iterable[Request] = (),
) -> Learned:
    """The definition under which the request verifies as of its arrival, or NoMatch.

    `others` are the same event's other stored requests. They can rule out a guessed id.
    """
    catalog.check_name(name := name.strip().lower())
    if not secret.reveal():
        raise UsageError("The secret is empty. Type it at the prompt, or pipe it in.")
    try:
        request = inflate(request, _MAX_BODY)
    except Rejection as rejection:
        raise HookwellError(rejection.explanation) from None
    candidates = Candidates(message := decode_message(request, "payload"), senders.public_url)
    is_wrapped = message.payload and message.payload.format == "form-field"
    searcher, stored = search.Search(candidates), []
    for other in others:
        with suppress(Rejection):
            stored.append(Candidates(decode_message(inflate(other, _MAX_BODY), "payload"), None))

    def verify(table: Table) -> tuple[Sender, Verification]:
        written = {"public_url": senders.public_url} | catalog.with_inherited(name, table)
        sender = catalog.define(name, msgspec.convert(written, Definition))
        verifier = Verifier(senders.including(sender), Keyring([Key(name, secret)]), _MAX_BODY)
        return sender, verifier.verify(request, received)

    for table, id in _tables(candidates, stored, searcher, secret, senders):
        table |= {"json_field": message.json_field} if is_wrapped else {}
        # Confirm each match with the real verifier, and add any setting that it turns out to need.
        with suppress(UsageError):
            sender, found = verify(table)
            if found.sender != name:
                sender, found = verify(table := {"path": request.path} | table)
            if found.checks.endswith("-times"):
                sender, found = verify(table := table | {"tolerance": "none"})
            if found.sender == name and found.verified:
                return Learned(sender, table, [key for key in ("id", "event") if key in table], id)
    raise NoMatch(_plain_hash(candidates, secret) or _what_was_tried(candidates, searcher, secret))


def _tables(
    candidates: Candidates,
    others: list[Candidates],
    searcher: search.Search,
    secret: Secret,
    senders: catalog.Catalog,
) -> Iterator[tuple[Table, ids.IdChoice]]:
    """Definitions to try. Signatures come before tokens, because they prove more."""
    id, forms = ids.choose(candidates, others), search.key_forms(secret)

    # A token in hex or base64 looks like a signature, and searching for its text would be slow.
    keys = {form.key for form in forms}
    signatures = [one for one in candidates.signatures if one.data not in keys]

    def from_match(match: search.Match) -> tuple[Table, ids.IdChoice]:
        id = ids.choose(candidates, others, [part.place for part in match.parts])
        return _signature_table(match, candidates.body_hash, _guesses(candidates, id)), id

    yield from ((table | _guesses(candidates, id), id) for table in _jwts(candidates))
    for match in searcher.matches(search.hmac_matchers(forms, signatures), _SECONDS):
        yield from_match(match)
    for match in searcher.matches(search.key_pair_matchers(forms, signatures), _SECONDS / 4):
        yield from_match(match)
    yield from ((table | _guesses(candidates, id), id) for table in _tokens(candidates, secret))
    likeliest = Detector(senders).candidates(candidates.message.request)
    yield from (
        ({"like": name}, ids.IdChoice(None)) for name in likeliest if not senders.is_own(name)
    )


def _location(place: str) -> Table:
    kind, _, name = place.partition(":")
    return {"header": name} if kind == "header" else {"place": place}


def _tokens(candidates: Candidates, secret: Secret) -> Iterator[Table]:
    text = secret.reveal()
    for place, value in candidates.values:
        if value == f"Basic {base64.b64encode(text.encode()).decode()}":
            yield {"verify": "basic"} | _location(place)
        elif found := re.fullmatch(rf"(\w{{1,20}}[ =:])?{re.escape(text)}", value):
            yield (
                {"verify": "token"} | _location(place) | ({"prefix": found[1]} if found[1] else {})
            )


def _jwts(candidates: Candidates) -> Iterator[Table]:
    """A definition for each value that looks like a JWT. The verifier checks the secret."""
    for place, value in candidates.values:
        if (found := _JWT.fullmatch(value)) and (claims := header_jwt.claims_of(found[2])):
            table = (
                {"verify": "jwt"} | _location(place) | ({"prefix": found[1]} if found[1] else {})
            )
            if hashes := [name for name in claims if claims[name] == candidates.body_hash]:
                table["body_hash"] = f"claim:{hashes[0]}"
            yield table | ({"issuer": claims["iss"]} if type(claims.get("iss")) is str else {})


def _signature_table(match: search.Match, body_hash: str, guesses: Table) -> Table:
    signature = match.signature
    table = _location(signature.place) | match.matcher.settings
    table |= {
        "encoding": signature.encoding,
        "prefix": signature.prefix,
        "separator": signature.separator,
    }
    table |= {"signed": ""} | match.matcher.form.settings
    covers_body = any(part.template[1:-1] in CONTENT for part in match.parts)
    for part in match.parts:
        if part.time_format:
            table |= {"timestamp": part.place, "timestamp_format": part.time_format}
        elif part.template == "{url}":
            table["public_url"] = part.place.partition("?")[0] or None
        elif part.value.lower() == body_hash.encode():
            table["body_hash"] = part.place
        elif _NONCE.search(part.place):
            table["nonce"] = part.place
    names = {f"{{{guesses['id']}}}": "{id}"} if covers_body and "id" in guesses else {}
    table["signed"] = match.template(names)
    stated = {key: value for key, value in table.items() if value not in (None, _DEFAULTS.get(key))}
    return stated | guesses


def _guesses(candidates: Candidates, id: ids.IdChoice) -> Table:
    """The guessed places of the id and the event name."""
    places = {value: place for place, value in reversed(candidates.values)}
    guessed = {"id": id.place, "event": places.get(guess.guess_name(candidates.message))}
    return {key: place for key, place in guessed.items() if place}


def _plain_hash(candidates: Candidates, secret: Secret) -> str | None:
    """A message if the sender uses one, since no other secret or setting would then help."""
    key, body = secret.reveal().encode(), candidates.message.request.body
    places = {one.data: one.place for one in candidates.signatures}
    algorithms = {search.ALGORITHMS[len(data)] for data in places if len(data) in search.ALGORITHMS}
    orders = (key, body), (body, key)
    for algorithm, separator, parts in product(algorithms, (b"", b".", b":"), orders):
        if place := places.get(hashlib.new(algorithm, separator.join(parts)).digest()):
            return (
                f"The secret is right, but {place} is a plain {algorithm.upper()} hash of it and "
                "the body, which Hookwell cannot verify.\nHave the sender use an HMAC. Or, to "
                'accept its requests unverified, give it a `path` and verify = "none" in '
                "hookwell.toml."
            )
    return None


def _what_was_tried(candidates: Candidates, searcher: search.Search, secret: Secret) -> str:
    tried = ["No scheme matches. Tried:", "- the secret as a token, as Basic, and as a JWT's key"]
    if places := dict.fromkeys(signature.place for signature in candidates.signatures):
        forms = dict.fromkeys(form.name for form in search.key_forms(secret))
        sizes = {len(signature.data) for signature in candidates.signatures}
        algorithms = [f"HMAC-{a.upper()}" for size, a in search.ALGORITHMS.items() if size in sizes]
        algorithms += ["Ed25519", "ECDSA"] * (max(sizes) >= 64)
        parts = [part.place for part in (*candidates.times(), *candidates.ids())]
        tried += [
            f"- signatures in {_first_few(list(places))}",
            f"- {', '.join(algorithms)}, with the secret {', '.join(forms)}",
            f"- {plural(searcher.tried, 'combination')} of the body, the method, the URL, "
            f"{_first_few(['the version label', *parts])}, in any order, with the usual separators"
            + ("" if searcher.complete else " (only the likeliest, as time ran out)"),
        ]
    else:
        tried.append(
            "- no HMAC or key pair: nothing in the request looks like a signature in hex or base64"
        )
    if any(value == MASK for _, value in candidates.values):
        tried.append(
            "Some of the request is masked. If it was imported, export it with --unmasked."
        )
    tried.append(
        "Check the secret, and set `public_url` if the URL may be signed. Or describe the sender "
        "by hand, as docs/senders.md shows."
    )
    return "\n".join(tried)


def _first_few(names: list[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ", ".join(names[:8]) + more
