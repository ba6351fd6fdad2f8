"""Import, export, backup and restore, each from the choice of a file to its report."""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtWidgets import QProgressBar

from tillerman.errors import ConfigError
from tillerman.records import Scope
from tillerman.threads import in_thread
from tillerman.transfer import backup, exporting, importing
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.ui.sheets import Sheet, choose_paths
from tillerman_desktop.ui.widgets import Label, progress_bar
from tillerman_desktop.ui.words import tr
from tillerman_desktop.window import MainWindow


class Transfers:
    def __init__(self, window: MainWindow, desk: Desk) -> None:
        self._window, self._desk, self._store = window, desk, desk.host.store

    async def import_chats(self) -> None:
        title, desk = tr("Import chats"), self._desk
        for path in await choose_paths(self._window, title, filter=tr("Exports (*.zip *.json)")):
            sheet, bar = Sheet(self._window, desk.tasks, title), progress_bar(title)
            hint = Label(tr("Closing this stops the import. What has arrived stays."), wrap=True)
            sheet.form.items += [bar, hint]
            work = desk.tasks.spawn(self._import(path, bar, sheet.status, hint))
            try:
                await sheet.ask()
            finally:
                work.cancel()
                desk.listed.emit()

    async def _import(self, path: Path, bar: QProgressBar, counts: Label, hint: Label) -> None:
        def show(report: importing.Report) -> None:
            bar.setValue(int(report.share * 1000))
            counts.show_text(_counts(report))

        try:
            report = await importing.import_file(
                self._store, path, self._desk.app, self._desk.user, show
            )
        except ConfigError as error:
            hint.setText(str(error))
        else:
            show(report)
            hint.setText("\n".join([tr("The import has finished."), *report.broken[:200]]))
            self._desk.listed.emit()

    async def export(
        self, form: exporting.Format, scope: Scope | None = None, title: str = ""
    ) -> None:
        """Without a scope, all chats of the user."""
        desk, stem = self._desk, " ".join(re.findall(r"[\w-]+", title))[:60] or "chats"
        name = f"{stem}.{'json' if form == 'json' else 'md'}"
        for path in await choose_paths(self._window, tr("Export"), new_name=name):
            listed = [] if scope else await self._store.sessions(desk.app, desk.user)
            scopes = [scope] if scope else [desk.scope(info.session) for info in listed]
            try:
                with TemporaryDirectory(dir=path.parent) as folder:
                    with Path(folder, name).open("w", encoding="utf-8", newline="") as file:
                        async for piece in exporting.export(self._store, scopes, form):
                            await in_thread(file.write, piece)
                    await in_thread(Path(folder, name).replace, path)
            except OSError as error:
                raise ConfigError(
                    tr("{} cannot be written: {}.").format(path, error.strerror)
                ) from error
            self._window.toasts.say(tr("Exported to {}.").format(path.name))

    async def back_up(self) -> None:
        name = time.strftime("tillerman-%Y-%m-%d.db")
        for path in await choose_paths(self._window, tr("Back up"), new_name=name):
            await self._store.back_up(path)
            self._window.toasts.say(tr("Backed up to {}.").format(path.name))

    async def restore(self) -> None:
        for path in await choose_paths(self._window, tr("Restore a backup")):
            self._window.toasts.say(_counts(await backup.restore(self._store, path)))
            await self._desk.refresh()


def _counts(report: importing.Report) -> str:
    text = tr("{} added, {} extended, {} already here, {} broken.")
    return text.format(report.added, report.extended, report.unchanged, len(report.broken))
