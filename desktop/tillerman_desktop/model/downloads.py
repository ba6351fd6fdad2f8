"""Built-in models on their way."""

import asyncio
import time
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from tillerman.errors import TillermanError
from tillerman.local.catalogue import LocalModel
from tillerman.local.models import LocalModels
from tillerman_desktop.ui.tasks import Tasks


@dataclass(slots=True)
class Download:
    model: LocalModel
    have: int = 0
    size: int = 0
    speed: float = 0
    error: str = ""
    """A download that has failed stays listed until it is dismissed."""
    task: asyncio.Task[object] = field(init=False)


class Downloads(QObject):
    changed = Signal()
    progressed = Signal()

    def __init__(self, local: LocalModels, tasks: Tasks) -> None:
        super().__init__()
        self.all: dict[str, Download] = {}
        self._local, self._tasks = local, tasks

    def start(self, model: LocalModel) -> None:
        if model.id not in self.all or self.all[model.id].error:
            self.all = {id: each for id, each in self.all.items() if not each.error}
            download = self.all[model.id] = Download(model, size=model.size)
            download.task = self._tasks.spawn(self._fetch(download))
            download.task.add_done_callback(lambda _: self._ended(download))
            self.changed.emit()

    def cancel(self, id: str) -> None:
        """What has arrived is kept, and the next start goes on from there."""
        if download := self.all.get(id):
            download.error = ""
            if not download.task.cancel():
                self._ended(download)

    async def _fetch(self, download: Download) -> None:
        last, before = 0.0, 0

        def progress(have: int, size: int) -> None:
            nonlocal last, before
            download.have, download.size = have, size
            if (now := time.monotonic()) - last > 0.3 or have == size:
                download.speed = (have - before) / max(now - last, 0.3) if last else 0
                last, before = now, have
                self.progressed.emit()

        try:
            await self._local.fetch(download.model, progress)
        except TillermanError as error:
            download.error = str(error)

    def _ended(self, download: Download) -> None:
        if not download.error:
            self.all.pop(download.model.id, None)
        self.changed.emit()
