"""Moving conversations in and out."""

from tillerman_desktop.dialogs.import_export import ImportExport
from tillerman_desktop.settings.page import Page, hint
from tillerman_desktop.ui.layouts import Item, card, entry
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import tr


class DataPage(Page):
    @staticmethod
    def title() -> str:
        return tr("Data")

    async def items(self) -> list[Item]:
        transfers, slot = ImportExport(self.panel, self.services), self.slot
        as_markdown = Button(tr("Markdown…"), slot(transfers.export, "markdown"))
        as_json = Button(tr("JSON…"), slot(transfers.export, "json"))
        back_up = Button(tr("Back up…"), slot(transfers.back_up))
        restore = Button(tr("Restore…"), slot(transfers.restore))
        location = tr("Your chats are in {}. There is no telemetry.")
        import_button = Button(tr("Import…"), slot(transfers.import_chats))
        about_import = tr(
            "An export from ChatGPT, Claude or Tillerman, as ZIP or JSON. "
            "Importing twice adds nothing."
        )
        about_export = tr("Markdown is for reading. JSON has every branch, and imports back.")
        about_backup = tr(
            "A copy of every user's chats. Restoring adds what is missing, and removes nothing."
        )
        return [
            hint(location.format(self.host.folders.database)),
            card(entry(tr("Import"), about_import, import_button)),
            card(entry(tr("Export all chats"), about_export, as_markdown, as_json)),
            card(entry(tr("Backup"), about_backup, back_up, restore)),
        ]
