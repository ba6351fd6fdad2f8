"""A chat's folder as a list, whose subfolders open in place, with a field to find a file."""

import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from tillerman.core.errors import TillermanError
from tillerman.system.cancellation import CancellationToken
from tillerman.system.files import size_label
from tillerman.system.threads import in_stoppable_thread
from tillerman.tools.files import browsing
from tillerman.tools.files.browsing import Entry
from tillerman.undo.paths import folded
from tillerman_desktop.chat.opening import workspace_at
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.file_icons import FOLDER, file_icon
from tillerman_desktop.ui.layouts import column
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Index, Label, fill, is_enter, line_edit, write
from tillerman_desktop.ui.words import as_tip, dotted, moment, tr

MOST_FOUND = 500
_ROOT = QModelIndex()


class _Model(QAbstractListModel):
    entries: Sequence[Entry] = ()
    opened: frozenset[str] = frozenset()
    is_search = False

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.entries)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        entry = self.entries[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return escape_controls(entry.name)
        if role == Qt.ItemDataRole.AccessibleDescriptionRole:
            return self._about(entry)
        if role == Qt.ItemDataRole.ToolTipRole:
            return as_tip(f"{escape_controls(entry.path)}\n{self._about(entry)}")
        return None

    def _about(self, entry: Entry) -> str:
        if entry.is_folder:
            return tr("Open folder") if entry.path in self.opened else tr("Folder")
        return dotted(size_label(entry.size), moment(entry.modified))


class _Delegate(QStyledItemDelegate):
    def __init__(self, model: _Model) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, theme.scaled(30))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model = self._model
        entry = model.entries[index.row()]
        box = QRectF(option.rect)
        ground = ""
        if option.state & QStyle.StateFlag.State_Selected:
            ground = "soft"
        elif option.state & QStyle.StateFlag.State_MouseOver:
            ground = "hover"
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        fill(
            painter,
            box,
            ground,
            7,
            "accent" if option.state & QStyle.StateFlag.State_HasFocus else "",
        )
        side = theme.scaled(18)
        depth = 0 if model.is_search else entry.path.count("/")
        left = option.rect.left() + 8 + min(depth, 6) * theme.scaled(14)
        icon = theme.icon(*FOLDER) if entry.is_folder else file_icon(entry.path)
        top = option.rect.center().y() - side // 2 + 1
        icon.paint(painter, QRect(left, top, side, side))
        box.setLeft(left + side + 8)
        box.setRight(box.right() - 6)
        if entry.is_folder:
            arrow = theme.icon("down" if entry.path in model.opened else "right")
            arrow.paint(painter, QRect(int(box.right()) - side, top, side, side))
            box.setRight(box.right() - side)
        painter.setFont(theme.font())
        middle = Qt.TextElideMode.ElideMiddle
        name = painter.fontMetrics().elidedText(index.data(), middle, int(box.width()) - 1)
        box.setLeft(box.left() + write(painter, box, name) + 12)
        painter.setFont(theme.font(0.9))
        if model.is_search and box.width() > 30:
            write(painter, box, escape_controls(entry.path.rpartition("/")[0]), "muted", True)
        elif not entry.is_folder and option.rect.width() > theme.scaled(360):
            is_today = moment(entry.modified, "yyyyMMdd") == moment(time.time(), "yyyyMMdd")
            when = moment(entry.modified, "HH:mm" if is_today else "d MMM yyyy")
            if painter.fontMetrics().horizontalAdvance(when) < box.width():
                write(painter, box, when, "muted", right=True)
        painter.restore()


