"""Above the composer: the indexing of the chat's folder, and the offer to search by meaning."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame

from tillerman.host.chats.session import ChatSession
from tillerman.providers.local import catalogue
from tillerman.system.files import size_label
from tillerman_desktop.dialogs.index_status import progress_text, show_index
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import clear, column, notice, set_collapsed
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import tr

if TYPE_CHECKING:
    from tillerman.tools.index.document_index import DocumentIndex


class IndexBar(QFrame):
    def __init__(self, chat: ChatSession, services: Services, tasks: Tasks) -> None:
        super().__init__()
        self._chat = chat
        self._services = services
        self._tasks = tasks
        self._layout = column()
        self._looking = Latest(tasks)
        self._label = Elided()
        self._shown: object = None
        self._started = ""
        self.setLayout(self._layout)
        set_collapsed(self, True)
        services.indexing.connect(self.refresh)

    def follow_project(self, again: bool = False) -> None:
        """Have a project's folder indexed, when its chat is opened or the user comes back to it."""
        project = self._chat.instructions.project
        folder = self._chat.plan().workspace
        if project and folder and folder == project.folder and (again or folder != self._started):
            self._started = folder
            self._services.tasks.spawn(self._start(folder))
        self.refresh()

    def refresh(self) -> None:
        folder = self._chat.plan().workspace
        index = self._chat.host.indexes.opened(self._chat.scope.user, folder or "\0")
        if index:
            self._looking.start(self._look(index))
        elif self._shown:
            self._looking.cancel()
            self._show(None)

    async def _start(self, folder: str) -> None:
        index = await self._chat.host.indexes.open(self._chat.scope.user, folder)
        index.start()

    async def _look(self, index: "DocumentIndex") -> None:
        host = self._chat.host
        progress = index.progress
        state = ""
        if progress.stage in ("reading", "embedding"):
            state = "working"
        elif index in self._services.dismissed:
            pass
        elif progress.stage != "idle":
            state = progress.stage
        elif index.counts.texts and not await host.indexes.embedder.is_present():
            is_coming = catalogue.embedding().id in host.downloads.all
            if host.local.has_engine and not is_coming:
                state = "by words"
        may_have_unread = index.counts.files and index not in self._services.dismissed
        if not state and may_have_unread and await index.problems():
            state = "unread"
        if (state, index) != self._shown:
            if state:
                self._show(index, state)
            else:
                self._show(None)
            self._shown = state, index
        if state == "working":
            self._label.setText(progress_text(progress))

    def _show(self, index: "DocumentIndex | None", state: str = "") -> None:
        clear(self._layout)
        self._shown = None
        set_collapsed(self, index is None)
        if index is None:
            return
        slot = self._tasks.slot
        name = tr("Index")
        close = Button(tr("Dismiss"), partial(self._dismiss, index), icon="close").named(name)
        details = Button(tr("Details"), slot(show_index, self, self._services, index), "quiet")
        if state == "working":
            self._label = Elided()
            stop = Button(tr("Stop indexing"), slot(index.stop))
            made = notice(self._label, stop)
        elif state == "by words":
            model = catalogue.embedding()
            text = tr(
                "Documents are searched by their words. A model finds them by meaning too, and "
                "across languages. It runs on this machine."
            )
            title = tr("Download {}").format(size_label(model.size))
            get = Button(title, partial(self._chat.host.downloads.start, model))
            made = notice(Label(text, wrap=True), get.named(tr("Search by meaning")), close)
        elif state == "unread":
            made = notice(
                Elided(tr("Some of the folder's files are not searched.")), details, close
            )
        else:
            resume = Button(tr("Go on indexing"), partial(index.start, True))
            made = notice(Label(progress_text(index.progress), wrap=True), resume, close)
        self._layout.addWidget(made)

    def _dismiss(self, index: "DocumentIndex") -> None:
        self._services.dismissed.add(index)
        self._services.indexing.emit()
