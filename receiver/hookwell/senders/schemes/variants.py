"""A sender that signs in several ways, of which any one verifies."""

from collections.abc import Callable, Iterator, Sequence

from hookwell.model import Request
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.message import Message
from hookwell.senders.rejection import Rejection
from hookwell.senders.schemes.base import Forgery, Scheme
from hookwell.senders.schemes.detached import DetachedScheme


class Variants(Scheme):
    """Its keys are secrets as they were entered, since each variant reads them in its own way."""

    def __init__(self, usual: DetachedScheme, others: Sequence[DetachedScheme]) -> None:
        super().__init__(usual.sender, usual.definition)
        self._usual, self._others = usual, others
        self.checks, self.places, self.tolerance = usual.checks, usual.places, usual.tolerance
        self.covers_body, self.signs_url = usual.covers_body, usual.signs_url
        self.key_pair, self.too_old = usual.key_pair, usual.too_old
        self.proof = " ".join(dict.fromkeys(one.proof for one in (usual, *others)))

    def verify(self, message: Message, keyring: Keyring, now: float) -> tuple[Key | None, Scheme]:
        self.decode(message)
        rejections = []
        for variant in self._offered(message):
            try:
                return variant.authenticate(message, keyring, now), variant
            except Rejection as rejection:
                rejections.append(rejection.by(variant.checks))
        raise max(rejections, key=lambda one: (one.knows_the_secret, one.check == "signature"))

    def _offered(self, message: Message) -> list[DetachedScheme]:
        """The others go first, as a sender's newer ways prove more."""
        others = [variant for variant in self._others if variant.is_offered(message)]
        return [*others, self._usual] if not others or self._usual.is_offered(message) else others

    def variant(self, secret: Secret, original: Message | None = None) -> Scheme:
        """The one in which this secret signed the original, or else the first that can use it."""
        offered = self._offered(original) if original else []
        for variant in offered:
            if original and variant.was_signed_with(original, secret):
                return variant
        able = [one for one in (*offered[::-1], self._usual, *self._others) if one.takes(secret)]
        return min(able, key=lambda one: not one.is_configured, default=self._usual)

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
        return self._usual.is_offered(message)

    def generate_secret(self) -> Secret:
        return self._usual.generate_secret()

    def can_sign(self, secret: Secret) -> bool:
        return self.variant(secret).can_sign(secret)

    def public_key(self, secret: Secret) -> str | None:
        return self.variant(secret).public_key(secret)
