"""Settings: flags first, then the environment and `.env`, then `hookwell.toml`."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from hookwell.config.destination import Destination, Target
from hookwell.config.urls import http_url, same_server
from hookwell.errors import UsageError
from hookwell.faults.rules import Rule, RuleSpec
from hookwell.filters import Filter
from hookwell.render.text import read_text, suggest
from hookwell.render.units import parse_duration, parse_size
from hookwell.senders import DEFAULT_SENDER, catalog
from hookwell.senders.definition import Definition
from hookwell.senders.keyring import Secret, secret_variable

Shape = TypeVar("Shape", bound=Struct)

SETTINGS_FILE = Path("hookwell.toml")
_FROM_ENVIRONMENT = (
    "port",
    "host",
    "respond",
    "forward",
    "relay",
    "accept_unverified",
    "forward_unverified",
    "insecure",
    "ca_file",
    "public_url",
)
_OTHER_VARIABLES = "subscription", "dir", "api_key", "control", "control_token", "control_url"
_TABLES_AS_TYPED = ("headers", "retry_headers", "forward_headers", "json")
_TEXT_AS_TYPED = ("body", "answer", "prefix", "signed", "separator")
_CHOICES = ("algorithm", "encoding", "verify", "key", "timestamp_format")


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    body: int = 32 * 2**20
    """Of one body, before and after inflating."""
    in_flight: int = 256 * 2**20
    """Of all bodies that are being read or await their answer."""
    unverified: int = 256 * 2**20
    """Of all stored requests that are not genuine."""
    read_time: float = 30


class _WrittenRoute(Target, frozen=True):
    when: str = ""


class Route(NamedTuple):
    to: Destination
    when: str = ""


class _Written(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings as the user writes them."""

    port: Annotated[int, Meta(ge=0, le=65535)] = 8787
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    subscriptions: list[str] | str = []
    accept_unverified: bool = False
    forward_unverified: bool = False
    respond: str | int | None = None
    rules: list[RuleSpec] = []
    forward: str | None = None
    relay: bool = False
    forward_headers: dict[str, str] = {}
    insecure: bool = False
    ca_file: str | None = None
    public_url: str | None = None
    routes: list[_WrittenRoute] = []
    limits: dict[str, str | float] = {}
    senders: dict[str, dict[str, Any]] = {}


class Settings(Struct, frozen=True):
    port: int
    host: str
    subscriptions: list[str]
    accept_unverified: bool
    forward_unverified: bool
    rules: list[RuleSpec]
    forward: Destination | None
    relay: bool
    filtered_routes: list[Route]
    app_options: Target
    """The default headers and TLS options of every destination."""
    limits: Limits
    senders: catalog.Catalog
    secrets: Mapping[str, Secret]
    """By the name of their environment variable."""

    @property
    def url(self) -> str:
        return http_url(self.host, self.port)

    @property
    def forwards(self) -> bool:
        return bool(self.forward or self.filtered_routes)

    @property
    def routes(self) -> list[Route]:
        return [*self.filtered_routes, *([Route(self.forward)] if self.forward else [])]

    @property
    def destinations(self) -> list[Destination]:
        return list(dict.fromkeys(route.to for route in self.routes))

    def check_routes(self, own_url: str | None) -> None:
        names = [to.name for to in self.destinations]
        for to in self.destinations:
            if own_url and same_server(to.url, own_url):
                raise UsageError(f"{to.name} is Hookwell itself. Forward to your app's port.")
            if names.count(to.name) > 1:
                raise UsageError(
                    f"Two routes to {to.name} differ in credentials or TLS. Make them agree."
                )


class Sources(Struct, frozen=True):
    """Where settings come from, kept so that an edited file can be read again."""

    flags: Mapping[str, Any] = {}
    environment: Mapping[str, Secret] = {}
    file: Path | None = None

    def load(self) -> Settings:
        written = self._read_file()
        for name, value in self._read_environment().items():
            with _errors_from(f"HOOKWELL_{name.upper()}"):
                _convert({name: value}, _Written)
            written[name] = value
        secrets = {name: value for name, value in self.environment.items() if "SECRET" in name}
        settings = _resolve(_convert(written | dict(self.flags), _Written), secrets)
        if settings.relay and not settings.forward:
            raise UsageError("--relay needs the app's address: add --forward URL.")
        return settings

    def misspelled_variables(self, settings: Settings) -> Iterator[str]:
        """A message for each variable that we do not read, and that resembles one that we do."""
        known = [f"HOOKWELL_{name.upper()}" for name in (*_FROM_ENVIRONMENT, *_OTHER_VARIABLES)]
        known += map(secret_variable, settings.senders)
        by_words = {_sorted_words(name): name for name in known}
        by_words[_sorted_words(f"HOOKWELL_SECRET_{DEFAULT_SENDER.upper()}")] = "HOOKWELL_SECRET"
        for name in sorted(self.environment.keys() - known):
            for nearest in get_close_matches(_sorted_words(name), by_words, n=1, cutoff=0.75):
                yield f"{name} is ignored. Did you mean {by_words[nearest]}?"

    def _read_file(self) -> dict[str, Any]:
        if self.file is None or not self.file.exists():
            return {}
        return parse_settings(read_text(self.file), self.file)

    def _read_environment(self) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name in _FROM_ENVIRONMENT:
            if value := self.environment.get(f"HOOKWELL_{name.upper()}"):
                values[name] = value.reveal()
        if value := self.environment.get("HOOKWELL_SUBSCRIPTION"):
            values["subscriptions"] = value.reveal()
        return values


