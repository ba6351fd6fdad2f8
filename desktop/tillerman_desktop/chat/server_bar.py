"""The notice above the composer that an MCP server has failed."""

from functools import partial

from PySide6.QtWidgets import QFrame

from tillerman.tools.titles import in_words
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import clear, column, frame, row, set_collapsed
from tillerman_desktop.ui.widgets import Button, Label
from tillerman_desktop.ui.words import server_problem, tr

MOST_SHOWN = 2


class ServerBar(QFrame):
    """Names the failed servers, each until it works again or the user dismisses it."""

    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services = services
        self._layout = column()
        self.setLayout(self._layout)
        services.configured.connect(self._rebuild)
        self._rebuild()

    def _rebuild(self) -> None:
        services = self._services
        failed = [each for each in services.host.servers.connections.values() if each.error]
        failed = [each for each in failed if each not in services.dismissed][:MOST_SHOWN]
        clear(self._layout)
        for server in failed:
            name = in_words(server.server.name)
            text = tr("The {} server is not running, so its tools are missing. {}")
            look = Button(tr("Settings"), partial(services.navigator.open_settings, "mcp"))
            close = Button(tr("Dismiss"), partial(self._dismiss, server), icon="close")
            label = Label(text.format(name, server_problem(server.error, 140)), wrap=True)
            line = row(label, look.named(name), close.named(name), margins=(12, 8, 8, 8))
            line.setStretch(0, 1)
            self._layout.addWidget(frame(line, "failure"))
        set_collapsed(self, not failed)

    def _dismiss(self, server: object) -> None:
        self._services.dismissed.add(server)
        self._services.configured.emit()
