"""The progress of downloads, and why one failed."""

from functools import partial

from PySide6.QtWidgets import QFrame, QProgressBar

from tillerman.files import size_label
from tillerman.local.catalogue import catalogue
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.model.downloads import Download
from tillerman_desktop.ui.layouts import clear, column, frame, row
from tillerman_desktop.ui.widgets import Button, Elided, Label, progress_bar
from tillerman_desktop.ui.words import dotted, tr


class DownloadBars(QFrame):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self._layout = desk, column()
        self._shown: list[tuple[Download, Label, QProgressBar]] = []
        self.setLayout(self._layout)
        desk.downloads.changed.connect(self._rebuild)
        desk.downloads.progressed.connect(self._advance)
        self._rebuild()

    def _rebuild(self) -> None:
        clear(self._layout)
        self._shown = []
        for download in self._desk.downloads.all.values():
            self._layout.addWidget((self._failure if download.error else self._progress)(download))
        self.setMaximumHeight(1000 * bool(self._desk.downloads.all))
        self._advance()

    def _progress(self, download: Download) -> QFrame:
        label, bar = Elided(), progress_bar(tr("Download"))
        self._shown.append((download, label, bar))
        cancel = Button(tr("Cancel"), partial(self._desk.downloads.cancel, download.model.id))
        return frame(
            row(column(label, bar, spacing=4), cancel.named(tr("Download")), margins=(12, 8, 8, 8)),
            "info",
        )

    def _failure(self, download: Download) -> QFrame:
        desk, model = self._desk, download.model
        buttons = [Button(tr("Try again"), partial(desk.downloads.start, model), "primary")]
        buttons += (
            Button(
                f"{other.title} ({size_label(other.size)})",
                desk.tasks.slot(desk.use_local, other.id),
            )
            for other in catalogue()
            if other.id != model.id
        )
        close = Button(tr("Dismiss"), partial(desk.downloads.cancel, model.id), icon="close")
        return frame(
            column(
                row(Label(download.error, wrap=True), close), row(*buttons[:3], None), margins=12
            ),
            "failure",
        )

    def _advance(self) -> None:
        for download, label, bar in self._shown:
            have, size, title = download.have, download.size, download.model.title
            amount = tr("{} of {}").format(size_label(have), size_label(size)) if size else ""
            speed = f"{size_label(download.speed)}/s" if download.speed else ""
            busy = dotted(tr("Downloading {}").format(title), amount, speed)
            label.setText(tr("Preparing {}…").format(title) if 0 < size <= have else busy)
            bar.setValue(1000 * have // max(size, 1))
