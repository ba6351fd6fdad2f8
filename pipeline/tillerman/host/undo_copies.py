"""The copies that undo keeps, for all chats: the folders that are tracked, and the size cap."""

from contextlib import suppress

from tillerman.core.errors import ConfigError, StoreError
from tillerman.host.app_paths import AppPaths
from tillerman.host.settings import SettingsFile
from tillerman.store import sweeping
from tillerman.store.app_store import AppStore
from tillerman.system.threads import in_thread
from tillerman.undo.recording import TrackerPool


class UndoCopies:
    def __init__(self, store: AppStore, settings: SettingsFile, paths: AppPaths) -> None:
        self._store = store
        self._settings = settings
        # One folder gets half, so that what its calls change has room too.
        self.trackers = TrackerPool(
            store.copies, paths.off_limits, lambda: self.cap // 2, store.add_changes
        )

    @property
    def cap(self) -> int:
        return max(round(self._settings.now.undo.max_gb * 1e9), 1)

    async def size(self) -> int:
        return await in_thread(self._store.copies.size)

    async def tidy(self) -> None:
        """Bring the copies within the cap, and remove those of deleted chats, if that is due."""
        with suppress(StoreError):  # It stays due.
            if await in_thread(sweeping.is_due, self._store.copies, self.cap):
                await self._store.sweep_copies(self.cap)

    async def delete_all(self) -> None:
        if not await self._store.sweep_copies(0):
            raise ConfigError("A chat is working in a folder. Try again when it has finished.")
