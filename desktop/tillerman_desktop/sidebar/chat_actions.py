"""What can be done to a chat, or to several, from the sidebar and the palette."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from tillerman.core.records import Scope
from tillerman.store.sessions import TEMPORARY, SessionInfo
from tillerman_desktop.dialogs.import_export import ImportExport
from tillerman_desktop.services import Services
from tillerman_desktop.sidebar.projects import ProjectList
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.widgets import Slot
from tillerman_desktop.ui.words import one_line, tr

UNDO_SECONDS = 10


class ChatActions:
    def __init__(self, parent: QWidget, services: Services, projects: ProjectList) -> None:
        self.undo_seconds: float = UNDO_SECONDS
        self._parent = parent
        self._services = services
        self._projects = projects
        self._store = services.host.store

    async def for_one(self, session: str, is_short: bool = True) -> list[tuple[str, Slot]]:
        """The entries of a chat's menu. Unless it is to be short, each kind of export has one."""
        slot = self._services.tasks.slot
        scope = self._services.scope(session)
        info = await self._info(session)
        exports = []
        if info:
            exports = self._exports(scope, info.title)
        if exports and is_short:
            exports = [(tr("Export…"), partial(self._offer_exports, exports))]
        if scope.app == TEMPORARY:
            return [*exports, (tr("Close and erase"), slot(self.delete, session))]
        if not info:
            return []
        update = partial(self._update, [session])
        pin = tr("Unpin") if info.pinned else tr("Pin")
        archive = tr("Take out of the archive") if info.archived else tr("Archive")
        entries = [(tr("Rename…"), slot(self.rename, session))]
        entries.append((pin, slot(update, pinned=not info.pinned)))
        if self._projects.all:
            entries.append((tr("Move to a project…"), slot(self._projects.offer_moves, session)))
        entries.append((archive, slot(update, archived=not info.archived)))
        return [*entries, *exports, (tr("Delete"), slot(self.delete, session))]

    def for_several(self, sessions: Sequence[str], are_archived: bool) -> list[tuple[str, Slot]]:
        """The entries of the menu of selected chats."""
        slot = self._services.tasks.slot
        count = len(sessions)
        entries: list[tuple[str, Slot]] = []
        if self._projects.all:
            move = slot(self._projects.offer_moves, *sessions)
            entries.append((tr("Move {} chats to a project…").format(count), move))
        title = tr("Take {} chats out of the archive") if are_archived else tr("Archive {} chats")
        archive = slot(self._update, sessions, archived=not are_archived)
        entries.append((title.format(count), archive))
        entries.append((tr("Delete {} chats").format(count), slot(self.delete, *sessions)))
        return entries

    def _offer_exports(self, exports: list[tuple[str, Slot]]) -> None:
        Picker(self._parent.window(), tr("Export the chat"), [Option(*each) for each in exports])

    def _exports(self, scope: Scope, title: str) -> list[tuple[str, Slot]]:
        slot = self._services.tasks.slot
        files = ImportExport(self._parent, self._services)
        return [
            (tr("Export as PDF…"), slot(files.export_document, "pdf", scope, title)),
            (tr("Export for Word…"), slot(files.export_document, "docx", scope, title)),
            (tr("Export as HTML…"), slot(files.export_document, "html", scope, title)),
            (tr("Export as Markdown…"), slot(files.export, "markdown", scope, title)),
            (tr("Export as JSON…"), slot(files.export, "json", scope, title)),
        ]

    async def rename(self, session: str) -> None:
        info = await self._info(session)
        if info:
            sheet = Sheet(self._parent, self._services.tasks, tr("Rename the chat"))
            title = sheet.form.line(tr("Title"), info.title)
            title.selectAll()
            await sheet.ask(
                lambda: self._update([session], title=title.text().strip() or info.title)
            )

    async def delete(self, *sessions: str) -> None:
        """Delete chats, and offer one Undo for them all. A temporary chat is erased at once."""
        services = self._services
        titles: dict[Scope, str] = {}
        try:
            for session in sessions:
                scope = services.scope(session)
                if scope.app == TEMPORARY:
                    await services.chats.close_temporary(services.chats.sessions[scope])
                    continue
                info = await self._info(session)
                if info:
                    await services.chats.delete(scope)
                    titles[scope] = info.title
            await services.navigator.refresh()
        finally:
            if titles:
                self._offer_undo(titles)

    def _offer_undo(self, titles: dict[Scope, str]) -> None:
        services = self._services
        first = next(iter(titles))

        async def undo() -> None:
            for scope in titles:
                await services.chats.undelete(scope)
            if first.user == services.user:
                await services.navigator.show(first.session)
            else:
                await services.navigator.show("")

        async def purge_later() -> None:
            await asyncio.sleep(self.undo_seconds)
            await self._store.purge(first.app, older_than=self.undo_seconds - 0.05)

        services.tasks.spawn(purge_later())
        text = tr("Deleted “{}”.").format(one_line(titles[first], 60))
        if len(titles) > 1:
            text = tr("Deleted {} chats.").format(len(titles))
        services.toasts.say(text, (tr("Undo"), services.tasks.slot(undo)), UNDO_SECONDS - 1)

    async def _info(self, session: str) -> SessionInfo | None:
        found = await self._store.describe(self._services.scope(session), "attached")
        return found[0] if found else None

    async def _update(self, sessions: Sequence[str], **values: Any) -> None:
        for session in sessions:
            await self._store.update(self._services.scope(session), **values)
        await self._services.navigator.refresh()
