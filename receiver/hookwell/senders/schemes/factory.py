"""Building the scheme that a definition describes."""

import msgspec

from hookwell.errors import UsageError
from hookwell.senders import UNKNOWN
from hookwell.senders.definition import Definition
from hookwell.senders.schemes.base import Scheme
from hookwell.senders.schemes.detached import DetachedScheme
from hookwell.senders.schemes.header_jwt import HeaderJwt
from hookwell.senders.schemes.hmac import Hmac
from hookwell.senders.schemes.jwt import Jwt
from hookwell.senders.schemes.key_pair import KeyPair
from hookwell.senders.schemes.token import Basic, Token
from hookwell.senders.schemes.unsigned import Certificate, Unknown, Unsigned
from hookwell.senders.schemes.variants import Variants

_SCHEMES: dict[str, type[Scheme]] = {
    "hmac": Hmac,
    "ed25519": KeyPair,
    "ecdsa": KeyPair,
    "jwt": Jwt,
    "token": Token,
    "basic": Basic,
    "certificate": Certificate,
    "none": Unsigned,
}


def scheme_for(sender: str, definition: Definition) -> Scheme:
    if sender == UNKNOWN:
        return Unknown(sender, definition)
    if not definition.variants:
        return _single(sender, definition)
    base = msgspec.to_builtins(definition)
    try:
        definitions = [msgspec.convert(base | one, Definition) for one in definition.variants]
    except msgspec.ValidationError as error:
        raise UsageError(f"In `variants`: {error}. See docs/senders.md.") from None
    schemes = [_single(sender, one) for one in (definition, *definitions)]
    detached = [scheme for scheme in schemes if isinstance(scheme, DetachedScheme)]
    if detached != schemes:
        raise UsageError("With `variants`, each way of signing needs a `header` or a `place`.")
    return Variants(detached[0], detached[1:])


def _single(sender: str, definition: Definition) -> Scheme:
    if definition.verify == "basic" and not definition.header:
        definition = msgspec.structs.replace(definition, header="Authorization")
    if definition.verify == "jwt" and (definition.header or definition.place):
        return HeaderJwt(sender, definition)
    return _SCHEMES[definition.verify](sender, definition)
