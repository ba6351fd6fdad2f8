"""Making, changing and deleting projects, and moving chats between them."""

import os
from dataclasses import replace

from tillerman.core.errors import ConfigError
from tillerman.core.records import Scope
from tillerman.host.chats.manager import ChatManager
from tillerman.host.chats.session import ChatSession
from tillerman.host.host import Host
from tillerman.host.profiles import checked_text
from tillerman.store.projects import Project
from tillerman.system.threads import in_thread

MAX_NAME_LENGTH = 80
NONE = Project("", id="")
"""What a chat in no project starts with."""


async def named(host: Host, user: str, name: str) -> Project:
    projects = await host.store.projects(host.launch.app, user)
    for project in projects:
        if project.name.casefold() == " ".join(name.split()).casefold():
            return project
    known = ", ".join(each.name for each in projects)
    advice = f"The projects are: {known}." if known else "Make one in the window."
    raise ConfigError(f"There is no project {name!r}. {advice}")


async def save(chats: ChatManager, user: str, project: Project) -> None:
    """Store a new or a changed project. Of its chats, only the empty one takes its new defaults."""
    name = " ".join(project.name.split())
    folder = os.path.expanduser(project.folder.strip())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ConfigError(f"A project needs a name of up to {MAX_NAME_LENGTH} characters.")
    if folder and not (os.path.isabs(folder) and await in_thread(os.path.isdir, folder)):
        raise ConfigError(f"There is no folder {folder}. Give its whole path, or choose it.")
    instructions = checked_text(project.instructions)
    folder = folder and os.path.normpath(folder)
    project = replace(project, name=name, folder=folder, instructions=instructions)
    await chats.host.store.save_project(chats.host.launch.app, user, project)
    for chat in _open_chats(chats, user, project):
        if chat.is_blank:
            await start_in(chat, project)
    chats.host.changed()


async def start_in(chat: ChatSession, project: Project) -> None:
    """Give a new chat the project's folder and defaults. The launch's flags still come first."""
    defaults = replace(chat.settings, model=project.model, mode=project.mode, last_turn=None)
    own = replace(defaults, workspace=project.folder or None, tools_off=list(project.tools_off))
    await chat.stored.save(replace(own, project=project.id))


async def move(chat: ChatSession, project: Project | None) -> None:
    """Move a chat into a project, or out of all. A chat without a folder takes the project's."""
    project_id = project.id if project else ""
    await chat.stored.save(replace(chat.settings, project=project_id))
    if project and project.folder and not chat.plan().workspace:
        await chat.pick_workspace(project.folder)


async def enter(chat: ChatSession, project: Project) -> None:
    if chat.is_blank:
        await start_in(chat, project)
    else:
        await move(chat, project)


async def delete(chats: ChatManager, user: str, project: Project, with_chats: bool) -> None:
    """Delete a project, and its folder's index unless another project has that folder."""
    host = chats.host
    app = chats.host.launch.app
    if with_chats:
        by_project = await host.store.project_chats(app, user)
        for info in by_project.get(project.id, ()):
            await chats.delete(Scope(app, user, info.session))
    await host.store.delete_project(app, user, project.id)
    for chat in _open_chats(chats, user, project):
        if chat.is_blank:
            await start_in(chat, NONE)
        else:
            await move(chat, None)
    others = {each.folder for each in await host.store.projects(app, user)}
    if project.folder and project.folder not in others:
        await (await host.indexes.open(user, project.folder)).delete()
    if with_chats:
        await host.store.purge(app)
    host.changed()


def _open_chats(chats: ChatManager, user: str, project: Project) -> list[ChatSession]:
    ours = (each for each in chats.sessions.values() if each.scope.user == user)
    return [each for each in ours if each.settings.project == project.id]
