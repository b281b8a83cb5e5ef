"""Why a signature did not match, found by trying what may have gone wrong."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from hookwell.http_messages import Request
from hookwell.payload import jsontext
from hookwell.render.mask import mask_url
from hookwell.render.text import printable
from hookwell.senders.catalog import Catalog
from hookwell.senders.definition import as_list
from hookwell.senders.keyring import GENERATED, Key, Keyring, Secret
from hookwell.senders.learning import search
from hookwell.senders.learning.candidates import Candidates
from hookwell.senders.learning.search import KeyForm
from hookwell.senders.message import Message
from hookwell.senders.recogniser import decode_message
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes import jwt
from hookwell.senders.sender import Sender
from hookwell.senders.verifier import inflate

_SECONDS = 0.2
_MAX_BODY = 2**30
_MAX_RESERIALISED = 2**20
_LAYOUTS = ((None, (",", ":")), (None, None), (2, None), (4, None))


def explain(request: Request, sender: str, senders: Catalog, keyring: Keyring) -> str | None:
    """A sentence on why this sender's stored request is a `bad-signature`, if we can tell."""
    if sender not in senders:
        return None
    with suppress(Rejection):
        causes = _causes(inflate(request, _MAX_BODY), senders[sender], senders, keyring)
        return next(map(printable, causes), None)
    return None


def _causes(request: Request, sender: Sender, senders: Catalog, keyring: Keyring) -> Iterator[str]:
    def signed(request: Request, secret: Secret) -> bool:
        message = Message(request, None, sender.definition.json_field)
        return sender.scheme.was_signed_with(message, secret)

    own = [key for key in keyring.keys if key.sender == sender.name and key.origin != GENERATED]
    tried = {key.secret for key in own}
    for key in keyring.keys:
        if key.secret not in tried and signed(request, key.secret):
            yield (
                f"It matches your {_describe(key, senders)}. If that is {sender.title}'s too, "
                f"enter it with {sender.scheme.secret_command()}."
            )
        tried.add(key.secret)
    for change, body in _original_bodies(request.body):
        if any(signed(request.with_body(body), key.secret) for key in own):
            yield f"It matches the body before {change}: a proxy must pass the body on unchanged."
    for secret in dict.fromkeys(key.secret for key in own):
        yield from _other_schemes(request, sender, secret, senders.public_url)


def _describe(key: Key, senders: Catalog) -> str:
    title = senders[key.sender].title if key.sender in senders else key.sender
    return f"{title} secret" + ("" if key.label == key.sender else f" ({key.label})")


def _original_bodies(body: bytes) -> Iterator[tuple[str, bytes]]:
    """What the body may have been when it was signed."""
    if len(body) > _MAX_RESERIALISED:
        return
    unix = body.replace(b"\r\n", b"\n")
    bodies = {
        body.rstrip(): "white space was added at its end",
        body + b"\n": "it lost its last newline",
        unix: "its line ends were changed",
        unix.replace(b"\n", b"\r\n"): "its line ends were changed",
    }
    with suppress(ValueError, RecursionError):
        document = json.loads(body)
        texts = [jsontext.dump(jsontext.parse_exact(body.decode()))]
        for (indent, marks), sort, escape in product(_LAYOUTS, (False, True), (False, True)):
            write = json.JSONEncoder(
                ensure_ascii=escape, sort_keys=sort, indent=indent, separators=marks
            )
            texts.append(write.encode(document))
        texts += [text.replace("/", "\\/") for text in texts[:3]]  # As PHP writes it.
        for text in texts:
            bodies.setdefault(text.encode(errors="replace"), "it was re-serialised")
    yield from ((change, original) for original, change in bodies.items() if original != body)


def _other_schemes(
    request: Request, sender: Sender, secret: Secret, public_url: str | None
) -> Iterator[str]:
    definition, forms = sender.definition, [*search.key_forms(secret), *_mangled_forms(secret)]
    if definition.verify == "jwt":
        yield from _jwt_key_forms(request, sender, forms[1:])
        return
    candidates = Candidates(
        decode_message(request, definition.json_field), definition.public_url or public_url
    )
    places = {str(place).lower() for place in sender.scheme.places}
    signatures = [
        signature for signature in candidates.signatures if signature.place.lower() in places
    ]
    is_form = bool(
        candidates.message.payload and candidates.message.payload.format.startswith("form")
    )
    for match in search.Search(candidates).matches(
        search.hmac_matchers(forms, signatures), _SECONDS
    ):
        if differences := list(_differences(match, sender, is_form)):
            yield " ".join(differences)
        return


def _mangled_forms(secret: Secret) -> Iterator[KeyForm]:
    """Ways in which a secret is changed by copying and pasting."""
    text = secret.reveal()
    yield KeyForm("followed by a newline", f"{text}\n".encode(), {"key": "mangled"})
    yield KeyForm("followed by CRLF", f"{text}\r\n".encode(), {"key": "mangled"})
    yield KeyForm("in quotes", f'"{text}"'.encode(), {"key": "mangled"})
    if (bare := text.strip("\"'")) != text:
        yield KeyForm("without its quotes", bare.encode(), {"key": "mangled"})
    if rest := text.partition("_")[2]:
        yield KeyForm("without its prefix", rest.encode(), {"key": "mangled"})


def _jwt_key_forms(request: Request, sender: Sender, forms: list[KeyForm]) -> Iterator[str]:
    values = (str(place.read(Message(request)) or "") for place in sender.scheme.places)
    token = next(values, "").removeprefix(sender.definition.prefix).encode() or request.body
    for form in forms:
        if jwt.tokens().verified_payload(token.strip(), form.key) is not None:
            yield f"It matches if the secret is {form.name}."


def _differences(match: search.Match, sender: Sender, is_form: bool) -> Iterator[str]:
    definition, form = sender.definition, match.matcher.form
    if form.settings.get("key", "text") != definition.key:
        yield f"It matches if the secret is {form.name}."
    if (algorithm := match.matcher.settings["algorithm"]) != definition.algorithm:
        yield f"It is signed with {algorithm}, where {sender.title} uses {definition.algorithm}."
    if (match.signature.encoding == "hex") != (definition.encoding == "hex"):
        yield f"Its signature is in {match.signature.encoding}, not {definition.encoding}."
    for part in match.parts:
        if part.template == "{url}" and part.place:
            url = mask_url(part.place, sender.scheme.proof)
            yield f"It was signed for {url}: set `public_url` in hookwell.toml."
    names = {f"{{{place}}}".lower(): "{id}" for place in as_list(definition.id)}
    names = {part.template: names.get(part.template.lower(), part.template) for part in match.parts}
    signed = match.template(names)
    # With no form to read, `{payload}` is the body, and `{fields}` is the body or nothing.
    expected = (re.sub(r"\{(payload|fields)\}", body, definition.signed) for body in ("{body}", ""))
    if signed not in (definition.signed, *(() if is_form else expected)):
        yield f"It signs {jsontext.dump(signed)}, not {jsontext.dump(definition.signed)}."