class _List(QListView):
    stepped = Signal(int)
    """Left or Right was pressed, as -1 or 1, or Enter, as 0."""
    walked = Signal()
    """A key has led to another entry."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
        if is_enter(event) or event.key() in steps:
            self.stepped.emit(steps.get(event.key(), 0))
            return
        before = self.currentIndex()
        super().keyPressEvent(event)
        if self.currentIndex() != before:
            self.walked.emit()


class FolderBrowser(QFrame):
    chosen = Signal(str)
    """The path of a file in the folder, which was clicked or entered."""
    passed = Signal(str)
    """The path of a file that the arrow keys have come to."""

    def __init__(self, services: Services) -> None:
        super().__init__()
        self.folder = ""
        self._services = services
        self._loading = Latest(services.tasks)
        self._opened: set[str] = set()
        self._current = ""
        self._model = _Model(self)
        self.field = line_edit(tr("Find a file"), placeholder=tr("Find a file"))
        self.list = _List(uniformItemSizes=True)
        self.list.setAccessibleName(tr("Files of the folder"))
        self.list.setModel(self._model)
        self.list.setItemDelegate(_Delegate(self._model))
        self.list.setMouseTracking(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._note = Label("", "muted", wrap=True)
        self._note.setIndent(8)
        self._note.hide()
        self.setLayout(column(self.field, self._note, self.list, margins=8, spacing=6))
        self.setFocusProxy(self.list)
        self.field.textChanged.connect(lambda: self.refresh())
        self.field.returnPressed.connect(self._take_the_first)
        self.list.clicked.connect(lambda: self._step(0))
        self.list.stepped.connect(self._step)
        self.list.walked.connect(self._pass)

    @property
    def entries(self) -> Sequence[Entry]:
        return self._model.entries

    def show_folder(self, folder: str, path: str = "") -> None:
        """List the folder anew. With `path`, open the subfolders to that file, and select it."""
        if folder != self.folder:
            self.folder = folder
            self._opened = set()
            self._current = ""
            self._show([], "")
            self.field.clear()
        if path:
            self._current = path
            self._opened.update(each.as_posix() for each in Path(path).parents)
        self.refresh()

    def refresh(self) -> None:
        self._loading.start(self._load())

    async def _load(self) -> None:
        if not self.folder:
            self._show([], tr("This chat has no folder."))
            return
        words = folded(self.field.text()).split()
        try:
            entries = await in_stoppable_thread(self._listed, words, frozenset(self._opened))
        except TillermanError as error:
            self._show([], str(error))
            return
        note = ""
        if not entries:
            note = tr("No file has such a name.") if words else tr("The folder is empty.")
        elif words and len(entries) == MOST_FOUND:
            note = tr("These are the first {}.").format(MOST_FOUND)
        self._show(entries, note)

    def _listed(
        self, words: Sequence[str], opened: frozenset[str], token: CancellationToken
    ) -> list[Entry]:
        workspace = workspace_at(self._services.host, self.folder)
        if not words:
            return browsing.tree(workspace, opened, token)
        files = browsing.files(workspace, token)
        found = (each for each in files if all(word in folded(each.path) for word in words))
        return list(islice(found, MOST_FOUND))

    def _show(self, entries: Sequence[Entry], note: str) -> None:
        model = self._model
        self._note.show_text(note)
        model.opened = frozenset(self._opened)
        model.is_search = bool(self.field.text().split())
        if entries != model.entries:
            place = self.list.verticalScrollBar().value()
            model.beginResetModel()
            model.entries = entries
            model.endResetModel()
            self.list.doItemsLayout()
            self.list.verticalScrollBar().setValue(place)
        self._select(self._current)
        self.list.viewport().update()

    def _select(self, path: str) -> None:
        for at, entry in enumerate(self.entries):
            if entry.path == path:
                self._current = path
                self.list.setCurrentIndex(self._model.index(at))

    def _entry(self) -> Entry | None:
        """The entry at the cursor, which is from now on the one that stays selected."""
        index = self.list.currentIndex()
        if not index.isValid():
            return None
        self._current = self.entries[index.row()].path
        return self.entries[index.row()]

    def _pass(self) -> None:
        entry = self._entry()
        if entry and not entry.is_folder:
            self.passed.emit(entry.path)

    def _take_the_first(self) -> None:
        if self.entries:
            self._select(self.entries[0].path)
            self.list.setFocus()
            self._step(0)

    def _step(self, direction: int) -> None:
        entry = self._entry()
        if entry is None:
            return
        is_open = entry.path in self._opened
        if direction < 0 and not is_open:
            self._select(entry.path.rpartition("/")[0])
        elif entry.is_folder and not (direction > 0 and is_open):
            self._opened ^= {entry.path}
            self.refresh()
        elif direction == 0:
            self.chosen.emit(entry.path)
