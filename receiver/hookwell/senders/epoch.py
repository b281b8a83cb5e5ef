"""Epoch: the whole body is an HS256 JWT."""

import re
from contextlib import suppress
from typing import Any

import jwt

from hookwell.errors import UsageError
from hookwell.model import Request, Verification
from hookwell.payload import jsontext
from hookwell.senders import jws
from hookwell.senders.base import (
    Check,
    Rejection,
    Sender,
    as_label,
    as_message,
    content_id,
    expired,
    not_yet_valid,
    quoted,
    too_deep,
)
from hookwell.senders.keyring import EPOCH, GENERATED, Keyring, Secret

ISSUER = "epoch-fm-api"
LIFETIME = 300
LEEWAY_AHEAD = 60
LEEWAY_EXPIRED = 5
DEFAULT_SUBSCRIPTION = "hookwell-local"

# Our assumptions; docs/epoch.md lists them.
CONTENT_TYPE = "application/jwt"
RETRY_WAITS = (1, 2, 4)

_BOM = b"\xef\xbb\xbf"
_TOKEN_START = re.compile(rb"[\w-]+\.")


class Epoch(Sender):
    name = EPOCH
    title = "Epoch"
    timeout = 10
    retry_waits = RETRY_WAITS
    tolerance = LIFETIME
    checks = (
        Check("Format", "The body is a JWT.", ("unsigned", "malformed")),
        Check("Algorithm", "HS256.", ("wrong-algorithm",)),
        Check("Signature", "It matches the secret.", ("bad-signature", "old-secret")),
        Check("Claims", "sub, iss, iat and exp are there.", ("missing-claim",)),
        Check("Issuer", f"{ISSUER}.", ("wrong-issuer",)),
        Check("Subject", "The subscription is admitted.", ("wrong-subject",)),
        Check("Times", "It was valid when it arrived.", ("expired", "not-yet-valid")),
    )

    def verify(self, request: Request, keyring: Keyring, now: float) -> Verification:
        token = _token(request)
        text: str | None = None
        claims: dict[str, Any] = {}
        try:
            # With one secret there is nothing to choose, and one decoding does it all.
            if keyring.with_own_secret:
                text, claims = _read_unverified(token)
            key = keyring.key(EPOCH, as_label(claims.get("sub")))
            payload = jws.verified_payload(token, key.secret) if key else None
            if payload is None:
                text, claims = _read_unverified(token)
                raise self._diagnose(token, as_label(claims.get("sub")), keyring)
            text, claims = _read_claims(payload)
            _check_claims(claims, keyring, now)
        except Rejection as rejection:
            if text is None:
                return rejection.mark(_identify_other(token))
            return rejection.mark(_identify(text, claims))
        return _identify(text, claims)

    def _diagnose(self, token: bytes, subscription: str, keyring: Keyring) -> Rejection:
        """Why a well-formed token did not verify."""
        algorithm = jws.algorithm(token)
        if algorithm != "HS256":
            return Rejection(
                "wrong-algorithm",
                f"The token's algorithm is {quoted(algorithm)}, and Epoch signs only with HS256: "
                "treat it as forged, or fix the program that signed it.",
            )
        key = keyring.key(EPOCH, subscription)
        for other in keyring.keys.values():
            if other.sender != EPOCH:
                continue
            if other is not key and jws.verified_payload(token, other.secret) is not None:
                if key and not other.subscription:  # The shared secret no longer covers it.
                    return self.old_secret(key)
                return Rejection(
                    "wrong-subject",
                    f"It names subscription {quoted(subscription)} but was signed with the secret "
                    f"of {quoted(other.subscription)}: if the two share that secret, run "
                    f"{self.secret_command(subscription)}.",
                )
            if any(jws.verified_payload(token, secret) is not None for secret in other.retired):
                return self.old_secret(other)
        return self.bad_signature(key)

    def draft(self, payload: str) -> Request:
        given = jsontext.parse_exact(payload)
        if not isinstance(given, dict):
            raise UsageError("An Epoch payload must be a JSON object: a notification or claims.")
        claims = given if given.keys() & {"notification", "iss"} else {"notification": given}
        notification = claims.get("notification")
        if isinstance(notification, dict) and "id" not in notification:
            claims = claims | {"notification": {"id": self.new_id(), **notification}}
        return super().draft(jsontext.dump(claims)).with_headers({"Content-Type": CONTENT_TYPE})

    def identity(self, draft: Request) -> tuple[str, str]:
        try:
            finding = _identify(*_read_claims(draft.body))
        except Rejection as rejection:
            raise UsageError(rejection.explanation) from None
        return finding.id, finding.name

    def label(self, draft: Request, *, id: str | None = None, name: str | None = None) -> Request:
        claims = jsontext.parse_exact(draft.body.decode())
        for path, value in ((["id"], id), (["data", "event"], name)):
            if value is not None:
                jsontext.assign(claims, ["notification", *path], value)
        return draft.with_body(jsontext.dump(claims).encode())

    def sign(self, draft: Request, keyring: Keyring, now: float) -> Request:
        claims = jsontext.parse_body(draft.body)
        if not isinstance(claims, dict):
            raise UsageError("An Epoch payload must be a JSON object of claims.")
        subscription = str(claims.get("sub") or default_subscription(keyring))
        key = keyring.key(EPOCH, subscription)
        assert key, "callers ensure a secret before they sign"
        return draft.with_body(mint(claims | standard_claims(subscription, now), key.secret))

    def unsign(self, request: Request) -> Request:
        return request.with_body(jws.unverified_payload(_token(request)))

    def key_bytes(self, secret: Secret) -> bytes:
        try:
            return jws.prepare_key(secret.reveal())
        except jwt.InvalidKeyError:
            raise ValueError("it looks like a public key or a JWK, not an HMAC secret") from None


