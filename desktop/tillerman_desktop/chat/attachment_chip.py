"""An attachment of the message that is being written."""

import asyncio
from collections.abc import Collection

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget
from shiboken6 import isValid

from tillerman.core.messages import Document, Image
from tillerman.stages.budget import part_tokens
from tillerman.system.threads import in_thread
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.file_icons import PICTURE, icon_of
from tillerman_desktop.ui.layouts import row
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.widgets import Button, Elided, Label, Slot, fill, smooth_painter
from tillerman_desktop.ui.words import as_tip, dotted, tokens, tr

SIDE = 40


class Thumbnails:
    """Small squares of the attached images, each made once and off the window's thread."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._made: dict[Image, asyncio.Task[object]] = {}

    def of(self, image: Image) -> asyncio.Task[object]:
        if image not in self._made:
            self._made[image] = self._tasks.spawn(in_thread(_square, image.data))
        return self._made[image]

    def keep_only(self, parts: Collection[Document | Image]) -> None:
        self._made = {image: task for image, task in self._made.items() if image in parts}


class AttachmentChip(QFrame):
    def __init__(self, part: Document | Image, remove: Slot, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.setProperty("role", "info")
        self.setToolTip(as_tip(dotted(part.name, tokens(part_tokens(part)))))
        self.sign = _Sign(part, thumbnails)
        labels: list[Label] = [Elided(part.name)]
        if isinstance(part, Document) and part.hidden:
            labels.append(Label(tr("Has hidden text"), "error"))
        button = Button(tr("Remove {}").format(part.name), remove, icon="close")
        self.setLayout(row(self.sign, *labels, button, margins=(4, 4, 2, 4), spacing=6))


class _Sign(QWidget):
    """An image's thumbnail once it is made, or else the icon of the file's kind."""

    def __init__(self, part: Document | Image, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.thumbnail = QImage()
        self._icon = icon_of(part.name)
        width = 26
        if isinstance(part, Image):
            width = SIDE
            self._icon = PICTURE
            thumbnails.of(part).add_done_callback(self._show)
        self.setFixedSize(theme.scaled(width), theme.scaled(SIDE))

    def _show(self, task: asyncio.Task[object]) -> None:
        if task.cancelled() or task.exception() or not isValid(self):
            return
        made = task.result()
        assert isinstance(made, QImage)
        self.thumbnail = made
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        box = QRectF(self.rect())
        with smooth_painter(self) as painter:
            if self.thumbnail.isNull():
                place = QRectF(0, 0, theme.scaled(20), theme.scaled(20))
                place.moveCenter(box.center())
                theme.icon(*self._icon).paint(painter, place.toRect())
                return
            outline = QPainterPath()
            outline.addRoundedRect(box, 6, 6)
            painter.setClipPath(outline)
            painter.setRenderHint(painter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(box, self.thumbnail)
            fill(painter, box, "", 6, "line")


def _square(data: bytes) -> QImage:
    """The middle of an image that the reader's child process has already accepted. Blocks."""
    image = QImage.fromData(data)
    if image.isNull():
        return image
    side = min(image.width(), image.height())
    middle = image.copy((image.width() - side) // 2, (image.height() - side) // 2, side, side)
    return middle.scaledToWidth(2 * SIDE, Qt.TransformationMode.SmoothTransformation)
