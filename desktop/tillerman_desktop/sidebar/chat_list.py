"""The list of chats, or of search results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPoint,
    QPointF,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QContextMenuEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from tillerman_desktop.ui import theme
from tillerman_desktop.ui.widgets import Index, fill, is_enter, write
from tillerman_desktop.ui.words import as_tip, dotted, tr

_ICONS = {"running": "busy", "waiting": "question", "unseen": "check"}


@dataclass(frozen=True, slots=True)
class Entry:
    """A line of the list: a chat, a heading (no `session`) or a search result (a `message`)."""

    title: str
    session: str = ""
    state: str = ""
    is_open: bool = False
    message: str = ""
    date: str = ""
    snippet: str = ""
    marks: tuple[tuple[int, int], ...] = ()


class _EntryModel(QAbstractListModel):
    entries: Sequence[Entry] = ()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.entries)

    def flags(self, index: Index) -> Qt.ItemFlag:
        usable = index.isValid() and self.entries[index.row()].session
        return Qt.ItemFlag.ItemIsEnabled if usable else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = 0) -> Any:
        entry = self.entries[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole and entry.session:
            return as_tip(entry.title)
        if role != Qt.ItemDataRole.AccessibleTextRole:
            return None
        states = {
            "running": tr("running"),
            "waiting": tr("waiting for you"),
            "unseen": tr("finished"),
        }
        return dotted(entry.title, states.get(entry.state, ""), entry.date, entry.snippet)


class ChatList(QListView):
    chosen = Signal(object)
    menu_wanted = Signal(object, QPoint)
    rename_wanted = Signal(object)
    delete_wanted = Signal(object)
    more_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._model = _EntryModel(self)
        self.setModel(self._model)
        self.setItemDelegate(_EntryDelegate(self))
        self.setAccessibleName(tr("Chats"))
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)

    @property
    def entries(self) -> Sequence[Entry]:
        return self._model.entries

    def show_entries(self, entries: Sequence[Entry]) -> None:
        if entries != self.entries:
            current, place = self._chat_at(self.currentIndex()), self.verticalScrollBar().value()
            self._model.beginResetModel()
            self._model.entries = entries
            self._model.endResetModel()
            for position, entry in enumerate(entries):
                if current and (entry.session, entry.message) == (current.session, current.message):
                    self.setCurrentIndex(self._model.index(position))
            self.doItemsLayout()
            self.verticalScrollBar().setValue(place)

    def _scrolled(self, place: int) -> None:
        if 0 < place == self.verticalScrollBar().maximum():
            self.more_wanted.emit()

    def _chat_at(self, index: QModelIndex) -> Entry | None:
        entry = self.entries[index.row()] if index.isValid() else None
        return entry if entry and entry.session else None

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        entry = self._chat_at(self.indexAt(point))
        if entry and event.button() == Qt.MouseButton.LeftButton:
            on_dots = point.x() > self.viewport().width() - theme.scaled(30) and not entry.message
            self.menu_wanted.emit(entry, point) if on_dots else self.chosen.emit(entry)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        index = self.indexAt(event.pos()) if by_mouse else self.currentIndex()
        if entry := self._chat_at(index):
            self.menu_wanted.emit(entry, self.visualRect(index).center())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        signals = {Qt.Key.Key_F2: self.rename_wanted, Qt.Key.Key_Delete: self.delete_wanted}
        signal = self.chosen if is_enter(event) else signals.get(Qt.Key(event.key()))
        if signal and (entry := self._chat_at(self.currentIndex())):
            signal.emit(entry)
        else:
            super().keyPressEvent(event)


class _EntryDelegate(QStyledItemDelegate):
    def __init__(self, view: ChatList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, theme.scaled(72 if self._view.entries[index.row()].message else 34))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, box = self._view.entries[index.row()], QRectF(option.rect).adjusted(0, 1, 0, -1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.font(1 if entry.session else 0.9, bold=entry.state == "unseen"))
        if not entry.session:
            write(painter, box.adjusted(8, 8, -8, 0), entry.title, "muted")
            return
        hovered = bool(option.state & QStyle.StateFlag.State_MouseOver)
        outline = "accent" if option.state & QStyle.StateFlag.State_HasFocus else ""
        fill(painter, box, "soft" if entry.is_open else "hover" * hovered, 7, outline)
        line, size = box.adjusted(8, 0, -8, 0), theme.scaled(16)
        line.setHeight(theme.scaled(32))
        if entry.message:
            painter.setFont(theme.font(0.9))
            line.adjust(0, 0, -8 - write(painter, line, entry.date, "muted", right=True), 0)
            _paint_snippet(painter, box.adjusted(8, theme.scaled(28), -8, 0), entry)
            painter.setFont(theme.font(bold=True))
        elif name := "more" if hovered else _ICONS.get(entry.state):
            place = QRectF(line.right() - size, line.center().y() - size / 2, size, size)
            theme.icon(name, "muted" if hovered else "accent").paint(painter, place.toRect())
            line.adjust(0, 0, -size - 4, 0)
        write(painter, line, entry.title)


def _paint_snippet(painter: QPainter, box: QRectF, entry: Entry) -> None:
    layout, option, marks = QTextLayout(entry.snippet, theme.font(0.9)), QTextOption(), []
    for span in entry.marks:
        mark = QTextLayout.FormatRange()
        start, end = (len(entry.snippet[:at].encode("utf-16-le")) // 2 for at in span)
        mark.start, mark.length = start, end - start
        mark.format.setBackground(theme.colour("found"))
        mark.format.setForeground(theme.colour("text"))
        marks.append(mark)
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.setFormats(marks)
    layout.beginLayout()
    for number in range(2):
        if (line := layout.createLine()).isValid():
            line.setLineWidth(box.width())
            line.setPosition(QPointF(0, number * theme.scaled(18)))
    layout.endLayout()
    painter.setPen(theme.colour("muted"))
    layout.draw(painter, box.topLeft())
