"""Applying edits to the settings file while the receiver runs."""

import asyncio

from hookwell.config.live import LiveConfig
from hookwell.config.settings import Sources
from hookwell.errors import HookwellError
from hookwell.faults.rules import Rules
from hookwell.ingest.recovery import Recovery
from hookwell.outbound.forward import Forwarder
from hookwell.render.text import plural
from hookwell.store.feed import Feed

CHECK_INTERVAL = 0.25


class SettingsFile:
    def __init__(self, sources: Sources) -> None:
        """Make it before the first load, so that no edit can fall between the two."""
        self._sources = sources
        self._applied = self._stamp()

    def _stamp(self) -> tuple[int, ...] | None:
        """Changes with the file, also when an editor saves it by renaming another over it."""
        try:
            stat = self._sources.file.stat() if self._sources.file else None
        except OSError:
            return None
        return stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size)

    async def _changed(self) -> None:
        """Wait until the file has changed and then stayed the same, as a save may be half done."""
        before, seen = None, self._applied
        while seen == self._applied or seen != before:
            await asyncio.sleep(CHECK_INTERVAL)
            before, seen = seen, self._stamp()
        self._applied = seen

    async def watch(
        self, config: LiveConfig, rules: Rules, forwarder: Forwarder, recovery: Recovery, feed: Feed
    ) -> None:
        while True:
            await self._changed()
            old = config.settings
            try:
                settings = self._sources.load()
                if self._stamp() is None:  # As during a switch of branches.
                    gone = "is gone. To use the defaults, save an empty one or restart."
                    raise HookwellError(f"{self._sources.file} {gone}")
                config.apply(settings)
            except HookwellError as error:
                feed.notify(f"The old settings stay in force. {error}")
                continue
            rules.configure(settings.rules)
            forwarder.follow_settings()
            moved = (old.host, old.port) != (settings.host, settings.port)
            restart = " A new host or port needs a restart." if moved else ""
            feed.notify(f"Applied {self._sources.file}.{restart}")
            await recover_and_notify(recovery, feed)


async def recover_and_notify(recovery: Recovery, feed: Feed) -> None:
    """A secret may have changed in the environment, or a sender in the settings."""
    try:
        if recovered := await recovery.run():
            feed.notify(
                f"Recovered {plural(recovered, 'event')} with the secrets and senders now in use."
            )
    except HookwellError as error:
        retry = "`hookwell secret set` or a restart tries again."
        feed.notify(f"Rejected deliveries could not be verified again. {error} Then {retry}")
