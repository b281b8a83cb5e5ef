"""The queries that the emulator's API takes."""

from typing import Annotated

from msgspec import Meta, Struct


class Page(Struct, forbid_unknown_fields=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    offset: Annotated[int, Meta(ge=0, le=2**62)] = 0


class EmitQuery(Struct, forbid_unknown_fields=True):
    wait: bool = False
