"""Handing the file in view to its own program, or to the file manager."""

from functools import partial

from tillerman_desktop.chat.opening import use_file
from tillerman_desktop.services import Services
from tillerman_desktop.transcript.actions import FileUse, UseFile
from tillerman_desktop.transcript.file_kinds import can_be_opened
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import tr


class FileButtons:
    def __init__(self, services: Services) -> None:
        self.open = Button(tr("Open"), partial(self._use, "open"))
        self.reveal = Button(tr("Show in folder"), partial(self._use, "show in folder"), "quiet")
        self._services = services
        self._folder = ""
        self._path = ""

    def point_to(self, name: str, folder: str, path: str) -> None:
        """Without a path, as for a file that is gone, there are no buttons."""
        self._folder = folder
        self._path = path
        self.open.named(name).setVisible(can_be_opened(path))
        self.reveal.named(name).setVisible(bool(path))

    def _use(self, how: FileUse) -> None:
        action = UseFile(how, self._folder, self._path)
        self._services.tasks.spawn(use_file(self._services, action))
