"""HS256 tokens through PyJWT, with two of its costs per token taken out.

PyJWT imports `cryptography`, which is slow, so reach this through `jwt.tokens()`.
"""

import binascii
from functools import lru_cache

import jwt
from jwt.algorithms import HMACAlgorithm
from jwt.utils import base64url_encode, force_bytes

_SWAP_ALPHABETS = bytes.maketrans(b"-_+/", b"+/-_")


class _HS256(HMACAlgorithm):
    """A key is vetted when it is entered, not on every token. Its length is up to the sender."""

    def prepare_key(self, key: str | bytes) -> bytes:
        return force_bytes(key)

    def check_key_length(self, key: bytes) -> None:
        return None


class _Jws(jwt.PyJWS):
    @staticmethod
    def _decode_base64url_segment(segment: bytes, name: str) -> bytes:
        # PyJWT checks each character in Python, and then that the segment encodes back to itself.
        # The second check implies the first, which would double the time to verify a delivery. No
        # public option skips it. If PyJWT renames this method, we only get slower.
        standard = segment.translate(_SWAP_ALPHABETS)
        try:
            decoded = binascii.a2b_base64(standard + b"==")
            if binascii.b2a_base64(decoded).rstrip(b"=\n") == standard:
                return decoded
        except binascii.Error:
            pass
        return jwt.PyJWS._decode_base64url_segment(segment, name)


_hs256 = _HS256(HMACAlgorithm.SHA256)
_jws = _Jws(algorithms=["none"])
_jws.register_algorithm("HS256", _hs256)


@lru_cache(64)
def _jwk(key: bytes) -> jwt.PyJWK:
    """PyJWT deprecates bare keys."""
    jwk = jwt.PyJWK({"kty": "oct", "alg": "HS256", "k": base64url_encode(key).decode()})
    jwk.Algorithm = _hs256
    return jwk


class Tokens:
    def verified_payload(self, token: bytes, key: bytes) -> bytes | None:
        try:
            payload: bytes = _jws.decode_complete(token, _jwk(key), ["HS256"])["payload"]
        except jwt.InvalidTokenError:
            return None
        return payload

    def unverified_payload(self, token: bytes) -> bytes:
        """Raises ValueError if it is not a JWT."""
        try:
            payload: bytes = _jws.decode(token, options={"verify_signature": False})
        except jwt.InvalidTokenError as error:
            raise ValueError(error) from None
        return payload

    def algorithm(self, token: bytes) -> object:
        return _jws.get_unverified_header(token).get("alg")

    def sign(self, payload: bytes, key: bytes | None) -> bytes:
        if key is None:
            return _jws.encode(payload, "", "none").encode()
        return _jws.encode(payload, _jwk(key), "HS256").encode()
