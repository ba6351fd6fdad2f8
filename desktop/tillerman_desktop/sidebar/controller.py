"""What the sidebar lists, and what can be done to a chat from it."""

import asyncio
import time
from datetime import date
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint

from tillerman.core.records import Scope
from tillerman.host.chats.session import Changed, ChatSession
from tillerman.store.sessions import TEMPORARY, SessionInfo
from tillerman_desktop.dialogs.import_export import ImportExport
from tillerman_desktop.dialogs.project import delete_project, edit_project
from tillerman_desktop.services import Services
from tillerman_desktop.sidebar.entries import SidebarLine
from tillerman_desktop.sidebar.projects import ProjectList
from tillerman_desktop.sidebar.sidebar import Sidebar
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Slot, show_menu
from tillerman_desktop.ui.words import moment, one_line, tr

PAGE = 100
UNDO_SECONDS = 10


class SidebarController:
    def __init__(self, view: Sidebar, services: Services) -> None:
        self.undo_seconds: float = UNDO_SECONDS
        self._view = view
        self._services = services
        self._store = services.host.store
        self._limit = PAGE
        self._listing = Latest(services.tasks)
        self._open_scope: Scope | None = None
        self._unseen: set[Scope] = set()
        self.projects = ProjectList(view, services)

    def connect(self) -> None:
        view = self._view
        spawn = self._services.tasks.spawn
        slot = self._services.tasks.slot
        view.new.clicked.connect(slot(self._services.navigator.show))
        view.temporary.clicked.connect(slot(self._services.navigator.start, is_temporary=True))
        view.project.clicked.connect(slot(edit_project, view, self._services))
        view.user.clicked.connect(slot(self.choose_user))
        view.archive.toggled.connect(lambda: self.refresh())
        view.search.textChanged.connect(lambda: self.refresh())
        view.search.returnPressed.connect(self._open_first)
        view.left.connect(self._return_to_chat)
        view.list.chosen.connect(self._open)
        view.list.stop_wanted.connect(lambda entry: self._stop(entry.session))
        view.list.more_wanted.connect(self._list_more)
        view.list.menu_wanted.connect(lambda entry, point: spawn(self._menu(entry, point)))
        view.list.rename_wanted.connect(lambda entry: spawn(self._rename_entry(entry)))
        view.list.delete_wanted.connect(lambda entry: spawn(self._delete_entry(entry)))
        self._services.chats.subscribers.add(self._chat_changed)

    def refresh(self) -> None:
        self._view.user.set_text(self._services.user, tr("User"))
        self._listing.start(self._list())

    def mark_open(self, scope: Scope) -> None:
        self._open_scope = scope
        self._unseen.discard(scope)
        self.refresh()

    async def actions(self, session: str) -> list[tuple[str, Slot]]:
        """The entries of a chat's menu."""
        slot = self._services.tasks.slot
        scope = self._services.scope(session)
        info = await self._info(session)
        entries: list[tuple[str, Slot]] = []
        if scope.app == TEMPORARY:
            if info:
                entries += self._exports(scope, info.title)
            entries.append((tr("Close and erase"), slot(self.delete, session)))
        elif info:
            update = partial(self._update, session)
            pin = tr("Unpin") if info.pinned else tr("Pin")
            archive = tr("Take out of the archive") if info.archived else tr("Archive")
            entries.append((tr("Rename…"), slot(self.rename, session)))
            entries.append((pin, slot(update, pinned=not info.pinned)))
            if self.projects.all:
                entries.append((tr("Move to a project…"), slot(self.projects.move, session)))
            entries.append((archive, slot(update, archived=not info.archived)))
            entries += self._exports(scope, info.title)
            entries.append((tr("Delete"), slot(self.delete, session)))
        return entries

    def _exports(self, scope: Scope, title: str) -> list[tuple[str, Slot]]:
        slot = self._services.tasks.slot
        files = ImportExport(self._view, self._services)
        return [
            (tr("Export as Markdown…"), slot(files.export, "markdown", scope, title)),
            (tr("Export as PDF…"), slot(files.export_document, "pdf", scope, title)),
            (tr("Export for Word…"), slot(files.export_document, "docx", scope, title)),
            (tr("Export as HTML…"), slot(files.export_document, "html", scope, title)),
            (tr("Export as JSON…"), slot(files.export, "json", scope, title)),
        ]

    async def rename(self, session: str) -> None:
        info = await self._info(session)
        if info:
            sheet = Sheet(self._view, self._services.tasks, tr("Rename the chat"))
            title = sheet.form.line(tr("Title"), info.title)
            title.selectAll()
            await sheet.ask(lambda: self._update(session, title=title.text().strip() or info.title))

    async def delete(self, session: str) -> None:
        services = self._services
        scope = self._services.scope(session)

        async def undo() -> None:
            await services.chats.undelete(scope)
            if scope.user == services.user:
                await services.navigator.show(session)
            else:
                await services.navigator.show("")

        async def purge_later() -> None:
            await asyncio.sleep(self.undo_seconds)
            await self._store.purge(scope.app, older_than=self.undo_seconds - 0.05)

        if scope.app == TEMPORARY:
            await services.chats.close_temporary(services.chats.sessions[scope])
            await services.navigator.refresh()
        elif info := await self._info(session):
            await services.chats.delete(scope)
            services.tasks.spawn(purge_later())
            await services.navigator.refresh()
            text = tr("Deleted “{}”.").format(one_line(info.title, 60))
            services.toasts.say(text, (tr("Undo"), services.tasks.slot(undo)), UNDO_SECONDS - 1)

    async def choose_user(self) -> None:
        services = self._services
        names = sorted({*await self._store.users(services.app), services.user})

        def switch(name: str) -> Slot:
            return services.tasks.slot(services.navigator.switch_user, name)

        def new_user(name: str) -> list[Option]:
            if name in names:
                return []
            return [Option(tr("New user: {}").format(name), switch(name))]

        options = []
        for name in names:
            detail = tr("current") if name == services.user else ""
            options.append(Option(name, switch(name), detail))
        button = self._view.user
        anchor = button if button.isVisible() else button.window()
        note = tr("Users have separate histories. This is not a login: anyone here can switch.")
        Picker(anchor, tr("Choose a user, or type a new name"), options, new_user, note)

    def _chat_changed(self, chat: ChatSession, change: Changed) -> None:
        if change in (Changed.JOBS, Changed.INSTRUCTIONS):
            self.refresh()
        elif change is Changed.RUN:
            has_news = chat.outcome and chat.outcome.status not in ("cancelled", "paused")
            if has_news and not chat.live and chat.scope != self._open_scope:
                self._unseen.add(chat.scope)
            self.refresh()

    def _running(self, session: str) -> ChatSession | None:
        chat = self._services.chats.sessions.get(self._services.scope(session))
        if chat and (chat.live or chat.access.jobs.running()):
            return chat
        return None

    def _stop(self, session: str) -> None:
        chat = self._running(session)
        if chat:
            chat.stop()
            self._services.tasks.spawn(chat.access.jobs.stop(chat.access.jobs.running()))

    def _return_to_chat(self) -> None:
        """Show the open chat again, which gives its composer the focus."""
        scope = self._open_scope
        if scope:
            self._services.tasks.spawn(self._services.navigator.show(scope.session))

    async def _info(self, session: str) -> SessionInfo | None:
        found = await self._store.describe(self._services.scope(session), "attached")
        return found[0] if found else None

    async def _update(self, session: str, **values: Any) -> None:
        await self._store.update(self._services.scope(session), **values)
        await self._services.navigator.refresh()

    async def _rename_entry(self, entry: SidebarLine) -> None:
        if entry.kind == "project":
            await edit_project(self._view, self._services, self.projects.all[entry.project])
        elif entry.session:
            await self.rename(entry.session)

    async def _delete_entry(self, entry: SidebarLine) -> None:
        if entry.kind == "project":
            await delete_project(self._view, self._services, self.projects.all[entry.project])
        elif entry.session:
            await self.delete(entry.session)

    async def _menu(self, entry: SidebarLine, point: QPoint) -> None:
        if entry.project:
            show_menu(self._view.list, self.projects.actions(entry.project), point)
            return
        entries = await self.actions(entry.session)
        if self._running(entry.session):
            entries.insert(0, (tr("Stop the run"), partial(self._stop, entry.session)))
        show_menu(self._view.list, entries, point)

    def _open(self, entry: SidebarLine) -> None:
        navigator = self._services.navigator
        spawn = self._services.tasks.spawn
        if entry.kind == "more":
            self.projects.unfolded ^= {entry.project}
            self.refresh()
        elif entry.project:
            spawn(navigator.start(entry.project))
        else:
            words = self._view.search.text() if entry.message else ""
            spawn(navigator.show(entry.session, entry.message, words))

    def _open_first(self) -> None:
        for entry in self._view.list.entries:
            if entry.session:
                self._open(entry)
                return

    def _list_more(self) -> None:
        if len(self._view.list.entries) >= self._limit:
            self._limit *= 2
            self.refresh()

    async def _list(self) -> None:
        text = self._view.search.text().strip()
        if text:
            entries = await self._search(text)
        else:
            entries = await self._chats()
        self._view.list.show_entries(entries)

    async def _search(self, text: str) -> list[SidebarLine]:
        await asyncio.sleep(0.08)  # The next key makes this search needless.
        entries = []
        for found in await self._store.search_chats(text, self._services.app, self._services.user):
            hit = found.hit
            entries.append(
                SidebarLine(
                    hit.title or tr("Untitled"),
                    hit.session,
                    is_open=self._services.scope(hit.session) == self._open_scope,
                    message=found.shown_in,
                    date=_day(hit.created),
                    snippet=hit.text,
                    marks=hit.marks,
                    kind=found.kind,
                )
            )
        return entries or [SidebarLine(tr("Nothing found"))]

    async def _chats(self) -> list[SidebarLine]:
        services = self._services
        archived = self._view.archive.isChecked()
        app = services.app
        user = services.user
        in_projects = await self.projects.load()
        grouped = {info.session for each in in_projects.values() for info in each}
        limit = self._limit + len(grouped)
        listed = await self._store.sessions(app, user, archived=archived, limit=limit)
        listed = [info for info in listed if info.session not in grouped]
        asking = await self._store.asking(app, user)
        paused = await self._store.paused(app, user, [*grouped, *(info.session for info in listed)])

        def entry_of(info: SessionInfo, is_indented: bool = False) -> SidebarLine:
            scope = services.scope(info.session)
            chat = self._running(info.session)
            if chat:
                state = "waiting" if chat.pending.is_waiting else "running"
            elif info.session in asking:
                state = "waiting"
            elif info.session in paused:
                state = "paused"
            elif scope in self._unseen:
                state = "unseen"
            else:
                state = ""
            return SidebarLine(
                info.title or tr("Untitled"),
                info.session,
                state,
                is_open=scope == self._open_scope,
                can_stop=chat is not None,
                is_indented=is_indented,
            )

        entries = list[SidebarLine]()
        if not archived:
            chats = services.chats.sessions
            temporary = [c for c in chats.values() if c.is_temporary and c.scope.user == user]
            if temporary:
                entries.append(SidebarLine(tr("Temporary")))
            for chat in temporary:
                entries.append(entry_of(SessionInfo(chat.scope.session, chat.stored.title)))
            entries += self.projects.entries(in_projects, entry_of, self._open_project())
        heading = ""
        for info in listed:
            group = tr("Archived") if archived else _group(info)
            if group != heading:
                heading = group
                entries.append(SidebarLine(heading))
            entries.append(entry_of(info))
        if entries:
            return entries
        if archived:
            return [SidebarLine(tr("The archive is empty"))]
        return [SidebarLine(tr("No chats yet"))]

    def _open_project(self) -> str:
        """The id of the project to highlight: that of the chat in front, while it is unsaved."""
        if not self._open_scope:
            return ""
        front = self._services.chats.sessions.get(self._open_scope)
        if front and not front.stored.exists:
            return front.settings.project
        return ""


def _day(timestamp: float) -> str:
    """A date that leaves out this year, to keep room for the title beside it."""
    if moment(timestamp, "yyyy") == moment(time.time(), "yyyy"):
        return moment(timestamp, "d MMM")
    return moment(timestamp, "d MMM yyyy")


def _group(info: SessionInfo) -> str:
    days = (date.today() - date.fromtimestamp(max(info.updated, 86400))).days
    if info.pinned:
        return tr("Pinned")
    if days < 1:
        return tr("Today")
    if days == 1:
        return tr("Yesterday")
    if days < 8:
        return tr("Last week")
    return moment(info.updated, "MMMM yyyy")
