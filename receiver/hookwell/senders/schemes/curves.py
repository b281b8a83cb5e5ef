"""Ed25519 and ECDSA, through `cryptography`. That is slow to import, so import this on demand."""

from functools import lru_cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

Public = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey
_HASHES = {h.name: h for h in (hashes.SHA1(), hashes.SHA256(), hashes.SHA384(), hashes.SHA512())}


@lru_cache(64)
def load(kind: str, key: bytes) -> Public:
    """Load a public key from DER or, for Ed25519, from its 32 raw bytes. Raises ValueError."""
    if kind == "ed25519" and len(key) == 32:
        return ed25519.Ed25519PublicKey.from_public_bytes(key)
    try:
        loaded = serialization.load_der_public_key(key)
    except UnsupportedAlgorithm:
        raise ValueError from None
    if kind == "ed25519" and isinstance(loaded, ed25519.Ed25519PublicKey):
        return loaded
    if kind == "ecdsa" and isinstance(loaded, ec.EllipticCurvePublicKey):
        return loaded
    raise ValueError


def verifies(key: Public, signature: bytes, text: bytes, algorithm: str) -> bool:
    try:
        if isinstance(key, ed25519.Ed25519PublicKey):
            key.verify(signature, text)
        else:
            key.verify(signature, text, ec.ECDSA(_HASHES[algorithm]))
    except InvalidSignature:
        return False
    return True


def sign(kind: str, seed: bytes, text: bytes, algorithm: str) -> bytes:
    if kind == "ed25519":
        return ed25519.Ed25519PrivateKey.from_private_bytes(seed).sign(text)
    return _p256(seed).sign(text, ec.ECDSA(_HASHES[algorithm]))


def public_half(kind: str, seed: bytes) -> bytes:
    """The public key, in the form that `load` takes."""
    if kind == "ed25519":
        return ed25519.Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()
    form = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    return _p256(seed).public_key().public_bytes(*form)


def _p256(seed: bytes) -> ec.EllipticCurvePrivateKey:
    # Halving keeps the number below the curve's order.
    return ec.derive_private_key(int.from_bytes(seed) // 2 + 1, ec.SECP256R1())
