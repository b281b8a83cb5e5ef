"""A sender as it is written in TOML, in the catalog and in the settings file alike."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Several = str | list[str]
"""One value, or alternatives of which the first that is there counts."""
Algorithm = Literal["sha1", "sha256", "sha384", "sha512"]
Duration = Annotated[float, Meta(gt=0)] | str


def as_list(value: Several) -> list[str]:
    return [value] if isinstance(value, str) else value


class ExtraSignature(Struct, frozen=True, forbid_unknown_fields=True):
    """An older signature that the sender still writes, and that we write but never trust."""

    header: str
    algorithm: Algorithm
    prefix: str = ""


class HandshakeDefinition(Struct, frozen=True, forbid_unknown_fields=True):
    when: str
    """The place whose presence makes a request this handshake."""
    equals: str | None = None
    signed: bool = True
    """If not, it is a probe, and is answered whatever its signature."""
    name: str = "(handshake)"
    body: str = ""
    headers: dict[str, str] = {}
    hmac: str | None = None
    """The place whose HMAC `{hmac}` stands for in the answer."""
    hmac_label: str | None = None
    """The key for that is the HMAC of this text, so that no answer is a delivery's signature."""


class ExtraCase(Struct, frozen=True, forbid_unknown_fields=True):
    """A sample that handlers tend to trip over, for `hookwell check`."""

    name: str
    sample: str
    fix: str


class Definition(Struct, frozen=True, forbid_unknown_fields=True):
    title: str | None = None
    like: str | None = None

    # Recognising it
    path: str | None = None
    recognise: Several = []

    # Its scheme
    verify: Literal["hmac", "jwt", "none"] = "hmac"
    header: Several = []
    algorithm: Algorithm = "sha256"
    encoding: Literal["hex", "base64"] = "hex"
    prefix: str = ""
    signed: str = "{body}"
    timestamp: Several = []
    tolerance: Duration = 300
    key: Literal["text", "base64"] = "text"
    key_prefix: str = ""
    also_signs: list[ExtraSignature] = []
    issuer: str | None = None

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
    json_field: str = ""

    # Answering it
    answer: str | None = None
    handshakes: list[HandshakeDefinition] = []

    # Its retry policy
    timeout: Duration = 10
    retry_waits: tuple[Duration, ...] | None = None
    retries_assumed: bool = False
    retry_headers: dict[str, str] = {}

    # Sending as it does
    content_type: str = "application/json"
    headers: dict[str, str] = {}
    all_headers: bool = False
    new_id: str = "{uuid}"
    event_separator: str = "."
    sample: str | None = None
    cases: list[ExtraCase] = []
