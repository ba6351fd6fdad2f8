"""What a folder's index holds and what it lacks, with the ways to rebuild and delete it."""

from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QWidget

from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.ui.sheets import Sheet, text_area
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Label
from tillerman_desktop.ui.words import files_count, folder_name, tr

if TYPE_CHECKING:
    from tillerman.tools.index.document_index import DocumentIndex, Progress

MOST_LISTED = 2000


def progress_text(progress: "Progress") -> str:
    texts = {
        "reading": tr("Indexing: {:,} of {:,} files read"),
        "embedding": tr("Preparing the search by meaning: {:,} of {:,} passages"),
        "stopped": tr("Indexing is stopped, so new and changed files are not searched."),
    }
    return progress.error or texts.get(progress.stage, "").format(progress.done, progress.total)


async def show_index(parent: QWidget, services: Services, index: "DocumentIndex") -> None:
    title = tr("The index of {}").format(folder_name(index.folder))
    sheet = Sheet(parent, services.tasks, title, 600)
    state = Label(tr("Looking…"), wrap=True)
    about = tr(
        "It holds a copy of the documents' text, on this machine. Hidden files, links, secrets and "
        "what git ignores are left out."
    )
    sheet.form.items += [state, Label(about, "muted", wrap=True)]
    unread = sheet.form.add(text_area(tr("Not searched"), "", 8))
    unread.setReadOnly(True)
    again = sheet.button(tr("Try those again"), index.try_again)
    for_problems = cast(QWidget, sheet.form.items[-1]), again

    async def look() -> None:
        problems = await index.problems()
        held = tr("It covers {}.").format(files_count(index.counts.files))
        state.setText(f"{held} {progress_text(index.progress)}")
        for each in for_problems:
            each.setVisible(bool(problems))
        lines = [f"{path} {why}" for path, why in problems.items()][:MOST_LISTED]
        text = escape_controls("\n".join(lines))
        if text != unread.toPlainText():
            unread.setPlainText(text)

    async def rebuild() -> None:
        await index.delete()
        index.start()

    async def delete() -> None:
        await index.delete()
        sheet.reject()

    looking = Latest(services.tasks)
    stop_following = services.host.indexes.changed.add(lambda: looking.start(look()))
    looking.start(look())
    buttons = sheet.button(tr("Rebuild"), rebuild), sheet.button(tr("Delete"), delete)
    try:
        await sheet.ask(None, "", again, *buttons)
    finally:
        stop_following()
        looking.cancel()