def standard_claims(subscription: str, now: float) -> dict[str, Any]:
    return {"sub": subscription, "iss": ISSUER, "iat": int(now), "exp": int(now) + LIFETIME}


def mint(claims: dict[str, Any], secret: Secret | None) -> bytes:
    """A token with exactly these claims. Without a secret, its algorithm is `none`."""
    return jws.sign(jsontext.dump(claims).encode(), secret)


def default_subscription(keyring: Keyring) -> str:
    """The subscription to sign for when none is named: the one the user most likely means."""
    if keyring.subscriptions:
        return keyring.subscriptions[0]
    shared = keyring.key(EPOCH)
    if keyring.with_own_secret and (shared is None or shared.origin == GENERATED):
        return keyring.with_own_secret[-1]
    return DEFAULT_SUBSCRIPTION


def _token(request: Request) -> bytes:
    return request.body.removeprefix(_BOM).strip()


def _read_unverified(token: bytes) -> tuple[str, dict[str, Any]]:
    try:
        return _read_claims(jws.unverified_payload(token))
    except jwt.InvalidTokenError as error:
        if token.startswith((b"{", b"[")):
            raise Rejection(
                "unsigned",
                "The body is plain JSON with no signature that Hookwell knows: sign it "
                "(`hookwell send FILE` does), or start with --accept-unverified to keep it.",
            ) from None
        detail = f" ({as_message(str(error))})" if _TOKEN_START.match(token) else ""
        raise Rejection(
            "malformed",
            f"The body is {'not a JWT' if token else 'empty'}{detail}: "
            "send the token alone, as the whole body.",
        ) from None


def _read_claims(payload: bytes) -> tuple[str, dict[str, Any]]:
    try:
        text = payload.decode()
        claims = jsontext.parse(text)
    except jsontext.TooDeep:
        raise too_deep() from None
    except ValueError:
        claims = None
    if type(claims) is not dict:
        raise Rejection(
            "malformed", "The token's payload is not a JSON object: fix the program that signed it."
        )
    return text, claims


def _check_claims(claims: dict[str, Any], keyring: Keyring, now: float) -> None:
    # The times are ours to judge, not PyJWT's: a recovery judges them as of the arrival.
    subject, issuer = claims.get("sub"), claims.get("iss")
    issued, expires = _time(claims, "iat"), _time(claims, "exp")
    if not subject or type(subject) is not str:
        raise _missing("sub", "subscription id")
    if issuer is None:
        raise _missing("iss", "issuer")
    if issuer != ISSUER:
        raise Rejection(
            "wrong-issuer",
            f"Its issuer is {quoted(issuer)}, not {ISSUER}: find out what else has this secret.",
        )
    admitted = keyring.subscriptions
    if admitted and subject not in admitted and subject not in keyring.with_own_secret:
        raise Rejection(
            "wrong-subject",
            f"It is for subscription {quoted(subject)}, not {' or '.join(admitted)}: "
            "add it with --subscription if it is yours.",
        )
    if now > expires + LEEWAY_EXPIRED:
        raise expired(now - expires)
    starts = max(issued, _time(claims, "nbf")) if "nbf" in claims else issued
    if starts > now + LEEWAY_AHEAD:
        raise not_yet_valid(starts - now)


def _time(claims: dict[str, Any], name: str) -> float:
    value: float = claims.get(name, "")
    if type(value) not in (int, float) or not abs(value) < 1e18:  # NaN fails this too.
        raise _missing(name, "number of seconds")
    return value


def _missing(claim: str, what: str) -> Rejection:
    return Rejection(
        "missing-claim",
        f"The token has no {what} in `{claim}`, which Epoch always sends: "
        "fix the program that signed it.",
    )


def _identify(text: str, claims: dict[str, Any]) -> Verification:
    subscription = as_label(claims.get("sub"))
    notification = claims.get("notification")
    if type(notification) is not dict:
        id, name = _timeless_id(claims), "(no notification)"
        return Verification(EPOCH, id, name, subscription=subscription, payload=text)
    return Verification(
        EPOCH,
        as_label(notification.get("id")) or _timeless_id(claims),
        event_name(notification),
        as_message(notification.get("message")),
        as_label(notification.get("namespace")),
        as_label(notification.get("resource_type")),
        as_label(notification.get("resource_id")),
        subscription,
        text,
    )


def event_name(notification: dict[str, Any]) -> str:
    """`data.event`, which only status notifications have, or else `resource_type/namespace`."""
    data = notification.get("data")
    if type(data) is dict and (name := as_label(data.get("event"))):
        return name
    return "/".join(
        as_label(notification.get(key)) or "-" for key in ("resource_type", "namespace")
    )


def _timeless_id(claims: dict[str, Any]) -> str:
    """An id that stays the same when a retry is signed afresh."""
    lasting = {name: value for name, value in claims.items() if name not in ("iat", "exp", "nbf")}
    return content_id(jsontext.dump(lasting).encode())


def _identify_other(body: bytes) -> Verification:
    """As much as can be said of a body that is no readable token."""
    finding = Verification("unknown", content_id(body), "(unreadable)")
    with suppress(ValueError):
        text = body.decode()
        document = jsontext.parse(text)
        finding.name, finding.payload = "(plain JSON)", text
        if type(document) is dict:
            if "notification" in document:
                return _identify(text, document)
            data = document.get("data")
            if "resource_type" in document or (type(data) is dict and "event" in data):
                return _identify(text, {"notification": document})
            finding.id = as_label(document.get("id")) or finding.id
            finding.name = as_label(document.get("type") or document.get("event")) or finding.name
            finding.message = as_message(document.get("message"))
    return finding


SENDER = Epoch()
