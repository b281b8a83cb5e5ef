"""The settings and secrets that are in force in a running receiver."""

from msgspec.structs import replace

from hookwell.config.destination import Destination
from hookwell.config.directory import Directory
from hookwell.config.secret_store import SecretStore
from hookwell.config.settings import Settings
from hookwell.model import Verification
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.verifier import Verifier
from hookwell.senders.worker import VerifyWorker


class LiveConfig:
    def __init__(self, directory: Directory, settings: Settings) -> None:
        self.settings = settings
        self._configured_forward = settings.forward
        self.secret_store = SecretStore(directory, settings)
        self.secret_store.ensure(settings.senders[DEFAULT_SENDER])
        self.worker = VerifyWorker(self._verifier())
        self.url: str | None = None
        """Of the delivery port, while it listens."""

    @property
    def verifier(self) -> Verifier:
        return self.worker.verifier

    def apply(self, settings: Settings) -> None:
        """A forward URL that was set live stays, unless these settings change theirs."""
        forward = settings.forward
        if forward == self._configured_forward:
            settings = replace(settings, forward=self.settings.forward)
        settings.check_routes(self.url)
        self.secret_store.configure(settings)
        self.settings, self._configured_forward = settings, forward
        self.rekey()

    def set_forward(self, to: Destination | None) -> None:
        settings = replace(self.settings, forward=to)
        settings.check_routes(self.url)
        self.settings = settings

    def rekey(self) -> None:
        """Verify with the secrets as they are now."""
        if self.secret_store.keyring is not self.verifier.keyring:
            self.worker.verifier = self._verifier()

    def admits(self, verification: Verification) -> bool:
        if verification.reason is None:
            return True
        checked = verification.whole and verification.reason != "not-checked"
        return checked and self.settings.accept_unverified

    def _verifier(self) -> Verifier:
        keyring = self.secret_store.keyring
        return Verifier(self.settings.senders, keyring, self.settings.limits.body)
