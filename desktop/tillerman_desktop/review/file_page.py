"""One file: what has changed in it, how it looks, and the versions that it has had."""

from functools import partial
from typing import Literal

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QFrame, QStackedLayout

from tillerman.documents.difference import Sizes
from tillerman.host.chats import review
from tillerman.host.chats.session import ChatSession
from tillerman.system.cancellation import CancellationToken
from tillerman.undo.changed_files import ChangedFile
from tillerman.undo.paths import printable
from tillerman_desktop.changes import ChangeView
from tillerman_desktop.preview import FilePreview
from tillerman_desktop.review.buttons import UndoButtons
from tillerman_desktop.review.file_buttons import FileButtons
from tillerman_desktop.review.groups import name_of
from tillerman_desktop.review.versions import VersionsBar
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import column, frame, notice, row
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Button, Elided, Label, exclusive
from tillerman_desktop.ui.words import dotted, tr

Tab = Literal["changes", "preview", "versions"]


class FilePage(QFrame):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self.buttons = UndoButtons()
        self.changes = ChangeView(services.tasks)
        self.preview = FilePreview(services)
        self._loading = Latest(services.tasks)
        self._looking = Latest(services.tasks)
        self._changed: tuple[ChatSession, ChangedFile] | None = None
        self._tab: Tab = "changes"
        self._shown: object = None
        self._name = Elided("", "strong")
        self._about = Label("", "muted", wrap=True)
        self._since = Label("", wrap=True)
        self._since_notice = notice(self._since)
        self._since_notice.hide()
        self._file_buttons = file_buttons = FileButtons(services)
        self._versions = VersionsBar(services, self.preview)
        titles: dict[Tab, str] = {
            "changes": tr("Changes"),
            "preview": tr("Preview"),
            "versions": tr("Versions"),
        }
        self._tabs = {
            tab: Button(title, partial(self.show_tab, tab), "tab") for tab, title in titles.items()
        }
        exclusive(self._tabs.values())
        self._stack = QStackedLayout()
        self._stack.addWidget(self.changes)
        self._stack.addWidget(self.preview)
        head = row(self._name, file_buttons.open, self.buttons)
        head.setStretch(0, 1)
        self._name.setMinimumHeight(file_buttons.open.sizeHint().height())
        tabs = row(*self._tabs.values(), None, file_buttons.reveal, spacing=2)
        body = frame(self._stack)
        above = head, self._about, tabs, self._since_notice, self._versions
        layout = column(*above, body, margins=(16, 12, 12, 8))
        layout.setStretchFactor(body, 1)
        self.setLayout(layout)

    def show_changed(self, chat: ChatSession, file: ChangedFile, tab: Tab | None = None) -> None:
        """Show a file of the list. The tab stays as it is for as long as the file does."""
        is_same_file = bool(self._changed and self._changed[1].key == file.key)
        is_same_place = (
            is_same_file and self._changed and self._changed[1].location == file.location
        )
        self._changed = chat, file
        self._name.setText(name_of(file))
        if not is_same_place:
            self._point_to(file, file.location)
        self._about.show_text(_about(file))
        self.buttons.name(tr("Undo"), tr("Redo"), name_of(file))
        self.buttons.offer(file.can_undo, file.can_redo)
        is_edited = file.kind == "edited"
        self._tabs["changes"].setVisible(is_edited)
        self._tabs["preview"].setVisible(_has_content(file))
        self._tabs["versions"].setVisible(_has_content(file))
        if not tab:
            tab = self._tab if is_same_file else "changes"
        if not _has_content(file):
            tab = "changes"
        elif tab == "changes" and not is_edited:
            tab = "preview"
        self.show_tab(tab)

    def forget(self) -> None:
        self._loading.cancel()
        self._looking.cancel()
        self._changed = None
        self._shown = None
        self._versions.forget()
        self.changes.show_message("")
        self.preview.clear()

    def show_tab(self, tab: Tab) -> None:
        assert self._changed
        chat, file = self._changed
        self._tab = tab
        self._tabs[tab].setChecked(True)
        self._versions.setVisible(tab == "versions")
        self._stack.setCurrentWidget(self.changes if tab == "changes" else self.preview)
        shown = tab, file.key, file.old, file.new
        if shown != self._shown:
            self._shown = shown
            self._versions.forget()
            self.preview.clear()
            self._since_notice.hide()
            self._loading.cancel()
            if tab == "changes":
                self._loading.start(self._compare(chat, file))
        self._looking.start(self._look(chat, file))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowActivate and self._changed:
            self.show_tab(self._tab)  # The user may be back from editing the file.
        return super().event(event)

    def _point_to(self, file: ChangedFile, path: str) -> None:
        self._file_buttons.point_to(name_of(file), file.root, "" if file.is_folder else path)

    async def _look(self, chat: ChatSession, file: ChangedFile) -> None:
        """Bring up to date whatever depends on the file as it lies in the folder."""
        if not _has_content(file):
            self._point_to(file, file.location)
            return
        present = await review.present(chat, file)
        self._point_to(file, present.path)
        self._since.setText(_since(file, present, self._tab))
        self._since_notice.setVisible(bool(self._since.text()))
        if self._tab == "versions":
            await self._versions.load(chat, file, present)
        elif self._tab == "preview" and present.path:
            self.preview.show_file(file.root, present.path)
        elif self._tab == "preview":
            await self._show_kept(chat, file)

    async def _compare(self, chat: ChatSession, file: ChangedFile) -> None:
        if not _has_content(file):
            self.changes.show_message(_without_content(file))
            return
        self.changes.show_message(tr("Comparing…"))
        token = CancellationToken()
        try:
            difference = await review.difference_of(chat, file, token)
        finally:
            token.cancel()
        if isinstance(difference, Sizes) and file.is_expired:
            self.changes.show_message(tr("Its earlier version is no longer kept."))
            return
        contents = await review.contents(chat, file)
        self.changes.show_difference(difference, name_of(file), contents.before, contents.after)

    async def _show_kept(self, chat: ChatSession, file: ChangedFile) -> None:
        """Show the file as the turn left it, or as it was before it was deleted."""
        contents = await review.contents(chat, file)
        data = contents.after if file.new else contents.before
        if data is None:
            self.preview.clear(tr("This version is no longer kept, or is too large to show."))
        else:
            self.preview.show_data(data, name_of(file))


