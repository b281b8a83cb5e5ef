"""An HS256 JWT in a header or another place. One of its claims may be the body's hash."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hookwell.errors import UsageError
from hookwell.http_messages import Request
from hookwell.payload import jsontext
from hookwell.senders.definition import Definition
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection, expired, not_yet_valid
from hookwell.senders.schemes import jwt
from hookwell.senders.schemes.base import Forgery
from hookwell.senders.schemes.detached import DetachedScheme, altered, read_tolerance


class HeaderJwt(DetachedScheme):
    too_old = "an expired token"

    def __init__(self, sender: str, definition: Definition) -> None:
        self.covers_body = bool(definition.body_hash)
        # With no hash, the token is valid for any body, so it must be masked like a password.
        self.role = "signature" if self.covers_body else "credential"
        super().__init__(sender, definition)
        if definition.body_hash and not definition.body_hash.startswith("claim:"):
            raise UsageError('A token holds the hash in a claim: write body_hash = "claim:NAME".')
        self._hash_claim = (definition.body_hash or "").removeprefix("claim:")
        self.tolerance = read_tolerance(definition)
        self.checks = ("headers", "algorithm", "signature")
        self.checks += ("issuer",) if definition.issuer else ()
        self.checks += ("times",) if self.tolerance else ()

    def authenticate(self, message: Message, keyring: Keyring, now: float) -> Key:
        if not (text := self._token(message)):
            raise self.unsigned()
        if (claims := claims_of(text)) is None:
            problem = f"Its {self.where} is not a JWT: check whether a proxy changes it."
            raise Rejection("malformed", problem, "headers")
        token = text.encode()
        if (algorithm := jwt.tokens().algorithm(token)) != "HS256":
            raise jwt.wrong_algorithm(algorithm, self.title)
        key = self._matching_key(
            keyring.keys_for(self.sender),
            lambda secret: jwt.tokens().verified_payload(token, secret.reveal().encode()),
        )
        if self._hash_claim and claims.get(self._hash_claim) != body_hash(message):
            raise Rejection(
                "bad-signature",
                f"The body does not match the hash in the token's `{self._hash_claim}`: check "
                "whether a proxy changes the body.",
                "signature",
            )
        if (issuer := self.definition.issuer) and claims.get("iss") != issuer:
            raise jwt.wrong_issuer(claims.get("iss"), issuer)
        if self.tolerance:
            self._check_times(claims, self.tolerance, now)
        return key

    def _check_times(self, claims: dict[str, Any], tolerance: float, now: float) -> None:
        times = {n: claims[n] for n in ("iat", "nbf", "exp") if jwt.is_time(claims.get(n))}
        if not times.keys() & {"iat", "exp"}:
            raise Rejection(
                "missing-claim",
                'The token has no `exp` or `iat`: if it never does, write tolerance = "none" under '
                f"[senders.{self.sender}].",
                "times",
            )
        expires = times["exp"] if "exp" in times else times["iat"] + tolerance
        if now > expires + jwt.LEEWAY_EXPIRED:
            raise expired(now - expires)
        if (starts := max(times.get("iat", 0), times.get("nbf", 0))) > now + jwt.LEEWAY_AHEAD:
            raise not_yet_valid(starts - now)

    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        return self._signed(message, keys[0], now).request

    def _signed(self, message: Message, key: bytes | None, now: float, **changes: str) -> Message:
        claims = claims_of(self._token(message)) or {}  # A replay keeps its other claims.
        claims |= {"iss": self.definition.issuer} if self.definition.issuer else {}
        claims |= {self._hash_claim: body_hash(message)} if self._hash_claim else {}
        claims |= {"iat": int(now), "exp": int(now + self.tolerance)} if self.tolerance else {}
        token = jwt.tokens().sign(jsontext.dump(claims | changes).encode(), key).decode()
        return self.location.overwrite(message, self.definition.prefix + token)

    def _token(self, message: Message) -> str:
        return str(self.location.read(message) or "").removeprefix(self.definition.prefix).strip()

    def forgeries(self, new: Callable[[], Message], key: bytes, now: float) -> Iterator[Forgery]:
        if self.covers_body:
            fix = f"Compare the token's `{self._hash_claim}` with the SHA-256 of the raw body."
            yield Forgery("an altered payload", fix, altered(self._signed(new(), key, now)).request)
        fix = "Allow only the HS256 algorithm."
        yield Forgery("alg: none", fix, self._signed(new(), None, now).request)
        if issuer := self.definition.issuer:
            forged = self._signed(new(), key, now, iss="someone")
            yield Forgery("a wrong issuer", f"Require the issuer {issuer}.", forged.request)
        yield from super().forgeries(new, key, now)

    def key_bytes(self, secret: Secret) -> bytes:
        return jwt.shared_key(secret)


def body_hash(message: Message) -> str:
    return hashlib.sha256(message.request.body).hexdigest()


def claims_of(token: str) -> dict[str, Any] | None:
    """The claims, not verified, or None if this is not a JWT."""
    try:
        return dict(jwt.read_claims(jwt.tokens().unverified_payload(token.encode())).document)
    except (ValueError, Rejection):
        return None
