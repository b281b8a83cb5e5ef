"""Signing for one destination: first attempts, retries, and forgeries."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from hookwell.config.destination import Destination
from hookwell.config.urls import destination_url
from hookwell.errors import UsageError
from hookwell.http_messages import Request
from hookwell.payload import paths
from hookwell.render.text import suggest
from hookwell.render.units import format_duration
from hookwell.senders.definition import as_list
from hookwell.senders.keyring import Key, Keyring, Secret
from hookwell.senders.message import Message
from hookwell.senders.sender import Sender

RETIRED = "a retired secret"


class Forged(NamedTuple):
    request: Request
    fix: str
    """Advice for a handler that accepts it."""


class Signer(NamedTuple):
    sender: Sender
    keyring: Keyring
    to: Destination
    secret: str | None = None
    """The name of the secret to sign with."""

    def sign(self, draft: Message, age: float = 0) -> Request:
        now, url = time.time() - age, self._url(draft)
        return self.sender.sign(draft, self.keyring, now, secret=self.secret, url=url)

    def key(self, draft: Message) -> Key | None:
        subscription = self.sender.subscription(draft, self.keyring)
        return self.sender.signing_key(self.keyring, subscription, self.secret)

    def as_retry(self, draft: Message, number: int) -> Message:
        """With the headers and counters that differ when the sender tries again."""
        for field in as_list(self.sender.definition.volatile):
            with suppress(LookupError):
                if type(count := paths.lookup(draft.document, field.split("."))) is int:
                    draft = draft.with_value(field.split("."), count + number)
        return draft.with_headers(self.sender.retries.headers(number, None))

    def forge(self, draft: Message, name: str) -> Request:
        if not (forgeries := self.forgeries(lambda: draft)):
            raise UsageError(f"{self.sender.title} signs nothing, so there is nothing to forge.")
        if name == RETIRED and name not in forgeries:
            raise UsageError(none_retired(self.sender))
        if name not in forgeries:
            raise UsageError(f"There is no forgery named {name!r}. {suggest(name, forgeries)}")
        return forgeries[name].request

    def forgeries(self, new_draft: Callable[[], Message]) -> dict[str, Forged]:
        """By name, requests that must be refused. Each is made from a draft of its own."""
        sender, scheme, first = self.sender, self.sender.scheme, new_draft()
        subscription, key = sender.subscription(first, self.keyring), self.key(first)
        if not key or not scheme.uses_secret:
            return {}

        def addressed() -> Message:
            draft = new_draft()
            return sender.addressed(draft, subscription).to(self._url(draft))

        def signed_with(secret: Secret) -> Request:
            keyring = Keyring([Key(sender.name, secret)])
            return self._replace(keyring=keyring, secret=None).sign(addressed())

        fix = "Verify the signature with your secret before you read the payload."
        wrong = scheme.variant(key.secret).generate_secret()
        found = {"a wrong secret": Forged(signed_with(wrong), fix)}
        if retired := self._retired(key):
            fix = "Remove the old secret from your app once the sender has the new one."
            found[RETIRED] = Forged(signed_with(retired), fix)
        if scheme.tolerance:
            fix = f"Refuse requests signed more than {format_duration(scheme.tolerance)} ago."
            found[scheme.too_old] = Forged(self.sign(addressed(), scheme.tolerance + 3600), fix)
        for forgery in scheme.forgeries(addressed, scheme.key_bytes(key.secret), time.time()):
            found[forgery.name] = Forged(forgery.request, forgery.fix)
        return found

    def _retired(self, key: Key) -> Secret | None:
        """The latest secret that this one replaced, unless it is in use again. A generated secret
        does not count, as the app may never have had it."""
        scheme = self.sender.scheme
        own = (one for one in self.keyring.keys if one.sender == key.sender)
        live = {scheme.key_bytes(one.secret) for one in own}
        usable = (old for old in key.retired if scheme.can_sign(old) and old not in key.made_up)
        return next((old for old in usable if scheme.key_bytes(old) not in live), None)

    def _url(self, draft: Message) -> str:
        return destination_url(self.to.url, draft.request)


def none_retired(sender: Sender) -> str:
    command = sender.scheme.secret_command()
    return f"This needs an old secret. Enter it, and then the current one, with {command}."


def signing_note(sender: Sender, keyring: Keyring) -> str | None:
    """A note for the user if we cannot sign the way that the real sender does."""
    if key := sender.public_key(keyring):
        return (
            f"Only {sender.title} has its private key. Have your app trust this public key:\n{key}"
        )
    if is_unsignable(sender):
        return f"Only {sender.title} can sign its events, so these are sent unsigned."
    return None


def is_unsignable(sender: Sender) -> bool:
    return sender.definition.verify == "certificate"
