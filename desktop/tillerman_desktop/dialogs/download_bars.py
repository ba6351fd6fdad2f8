"""The progress of downloads, and why one failed."""

from functools import partial

from PySide6.QtWidgets import QFrame, QProgressBar

from tillerman.host.downloads import Download
from tillerman.system.files import size_label
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import clear, column, frame, row, set_collapsed
from tillerman_desktop.ui.widgets import Button, Elided, Label, progress_bar
from tillerman_desktop.ui.words import dotted, tr


class DownloadBars(QFrame):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services = services
        self._downloads = services.host.downloads
        self._layout = column()
        self._shown: list[tuple[Download, Label, QProgressBar]] = []
        self.setLayout(self._layout)
        services.downloads_changed.connect(self._rebuild)
        services.downloads_progressed.connect(self._advance)
        self._rebuild()

    def _rebuild(self) -> None:
        clear(self._layout)
        self._shown = []
        for download in self._downloads.all.values():
            if download.error:
                self._layout.addWidget(self._failure(download))
            else:
                self._layout.addWidget(self._progress(download))
        set_collapsed(self, not self._downloads.all)
        self._advance()

    def _progress(self, download: Download) -> QFrame:
        label = Elided()
        bar = progress_bar(tr("Download"))
        self._shown.append((download, label, bar))
        cancel = Button(tr("Cancel"), partial(self._downloads.cancel, download.model.id))
        line = row(
            column(label, bar, spacing=4), cancel.named(tr("Download")), margins=(12, 8, 8, 8)
        )
        return frame(line, "info")

    def _failure(self, download: Download) -> QFrame:
        model = download.model
        services = self._services
        buttons = [Button(tr("Try again"), partial(self._downloads.start, model))]
        if other := self._downloads.to_offer(model):
            title = tr("Get {} instead ({})").format(other.title, size_label(other.size))
            use = services.tasks.slot(services.use_built_in, other.id)
            buttons.insert(0, Button(title, use, "primary"))
        close = Button(tr("Dismiss"), partial(self._downloads.cancel, model.id), icon="close")
        why = Label(f"{model.title}: {download.error}", wrap=True)
        return frame(column(row(why, close), row(*buttons, None), margins=12), "failure")

    def _advance(self) -> None:
        for download, label, bar in self._shown:
            have = download.have
            size = download.size
            label.setText(_progress_text(download.model.title, have, size, download.speed))
            bar.setValue(1000 * have // max(size, 1))


def _progress_text(title: str, have: int, size: int, speed: float) -> str:
    if 0 < size <= have:
        return tr("Preparing {}…").format(title)
    pieces = [tr("Downloading {}").format(title)]
    if size:
        pieces.append(tr("{} of {}").format(size_label(have), size_label(size)))
    if speed:
        pieces.append(f"{size_label(speed)}/s")
    return dotted(*pieces)
