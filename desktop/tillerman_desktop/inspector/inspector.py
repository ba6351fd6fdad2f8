"""The panel for the curious. Only the tab in view is kept up to date."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QStackedLayout

from tillerman.host.chats.session import ChatSession
from tillerman_desktop.chat.view import ChatView
from tillerman_desktop.inspector.context import ContextTab
from tillerman_desktop.inspector.state import StateTab
from tillerman_desktop.inspector.trace import TraceTab
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import column, row
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Button, Slot, exclusive
from tillerman_desktop.ui.words import tr


def tab_titles() -> dict[str, str]:
    return {
        "context": tr("Context"),
        "trace": tr("Trace"),
        "state": tr("State"),
    }


class Inspector(QFrame):
    def __init__(self, services: Services, close: Slot) -> None:
        super().__init__()
        self.tabs: dict[str, ContextTab | TraceTab | StateTab] = {
            "context": ContextTab(services),
            "trace": TraceTab(services),
            "state": StateTab(services),
        }
        self._current = "context"
        self._loading = Latest(services.tasks)
        self._chat: ChatSession | None = None
        self._shown_leaf: str | None = None
        self._buttons = dict[str, Button]()
        self._stack = QStackedLayout()
        for tab, title in tab_titles().items():
            self._buttons[tab] = Button(title, partial(self.show_tab, tab), "tab")
            self._stack.addWidget(self.tabs[tab])
        exclusive(self._buttons.values())
        closing = Button(tr("Close the inspector"), close, icon="close")
        buttons = row(*self._buttons.values(), None, closing, margins=8, spacing=2)
        self.setLayout(column(buttons, self._stack, spacing=0))
        self._soon = QTimer(self, singleShot=True, interval=250)
        self._soon.timeout.connect(self.refresh)
        services.theme.changed.connect(self.refresh)

    def follow(self, view: ChatView) -> None:
        """Show that view's chat, and keep up with it."""
        self._chat = view.chat
        view.updated.connect(self._changed, Qt.ConnectionType.UniqueConnection)
        self.refresh()

    def show_tab(self, tab: str = "") -> None:
        self._current = tab or self._current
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
        elif self._chat and not self._soon.isActive():
            if self._current == "trace":
                self._soon.start(250)
            elif self._shown_leaf != self._chat.history.conversation.leaf:
                self._soon.start(1000)
