"""The projects in the sidebar: their lines, their menus, and moving a chat into one."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from PySide6.QtWidgets import QWidget

from tillerman.host.chats import projects
from tillerman.store.projects import Project
from tillerman.store.sessions import SessionInfo
from tillerman_desktop.dialogs.index_status import show_index
from tillerman_desktop.dialogs.project import delete_project, edit_project
from tillerman_desktop.services import Services
from tillerman_desktop.sidebar.entries import SidebarLine
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.widgets import Slot
from tillerman_desktop.ui.words import one_line, tr

FIRST_CHATS = 4


class ProjectList:
    def __init__(self, parent: QWidget, services: Services) -> None:
        self.all: dict[str, Project] = {}
        self.unfolded: set[str] = set()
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
        entry_of: Callable[[SessionInfo, bool], SidebarLine],
        opened: str,
    ) -> Iterator[SidebarLine]:
        """Yield each project and its chats. Folded, it shows the first few and any active one."""
        if self.all:
            yield SidebarLine(tr("Projects"))
        for id, project in self.all.items():
            yield SidebarLine(project.name, project=id, is_open=id == opened, kind="project")
            lines = [entry_of(info, True) for info in chats.get(id, ())]
            is_whole = id in self.unfolded
            shown = [
                line
                for at, line in enumerate(lines)
                if is_whole or at < FIRST_CHATS or line.is_open or line.state
            ]
            yield from shown
            hidden = len(lines) - len(shown)
            if hidden or (is_whole and len(lines) > FIRST_CHATS):
                title = tr("Show {} more").format(hidden) if hidden else tr("Show fewer")
                yield SidebarLine(title, project=id, kind="more", is_indented=True)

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

    async def move(self, session: str) -> None:
        """Offer the projects that a chat can go to."""
        services = self._services
        chat = await services.chats.open(services.scope(session))

        async def move_to(project: Project | None) -> None:
            before = chat.plan().workspace
            await projects.move(chat, project)
            await services.navigator.refresh()
            if not (project and project.folder) or project.folder == before:
                return
            if before:
                switch = services.tasks.slot(chat.pick_workspace, project.folder)
                button = tr("Use the project's"), switch
                services.toasts.say(tr("The chat keeps its own folder."), button, 12)
            else:
                text = tr("The chat now works in the folder of {}.")
                services.toasts.say(text.format(one_line(project.name, 40)))

        others = [each for each in self.all.values() if each.id != chat.settings.project]
        options = [Option(each.name, services.tasks.slot(move_to, each)) for each in others]
        if chat.settings.project in self.all:
            options.append(Option(tr("No project"), services.tasks.slot(move_to, None)))
        Picker(self._parent.window(), tr("Move the chat to"), options)

    async def _show_index(self, project: Project) -> None:
        index = await self._services.host.indexes.open(self._services.user, project.folder)
        await show_index(self._parent, self._services, index)
