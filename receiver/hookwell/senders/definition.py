"""A sender as it is written in TOML, in the catalog and in the settings file alike."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Several = str | list[str]
"""One value, or a list of alternatives. The first one that the request has is used."""
Algorithm = Literal["sha1", "sha256", "sha384", "sha512"]
Encoding = Literal["hex", "base64", "base64url"]
TimeFormat = Literal["seconds", "milliseconds", "rfc3339"]
Success = Annotated[int, Meta(ge=200, le=299)]
Duration = Annotated[float, Meta(gt=0)] | str


def as_list(value: Several) -> list[str]:
    return [value] if isinstance(value, str) else value


class ExtraSignature(Struct, frozen=True, forbid_unknown_fields=True):
    """An older signature that the sender still adds. We add it too, but never verify with it."""

    header: str
    algorithm: Algorithm
    prefix: str = ""


class HandshakeDefinition(Struct, frozen=True, forbid_unknown_fields=True):
    when: Several
    """Conditions that must all hold. The place of the first one holds the challenge."""
    method: str | None = None
    signed: bool = True
    """If false, the request is stored as a probe, and is answered without being verified."""
    name: str = "(handshake)"
    token: str | None = None
    """The place of a token that must match the sender's `verify-token` secret, if it has one."""
    status: Success = 200
    body: str = ""
    json: dict[str, str | int] | None = None
    headers: dict[str, str] = {}
    hmac: str | None = None
    """The place whose HMAC `{hmac}` stands for in the answer."""
    hmac_label: str | None = None
    """If given, the key is derived from this label, so that no answer can sign a delivery."""


class ExtraCase(Struct, frozen=True, forbid_unknown_fields=True):
    """A sample that handlers tend to trip over, for `hookwell check`."""

    name: str
    sample: str
    fix: str


class Definition(Struct, frozen=True, forbid_unknown_fields=True):
    title: str | None = None
    like: str | None = None
    confirmed: Literal["library", "server", "documentation", "third parties"] | None = None
    source: str = ""
    """The library or server that confirmed it."""

    # Recognising it
    path: str | None = None
    recognise: Several = []
    requires: Several = []
    """Conditions that tell it apart from other senders with the same header."""

    # Its scheme
    verify: Literal["hmac", "ed25519", "ecdsa", "jwt", "token", "basic", "certificate", "none"] = (
        "hmac"
    )
    header: Several = []
    place: Several = []
    """Where the signature or token is, if not in a header."""
    algorithm: Algorithm = "sha256"
    encoding: Encoding = "hex"
    prefix: str = ""
    separator: str | None = None
    signed: str = "{body}"
    prehash: bool = False
    body_hash: str | None = None
    nonce: str | None = None
    timestamp: Several = []
    timestamp_format: TimeFormat = "seconds"
    tolerance: Duration = 300
    key: Literal["text", "base64", "hex"] = "text"
    key_prefix: str = ""
    key_name: str | None = None
    """What the sender calls the secret."""
    also_signs: list[ExtraSignature] = []
    issuer: str | None = None
    public_url: str | None = None
    endpoint_id: str | None = None
    variants: list[dict[str, Any]] = []
    """Other ways in which it signs. Each table has the keys that differ from those above."""
    mask: Several = []
    """Places that hold a credential, besides the token's own."""

    # What is extracted
    id: Several = []
    event: Several = []
    message: Several = []
    namespace: Several = []
    resource_type: Several = []
    resource: Several = []
    subscription: Several = []
    envelope: str = ""
    data: str | None = None
    volatile: Several = []
    repeats: bool | None = None
    """Equal requests with no id are separate events. By default, only if nothing is signed."""
    json_field: str = ""

    # Answering it
    answer: str | None = None
    handshakes: list[HandshakeDefinition] = []

    # Its retry policy
    timeout: Duration = 10
    retry_waits: tuple[Duration, ...] | None = None
    retries_assumed: bool = False
    retry_headers: dict[str, str] = {}

    # Imitating it
    content_type: str = "application/json"
    headers: dict[str, str] = {}
    all_headers: bool = False
    new_id: str = "{uuid}"
    event_separator: str = "."
    sample: str | None = None
    cases: list[ExtraCase] = []
