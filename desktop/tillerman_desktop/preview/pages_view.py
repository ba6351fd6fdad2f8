"""Pages one below the other, fitted to the width. Only those in and near the view are drawn."""

from bisect import bisect_right
from itertools import accumulate

from PySide6.QtCore import QEvent, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from tillerman.core.errors import TillermanError
from tillerman.documents.previewing import Box
from tillerman.system.threads import in_stoppable_thread
from tillerman_desktop.preview.content import Pages
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.widgets import fill
from tillerman_desktop.ui.words import tr

GAP = 12
WIDEST = 960
AT_ONCE = 4
KEPT = 3
"""The pages on each side of the view whose pictures are kept."""
ZOOMS = (1, 1.5, 2, 3)
# A page is paper in both themes, so what lies on it has the light theme's colours.
_PAPER = QColor(theme.table("colours")["page"][0])
_MARK = QColor(theme.table("colours")["found"][0]).lighter(112)
_RIM = QColor(theme.table("colours")["accent"][0])
_PENCIL = QColor(theme.table("colours")["muted"][0])


class PagesView(QAbstractScrollArea):
    moved = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.pages = Pages([], lambda wanted, token: [])
        self.drawn: dict[int, tuple[int, QImage]] = {}
        """By position: the width that was asked for, and the picture. A null one has failed."""
        self.zoom = 0
        """A position in `ZOOMS`."""
        self._width = 1
        self._tops = [0]
        self._drawing = Latest(tasks)
        self._soon = QTimer(self, singleShot=True, interval=60)
        self._soon.timeout.connect(self._start_drawing)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(40)
        self.horizontalScrollBar().setSingleStep(40)

    def show_pages(self, pages: Pages) -> None:
        self._drawing.cancel()
        self.pages = pages
        self.drawn = {}
        self.zoom = 0
        self._tops = [0]
        self._lay_out()
        top = self._tops[max(pages.first, 1) - 1] - GAP
        if pages.marks:
            mark = self._mark(pages.marks[0]).translated(0, self.verticalScrollBar().value())
            top = self._tops[pages.marks[0].page - 1] - GAP
            if mark.bottom() - top > self.viewport().height() * 0.6:
                top = round(mark.top()) - self.viewport().height() // 3
        self.verticalScrollBar().setValue(top)
        self._start_drawing()

    def zoom_by(self, steps: int) -> None:
        self.zoom = min(max(self.zoom + steps, 0), len(ZOOMS) - 1)
        self._lay_out()
        across = self.horizontalScrollBar()
        across.setValue(across.maximum() // 2)

    @property
    def current(self) -> int:
        """The number of the page that is being read."""
        bar = self.verticalScrollBar()
        count = len(self.pages.sizes)
        if 0 < bar.maximum() == bar.value():
            return count
        half_a_page = self._tops[-1] // max(2 * count, 1)
        return self._at(bar.value() + min(self.viewport().height() // 3 + 2, half_a_page)) + 1

    def _at(self, y: int) -> int:
        return max(min(bisect_right(self._tops, y), len(self.pages.sizes)) - 1, 0)

    def _in_view(self) -> range:
        top = self.verticalScrollBar().value()
        last = self._at(top + self.viewport().height())
        return range(self._at(top), min(last + 1, len(self.pages.sizes)))

    def _lay_out(self) -> None:
        """Size the pages for the view, and keep the reader's place."""
        pages = self.pages
        room = self.viewport().size()
        down = self.verticalScrollBar()
        place = down.value() / max(self._tops[-1], 1)
        fitted = min(room.width() - 2 * GAP, theme.scaled(pages.natural_width or WIDEST))
        if pages.natural_width:
            width, height = pages.sizes[0]
            # A picture is seen whole, unless it is as long as a receipt.
            whole = int((self.height() - 2 * GAP) * width / height)
            fitted = min(fitted, max(whole, theme.scaled(240)))
        self._width = max(round(fitted * ZOOMS[self.zoom]), 1)
        heights = (round(self._width * height / width) + GAP for width, height in pages.sizes)
        self._tops = list(accumulate(heights, initial=GAP))
        down.setRange(0, max(self._tops[-1] - room.height(), 0))
        down.setPageStep(room.height() - 40)
        down.setValue(round(place * self._tops[-1]))
        across = self.horizontalScrollBar()
        across.setRange(0, max(self._width + 2 * GAP - room.width(), 0))
        across.setPageStep(room.width())
        self.scrollContentsBy(0, 0)

    def _box(self, at: int) -> QRectF:
        left = max((self.viewport().width() - self._width) // 2, GAP)
        box = QRectF(left, self._tops[at], self._width, self._tops[at + 1] - self._tops[at] - GAP)
        return box.translated(
            -self.horizontalScrollBar().value(), -self.verticalScrollBar().value()
        )

    def _mark(self, mark: Box) -> QRectF:
        page = self._box(mark.page - 1)
        return QRectF(
            page.left() + mark.left * page.width() - 1,
            page.top() + mark.top * page.height(),
            (mark.right - mark.left) * page.width() + 2,
            (mark.bottom - mark.top) * page.height(),
        )

    def _start_drawing(self) -> None:
        if not self._drawing.is_running and self._wanted():
            self._drawing.start(self._draw())

    def _wanted(self) -> dict[int, int]:
        """The pages in view that are not sharp, then their neighbours."""
        if not self.isVisible():
            return {}
        pixels = round(self._width * self.devicePixelRatioF())
        seen = self._in_view()
        near = (at for at in (*seen, seen.stop, seen.start - 1) if 0 <= at < len(self.pages.sizes))
        stale = [at for at in near if at not in self.drawn or self.drawn[at][0] != pixels]
        return dict.fromkeys(stale[:AT_ONCE], pixels)

    async def _draw(self) -> None:
        while wanted := self._wanted():
            try:
                images = await in_stoppable_thread(self.pages.draw, wanted)
            except TillermanError:
                images = [QImage()] * len(wanted)
            for at, image in zip(wanted, images, strict=True):
                self.drawn[at] = wanted[at], image
            seen = self._in_view()
            kept = range(seen.start - KEPT, seen.stop + KEPT)
            self.drawn = {at: each for at, each in self.drawn.items() if at in kept}
            self.viewport().update()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.viewport().update()
        self._soon.start()
        self.moved.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.DevicePixelRatioChange):
            self._soon.start()
        elif event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self.viewport().update()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        bar = self.verticalScrollBar()
        if event.key() == Qt.Key.Key_Home:
            bar.setValue(0)
        elif event.key() == Qt.Key.Key_End:
            bar.setValue(bar.maximum())
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(event.rect(), theme.colour("sunken"))
            seen = self._in_view()
            for at in seen:
                self._paint_page(painter, at)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Multiply)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(_RIM)  # Tracked changes can be as yellow as the mark.
            painter.setBrush(_MARK)
            for mark in self.pages.marks:
                if mark.page - 1 in seen:
                    painter.drawRoundedRect(self._mark(mark).adjusted(-1, -1, 1, 1), 2, 2)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            by_key = self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
            if self.hasFocus() and by_key:
                fill(painter, QRectF(self.viewport().rect()), "", 0, "accent")

    def _paint_page(self, painter: QPainter, at: int) -> None:
        box = self._box(at)
        painter.fillRect(box.adjusted(-1, -1, 1, 1), theme.colour("line"))
        painter.fillRect(box, _PAPER)
        if at not in self.drawn:
            return
        _, image = self.drawn[at]
        if image.isNull():
            painter.setPen(_PENCIL)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, tr("This page cannot be drawn."))
        else:
            painter.drawImage(box, image)
