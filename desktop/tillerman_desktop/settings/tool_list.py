"""The filter and the groups of the Tools page, kept in step with the settings."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from tillerman_desktop.services import Services
from tillerman_desktop.settings.page import hint
from tillerman_desktop.settings.tool_group import ToolGroup, ToolSection
from tillerman_desktop.settings.tool_row import ToolActions
from tillerman_desktop.ui.fold import folds_in
from tillerman_desktop.ui.layouts import column
from tillerman_desktop.ui.widgets import line_edit
from tillerman_desktop.ui.words import one_line, tr


class ToolList(QFrame):
    """A group for each source. It changes in place, so the focus and what is open stay."""

    def __init__(self, services: Services, actions: ToolActions) -> None:
        super().__init__()
        self.writes = 0
        """Changes that are not yet saved. Until they are, the controls keep what the user set."""
        self._host = services.host
        self._actions = actions
        self._groups: dict[str, ToolGroup] = {}
        self._builder = QTimer(self, singleShot=True, interval=4)
        self._builder.timeout.connect(self._build_rows)
        self._filter = line_edit(tr("Filter tools"), "", tr("Filter by name, purpose or server"))
        self._filter.setObjectName("filter")
        self._filter.textChanged.connect(self.sync)
        self._cards = column()
        self._nothing = hint("")
        self.setLayout(column(self._filter, self._cards, self._nothing))
        services.configured.connect(self._configured)
        self.sync()
        if not self._host.servers.configured():  # Or they would push the servers out of sight.
            self.reveal("built-in")

    def reveal(self, source: str) -> None:
        self._filter.clear()
        group = self._groups.get(source)
        if group:
            group.fold.setChecked(True)

    def sync(self) -> None:
        sources = self._sources()
        typed = self._filter.text()
        for key in self._groups.keys() - sources.keys():
            gone = self._groups.pop(key)
            self._cards.removeWidget(gone)
            gone.hide()
            gone.deleteLater()
        words = typed.casefold().split()
        chosen = self._host.settings.now.tools
        for position, (key, source) in enumerate(sources.items()):
            if key not in self._groups:
                self._groups[key] = ToolGroup(key, self._actions)
                self._groups[key].needs_rows.connect(self._builder.start)
                self._cards.insertWidget(position, self._groups[key])
            self._groups[key].setVisible(self._groups[key].display(source, chosen, words))
        if all(group.isHidden() for group in self._groups.values()):
            self._nothing.show_text(tr("No tool matches “{}”.").format(one_line(typed, 60)))
        else:
            self._nothing.show_text("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_filtering = self._filter.hasFocus()
        if event.key() == Qt.Key.Key_Escape and is_filtering and self._filter.text():
            self._filter.clear()
        elif event.key() == Qt.Key.Key_Down and is_filtering and folds_in(self):
            folds_in(self)[0].setFocus()
        else:
            super().keyPressEvent(event)

    def _build_rows(self) -> None:
        if any(group.build_rows() for group in self._groups.values()):
            self._builder.start()

    def _configured(self) -> None:
        if self.isVisible() and not self.writes:
            self.sync()

    def _sources(self) -> dict[str, ToolSection]:
        servers = self._host.servers
        found = dict[str, ToolSection]()
        for tool in self._host.toolbox.everything():
            if not tool.source.startswith("mcp:"):
                found.setdefault(tool.source, ToolSection()).tools.append(tool)
        for name, server in servers.configured().items():
            connection = servers.connections.get(name)
            if connection:
                source = ToolSection(connection.tools, connection.status, connection.error)
            elif server.enabled:
                source = ToolSection(status="starting")
            else:
                source = ToolSection(status="stopped")
            found[f"mcp:{name}"] = source
        return found
