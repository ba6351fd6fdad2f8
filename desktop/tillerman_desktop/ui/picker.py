"""A list to choose from by typing: commands, models, agents, users."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import column
from tillerman_desktop.ui.widgets import Index, Label, Slot, fill, is_enter, line_edit, write
from tillerman_desktop.ui.words import tr

MOST_SHOWN = 200
DETAIL = Qt.ItemDataRole.AccessibleDescriptionRole
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


@dataclass(frozen=True, slots=True)
class Option:
    title: str
    action: Slot
    detail: str = ""

    def rank(self, query: str) -> int | None:
        """How well the option matches, with 0 the best. None if it does not."""
        title = self.title.casefold().rstrip("…")
        words = query.split()
        if not all(word in f"{title} {self.detail.casefold()}" for word in words):
            return None
        starts_words = all(re.search(rf"\b{re.escape(word)}", title) for word in words)
        best_first = (
            title == query,
            title.startswith(query),
            query in title,
            starts_words,
            all(word in title for word in words),
            True,  # Some words are only in the detail.
        )
        return best_first.index(True)


class Picker(QFrame):
    """A searchable list beside `anchor`, or atop a window. `typed` makes options of the query."""

    def __init__(
        self,
        anchor: QWidget,
        prompt: str,
        options: Sequence[Option],
        typed: Callable[[str], Sequence[Option]] = lambda _: (),
        note: str = "",
    ) -> None:
        super().__init__(anchor.window())
        self.closed = False
        self._was_entered = False
        self.is_incomplete = False
        """Whether more options are coming. Enter waits for them, since one may match better."""
        self._anchor = anchor
        self._typed = typed
        self._focused_before: QWidget | None = anchor.window().focusWidget()
        if self._focused_before:
            replaced = self._focused_before.parent()
            if isinstance(replaced, Picker):
                self._focused_before = replaced._focused_before
        self._shown: list[Option] = []
        self.field = line_edit(prompt, placeholder=prompt)
        self.field.installEventFilter(self)
        self.field.textChanged.connect(self._filter)
        self.list = QListWidget()
        self.list.setAccessibleName(prompt)
        self.list.setItemDelegate(OptionDelegate(self))
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFocusProxy(self.field)
        self.list.setMouseTracking(True)
        self.list.itemEntered.connect(self.list.setCurrentItem)
        self.list.itemClicked.connect(lambda item: self._choose(self.list.row(item)))
        self.setProperty("role", "overlay")
        self._nothing = Label("", "muted")
        self._nothing.setContentsMargins(8, 4, 8, 4)
        layout = column(self.field, self.list, self._nothing, margins=8)
        if note:
            layout.addWidget(Label(note, "muted", wrap=True))
        self.setLayout(layout)
        self.offer(options)
        self.window().installEventFilter(self)
        self.show()
        self.field.setFocus()

    def offer(self, options: Sequence[Option]) -> None:
        if not self.closed:
            self._options = options
            self.is_incomplete = False
            self._filter()
            if self._was_entered:
                self._choose(self.list.currentRow())

    def _filter(self) -> None:
        text = self.field.text().strip()
        query = " ".join(text.casefold().rstrip("…").split())
        ranked = []
        for position, option in enumerate(self._options):
            rank = option.rank(query)
            if rank is not None:
                ranked.append((rank, position))
        ranked.sort()
        self._shown = [self._options[position] for _, position in ranked[:MOST_SHOWN]]
        if text:
            self._shown += self._typed(text)
        self.list.clear()
        for option in self._shown:
            QListWidgetItem(option.title, self.list).setData(DETAIL, option.detail)
        self.list.setCurrentRow(0)
        self.list.setFixedHeight(theme.scaled(32) * min(len(self._shown), 9))
        if text and not self._shown:
            self._nothing.show_text(tr("Nothing matches."))
        else:
            self._nothing.show_text("")
        self._place()

    def _place(self) -> None:
        window = self.window()
        anchor = self._anchor
        widest = 520 if anchor is window else 420
        width = min(theme.scaled(widest), window.width() - 32)
        height = max(self.heightForWidth(width), 0) or self.sizeHint().height()
        corner = anchor.mapTo(window, QPoint())
        if anchor is window:
            x = (window.width() - width) // 2
            y = 72
        else:
            x = corner.x() + anchor.width() - width
            if corner.y() > window.height() / 2:
                y = corner.y() - height - 4
            else:
                y = corner.y() + anchor.height() + 4
        self.setGeometry(max(x, 8), max(y, 8), width, height)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is not self.field:
            if event.type() == QEvent.Type.Resize:
                self._place()
        elif event.type() == QEvent.Type.FocusOut and not QApplication.activePopupWidget():
            self._close()
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if is_enter(event) and self.is_incomplete:
                self._was_entered = True
            elif is_enter(event):
                self._choose(self.list.currentRow())
            elif event.key() == Qt.Key.Key_Escape:
                self._choose(-1)
            elif event.key() in _LIST_KEYS:
                self.list.keyPressEvent(event)
            else:
                return False
            return True
        return False

    def _choose(self, position: int) -> None:
        self._close()
        before = self._focused_before
        if before and before in self.window().findChildren(QWidget) and before.isVisible():
            before.setFocus()
        if position >= 0:
            self._shown[position].action()

    def _close(self) -> None:
        if not self.closed:
            self.closed = True
            self.window().removeEventFilter(self)
            self.hide()
            self.deleteLater()


class OptionDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, theme.scaled(32))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        box = QRectF(option.rect)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            fill(painter, box, "soft", 7)
        box.adjust(8, 0, -8, 0)
        if icon := index.data(Qt.ItemDataRole.DecorationRole):
            side = theme.scaled(18)
            icon.paint(painter, round(box.left()), round(box.center().y() - side / 2), side, side)
            box.adjust(side + 8, 0, 0, 0)
        title_width = write(painter, box, index.data())
        box.adjust(title_width + 16, 0, 0, 0)
        write(painter, box, index.data(DETAIL), "muted", right=True)
