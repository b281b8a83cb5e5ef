"""The whole body is an HS256 JWT, whose `sub` is a subscription."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from hookwell.errors import UsageError
from hookwell.http_messages import Request
from hookwell.payload import jsontext, paths
from hookwell.payload.formats import Payload
from hookwell.render.units import parse_duration
from hookwell.senders.definition import Definition
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.labels import as_label, as_message, quoted
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection, expired, not_yet_valid, too_deep
from hookwell.senders.schemes.base import Forgery, Scheme

if TYPE_CHECKING:
    from hookwell.senders.schemes.jws import Tokens

LEEWAY_AHEAD = 60
LEEWAY_EXPIRED = 5

_PUBLIC_KEY = re.compile(r'----+ ?BEGIN|^(ssh|ecdsa-sha2)-|"kty"')
_BOM = b"\xef\xbb\xbf"
# The start of a JSON object in base64, up to the first dot.
_TOKEN_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+e(?:y[AIJ]|w[o0k])[\w-]{5,}+\.")


@cache
def tokens() -> "Tokens":
    from hookwell.senders.schemes.jws import Tokens

    return Tokens()


class Jwt(Scheme):
    checks = ("format", "algorithm", "signature", "claims", "issuer", "subject", "times")
    too_old = "an expired token"

    def __init__(self, sender: str, definition: Definition) -> None:
        super().__init__(sender, definition)
        if not definition.issuer:
            raise UsageError('A token has an issuer: add issuer = "NAME".')
        self.issuer = definition.issuer
        self.tolerance = self._lifetime = int(parse_duration(str(definition.tolerance)))

    def recognises(self, request: Request) -> bool:
        looks_like_one = _TOKEN_START.match(request.body)
        return bool(looks_like_one or request.header("Content-Type") == "application/jwt")

    def decode(self, message: Message) -> None:
        token = _token(message.request)
        try:
            message.payload = read_claims(tokens().unverified_payload(token))
        except ValueError as error:
            detail = f" ({as_message(str(error))})" if _TOKEN_START.match(token) else ""
            raise Rejection(
                "malformed",
                f"The body is {'not a JWT' if token else 'empty'}{detail}: "
                "send the token alone, as the whole body.",
                "format",
            ) from None

    def verify(self, message: Message, keyring: Keyring, now: float) -> tuple[Key | None, Scheme]:
        token, subject = _token(message.request), ""
        # Unless the secret depends on the subscription, the token is decoded only once.
        if keyring.own_subscriptions(self.sender):
            self.decode(message)
            subject = as_label(message.document.get("sub"))
        for key in keyring.keys_for(self.sender, subject):
            if (
                claims := tokens().verified_payload(token, key.secret.reveal().encode())
            ) is not None:
                message.payload = message.payload or read_claims(claims)
                self._check_claims(message.payload.document, keyring, now)
                return key, self
        if message.payload is None:
            self.decode(message)
        raise self._diagnose(token, as_label(message.document.get("sub")), keyring)

    def _diagnose(self, token: bytes, subject: str, keyring: Keyring) -> Rejection:
        """Why a well-formed token did not verify."""

        def fits(secret: Secret) -> bool:
            return tokens().verified_payload(token, secret.reveal().encode()) is not None

        if (algorithm := tokens().algorithm(token)) != "HS256":
            return wrong_algorithm(algorithm, self.title)
        keys = keyring.keys_for(self.sender, subject)
        for other in keyring.keys:
            if other.sender != self.sender:
                continue
            if other not in keys and fits(other.secret):
                if not other.subscription:  # The shared secret no longer covers it.
                    return self.old_secret(keys)
                return Rejection(
                    "wrong-subject",
                    f"It names subscription {quoted(subject)} but was signed with the secret of "
                    f"{quoted(other.subscription)}: if the two share that secret, run "
                    f"{self.secret_command(subject)}.",
                    "signature",
                )
            if any(fits(secret) for secret in other.retired):
                return self.old_secret(keys or [other])
        return self.bad_signature(keys)

    def _check_claims(self, claims: dict[str, Any], keyring: Keyring, now: float) -> None:
        # PyJWT checks times against the clock, and a recovery must check them as of the arrival.
        subject, issuer = claims.get("sub"), claims.get("iss")
        issued, expires = self._time(claims, "iat"), self._time(claims, "exp")
        starts = max(issued, self._time(claims, "nbf")) if "nbf" in claims else issued
        if not subject or type(subject) is not str:
            raise self._missing("sub", "subscription id")
        if issuer is None:
            raise self._missing("iss", "issuer")
        if issuer != self.issuer:
            raise wrong_issuer(issuer, self.issuer)
        if (admitted := keyring.subscriptions) and not keyring.admits(self.sender, subject):
            raise Rejection(
                "wrong-subject",
                f"It is for subscription {quoted(subject)}, not {' or '.join(admitted)}: "
                "add it with --subscription if it is yours.",
                "subject",
            )
        if now > expires + LEEWAY_EXPIRED:
            raise expired(now - expires)
        if starts > now + LEEWAY_AHEAD:
            raise not_yet_valid(starts - now)

    def _time(self, claims: dict[str, Any], name: str) -> float:
        value: float = claims.get(name, "")
        if not is_time(value):
            raise self._missing(name, "number of seconds")
        return value

    def _missing(self, claim: str, what: str) -> Rejection:
        return Rejection(
            "missing-claim",
            f"The token has no {what} in `{claim}`, which {self.title} always sends: "
            "fix the program that signed it.",
            "claims",
        )

    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        return message.request.with_body(
            tokens().sign(self._claims(message, now).encode(), keys[0])
        )

    def _claims(self, message: Message, now: float) -> str:
        if message.payload is None or type(message.document) is not dict:
            raise UsageError(f"A payload for {self.title} must be a JSON object.")
        fresh = {"iss": self.issuer, "iat": int(now), "exp": int(now) + self._lifetime}
        return paths.update(message.payload.text, fresh)

    def forgeries(self, new: Callable[[], Message], key: bytes, now: float) -> Iterator[Forgery]:
        def token(signing_key: bytes | None = key, **changes: Any) -> Request:
            draft = new()
            claims = jsontext.parse_exact(self._claims(draft, now)) | changes
            text = jsontext.dump_exact({name: v for name, v in claims.items() if v is not None})
            return draft.request.with_body(tokens().sign(text.encode(), signing_key))

        draft = new()
        claims = self._claims(draft, now)
        signature = tokens().sign(claims.encode(), key).rpartition(b".")[2]
        altered = tokens().sign(paths.update(claims, {"altered": True}).encode(), key)
        altered = altered.rpartition(b".")[0] + b"." + signature
        fix = "Verify the signature over the whole body, exactly as it came."
        yield Forgery("an altered payload", fix, draft.request.with_body(altered))
        yield Forgery("alg: none", "Allow only the HS256 algorithm.", token(None))
        yield Forgery("a wrong issuer", f"Require the issuer {self.issuer}.", token(iss="someone"))
        fix = "Require `sub` to be your subscription's id."
        yield Forgery("a wrong subject", fix, token(sub="another-subscription"))
        fix = "Older PyJWTs let subject= pass with no `sub`: add options={'require': ['sub']}."
        yield Forgery("a missing subject", fix, token(sub=None))

    def key_bytes(self, secret: Secret) -> bytes:
        return shared_key(secret)


def shared_key(secret: Secret) -> bytes:
    if _PUBLIC_KEY.search(secret.reveal()):
        raise ValueError("it looks like a public key or a JWK, not an HMAC secret")
    return secret.reveal().encode()


def is_time(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e18  # NaN fails this too.


def wrong_algorithm(algorithm: object, title: str) -> Rejection:
    return Rejection(
        "wrong-algorithm",
        f"The token's algorithm is {quoted(algorithm)}, and {title} signs only with HS256: "
        "treat it as forged, or fix the program that signed it.",
        "algorithm",
    )


def wrong_issuer(issuer: object, expected: str) -> Rejection:
    problem = f"Its issuer is {quoted(issuer)}, not {expected}: find out what else has this secret."
    return Rejection("wrong-issuer", problem, "issuer")


def _token(request: Request) -> bytes:
    return request.body.removeprefix(_BOM).strip()


def read_claims(payload: bytes) -> Payload:
    try:
        text = payload.decode()
        claims = jsontext.parse(text)
    except jsontext.TooDeep:
        raise too_deep() from None
    except ValueError:
        claims = None
    if type(claims) is not dict:
        problem = "The token's payload is not a JSON object: fix the program that signed it."
        raise Rejection("malformed", problem, "format")
    return Payload("json", text, claims)
