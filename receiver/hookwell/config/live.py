"""The settings and secrets that are in force in a running receiver."""

from hookwell.config.directory import Directory
from hookwell.config.secret_store import SecretStore
from hookwell.config.settings import Settings
from hookwell.model import NOT_WHOLE, State, Verification
from hookwell.senders.keyring import EPOCH
from hookwell.senders.verifier import Verifier
from hookwell.senders.worker import VerifyWorker


class LiveConfig:
    def __init__(self, directory: Directory, settings: Settings) -> None:
        self.settings = settings
        self.secret_store = SecretStore(directory, settings)
        self.secret_store.ensure(settings.senders[EPOCH])
        self.worker = VerifyWorker(self._verifier())
        self.url: str | None = None
        """Of the delivery port, while it listens."""

    @property
    def verifier(self) -> Verifier:
        return self.worker.verifier

    def apply(self, settings: Settings) -> None:
        self.secret_store.configure(settings)
        self.settings = settings
        self.rekey()

    def rekey(self) -> None:
        """Verify with the secrets as they are now."""
        if self.secret_store.keyring is not self.verifier.keyring:
            self.worker.use(self._verifier())

    def initial_state(self, verification: Verification) -> State:
        """An attempt's state before it is answered. `failing` means that it may be accepted."""
        if verification.reason is None:
            return "probe" if verification.probe else "failing"
        whole = verification.reason not in NOT_WHOLE
        return "failing" if whole and self.settings.accept_unverified else "rejected"

    def _verifier(self) -> Verifier:
        keyring = self.secret_store.keyring
        return Verifier(self.settings.senders, keyring, self.settings.limits.body)
