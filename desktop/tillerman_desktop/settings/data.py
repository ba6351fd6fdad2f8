"""Moving conversations in and out, the copies that Undo keeps, and the indexes."""

from tillerman.host.indexes import StoredIndex
from tillerman.host.settings import UndoSettings
from tillerman.system.files import size_label
from tillerman_desktop.chat.recent_folders import short_path
from tillerman_desktop.dialogs.import_export import ImportExport
from tillerman_desktop.dialogs.index_status import show_index
from tillerman_desktop.dialogs.users import choose_user
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.ui.layouts import Item, card, entry
from tillerman_desktop.ui.sheets import number_in
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import tr


class DataPage(Page):
    @staticmethod
    def title() -> str:
        return tr("Data")

    async def items(self) -> list[Item]:
        transfers = ImportExport(self.panel, self.services)
        slot = self.slot
        as_markdown = Button(tr("Markdown…"), slot(transfers.export, "markdown"))
        as_json = Button(tr("JSON…"), slot(transfers.export, "json"))
        back_up = Button(tr("Back up…"), slot(transfers.back_up))
        restore = Button(tr("Restore…"), slot(transfers.restore))
        intro = tr("Your chats are kept on this computer. Tillerman reports nothing about you.")
        import_button = Button(tr("Import…"), slot(transfers.import_chats))
        about_import = tr(
            "An export from ChatGPT, Claude or Tillerman, as ZIP or JSON. "
            "Importing twice adds nothing."
        )
        about_export = tr("Markdown is for reading. JSON has every branch, and imports back.")
        about_backup = tr(
            "A copy of every user's chats, projects and memory. "
            "Restoring adds what is missing, and removes nothing."
        )
        used = size_label(await self.host.undo.size())
        cap = size_label(self.host.undo.cap)
        about_copies = tr("They take {} of at most {}. Backups leave them out.").format(used, cap)
        limit = Button(tr("Set the limit…"), slot(self._set_limit))
        delete = Button(tr("Delete…"), slot(self._delete_copies)).named(tr("Copies"))
        about_users = tr("Several people can keep their chats apart on this computer.")
        users = Button(tr("Add or switch…"), slot(choose_user, self.panel.window(), self.services))
        stored = await self.host.indexes.stored(self.services.user)
        items: list[Item] = [
            hint(intro),
            card(entry(tr("Import"), about_import, import_button)),
            card(entry(tr("Export all chats"), about_export, as_markdown, as_json)),
            card(entry(tr("Backup"), about_backup, back_up, restore)),
            card(entry(tr("Copies for Undo"), about_copies, limit, delete)),
            card(entry(tr("Users"), about_users, users.named(tr("Users")))),
        ]
        if stored:
            items.append(heading(tr("Indexes of documents")))
            items.append(card(*map(self._index_line, stored)))
        items.append(hint(tr("The chats are in {}.").format(self.host.paths.database)))
        return items

    def _index_line(self, index: StoredIndex) -> Item:
        details = Button(tr("Details"), self.slot(self._show_index, index.folder))
        name = short_path(index.folder)
        return entry(name, size_label(index.size), details.named(name))

    async def _show_index(self, folder: str) -> None:
        index = await self.host.indexes.open(self.services.user, folder)
        await show_index(self.panel, self.services, index)
        self.refresh()

    async def _set_limit(self) -> None:
        sheet = self.sheet(tr("Copies for Undo"), 420)
        now = self.host.settings.now.undo.max_gb
        about = tr(
            "Above it the oldest turns can no longer be undone. Each folder may use half of it."
        )
        field = sheet.form.line(tr("Size limit in GB"), f"{now:g}", hint=about)

        async def save() -> None:
            await self.host.settings.change(["undo"], UndoSettings(number_in(field, float) or 0))
            await self.host.undo.tidy()

        await sheet.ask(save)
        await self._show_what_is_left()

    async def _delete_copies(self) -> None:
        text = tr(
            "No turn so far can then be undone, in any chat. Your own files stay as they are."
        )
        if await self.confirm(tr("Delete the copies"), text):
            await self.host.undo.delete_all()
            await self._show_what_is_left()

    async def _show_what_is_left(self) -> None:
        self.refresh()
        await self.chat.refresh()
