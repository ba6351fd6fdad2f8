"""The folder's files as they are now beside a preview, or a cited source by itself."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from tillerman.core.messages import Source
from tillerman.undo.paths import printable
from tillerman_desktop.preview import FilePreview, FolderBrowser
from tillerman_desktop.review.file_buttons import FileButtons
from tillerman_desktop.review.file_list import list_width
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import column, frame, row
from tillerman_desktop.ui.widgets import Elided
from tillerman_desktop.ui.words import tr


class FolderPage(QFrame):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self.browser = FolderBrowser(services)
        self.browser.setObjectName("review_side")
        self.preview = FilePreview(services)
        self._path = ""
        self._name = Elided("", "strong")
        self._buttons = FileButtons(services)
        line = row(self._name, self._buttons.reveal, self._buttons.open, margins=(16, 12, 12, 8))
        line.setStretch(0, 1)
        self._head = frame(line)
        details = column(self._head, self.preview, spacing=0)
        details.setStretch(1, 1)
        self.setLayout(row(self.browser, frame(details), spacing=0))
        self.browser.chosen.connect(self._show_file)
        self.browser.passed.connect(self._show_file)

    def show_folder(self, folder: str, path: str = "") -> None:
        self.browser.show()
        self.browser.show_folder(folder, path)
        self._show_file(path)

    def show_source(self, source: Source, reply: str) -> None:
        self.browser.hide()
        self._path = ""
        self._show_head(source.folder, source.path if source.folder else "")
        self.preview.show_source(source, reply)

    def follow(self, folder: str) -> None:
        """Keep up with the chat's folder, which may be another one by now."""
        self.show_folder(folder, self._path if folder == self.browser.folder else "")

    def _show_file(self, path: str) -> None:
        self._path = path
        self._show_head(self.browser.folder, path)
        if path:
            self.preview.show_file(self.browser.folder, path)
        elif self.browser.folder:
            self.preview.clear(tr("Choose a file to see it here."))
        else:
            self.preview.clear()

    def _show_head(self, folder: str, path: str) -> None:
        name = printable(path.rpartition("/")[2])
        self._name.setText(name)
        self._buttons.point_to(name, folder, path)
        self._head.setVisible(bool(path))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.browser.setFixedWidth(list_width(self))
