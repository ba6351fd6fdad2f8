"""The panel beside a chat. Only the tab in view is kept up to date."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QStackedLayout

from tillerman_desktop.chat.intents import Intents
from tillerman_desktop.inspector.context import ContextTab
from tillerman_desktop.inspector.files import FilesTab
from tillerman_desktop.inspector.state import StateTab
from tillerman_desktop.inspector.trace import TraceTab
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.text.typesetter import Typesetter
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
    def __init__(self, desk: Desk, intents: Intents, typesetter: Typesetter) -> None:
        super().__init__()
        self.files = FilesTab(desk, intents, typesetter)
        self.tabs: dict[str, ContextTab | TraceTab | FilesTab | StateTab] = {
            "context": ContextTab(desk, intents),
            "trace": TraceTab(desk),
            "files": self.files,
            "state": StateTab(desk, intents),
        }
        self._current, self._loading, self._stack = "context", Latest(desk.tasks), QStackedLayout()
        self._buttons = {
            tab: Button(title, partial(self.show_tab, tab), "tab")
            for tab, title in tab_titles().items()
        }
        exclusive(self._buttons.values())
        for tab in self.tabs.values():
            self._stack.addWidget(tab)
        self.setLayout(
            column(row(*self._buttons.values(), None, margins=8, spacing=2), self._stack, spacing=0)
        )
        self._soon = QTimer(self, singleShot=True, interval=250)
        self._soon.timeout.connect(self.refresh)
        desk.changed.connect(self._changed)
        desk.switched.connect(self.refresh)
        desk.configured.connect(self.refresh)

    def show_tab(self, tab: str = "", run: str = "") -> None:
        self._current, self.files.wanted = tab or self._current, run
        self._buttons[self._current].setChecked(True)
        self._stack.setCurrentWidget(self.tabs[self._current])
        self.refresh()

    def refresh(self) -> None:
        if self.isVisible():
            self._loading.start(self.tabs[self._current].refresh())

    def _changed(self, only_at_the_end: bool) -> None:
        if not only_at_the_end:
            self.refresh()
        elif self._current != "files" and not self._soon.isActive():
            self._soon.start(250 if self._current == "trace" else 2000)
