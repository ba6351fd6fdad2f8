"""The sheet that saves an earlier version of a file that a turn has changed."""

from PySide6.QtWidgets import QWidget

from tillerman.host.chats import versions
from tillerman.host.chats.session import ChatSession
from tillerman.system.files import size_label
from tillerman.undo.paths import printable
from tillerman.undo.versions import Version
from tillerman_desktop.services import Services
from tillerman_desktop.ui.sheets import Sheet, choice_box
from tillerman_desktop.ui.widgets import Label
from tillerman_desktop.ui.words import dotted, moment, tr


async def offer_versions(parent: QWidget, services: Services, chat: ChatSession, run: str) -> None:
    found = await versions.of_runs(chat.host, chat.scope, [run])
    if not found:
        services.toasts.say(tr("No copies are kept of this turn's files."))
        return
    paths = sorted(found)
    sheet = Sheet(parent, services.tasks, tr("Earlier versions"))
    about = tr("The copy is saved beside the file, which stays as it is.")
    sheet.form.items.append(Label(about, wrap=True))
    names = {str(number): printable(path) for number, path in enumerate(paths)}
    file_box = sheet.form.add(choice_box(tr("File"), names, ""))
    version_box = sheet.form.add(choice_box(tr("Version"), {}, ""))

    def chosen_versions() -> list[Version]:
        return found[paths[file_box.currentIndex()]]

    def list_versions() -> None:
        version_box.clear()
        for number, version in enumerate(chosen_versions()):
            version_box.addItem(_title(version, is_first=number == 0))

    async def save() -> None:
        saved = await versions.save(chat.host, chosen_versions()[version_box.currentIndex()])
        services.toasts.say(tr("Saved as {}.").format(printable(saved)))

    file_box.currentIndexChanged.connect(list_versions)
    list_versions()
    await sheet.ask(save, tr("Save a copy"))


def _title(version: Version, is_first: bool) -> str:
    when = tr("Before this turn") if is_first and version.is_before else tr("During this turn")
    modified = version.entry.modified
    date = ""
    if modified:
        date = moment(modified / 1e9, "d MMM yyyy, HH:mm:ss")
    return dotted(when, date, size_label(version.entry.size))
