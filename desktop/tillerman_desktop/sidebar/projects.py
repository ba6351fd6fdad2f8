"""The projects in the sidebar: their lines, their menus, and moving chats into one."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from PySide6.QtWidgets import QWidget

from tillerman.host.chats import projects
from tillerman.host.chats.session import ChatSession
from tillerman.store.projects import Project
from tillerman.store.sessions import SessionInfo
from tillerman_desktop.dialogs.index_status import show_index
from tillerman_desktop.dialogs.project import delete_project, edit_project
from tillerman_desktop.services import Services
from tillerman_desktop.sidebar.entries import SidebarLine
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.widgets import Slot
from tillerman_desktop.ui.window_state import WindowState
from tillerman_desktop.ui.words import one_line, tr

FIRST_CHATS = 4


class ProjectList:
    def __init__(self, parent: QWidget, services: Services, state: WindowState) -> None:
        self.all: dict[str, Project] = {}
        self.shown_whole: set[str] = set()
        self._state = state
        self._parent = parent
        self._services = services

    async def load(self) -> Mapping[str, Sequence[SessionInfo]]:
        """Read the projects, and return the chats of each that are not archived."""
        store = self._services.host.store
        owner = (self._services.app, self._services.user)
        found = await store.projects(*owner)
        chats: Mapping[str, Sequence[SessionInfo]] = {}
        if found:
            chats = await store.project_chats(*owner)
        self.all = {project.id: project for project in found}
        return {id: [each for each in chats.get(id, ()) if not each.archived] for id in self.all}

    def entries(
        self,
        chats: Mapping[str, Sequence[SessionInfo]],
        entry_of: Callable[[SessionInfo, str], SidebarLine],
        opened: str,
    ) -> Iterator[SidebarLine]:
        """Yield each project and its first few chats. An open or active chat is never hidden."""
        if self.all:
            yield SidebarLine(tr("Projects"))
        for id, project in self.all.items():
            is_folded = id in self._state.folded
            yield SidebarLine(
                project.name, project=id, is_open=id == opened, kind="project", is_folded=is_folded
            )
            lines = [entry_of(info, id) for info in chats.get(id, ())]
            most = FIRST_CHATS
            if is_folded:
                most = 0
            elif id in self.shown_whole:
                most = len(lines)
            shown = [e for at, e in enumerate(lines) if at < most or e.is_open or e.state]
            yield from shown
            hidden = len(lines) - len(shown)
            if not is_folded and (hidden or most > FIRST_CHATS):
                title = tr("Show {} more").format(hidden) if hidden else tr("Show fewer")
                yield SidebarLine(title, project=id, kind="more", within=id)

    def fold(self, id: str, is_folded: bool) -> None:
        self._state.folded = [each for each in self._state.folded if each != id]
        if is_folded:
            self._state.folded.append(id)
        self._state.changed()

    def actions(self, id: str) -> list[tuple[str, Slot]]:
        services = self._services
        project = self.all[id]
        slot = self._services.tasks.slot
        entries: list[tuple[str, Slot]] = [
            (tr("New chat in it"), slot(services.navigator.start, id)),
            (tr("Edit the project…"), slot(edit_project, self._parent, services, project)),
        ]
        if project.folder:
            entries.append((tr("Its index…"), slot(self._show_index, project)))
        delete = slot(delete_project, self._parent, services, project)
        entries.append((tr("Delete the project…"), delete))
        return entries

    async def offer_moves(self, *sessions: str) -> None:
        """Offer the projects that these chats can go to."""
        slot = self._services.tasks.slot
        listed = await self._services.host.store.project_chats(
            self._services.app, self._services.user
        )
        places = {info.session: id for id, chats in listed.items() for info in chats}
        now = {places.get(session, "") for session in sessions}
        targets = {id: project.name for id, project in self.all.items()} | {"": tr("No project")}
        options = [
            Option(title, slot(self.move, sessions, id))
            for id, title in targets.items()
            if now != {id}
        ]
        prompt = tr("Move the chat to") if len(sessions) == 1 else tr("Move the chats to")
        Picker(self._parent.window(), prompt, options)

    async def move(self, sessions: Sequence[str], id: str) -> None:
        """Move chats to the project with that id, or with "" out of theirs."""
        services = self._services
        project = self.all.get(id)
        folder = project.folder if project else ""
        elsewhere = []
        had_none = []
        for session in sessions:
            chat = await services.chats.open(services.scope(session))
            before = chat.plan().workspace
            await projects.move(chat, project)
            if folder and not before:
                had_none.append(chat)
            elif folder and before != folder:
                elsewhere.append(chat)
        services.chats.unload_idle()
        await services.navigator.refresh()
        if project and had_none:
            self._say_taken(len(had_none), project)
        if elsewhere:
            self._offer_folder(elsewhere, folder)

    def _say_taken(self, count: int, project: Project) -> None:
        name = one_line(project.name, 40)
        text = tr("The chat now works in the folder of {}.").format(name)
        if count > 1:
            text = tr("{} chats now work in the folder of {}.").format(count, name)
        self._services.toasts.say(text)

    def _offer_folder(self, chats: Sequence[ChatSession], folder: str) -> None:
        async def switch() -> None:
            for chat in chats:
                await chat.pick_workspace(folder)

        text = tr("The chat keeps its own folder.")
        if len(chats) > 1:
            text = tr("{} chats keep their own folders.").format(len(chats))
        button = tr("Use the project's"), self._services.tasks.slot(switch)
        self._services.toasts.say(text, button, 12)

    async def _show_index(self, project: Project) -> None:
        index = await self._services.host.indexes.open(self._services.user, project.folder)
        await show_index(self._parent, self._services, index)
