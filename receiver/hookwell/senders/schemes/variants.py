"""A sender that signs in several ways. A request needs to verify in only one."""

from collections.abc import Callable, Iterator, Sequence

from hookwell.http_messages import Request
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes.base import Forgery, Scheme
from hookwell.senders.schemes.detached import DetachedScheme


class Variants(Scheme):
    """Its keys are secrets as they were entered, since each variant reads them in its own way."""

    def __init__(self, default: DetachedScheme, others: Sequence[DetachedScheme]) -> None:
        super().__init__(default.sender, default.definition)
        self._default, self._others = default, others
        self.checks, self.places, self.tolerance = default.checks, default.places, default.tolerance
        self.covers_body, self.signs_url = default.covers_body, default.signs_url
        self.key_pair, self.too_old = default.key_pair, default.too_old
        self.proof = " ".join(dict.fromkeys(one.proof for one in (default, *others)))

    def verify(self, message: Message, keyring: Keyring, now: float) -> tuple[Key | None, Scheme]:
        self.decode(message)
        rejections = []
        for variant in self._offered(message):
            try:
                return variant.authenticate(message, keyring, now), variant
            except Rejection as rejection:
                rejections.append(rejection.with_checks(variant.checks))
        raise max(rejections, key=lambda one: (one.signature_matched, one.check == "signature"))

    def _offered(self, message: Message) -> list[DetachedScheme]:
        """The variants that the request uses. The default comes last, as newer ones prove more."""
        others = [variant for variant in self._others if variant.is_offered(message)]
        return (
            [*others, self._default] if not others or self._default.is_offered(message) else others
        )

    def variant(self, secret: Secret, original: Message | None = None) -> Scheme:
        """The variant that signed the original, or else the first that can use the secret."""
        offered = self._offered(original) if original else []
        for variant in offered:
            if original and variant.was_signed_with(original, secret):
                return variant
        usable = [
            one for one in (*offered[::-1], self._default, *self._others) if one.takes(secret)
        ]
        return min(usable, key=lambda one: not one.is_configured, default=self._default)

    def key_bytes(self, secret: Secret) -> bytes:
        self.variant(secret).key_bytes(secret)
        return secret.reveal().encode()

    def sign(self, message: Message, keys: Sequence[bytes], now: float) -> Request:
        variant = self.variant(secret := Secret(keys[0].decode()))
        return variant.sign(message, [variant.key_bytes(secret)], now)

    def forgeries(self, new: Callable[[], Message], key: bytes, now: float) -> Iterator[Forgery]:
        variant = self.variant(secret := Secret(key.decode()))
        return variant.forgeries(new, variant.key_bytes(secret), now)

    def is_offered(self, message: Message) -> bool:
        return self._default.is_offered(message)

    def generate_secret(self) -> Secret:
        return self._default.generate_secret()

    def can_sign(self, secret: Secret) -> bool:
        return self.variant(secret).can_sign(secret)

    def public_key(self, secret: Secret) -> str | None:
        return self.variant(secret).public_key(secret)