def _sorted_words(variable: str) -> str:
    """People mix up their order, as in HOOKWELL_STRIPE_SECRET."""
    return " ".join(sorted(variable.split("_")[1:]))


def parse_settings(text: str, source: object) -> dict[str, Any]:
    """Parse and validate a settings file."""
    with _errors_from(source):
        try:
            written: dict[str, Any] = _tidy(tomllib.loads(text))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"This is not valid TOML: {error}.") from None
        _resolve(_convert(written, _Written), {})
    return written


@contextmanager
def _errors_from(source: object) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from None


def _tidy(value: Any, key: str = "") -> Any:
    """Normalise letter case, hyphens and stray spaces, except where they carry meaning."""
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    if isinstance(value, dict) and key not in _TABLES_AS_TYPED:
        tidied = {}
        for name, item in value.items():
            name = name.strip().lower()
            name = name if key == "senders" else name.replace("-", "_")
            if name in tidied:
                raise UsageError(f"`{name}` is set twice, in two spellings. Remove one.")
            tidied[name] = _tidy(item, name)
        return tidied
    if isinstance(value, str) and key not in _TEXT_AS_TYPED:
        return value.strip().lower() if key in _CHOICES else value.strip()
    return value


def _convert(written: Mapping[str, Any], shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(written, shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        tables: dict[str, type[Struct]] = {"rules": RuleSpec, "routes": _WrittenRoute}
        known = tables.get(re.split(r"\W", place)[0], shape).__struct_encode_fields__
        hint = f"See docs/{'senders' if shape is Definition else 'settings'}.md."
        if place.rstrip("`") in tables:
            hint = f"Write [[{place.rstrip('`')}]], with two brackets."
        if unknown := re.search("unknown field `(.*)`", problem):
            problem, hint = f"Unknown setting `{unknown[1]}`", suggest(unknown[1], known)
            if "secret" in unknown[1]:
                hint = "Secrets stay out of this file: run `hookwell secret set`."
        raise UsageError(f"{problem}{f' at `{place}' if place else ''}. {hint}") from None


def _resolve(written: _Written, secrets: Mapping[str, Secret]) -> Settings:
    """Check what types alone cannot, and put it in the form that the receiver uses."""
    rules = [*written.rules, *([] if written.respond is None else [RuleSpec(written.respond)])]
    for rule in rules:
        Rule(rule)
    for route in written.routes:
        Filter(route.when)
        if not route.to:
            raise UsageError('A route needs a URL, as in to = "http://localhost:3000/hook".')
    options = Target(
        headers=written.forward_headers, insecure=written.insecure, ca_file=written.ca_file
    )
    catalog.check_public_url(written.public_url)
    known = {}
    for name, table in written.senders.items():
        with _errors_from(f"[senders.{name}]"):
            table = {"public_url": written.public_url} | catalog.with_inherited(name, table)
            known[name] = catalog.define(name, _convert(table, Definition))
    named = written.subscriptions
    named = named.split(",") if isinstance(named, str) else named
    return Settings(
        port=written.port,
        host=written.host,
        subscriptions=[name.strip() for name in named if name.strip()],
        accept_unverified=written.accept_unverified or written.forward_unverified,
        forward_unverified=written.forward_unverified,
        rules=rules,
        forward=options.destination(written.forward) if written.forward else None,
        relay=written.relay,
        filtered_routes=[
            Route(r.over(options.destination(r.to or "")), r.when) for r in written.routes
        ],
        app_options=options,
        limits=_resolve_limits(written.limits),
        senders=catalog.Catalog(known, written.public_url),
        secrets=secrets,
    )


def _resolve_limits(written: Mapping[str, str | float]) -> Limits:
    limits: dict[str, Any] = {}
    for name, value in written.items():
        if name not in Limits.__struct_fields__:
            if name in _Written.__struct_fields__:
                raise UsageError(f"`{name}` is not a limit. Move it above the first [section].")
            raise UsageError(f"Unknown limit `{name}`. {suggest(name, Limits.__struct_fields__)}")
        limits[name] = (parse_duration if name == "read_time" else parse_size)(str(value))
    return Limits(**limits)
