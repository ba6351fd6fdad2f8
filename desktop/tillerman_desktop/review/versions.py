"""Choosing among the versions that a file has had, to look at one or to save it as a copy."""

from PySide6.QtWidgets import QFrame

from tillerman.core.errors import ConfigError
from tillerman.core.records import RunRecord
from tillerman.host.chats import review
from tillerman.host.chats.session import ChatSession
from tillerman.system.files import size_label
from tillerman.undo.changed_files import ChangedFile
from tillerman.undo.paths import printable
from tillerman.undo.versions import Version
from tillerman_desktop.preview import FilePreview
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import row
from tillerman_desktop.ui.sheets import choice_box
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import dotted, moment, tr


class VersionsBar(QFrame):
    def __init__(self, services: Services, preview: FilePreview) -> None:
        super().__init__()
        self._services = services
        self._preview = preview
        self._loading = Latest(services.tasks)
        self._chat: ChatSession | None = None
        self._versions: list[Version] = []
        self._box = choice_box(tr("Version"), {}, "")
        self._box.currentIndexChanged.connect(self._choose)
        self._save = Button(tr("Save a copy"), services.tasks.slot(self._save_copy))
        layout = row(self._box, self._save)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    async def load(self, chat: ChatSession, file: ChangedFile, present: review.Present) -> None:
        """List the file's versions. Listing the same ones again keeps the choice."""
        versions = await review.versions(chat, file)
        current = await review.current_version(versions, present)
        runs = (await chat.history.whole()).runs
        if not self._chat or versions != self._versions:
            self.forget()
            self._chat = chat
            self._versions = versions
            self._box.addItems([""] * len(versions))
        for at, each in enumerate(versions):
            self._box.setItemText(at, _title(each, at, runs.get(each.run), each is current))
        self.setEnabled(bool(self._versions))
        if not self._versions:
            self._preview.clear(tr("No copies of this file are kept."))

    def forget(self) -> None:
        self._loading.cancel()
        self._chat = None
        self._box.clear()
        self.setEnabled(False)

    def _choose(self, position: int) -> None:
        if position >= 0:
            self._loading.start(self._show(self._versions[position]))

    async def _show(self, version: Version) -> None:
        assert self._chat
        try:
            data = await review.version_content(self._chat, version)
        except ConfigError as error:
            self._preview.clear(str(error))
        else:
            self._preview.show_data(data, printable(version.path))

    async def _save_copy(self) -> None:
        assert self._chat
        saved = await review.save_version(self._chat, self._versions[self._box.currentIndex()])
        self._services.toasts.say(tr("Saved as {}.").format(printable(saved)))


def _title(version: Version, position: int, run: RunRecord | None, is_current: bool) -> str:
    if not version.is_before:
        whose = tr("By the assistant")
    elif position:
        whose = tr("Changed outside this chat")
    else:
        whose = tr("Before this chat")
    date = ""
    if version.entry.modified:
        date = moment(version.entry.modified / 1e9)
    elif run and version.is_before:
        date = tr("as of {}").format(moment(run.created))
    elif run:
        date = moment(run.created)
    if is_current:
        whose = dotted(tr("Current"), whose)
    return dotted(f"{position + 1}. {whose}", date, size_label(version.entry.size))
