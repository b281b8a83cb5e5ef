"""Durations, sizes and times, as people write and read them."""

import re
from datetime import UTC, datetime

from hookwell.errors import UsageError
from hookwell.render.text import plural

_QUANTITY = re.compile(r"\s*(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*", re.ASCII)
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30}


def parse_duration(text: str) -> float:
    found = _QUANTITY.fullmatch(text.lower())
    if not found or found[2] not in _SECONDS:
        raise UsageError(f"{text!r} is not a duration. Write it like 500ms, 30s, 10m, 2h or 1d.")
    return float(found[1]) * _SECONDS[found[2]]


def parse_size(text: str) -> int:
    found = _QUANTITY.fullmatch(text.lower())
    if not found or found[2] not in _BYTES:
        raise UsageError(f"{text!r} is not a size. Write it like 500kB or 32MiB.")
    return int(float(found[1]) * _BYTES[found[2]])


def format_duration(seconds: float) -> str:
    if seconds < 0.00995:
        return f"{seconds * 1000:.1f} ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.1f}".removesuffix(".0") + " s"


def format_size(size: int) -> str:
    for unit, length in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= length:
            return f"{size / length:.1f}".removesuffix(".0") + f" {unit}"
    return plural(size, "byte")


def iso_time(timestamp: float) -> str:
    moment = datetime.fromtimestamp(timestamp, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def local_time(timestamp: float, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(timestamp).strftime(pattern)
