"""Dragging chats within their list. Qt's own drag would run a nested event loop."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QListView

from tillerman_desktop.sidebar.entries import ENTRY, EntryDelegate, SidebarLine
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import frame, row
from tillerman_desktop.ui.widgets import Elided
from tillerman_desktop.ui.words import tr

EDGE = 28
"""Within so many pixels of its top or bottom, the list scrolls."""


class Drag:
    """One drag, from its start until `end`. A label beside the pointer says what a drop does."""

    def __init__(
        self, view: QListView, delegate: EntryDelegate, chats: Sequence[SidebarLine]
    ) -> None:
        self.chats = chats
        self.project: str | None = None
        """Where a drop would move the chats: a project's id, "" for none, or None for no move."""
        self._view = view
        self._delegate = delegate
        self._point = QPoint()
        self._text = Elided()
        self._label = frame(row(self._text, margins=(10, 4, 10, 4)), "overlay")
        self._label.setParent(view.window())
        self._label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._label.setMaximumWidth(theme.scaled(280))
        self._label.show()
        self._scrolling = QTimer(self._label, interval=16)
        self._scrolling.timeout.connect(self._scroll)
        self._scrolling.start()
        view.grabKeyboard()  # Or Esc would stop the run, and not the drag.

    def move(self, point: QPoint) -> None:
        viewport = self._view.viewport()
        self._point = point
        self.project = self._project_at(point)
        self._delegate.drop_project = self.project or ""
        if self.project == "":
            self._text.setText(tr("Take out of the project"))
        elif len(self.chats) == 1:
            self._text.setText(self.chats[0].title)
        else:
            self._text.setText(tr("{} chats").format(len(self.chats)))
        self._label.layout().activate()  # type: ignore[union-attr]
        self._label.adjustSize()
        self._label.move(viewport.mapTo(viewport.window(), point) + QPoint(14, 10))
        viewport.update()

    def end(self) -> None:
        self._view.releaseKeyboard()
        self._scrolling.stop()
        self._label.hide()
        self._label.deleteLater()
        self._delegate.drop_project = ""
        self._view.viewport().update()

    def _project_at(self, point: QPoint) -> str | None:
        if not self._view.viewport().rect().contains(point):
            return None
        line: SidebarLine | None = self._view.indexAt(point).data(ENTRY)
        if line and not (line.project or line.can_move):
            return None
        project = ""
        if line:
            project = line.project or line.within
        if all(chat.within == project for chat in self.chats):
            return None
        return project

    def _scroll(self) -> None:
        bar = self._view.verticalScrollBar()
        above = min(self._point.y() - EDGE, 0)
        below = max(self._point.y() + EDGE - self._view.viewport().height(), 0)
        if above or below:
            bar.setValue(bar.value() + (above + below) // 2)
            self.move(self._point)
