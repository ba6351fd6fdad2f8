"""Downloads of built-in models, which go on in the background."""

import asyncio
import time
from dataclasses import dataclass, field

from tillerman.core.errors import TillermanError
from tillerman.host.listeners import Listeners
from tillerman.providers.local import catalogue
from tillerman.providers.local.catalogue import LocalModel
from tillerman.providers.local.download import DownloadError
from tillerman.providers.local.models import LocalModels
from tillerman.system.cancellation import wait_for_all
from tillerman.system.threads import in_thread


@dataclass(slots=True)
class Download:
    model: LocalModel
    have: int = 0
    size: int = 0
    speed: float = 0
    error: str = ""
    """A download that has failed stays listed until it is dismissed."""
    task: asyncio.Task[None] = field(init=False)


class Downloads:
    """The downloads that are under way or have failed, by model id."""

    def __init__(self, local: LocalModels) -> None:
        self.all: dict[str, Download] = {}
        self.changed = Listeners[[]]()
        self.progressed = Listeners[[Download]]()
        self._local = local
        self._failed: set[str] = set()

    async def ensure(self, name: str) -> LocalModel:
        """Find a built-in model, and start its download if it is missing."""
        model = await in_thread(catalogue.find, name)
        await self._local.require_engine()
        if not model.repository:
            await in_thread(catalogue.check_gguf, self._local.path(model))
        elif not await in_thread(self._local.has, model):
            self.start(model)
        return model

    def start(self, model: LocalModel) -> None:
        if model.id not in self.all or self.all[model.id].error:
            self.all = {id: each for id, each in self.all.items() if not each.error}
            download = self.all[model.id] = Download(model, size=model.size)
            download.task = asyncio.create_task(self._fetch(download))
            download.task.add_done_callback(lambda _: self._ended(download))
            self.changed()

    def cancel(self, id: str) -> None:
        """Stop a download, or dismiss a failed one. What has arrived is kept."""
        if download := self.all.get(id):
            download.error = ""
            if not download.task.cancel():
                self._ended(download)

    async def wait(self, name: str) -> None:
        """Wait for that model's download, if there is one. Raises if it does not arrive."""
        download = self.all and self.all.get(catalogue.find(name).id)
        if download:
            await asyncio.wait([download.task])
            if download.error or download.task.cancelled():
                raise DownloadError(download.error or "The model's download was cancelled.")

    def to_offer(self, failed: LocalModel | None = None) -> LocalModel | None:
        """Pick the best model below `failed` that fits in memory and has not failed too."""
        if failed and failed.embeds:
            return None
        if not self._local.has_engine:
            return None
        models = catalogue.catalogue()
        if failed in models:
            models = models[models.index(failed) + 1 :]
        fitting = catalogue.fitting(self._local.available_memory)
        for model in models:
            if model in fitting and model.id not in self._failed:
                return model
        return None

    def is_under_way(self, model: LocalModel) -> bool:
        return model.id in self.all and not self.all[model.id].error

    async def aclose(self) -> None:
        await wait_for_all([each.task for each in self.all.values() if each.task.cancel()])

    async def _fetch(self, download: Download) -> None:
        last = 0.0
        before = 0

        def progress(have: int, size: int) -> None:
            nonlocal last, before
            download.have = have
            download.size = size
            now = time.monotonic()
            if now - last > 0.3 or have == size:
                download.speed = (have - before) / max(now - last, 0.3) if last else 0
                last = now
                before = have
                self.progressed(download)

        try:
            await self._local.fetch(download.model, progress)
        except TillermanError as error:
            download.error = str(error)
            self._failed.add(download.model.id)

    def _ended(self, download: Download) -> None:
        if not download.error:
            self.all.pop(download.model.id, None)
        self.changed()
