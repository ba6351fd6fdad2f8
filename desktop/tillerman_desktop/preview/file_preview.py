"""A file or a cited source, as the thing looks. Nothing that it holds is run or loaded."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QFontInfo
from PySide6.QtWidgets import QFrame

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.core.messages import Source
from tillerman.documents.loading import MAX_FILE_BYTES
from tillerman.system.threads import in_stoppable_thread, in_thread
from tillerman_desktop.chat.opening import workspace_at
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.preview import reading
from tillerman_desktop.preview.citing import cited
from tillerman_desktop.preview.content import Content, Grid, Pages, Sought
from tillerman_desktop.preview.viewer import Viewer
from tillerman_desktop.services import Services
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import column, frame
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Label
from tillerman_desktop.ui.words import dotted, one_line, tr

_Citation = tuple[Source, str]
"""A source, and the reply that cites it."""


class FilePreview(QFrame):
    """Each `show_` method returns at once. Showing the same again keeps the reader's place."""

    def __init__(self, services: Services) -> None:
        super().__init__()
        self.viewer = Viewer(services)
        self._services = services
        self._loading = Latest(services.tasks)
        self._turning = Latest(services.tasks)
        self._asked: object = None
        self._shown: object = None
        """What was asked for, with the bytes that it had."""
        self._may_be_stale = False
        self._name = ""
        self._data = b""
        self._content: Content | None = None
        """The file's usual view. The viewer may be showing its other one."""
        self._sheet = ""
        self._remark = Label("", "muted", wrap=True)
        self._head = frame(column(self._remark, margins=(16, 6, 12, 8)))
        self._head.hide()
        self._slow = QTimer(self, singleShot=True, interval=150)
        self._slow.timeout.connect(lambda: self.viewer.say(tr("Reading…")))
        layout = column(self._head, self.viewer, spacing=0)
        layout.setStretchFactor(self.viewer, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.viewer)
        self.viewer.other.clicked.connect(lambda: self._turning.start(self._show_other_view()))
        self.viewer.tabs.currentChanged.connect(self._offer_other_view)

    @property
    def is_loading(self) -> bool:
        is_blank = isinstance(self.viewer.content, Pages) and not self.viewer.pages.drawn
        return self._loading.is_running or is_blank

    def show_data(self, data: bytes, name: str) -> None:
        self._start((name, data), name, lambda: data)

    def show_file(self, folder: str, path: str) -> None:
        """Show a file of a folder as it is now. A path that leads outside is refused."""
        self._start((folder, path), path, partial(self._read, folder, path))

    def show_source(self, source: Source, reply: str = "") -> None:
        """Show a cited source, and mark what supports the sentences of `reply` that cite it."""

        def read() -> bytes:
            with suppress(TillermanError):
                if source.folder:
                    return self._read(source.folder, source.path)
            return b""

        self._start((source, reply), source.path or source.title, read, (source, reply))

    def clear(self, message: str = "") -> None:
        self._loading.cancel()
        self._forget()
        self._asked = None
        self.viewer.say(message)

    def _forget(self) -> None:
        self._turning.cancel()
        self._slow.stop()
        self._head.hide()
        self._shown = None
        self._content = None
        self._data = b""
        self._sheet = ""

    def _read(self, folder: str, path: str) -> bytes:
        workspace = workspace_at(self._services.host, folder)
        real = workspace.resolve(path)
        if not real.exists():
            raise ConfigError(tr("It is no longer there."))
        return workspace.read(real, MAX_FILE_BYTES)

    def _start(
        self, asked: object, name: str, read: Callable[[], bytes], citation: _Citation | None = None
    ) -> None:
        if asked != self._asked:
            self.clear()
            self._slow.start()
        self._asked = asked
        self._name = name
        self._may_be_stale = True
        if not self._loading.is_running:  # Starting anew at each call, it might never get there.
            self._loading.start(self._keep_up(read, citation))

    async def _keep_up(self, read: Callable[[], bytes], citation: _Citation | None) -> None:
        while self._may_be_stale:
            self._may_be_stale = False
            await self._load(read, citation)

    async def _load(self, read: Callable[[], bytes], citation: _Citation | None) -> None:
        font = QFontInfo(theme.font()).family()
        remark = ""
        try:
            data = await in_thread(read)
            if self._shown == (self._asked, data):
                return
            if self._shown:
                self._forget()
                self._slow.start()
            if citation is None:
                make = partial(reading.content_of, data, self._name, Sought(), font)
                content = await in_stoppable_thread(make)
            else:
                source, reply = citation
                found = await in_stoppable_thread(cited, source, reply, data, font)
                content = found.content
                remark = dotted(source.label, one_line(source.title, 120), found.remark)
        except TillermanError as error:
            self._forget()
            self.viewer.say(str(error))
            return
        self._forget()
        self._shown = self._asked, data
        self._data = data
        self._content = content
        self._remark.setText(escape_controls(remark))
        self._head.setVisible(bool(remark))
        if layout := self.layout():
            layout.activate()
        self._show(content)

    def _show(self, content: Content) -> None:
        self.viewer.other.setVisible(content is not self._content)
        self.viewer.show_content(content, self._name, self._sheet)
        self._offer_other_view()

    def _offer_other_view(self) -> None:
        """Pages also have their text, to select or to have read out, and a sheet its charts."""
        is_usual = self.viewer.content is self._content
        title = ""
        if isinstance(self._content, Pages) and self._content.has_text:
            title = tr("Show the text") if is_usual else tr("Show the pages")
        elif isinstance(self._content, Grid) and not is_usual:
            title = tr("Show the cells")
        elif isinstance(self._content, Grid) and self.viewer.grid.table.sheet.has_drawings:
            title = tr("Show charts and pictures")
        self.viewer.other.set_text(title)
        self.viewer.other.setVisible(bool(title))

    async def _show_other_view(self) -> None:
        content = self._content
        if content is None:
            return
        self.viewer.other.set_text(tr("Reading…"))
        try:
            if self.viewer.content is not content:
                self._show(content)
            elif isinstance(content, Pages):
                read = partial(reading.wording_of, self._data, self._name, Sought())
                self._show(await in_stoppable_thread(read))
            else:
                self._sheet = self.viewer.grid.table.sheet.name
                draw = partial(reading.pages_of_sheet, self._data, self._name, self._sheet)
                self._show(await in_stoppable_thread(draw))
        except TillermanError:
            self._offer_other_view()
            raise
