"""Saving a reply as a document, and copying or saving its tables."""

import csv
import io
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QWidget

from tillerman.core import markdown
from tillerman.core.citations import with_sources
from tillerman.core.messages import Image, Message, images_of
from tillerman.documents import authoring
from tillerman.documents.tables.storing import Storing
from tillerman.host.chats.session import ChatSession
from tillerman.system.cancellation import CancellationToken
from tillerman.system.threads import in_stoppable_thread, in_thread
from tillerman.tools.files.document_plans import picture
from tillerman_desktop.chat.opening import workspace_at
from tillerman_desktop.dialogs.import_export import ImportExport
from tillerman_desktop.dialogs.prompt import edit_prompt
from tillerman_desktop.services import Services
from tillerman_desktop.ui.widgets import Slot, show_menu
from tillerman_desktop.ui.words import one_line, tr

MOST_TABLES = 10
NOTE_SECONDS = 20


async def offer_to_save(
    parent: QWidget, services: Services, chat: ChatSession, text: str, reply: Message
) -> None:
    folder = chat.plan().workspace
    title = chat.stored.title
    whole = await in_thread(with_sources, text, reply.sources)

    def read(source: str) -> bytes | None:
        if not folder:
            return None
        return picture(workspace_at(services.host, folder), "", source)

    def saving(suffix: str, make: Callable[[CancellationToken], bytes]) -> Slot:
        made = partial(in_stoppable_thread, make)
        return services.tasks.slot(ImportExport(parent, services).save, title, suffix, made)

    def workbook_saving(rows: list[list[str]]) -> Slot:
        async def made() -> bytes:
            for note in await in_thread(lambda: Storing(rows).notes()):
                services.toasts.say(note, seconds=NOTE_SECONDS)
            return await in_stoppable_thread(authoring.workbook, rows)

        return services.tasks.slot(ImportExport(parent, services).save, title, "xlsx", made)

    entries: list[tuple[str, Slot | None]] = [
        (
            tr("Save as a Word document…"),
            saving("docx", partial(authoring.document, "docx", whole, read)),
        ),
        (tr("Save as a PDF…"), saving("pdf", partial(authoring.document, "pdf", whole, read))),
        (tr("Save as a prompt…"), services.tasks.slot(edit_prompt, parent, services, text)),
    ]
    if images_of(reply) and not text.strip():
        entries.clear()
    for image in images_of(reply):
        save = services.tasks.slot(save_image, parent, services, image)
        entries.append((tr("Save {}…").format(one_line(image.name or tr("Image"), 40)), save))
    for rows in (await in_thread(markdown.tables, text))[:MOST_TABLES]:
        entries.append((tr("The table “{}”").format(one_line(", ".join(rows[0]), 40)), None))
        entries.append((tr("Copy for a spreadsheet"), partial(_copy_table, services, rows)))
        entries.append((tr("Save as a workbook…"), workbook_saving(rows)))
    at = parent.mapFromGlobal(QCursor.pos())
    if not parent.rect().contains(at):
        at = parent.rect().center()
    show_menu(parent, entries, at)


async def save_image(parent: QWidget, services: Services, image: Image) -> None:
    async def made() -> bytes:
        return image.data

    stem = Path(image.name).stem or tr("Image")
    await ImportExport(parent, services).save(stem, image.media_type.partition("/")[2], made)


def _copy_table(services: Services, rows: list[list[str]]) -> None:
    """Copy a table to the clipboard, both as HTML and as text with tabs."""
    safe = [[_as_text(cell) for cell in row] for row in rows]
    tabbed = io.StringIO()
    csv.writer(tabbed, "excel-tab", lineterminator="\n").writerows(safe)
    lines = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in safe)
    data = QMimeData()
    data.setText(tabbed.getvalue())
    data.setHtml(f'<meta charset="utf-8"><table><tr>{"</tr><tr>".join(lines)}</tr></table>')
    QApplication.clipboard().setMimeData(data)
    services.toasts.say(tr("Copied."), seconds=1.5)


def _as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would take for a formula."""
    is_signed_word = cell.startswith(("+", "-")) and any(map(str.isalpha, cell))
    if cell.startswith(("=", "@")) or is_signed_word:
        return f"'{cell}"
    return cell
