"""Diagrams, thumbnails and pages, drawn by a child process. `ready` signals each result."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QFontInfo, QImage

from tillerman.core.errors import TillermanError
from tillerman.documents.loading import MAX_FILE_BYTES
from tillerman.system import worker
from tillerman.system.cancellation import CancellationToken
from tillerman.system.threads import in_stoppable_thread
from tillerman.tools.files.workspace import Workspace
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.tasks import Tasks

KEPT_BYTES = 80_000_000
SECONDS = 20
MOST_WAITING = 12
"""Older requests are dropped. A row that is still in sight asks for its picture again."""
PictureKind = Literal["mermaid", "svg", "image", "pdf"]


@dataclass(frozen=True, slots=True)
class Recipe:
    """What to draw: `source`, or else the file `path` in `folder` as it was at `version`."""

    kind: PictureKind
    source: str = ""
    folder: str = ""
    path: str = ""
    version: object = None
    width: int = 1500
    is_dark: bool = False


@dataclass(frozen=True, slots=True)
class Picture:
    image: QImage
    width: int = 0
    """The width at which it is meant to be seen."""
    error: str = ""


class Pictures(QObject):
    ready = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self._one_at_a_time = asyncio.Lock()
        self._made: dict[Recipe, Picture] = {}
        self._wanted: list[Recipe] = []

    def get(self, recipe: Recipe) -> Picture | None:
        """Return the picture if it is ready. Otherwise have it drawn, and return None."""
        if recipe not in self._made and recipe not in self._wanted:
            self._wanted = [*self._wanted[1 - MOST_WAITING :], recipe]
            self._tasks.spawn(self._draw_the_latest())
        return self._made.get(recipe)

    async def draw(self, recipe: Recipe) -> Picture:
        if recipe not in self._made:
            font = QFontInfo(theme.font()).family()
            self._made[recipe] = await in_stoppable_thread(_draw, recipe, font)
            while sum(each.image.sizeInBytes() + 1000 for each in self._made.values()) > KEPT_BYTES:
                del self._made[next(iter(self._made))]
        return self._made[recipe]

    async def _draw_the_latest(self) -> None:
        """Draw the latest request: after a long scroll, the earlier ones are out of sight."""
        async with self._one_at_a_time:
            if self._wanted:
                recipe = self._wanted[-1]
                await self.draw(recipe)
                self._wanted = [each for each in self._wanted if each != recipe]
                self.ready.emit()


def _draw(recipe: Recipe, font: str, token: CancellationToken) -> Picture:
    data = recipe.source.encode(errors="replace")
    if recipe.path:
        workspace = Workspace(Path(recipe.folder))
        try:
            data = workspace.read(workspace.resolve(recipe.path), MAX_FILE_BYTES)
        except TillermanError as error:
            return Picture(QImage(), error=str(error))
    return picture_of(data, recipe, font, token)


def picture_of(data: bytes, recipe: Recipe, font: str, token: CancellationToken) -> Picture:
    """Draw `data` in place of the recipe's source or file. This blocks."""
    request = {name: getattr(recipe, name) for name in ("kind", "width", "is_dark")}
    request["font"] = font
    try:
        answer, drawn = worker.ask(
            "tillerman.documents.readers.drawing", request, data, token, SECONDS
        )
    except worker.WorkerError as error:
        return Picture(QImage(), error=f"It {error}.")
    except TillermanError as error:
        return Picture(QImage(), error=str(error))
    return Picture(QImage.fromData(drawn), answer["width"])
