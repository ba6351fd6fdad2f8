"""The window's frame. It knows nothing of chats, so that it can be shown at once."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeyEvent,
    QKeySequence,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QCheckBox, QComboBox, QFrame, QLineEdit, QStackedLayout, QWidget

from tillerman_desktop.chat.page import ChatPage
from tillerman_desktop.sidebar.sidebar import Sidebar
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import column, frame, order_tabs, row
from tillerman_desktop.ui.toasts import Toasts


class MainWindow(QFrame):
    escaped = Signal()
    activated = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.painted = asyncio.Event()
        self.closed = asyncio.Event()
        self.sidebar = Sidebar()
        self.chat_pages = QStackedLayout()
        self.inspector_layout = column()
        self.inspector = frame(self.inspector_layout)
        self.inspector.setObjectName("inspector")
        self.pages = QStackedLayout()
        self.pages.addWidget(
            frame(row(self.sidebar, frame(self.chat_pages), self.inspector, spacing=0))
        )
        self.setLayout(self.pages)
        self.inspector.hide()
        self.toasts = Toasts(self)
        self.pages.currentChanged.connect(self.toasts.place)  # The new page covers them.
        self.may_close: Callable[[], bool] = lambda: True
        self._wants_sidebar = True
        self.setObjectName("window")
        self.setWindowTitle("Tillerman")
        self.setAcceptDrops(True)
        self.setMinimumSize(560, 420)
        self.resize(1120, 760)
        self.show_page(ChatPage())
        self.page.composer.field.setFocus()

    def show_page(self, page: ChatPage) -> None:
        if self.chat_pages.indexOf(page) < 0:
            self.chat_pages.addWidget(page)
            page.header.sidebar.clicked.connect(self.toggle_sidebar)
        if before := self.chat_pages.currentWidget():
            page.setGeometry(before.geometry())  # So that its rows are laid out only once.
        self.page = page
        self.chat_pages.setCurrentWidget(page)

    def toggle_sidebar(self) -> None:
        self._wants_sidebar = self.sidebar.isHidden()
        if self._wants_sidebar and not self._has_room():
            self.inspector.hide()
        self.sidebar.setVisible(self._wants_sidebar)

    def show_inspector(self, shown: bool) -> None:
        self.inspector.setVisible(shown)
        self._share_width()

    def _has_room(self) -> bool:
        if self.inspector.isHidden():
            return self.width() >= theme.scaled(720)
        return self.width() >= theme.scaled(1040)

    def _share_width(self) -> None:
        self.sidebar.setFixedWidth(min(theme.scaled(248), self.width() * 2 // 5))
        self.inspector.setFixedWidth(min(theme.scaled(320), self.width() * 2 // 5))
        self.sidebar.setVisible(self._wants_sidebar and self._has_room())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_width()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self.painted.set()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.may_close())
        if event.isAccepted():
            self.closed.set()

    def quit(self) -> None:
        """Close without asking."""
        self.may_close = lambda: True
        self.hide()
        self.closed.set()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.activated.emit()
        elif event.type() == QEvent.Type.StyleChange:
            self._share_width()
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            if not event.isAutoRepeat():  # Held, it would close a panel and then stop the run.
                self.escaped.emit()
        elif event.matches(QKeySequence.StandardKey.Undo):
            self.toasts.undo()
        elif _is_typing(event):
            field = self._typing_target()
            if field:
                field.setFocus()
                field.keyPressEvent(event)

    def _typing_target(self) -> QWidget | None:
        """The field that gets typing which no control takes: the composer, or a page's filter."""
        fields: list[QWidget] = [self.page.composer.field]
        if not isinstance(self.focusWidget(), QComboBox | QCheckBox):
            fields += self.findChildren(QLineEdit, "filter")
        return next((field for field in fields if field.isVisible()), None)

    def focusNextPrevChild(self, next: bool) -> bool:
        order_tabs(self)
        return super().focusNextPrevChild(next)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasImage())

    def dropEvent(self, event: QDropEvent) -> None:
        event.setAccepted(self.page.composer.field.take_files(event.mimeData()))


def _is_typing(event: QKeyEvent) -> bool:
    is_text = bool(event.text()) and event.text().isprintable()
    is_command = event.modifiers() == Qt.KeyboardModifier.ControlModifier
    return (is_text and not is_command) or event.matches(QKeySequence.StandardKey.Paste)
