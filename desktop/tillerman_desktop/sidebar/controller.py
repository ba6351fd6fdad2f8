"""What the sidebar lists, and what can be done to a chat from it."""

import asyncio
from datetime import date
from functools import partial

from PySide6.QtCore import QPoint

from tillerman.records import Scope
from tillerman.store.sessions import SessionInfo
from tillerman_desktop.model.desk import UNDO_SECONDS, Desk
from tillerman_desktop.sidebar.chat_list import Entry
from tillerman_desktop.transfers import Transfers
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Action, show_menu
from tillerman_desktop.ui.words import moment, one_line, tr
from tillerman_desktop.window import MainWindow

PAGE = 100


class SidebarController:
    def __init__(self, window: MainWindow, desk: Desk, transfers: Transfers) -> None:
        self._window, self._desk, self._transfers = window, desk, transfers
        self._view = view = window.sidebar
        self._limit = PAGE
        self._listing = Latest(desk.tasks)
        spawn = desk.tasks.spawn
        view.new.clicked.connect(desk.tasks.slot(desk.show))
        view.user.clicked.connect(desk.tasks.slot(self.choose_user))
        view.archive.toggled.connect(lambda: self.refresh())
        view.search.textChanged.connect(lambda: self.refresh())
        view.search.returnPressed.connect(self._open_first)
        view.list.chosen.connect(self._open)
        view.list.more_wanted.connect(self._list_more)
        view.list.menu_wanted.connect(lambda entry, point: spawn(self._menu(entry, point)))
        view.list.rename_wanted.connect(lambda entry: spawn(self.rename(entry.session)))
        view.list.delete_wanted.connect(lambda entry: spawn(self.delete(entry.session)))
        desk.listed.connect(self.refresh)

    def refresh(self) -> None:
        self._view.user.set_text(self._desk.user, tr("User"))
        self._listing.start(self._list())

    async def actions(self, session: str) -> list[tuple[str, Action]]:
        desk, slot = self._desk, self._desk.tasks.slot
        if not (info := await self._info(session)):
            return []
        update, scope = partial(self._update, session), desk.scope(session)
        return [
            (tr("Rename…"), slot(self.rename, session)),
            (tr("Unpin") if info.pinned else tr("Pin"), slot(update, pinned=not info.pinned)),
            (
                tr("Take out of the archive") if info.archived else tr("Archive"),
                slot(update, archived=not info.archived),
            ),
            (
                tr("Export as Markdown…"),
                slot(self._transfers.export, "markdown", scope, info.title),
            ),
            (tr("Export as JSON…"), slot(self._transfers.export, "json", scope, info.title)),
            (tr("Delete"), slot(self.delete, session)),
        ]

    async def rename(self, session: str) -> None:
        if info := await self._info(session):
            sheet = Sheet(self._window, self._desk.tasks, tr("Rename the chat"))
            (title := sheet.form.line(tr("Title"), info.title)).selectAll()
            await sheet.ask(lambda: self._update(session, title.text().strip() or info.title))

    async def delete(self, session: str) -> None:
        desk, info = self._desk, await self._info(session)
        await desk.delete(scope := desk.scope(session))
        text = tr("Deleted “{}”.").format(one_line(info.title if info else "", 60))
        undo = tr("Undo"), desk.tasks.slot(desk.undelete, scope)
        self._window.toasts.say(text, undo, UNDO_SECONDS - 1)

    async def choose_user(self) -> None:
        desk = self._desk
        names = sorted({*await desk.host.store.users(desk.app), desk.user})

        def switch(name: str) -> Action:
            return desk.tasks.slot(desk.become, name)

        Picker(
            self._view.user if self._view.isVisible() else self._window,
            tr("Choose a user, or type a new name"),
            [Option(name, switch(name), tr("current") * (name == desk.user)) for name in names],
            lambda name: (
                [Option(tr("New user: {}").format(name), switch(name))] * (name not in names)
            ),
            tr("Users have separate histories. This is not a login: anyone here can switch."),
        )

    async def _info(self, session: str) -> SessionInfo | None:
        found = await self._desk.host.store.describe(self._desk.scope(session))
        return found[0] if found else None

    async def _update(
        self,
        session: str,
        title: str | None = None,
        pinned: bool | None = None,
        archived: bool | None = None,
    ) -> None:
        scope: Scope = self._desk.scope(session)
        await self._desk.host.store.update(scope, title=title, pinned=pinned, archived=archived)
        await self._desk.refresh()

    async def _menu(self, entry: Entry, point: QPoint) -> None:
        show_menu(self._view.list, await self.actions(entry.session), point)

    def _open(self, entry: Entry) -> None:
        words = self._view.search.text() if entry.message else ""
        self._desk.tasks.spawn(self._desk.show(entry.session, entry.message, words))

    def _open_first(self) -> None:
        if entry := next((each for each in self._view.list.entries if each.session), None):
            self._open(entry)

    def _list_more(self) -> None:
        if len(self._view.list.entries) >= self._limit:
            self._limit *= 2
            self.refresh()

    async def _list(self) -> None:
        text = self._view.search.text().strip()
        self._view.list.show_entries(await (self._search(text) if text else self._chats()))

    async def _search(self, text: str) -> list[Entry]:
        await asyncio.sleep(0.08)  # The next key makes this search needless.
        hits = await self._desk.host.store.search(text, self._desk.app, self._desk.user)
        return [
            Entry(
                hit.title,
                hit.session,
                "",
                False,
                hit.message,
                moment(hit.created, "d MMM yyyy"),
                hit.text,
                hit.marks,
            )
            for hit in hits
        ] or [Entry(tr("Nothing found"))]

    async def _chats(self) -> list[Entry]:
        desk, archived = self._desk, self._view.archive.isChecked()
        listed = await desk.host.store.sessions(
            desk.app, desk.user, archived=archived, limit=self._limit
        )
        asking = await desk.host.store.asking(desk.app, desk.user)
        entries, heading = list[Entry](), ""
        for info in listed:
            if (group := tr("Archived") if archived else _group(info)) != heading:
                entries.append(Entry(heading := group))
            scope = desk.scope(info.session)
            state = "waiting" if info.session in asking else desk.state_of(scope)
            title = info.title or tr("Untitled")
            entries.append(Entry(title, info.session, state, scope == desk.current.scope))
        return entries or [Entry(tr("The archive is empty") if archived else tr("No chats yet"))]


def _group(info: SessionInfo) -> str:
    days = (date.today() - date.fromtimestamp(max(info.updated, 86400))).days
    if info.pinned:
        return tr("Pinned")
    if days < 8:
        return tr("Today") if days < 1 else tr("Yesterday") if days == 1 else tr("Last week")
    return moment(info.updated, "MMMM yyyy")
