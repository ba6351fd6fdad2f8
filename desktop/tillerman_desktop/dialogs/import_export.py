"""Import, export, backup and restore, each from the choice of a file to its report."""

import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QProgressBar, QWidget

from tillerman.core.errors import ConfigError
from tillerman.core.records import Scope
from tillerman.documents.authoring import DocumentKind
from tillerman.host.import_export import backup, exporting, importing
from tillerman.host.import_export.claude import OnlyAManifest
from tillerman.host.import_export.conversations import Report
from tillerman.system.files import save
from tillerman.system.threads import in_thread
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import column, frame, row
from tillerman_desktop.ui.sheets import Sheet, choose_paths
from tillerman_desktop.ui.widgets import Button, Elided, Label, copy, progress_bar
from tillerman_desktop.ui.words import tr


class ImportExport:
    def __init__(self, parent: QWidget, services: Services) -> None:
        self._parent = parent
        self._services = services
        self._store = services.host.store

    async def import_chats(self) -> None:
        title = tr("Import chats")
        services = self._services
        for path in await choose_paths(self._parent, title, filter=tr("Exports (*.zip *.json)")):
            sheet = Sheet(self._parent, services.tasks, title)
            bar = progress_bar(title)
            hint = Label(tr("Closing this stops the import. What has arrived stays."), wrap=True)
            sheet.form.items += [bar, frame(column(hint, spacing=8))]
            work = services.tasks.spawn(self._import(path, sheet, bar, hint))
            try:
                await sheet.ask()
            finally:
                work.cancel()
                await services.navigator.refresh()

    async def _import(self, path: Path, sheet: Sheet, bar: QProgressBar, hint: Label) -> None:
        app = self._services.app
        user = self._services.user

        def show(report: Report) -> None:
            bar.setValue(int(report.share * 1000))
            sheet.status.show_text(_counts(report))

        try:
            report = await importing.import_file(self._store, path, app, user, show)
        except ConfigError as error:
            bar.hide()
            _tell(sheet, hint, str(error))
            if isinstance(error, OnlyAManifest):
                _offer_links(sheet, hint, error.links)
        else:
            show(report)
            _tell(sheet, hint, "\n".join([tr("The import has finished."), *report.broken[:200]]))
            await self._services.navigator.refresh()

    async def export(
        self, form: exporting.Format, scope: Scope | None = None, title: str = ""
    ) -> None:
        """Export one chat, or without a scope all of the user's."""
        services = self._services
        suffix = "json" if form == "json" else "md"
        name = _file_name(title or "chats", suffix)
        for path in await choose_paths(self._parent, tr("Export"), new_name=name):
            if scope:
                scopes = [scope]
            else:
                listed = await self._store.sessions(services.app, services.user)
                scopes = [services.scope(info.session) for info in listed]
            await exporting.export_to(path, self._store, scopes, form)
            self._services.toasts.say(tr("Exported to {}.").format(path.name))

    async def export_document(self, kind: DocumentKind, scope: Scope, title: str) -> None:
        await self.save(title, kind, partial(exporting.export_document, self._store, scope, kind))

    async def save(self, title: str, suffix: str, make: Callable[[], Awaitable[bytes]]) -> None:
        """Ask where to save, and only then make the file."""
        name = _file_name(title, suffix)
        for path in await choose_paths(self._parent, tr("Save"), new_name=name):
            await in_thread(save, path, await make())
            self._services.toasts.say(tr("Saved to {}.").format(path.name))

    async def back_up(self) -> None:
        name = time.strftime("tillerman-%Y-%m-%d.db")
        for path in await choose_paths(self._parent, tr("Back up"), new_name=name):
            await self._store.back_up(path)
            self._services.toasts.say(tr("Backed up to {}.").format(path.name))

    async def restore(self) -> None:
        for path in await choose_paths(self._parent, tr("Restore a backup")):
            self._services.toasts.say(_counts(await backup.restore(self._store, path)))
            await self._services.navigator.refresh()


def _tell(sheet: Sheet, label: Label, text: str) -> None:
    """Show a text in an open sheet, which grows for it as far as the window allows."""
    before = label.heightForWidth(label.width())
    label.setText(text)
    wanted = sheet.height() + label.heightForWidth(label.width()) - before
    window = sheet.parentWidget()
    assert window
    sheet.resize(sheet.width(), min(wanted, window.height() - 24))


def _offer_links(sheet: Sheet, below: Label, links: list[tuple[str, str]]) -> None:
    def copy_link(link: str) -> None:
        copy(link)
        sheet.status.show_text(tr("Copied. Paste it into your browser."))

    block = below.parentWidget()
    layout = block.layout() if block else None
    assert layout
    for name, link in links:
        opens = Button(tr("Open"), partial(QDesktopServices.openUrl, QUrl(link))).named(name)
        copies = Button(tr("Copy the link"), partial(copy_link, link)).named(name)
        line = frame(row(Elided(name), None, opens, copies))
        layout.addWidget(line)
        line.show()
    sheet.grow()


def _file_name(title: str, suffix: str) -> str:
    words = re.findall(r"[\w-]+", title)
    return f"{' '.join(words)[:60] or 'chat'}.{suffix}"


def _counts(report: Report) -> str:
    text = tr("Chats: {} added, {} extended, {} already here, {} broken.")
    return text.format(report.added, report.extended, report.unchanged, len(report.broken))
