"""Chooses the writer for a format's name."""

from collections.abc import Iterable, Iterator

from hookwell.archive import curl, har, ndjson, sample
from hookwell.archive.source import Record


def write(format: str, records: Iterable[Record], to: str) -> Iterator[bytes]:
    """`to` is where curl commands go."""
    if format == "curl":
        return curl.write(records, to)
    return {"ndjson": ndjson.write, "har": har.write, "sample": sample.write}[format](records)
