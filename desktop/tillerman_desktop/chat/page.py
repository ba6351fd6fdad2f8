"""The widgets around a chat. They need no chat, so the first page can be shown at once."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QStackedLayout

from tillerman_desktop.chat.composer import Composer
from tillerman_desktop.ui.layouts import centred, column, frame, row
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import tr


class Header(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.sidebar = Button(tr("Show or hide the chats"), icon="sidebar")
        self.title = Elided(tr("New chat"), "strong")
        self.project = Button(tr("Project"), role="quiet", icon="project")
        self.project.limit_width(140)
        self.cost = Label("", "muted")
        self.agent = Button(tr("Assistant"), role="quiet", icon="agent")
        self.more = Button(tr("More for this chat"), icon="more")
        self.review = Button(tr("Show or hide the files"), icon="inspector")
        items = self.sidebar, self.title, self.cost, self.project, self.agent, self.more
        layout = row(*items, self.review, margins=8, spacing=4)
        self.setLayout(layout)
        self.project.hide()
        layout.setStretch(1, 1)


class ChatPage(QFrame):
    """From the top: `header`, `above`, `body`, the bars and `composer`."""

    shown = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.header = Header()
        self.body = QStackedLayout()
        self.composer = Composer()
        self.above = column(spacing=0)
        self._below = column(spacing=0)
        foot = centred(frame(column(self._below, self.composer, spacing=0)), (16, 4, 16, 16))
        body = frame(self.body)
        layout = column(self.header, self.above, body, foot, spacing=0)
        layout.setStretchFactor(body, 1)
        self.setLayout(layout)

    def add_bar(self, bar: QFrame) -> None:
        """Add a bar above the composer. Its gap is its own, so that a collapsed one has none."""
        layout = bar.layout()
        assert layout
        margins = layout.contentsMargins()
        margins.setBottom(8)
        layout.setContentsMargins(margins)
        self._below.addWidget(bar)

    def showEvent(self, event: QShowEvent) -> None:
        self.shown.emit()