def _has_content(file: ChangedFile) -> bool:
    entry = file.new or file.old
    return not file.gap and entry is not None and entry.kind == "file"


def _since(file: ChangedFile, present: review.Present, tab: Tab) -> str:
    """What the reader of that tab must know of the file in the folder."""
    if not present.path:
        if tab == "preview":
            return tr("This file is not in the folder now. You see a copy that was kept.")
        return tr("This file has been moved or deleted since.") if file.location else ""
    if not present.has_changed:
        return ""
    if tab == "preview":
        return tr("This file has changed since. You see it as it is now.")
    return tr("This file has changed since. Preview shows it as it is now.")


def _without_content(file: ChangedFile) -> str:
    if file.gap:
        return ""
    if file.is_folder:
        return tr("This is a folder.")
    return tr("This is a link to another file.")


def _about(file: ChangedFile) -> str:
    said = []
    folder = printable(file.path.rpartition("/")[0])
    if file.moved_from:
        said.append(tr("Was {}").format(printable(file.moved_from)))
    if file.kind == "deleted":
        said.append(tr("Deleted"))
    if folder:
        said.append(tr("In {}").format(folder))
    if file.gap:
        said.append(tr("Undo does not cover it: {}").format(file.gap))
    elif file.is_undone:
        said.append(tr("Undone. Redo brings this change back."))
    elif file.can_redo:
        said.append(tr("Partly undone. Only the changes that stand are shown."))
    elif file.is_expired:
        said.append(tr("Undo has expired"))
    return dotted(*said)
