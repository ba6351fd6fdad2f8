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
        exports = (
            Button(tr("Markdown…"), slot(transfers.export, "markdown")),
            Button(tr("JSON…"), slot(transfers.export, "json")),
        )
        copies = (
            Button(tr("Back up…"), slot(transfers.back_up)),
            Button(tr("Restore…"), slot(transfers.restore)),
        )
        return [
            hint(
                tr("Your chats are in {}. There is no telemetry.").format(
                    self.host.folders.database
                )
            ),
            card(
                entry(
                    tr("Import"),
                    tr(
                        "An export from ChatGPT, Claude or Tillerman, as ZIP or JSON. "
                        "Importing twice adds nothing."
                    ),
                    Button(tr("Import…"), slot(transfers.import_chats)),
                )
            ),
            card(
                entry(
                    tr("Export all chats"),
                    tr("Markdown is for reading. JSON has every branch, and imports back."),
                    *exports,
                )
            ),
            card(
                entry(
                    tr("Backup"),
                    tr(
                        "A copy of every user's chats. Restoring adds what is missing, and "
                        "removes nothing."
                    ),
                    *copies,
                )
            ),
        ]
