"""The list of chats, or of search results."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QListView

from tillerman_desktop.sidebar.entries import ENTRY, EntryDelegate, SidebarLine, control_at
from tillerman_desktop.ui.widgets import Index, is_enter
from tillerman_desktop.ui.words import as_tip, dotted, tr


class _EntryModel(QAbstractListModel):
    entries: Sequence[SidebarLine] = ()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        if parent.isValid():
            return 0
        return len(self.entries)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if index.isValid() and not self.entries[index.row()].is_heading:
            return Qt.ItemFlag.ItemIsEnabled
        return Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = 0) -> Any:
        entry = self.entries[index.row()]
        if role == ENTRY:
            return entry
        if role == Qt.ItemDataRole.ToolTipRole and not entry.is_heading:
            return as_tip(dotted(entry.title, entry.state_in_words))
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return entry.in_words
        if role == Qt.ItemDataRole.AccessibleDescriptionRole and entry.can_stop:
            return tr("The Menu key offers to stop it.")
        return None


class ChatList(QListView):
    chosen = Signal(object)
    menu_wanted = Signal(object, QPoint)
    stop_wanted = Signal(object)
    rename_wanted = Signal(object)
    delete_wanted = Signal(object)
    more_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._model = _EntryModel(self)
        self.setModel(self._model)
        self.setItemDelegate(EntryDelegate(self))
        self.setAccessibleName(tr("Chats"))
        self.setMouseTracking(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)  # A snippet takes one line or two.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)

    @property
    def entries(self) -> Sequence[SidebarLine]:
        return self._model.entries

    def show_entries(self, entries: Sequence[SidebarLine]) -> None:
        if entries != self.entries:
            current = self._entry_at(self.currentIndex())
            place = self.verticalScrollBar().value()
            self._model.beginResetModel()
            self._model.entries = entries
            self._model.endResetModel()
            for position, entry in enumerate(entries):
                if current and entry.identity == current.identity:
                    self.setCurrentIndex(self._model.index(position))
            self.doItemsLayout()
            self.verticalScrollBar().setValue(place)

    def focus_first(self) -> None:
        """Put the focus on the first chat, if there is one."""
        for position, entry in enumerate(self.entries):
            if not entry.is_heading:
                self.setCurrentIndex(self._model.index(position))
                self.setFocus()
                return

    def _scrolled(self, place: int) -> None:
        if 0 < place == self.verticalScrollBar().maximum():
            self.more_wanted.emit()

    def _entry_at(self, index: QModelIndex) -> SidebarLine | None:
        if not index.isValid() or self.entries[index.row()].is_heading:
            return None
        return self.entries[index.row()]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self.update(self.indexAt(event.position().toPoint()))  # Its controls follow the pointer.

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        entry = self._entry_at(index)
        if entry and event.button() == Qt.MouseButton.LeftButton:
            match control_at(entry, self.visualRect(index), point):
                case "menu":
                    self.menu_wanted.emit(entry, point)
                case "stop":
                    self.stop_wanted.emit(entry)
                case _:
                    self.chosen.emit(entry)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            index = self.indexAt(event.pos())
        else:
            index = self.currentIndex()
        entry = self._entry_at(index)
        if entry:
            self.menu_wanted.emit(entry, self.visualRect(index).center())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        entry = self._entry_at(self.currentIndex())
        if entry and is_enter(event):
            self.chosen.emit(entry)
        elif entry and event.key() == Qt.Key.Key_F2:
            self.rename_wanted.emit(entry)
        elif entry and event.key() == Qt.Key.Key_Delete:
            self.delete_wanted.emit(entry)
        else:
            super().keyPressEvent(event)
