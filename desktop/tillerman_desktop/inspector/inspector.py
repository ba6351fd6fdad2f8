"""The panel beside a chat. Only the tab in view is kept up to date."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QStackedLayout

from tillerman.host.chats.session import ChatSession
from tillerman_desktop.chat.view import ChatView
from tillerman_desktop.inspector.context import ContextTab
from tillerman_desktop.inspector.files import FilesTab
from tillerman_desktop.inspector.preview import PreviewTab
from tillerman_desktop.inspector.state import StateTab
from tillerman_desktop.inspector.trace import TraceTab
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import column, row
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Button, exclusive
from tillerman_desktop.ui.words import tr


def tab_titles() -> dict[str, str]:
    return {
        "context": tr("Context"),
        "trace": tr("Trace"),
        "files": tr("Files"),
        "state": tr("State"),
    }


class Inspector(QFrame):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self.files = FilesTab(services)
        self.preview = PreviewTab(services)
        self.tabs: dict[str, ContextTab | TraceTab | FilesTab | StateTab | PreviewTab] = {
            "context": ContextTab(services),
            "trace": TraceTab(services),
            "files": self.files,
            "state": StateTab(services),
            "preview": self.preview,
        }
        self._current = "context"
        self._loading = Latest(services.tasks)
        self._chat: ChatSession | None = None
        self._shown_leaf: str | None = None
        self._buttons = dict[str, Button]()
        self._stack = QStackedLayout()
        for tab, title in (tab_titles() | {"preview": tr("Preview")}).items():
            self._buttons[tab] = Button(title, partial(self.show_tab, tab), "tab")
            self._stack.addWidget(self.tabs[tab])
        self._buttons["preview"].hide()
        exclusive(self._buttons.values())
        buttons = row(*self._buttons.values(), None, margins=8, spacing=2)
        self.setLayout(column(buttons, self._stack, spacing=0))
        self._soon = QTimer(self, singleShot=True, interval=250)
        self._soon.timeout.connect(self.refresh)
        services.theme.changed.connect(self.refresh)

    def follow(self, view: ChatView) -> None:
        """Show that view's chat, and keep up with it."""
        if view.chat is not self._chat:
            self._chat = view.chat
            self.files.wanted = ""
            self.preview.subject = None
            self._buttons["preview"].hide()
            if self._current == "preview":
                self.show_tab("files")
        view.updated.connect(self._changed, Qt.ConnectionType.UniqueConnection)
        self.refresh()

    def show_tab(self, tab: str = "", run: str = "") -> None:
        self._current = tab or self._current
        self.files.wanted = run
        self._buttons[self._current].show()
        self._buttons[self._current].setChecked(True)
        self._stack.setCurrentWidget(self.tabs[self._current])
        self.refresh()

    def refresh(self) -> None:
        if self.isVisible() and self._chat:
            self._shown_leaf = self._chat.history.conversation.leaf
            self._loading.start(self.tabs[self._current].refresh(self._chat))

    def _changed(self, only_at_the_end: bool) -> None:
        if not only_at_the_end:
            self.refresh()
        elif self._chat and self._current not in ("files", "preview") and not self._soon.isActive():
            if self._current == "trace":
                self._soon.start(250)
            elif self._shown_leaf != self._chat.history.conversation.leaf:
                self._soon.start(1000)
