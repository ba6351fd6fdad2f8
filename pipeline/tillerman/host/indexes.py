"""The indexes of the folders that each user has searched, or made a project of."""

import asyncio
import hashlib
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tillerman.core.codec import to_json
from tillerman.core.records import Scope
from tillerman.host.app_paths import AppPaths
from tillerman.host.listeners import Listeners
from tillerman.providers.local.embedder import Embedder
from tillerman.providers.local.models import LocalModels
from tillerman.system.threads import import_in_thread, in_thread

if TYPE_CHECKING:
    from tillerman.tools.index.document_index import DocumentIndex

UNLOAD_SECONDS = 600


@dataclass(frozen=True, slots=True)
class StoredIndex:
    folder: str
    size: int
    is_unfinished: bool


class Indexes:
    """Opens each index when it is first needed. `changed` is called as one makes progress."""

    def __init__(self, paths: AppPaths, app: str, local: LocalModels) -> None:
        self.embedder = Embedder(local)
        self.changed = Listeners[[]]()
        self._paths = paths
        self._app = app
        self._local = local
        self._open: dict[tuple[str, str], DocumentIndex] = {}
        self._opening = asyncio.Lock()
        self._unloading: asyncio.TimerHandle | None = None

    def opened(self, user: str, folder: str) -> "DocumentIndex | None":
        return self._open.get((user, os.path.normpath(folder)))

    async def open(self, user: str, folder: str | Path) -> "DocumentIndex":
        async with self._opening:
            key = (user, os.path.normpath(folder))
            if key not in self._open:
                await import_in_thread("tillerman.tools.index.document_index")
                self._open[key] = await in_thread(self._make, *key)
                self.changed()
        if self._unloading:
            self._unloading.cancel()
        self._unloading = asyncio.get_running_loop().call_later(UNLOAD_SECONDS, self._unload)
        return self._open[key]

    async def stored(self, user: str) -> list[StoredIndex]:
        if not await in_thread(self._place_of(user).is_dir):
            return []
        return await in_thread(self._stored, user)

    async def resume(self, user: str) -> None:
        """Go on with the indexing that quitting or a crash has cut short."""
        for each in await self.stored(user):
            if each.is_unfinished:
                (await self.open(user, each.folder)).start()

    def place_of_chat(self, scope: Scope) -> Path:
        """The folder, beside its user's indexes, for the scans that a chat has read."""
        owner = _name(to_json([scope.app, scope.user]))
        return self._paths.indexes / owner / f"chat-{_name(scope.session)}"

    async def forget_chat(self, scope: Scope) -> None:
        await in_thread(shutil.rmtree, self.place_of_chat(scope), ignore_errors=True)

    def start_embedding(self) -> None:
        """Have the open indexes use the model, which has just arrived."""
        for index in self._open.values():
            if index.counts.unembedded:
                index.start()

    async def aclose(self) -> None:
        if self._unloading:
            self._unloading.cancel()
        await asyncio.gather(*(each.aclose() for each in set(self._open.values())))
        await self.embedder.aclose()

    def _make(self, user: str, folder: str) -> "DocumentIndex":
        from tillerman.tools.index.document_index import DocumentIndex

        real = Path(os.path.realpath(folder))
        place = self._place_of(user) / _name(str(real))
        same = [each for each in self._open.values() if each.place == place]
        if same:
            return same[0]
        own = [Path(os.path.realpath(each)) for each in self._paths.off_limits]
        return DocumentIndex(real, place, self.embedder, own, self._is_answering, self.changed)

    def _stored(self, user: str) -> list[StoredIndex]:
        from tillerman.tools.index.document_index import read_note

        found = []
        for place in self._place_of(user).iterdir():
            with suppress(OSError):
                if note := read_note(place):
                    size = sum(each.stat().st_size for each in place.iterdir())
                    found.append(StoredIndex(note["folder"], size, note["state"] == "working"))
        return sorted(found, key=lambda each: each.folder)

    def _place_of(self, user: str) -> Path:
        return self._paths.indexes / _name(to_json([self._app, user]))

    def _is_answering(self) -> bool:
        return self._local.is_busy

    def _unload(self) -> None:
        for index in self._open.values():
            index.unload()


def _name(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]
