"""What a new chat in a project opens on: the project's instructions, files and chats."""

import heapq
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from tillerman.core.errors import TillermanError
from tillerman.store.projects import Project
from tillerman.store.sessions import SessionInfo
from tillerman.system.cancellation import CancellationToken
from tillerman.system.threads import in_stoppable_thread
from tillerman.tools.files import browsing
from tillerman_desktop.chat.opening import workspace_at
from tillerman_desktop.chat.recent_folders import short_path
from tillerman_desktop.dialogs.project import edit_project
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.file_icons import icon_of
from tillerman_desktop.ui.layouts import Item, Scrolled, column, frame, row
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.widgets import Button, Elided, Label, Slot, smooth_painter, write
from tillerman_desktop.ui.words import as_tip, dotted, files_count, moment, one_line, tr

MOST_LISTED = 5
LONGEST_INSTRUCTIONS = 280


class ProjectPage:
    """Fills a scrolling column: with the rest at once, and with the files once they are listed."""

    def __init__(
        self, area: Scrolled, services: Services, suggestion: Callable[[str], Button]
    ) -> None:
        self._suggestion = suggestion
        self._jobs: Sequence[str] = ()
        self._area = area
        self._services = services
        self._listed: tuple[str, Sequence[browsing.Entry], str] = "", (), ""
        """The folder that was last listed, its latest files, and what is said of it."""

    async def show(self, project: Project, find_jobs: Callable[[], Awaitable[list[str]]]) -> None:
        services = self._services
        every = await services.host.store.project_chats(services.app, services.user)
        chats = [each for each in every.get(project.id, ()) if not each.archived]
        if self._listed[0] != project.folder:
            self._listed = project.folder, (), tr("Looking…")
            self._jobs = ()
        self._fill(project, chats)
        if project.folder:
            listed = project.folder, *await in_stoppable_thread(self._latest, project.folder)
            jobs = await find_jobs()
            if listed != self._listed or jobs != self._jobs:
                self._jobs = jobs
                self._listed = listed
                self._fill(project, chats)

    def _latest(self, folder: str, token: CancellationToken) -> tuple[list[browsing.Entry], str]:
        try:
            files = list(browsing.files(workspace_at(self._services.host, folder), token))
        except TillermanError as error:
            return [], str(error)
        latest = heapq.nlargest(MOST_LISTED, files, lambda each: each.modified)
        return latest, files_count(len(files)) if files else tr("The folder is empty.")

    def _fill(self, project: Project, chats: Sequence[SessionInfo]) -> None:
        edit = self._services.tasks.slot(edit_project, self._area, self._services, project)
        title = row(Elided(project.name, "title"), Button(tr("Edit the project"), edit, "link"))
        title.setStretch(0, 1)
        title.setContentsMargins(12, 8, 0, 0)
        instructions = _note(
            tr("None yet. They tell the assistant what to know in every chat here.")
        )
        if project.instructions.strip():
            instructions = _note(one_line(project.instructions, LONGEST_INSTRUCTIONS), "")
        self._area.show_items(
            title,
            _section(tr("Instructions"), "", None, [instructions]),
            self._files(project),
            self._chats(chats),
            *self._suggested(),
        )

    def _suggested(self) -> list[Item]:
        if not self._jobs:
            return []
        head = row(Label(tr("Jobs to try"), "strong"), margins=(12, 8, 0, 0))
        return [head, *(row(self._suggestion(job), None) for job in self._jobs)]

    def _files(self, project: Project) -> Item:
        navigator = self._services.navigator
        folder, latest, about = self._listed
        if not project.folder:
            return _section(tr("Files"), "", None, [_note(tr("This project has no folder."))])
        if not latest:
            return _section(tr("Files"), short_path(folder), None, [_note(about)])
        lines = []
        for entry in latest:
            line = _Line(
                entry.name, entry.modified, partial(navigator.open_preview, folder, entry.path)
            )
            line.set_icon(*icon_of(entry.path))
            line.setToolTip(as_tip(escape_controls(entry.path)))
            lines.append(line)
        browse = Button(tr("Browse"), partial(navigator.open_preview, folder, ""), "link")
        return _section(tr("Files"), dotted(about, short_path(folder)), browse, lines)

    def _chats(self, chats: Sequence[SessionInfo]) -> Item:
        services = self._services
        options = [
            Option(
                one_line(each.title) or tr("New chat"),
                services.tasks.slot(services.navigator.show, each.session),
                moment(each.updated, "d MMM yyyy"),
            )
            for each in chats
        ]
        lines: list[QWidget] = []
        for chat, option in zip(chats[:MOST_LISTED], options, strict=False):
            line = _Line(option.title, chat.updated, option.action)
            line.set_icon("chat")
            lines.append(line)
        more = None
        if len(chats) > MOST_LISTED:
            find = partial(Picker, self._area.window(), tr("Chats of this project"), options)
            more = Button(tr("All {:,}").format(len(chats)), find, "link").named(tr("Chats"))
        none = tr("None yet. Write below to start the first.")
        return _section(tr("Chats"), "", more, lines or [_note(none)])


def _section(title: str, about: str, link: Button | None, lines: Sequence[QWidget]) -> Item:
    head = row(Label(title, "strong"), Elided(about, "muted"), margins=(12, 0, 0, 0))
    head.setStretch(1, 1)
    head.addStrut(theme.scaled(30))
    if link:
        head.addWidget(link)
    return column(head, frame(column(*lines, margins=4, spacing=0), "card"), spacing=0)


def _note(text: str, role: str = "muted") -> Label:
    label = Label(escape_controls(text), role, wrap=True)
    label.setMargin(7)
    return label


class _Line(Button):
    """A file or a chat, and on the right the day on which it last changed."""

    def __init__(self, name: str, changed: float, action: Slot) -> None:
        super().__init__(escape_controls(name), action, "nav", "file")
        self._day = moment(changed, "d MMM yyyy")
        self.limit_width(theme.scaled(320))
        self.setMinimumWidth(1)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        box = QRectF(self.rect()).adjusted(self.sizeHint().width(), 0, -10, 0)
        with smooth_painter(self) as painter:
            painter.setFont(theme.font(0.9))
            if painter.fontMetrics().horizontalAdvance(self._day) < box.width():
                write(painter, box, self._day, "muted", right=True)
