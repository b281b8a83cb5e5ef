"""A read-only connection, and rows as the model's structs."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, Self, TypeVar

import msgspec

from hookwell.config.directory import Directory
from hookwell.filters import Sql
from hookwell.model import CheckResult, decode_checks
from hookwell.store.schema import EVENTS, connect_read_only, explain, explaining_failure

T = TypeVar("T", bound=msgspec.Struct)


class Queries:
    def __init__(self, directory: Directory) -> None:
        self._path, self._remote = directory.database, directory.remote
        with explaining_failure(self._path):
            if not self._remote and EVENTS.exists(self._path):
                self.connection = connect_read_only(self._path)
            else:  # Looking at nothing leaves nothing behind.
                self.connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
                self.connection.executescript(EVENTS.tables)
            EVENTS.set_up(self.connection, read_only=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[Any]:
        if self._remote:
            return self._remote.rows(sql, params)
        try:
            return self.connection.execute(sql, params).fetchall()
        except sqlite3.Error as error:
            raise explain(error, self._path) from error


def among(column: str, ids: Sequence[int]) -> Sql:
    return Sql(f"{column} IN (SELECT value FROM json_each(?))", (json.dumps(ids),))


def build(kind: type[T], rows: list[Any]) -> list[T]:
    """Structs from rows whose columns are in the order of the fields."""
    conversions = _conversions(kind)
    built = []
    for row in map(list, rows):
        for position, convert in conversions:
            row[position] = convert(row[position])
        built.append(kind(*row))
    return built


@lru_cache(1024)
def _strings(array: str) -> tuple[str, ...]:
    return tuple(json.loads(array))


@cache
def _conversions(kind: type[msgspec.Struct]) -> list[tuple[int, Callable[[Any], Any]]]:
    """For the fields whose types SQLite does not have."""
    converters: dict[Any, Callable[[Any], Any]] = {
        bool: bool,
        tuple[str, ...]: _strings,
        tuple[tuple[str, str], ...]: lambda pairs: tuple(map(tuple, json.loads(pairs))),
        dict[str, CheckResult]: decode_checks,
    }
    fields = enumerate(msgspec.structs.fields(kind))
    return [(n, converters[field.type]) for n, field in fields if field.type in converters]
