"""Above the composer: that the chat is temporary, and its folder's skills and instructions."""

from contextlib import suppress
from functools import partial

from PySide6.QtWidgets import QFrame, QWidget

from tillerman.core.errors import StoreError
from tillerman.core.listing import listed
from tillerman.host.chats.instructions import FolderInstructions
from tillerman.host.chats.session import ChatSession
from tillerman.system.threads import in_thread
from tillerman.tools.skills.differences import differences, why_held
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import clear, column, notice, set_collapsed
from tillerman_desktop.ui.sheets import Sheet, show_text, text_area
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import folder_name, tr

MOST_SHOWN = 200_000


class InstructionsBar(QFrame):
    """What is loaded is named until the next message."""

    def __init__(self, chat: ChatSession, services: Services, tasks: Tasks) -> None:
        super().__init__()
        self._chat = chat
        self._services = services
        self._tasks = tasks
        self._layout = column()
        self._shown: object = None
        self._seen: FolderInstructions | None = None
        self._seen_at: str | None = None
        self._was_running = False
        self.setLayout(self._layout)
        self.refresh()

    def refresh(self) -> None:
        chat = self._chat
        folder = self._chat.instructions.folder
        slot = self._tasks.slot
        if self._was_running and not chat.live and folder.path:
            self._tasks.spawn(self._look_again())
        self._was_running = chat.live is not None
        if folder != self._seen:
            self._seen = folder
            self._seen_at = chat.history.conversation.leaf
        is_news = self._seen_at == chat.history.conversation.leaf and not chat.live
        shown = (folder, is_news)
        if shown == self._shown:
            return
        self._shown = shown
        clear(self._layout)
        if chat.is_temporary:
            text = tr("A temporary chat uses no memory, and is erased when you close it or quit.")
            close = Button(tr("Close it"), slot(self._close))
            self._layout.addWidget(notice(Label(text, wrap=True), close))
        show = Button(tr("Read"), slot(self._show, folder), "quiet").named(tr("Instructions"))
        instructions = folder.contents.instructions
        if folder.has_any and folder.is_trusted is None:
            text = tr(
                "The folder {} has {}: instructions for assistants. If you trust whoever wrote "
                "them, the assistant will follow them. They grant no permissions."
            ).format(folder_name(folder.path), contents(folder))
            trust = partial(chat.host.profiles.trust, chat.scope.user, folder.path)
            answers = (
                Button(tr("Trust"), slot(trust, True, folder.contents)),
                Button(tr("Ignore"), slot(trust, False)),
            )
            self._layout.addWidget(notice(Label(text, wrap=True), show, *answers))
        elif folder.held:
            self._layout.addWidget(held_notice(self, self._tasks, self._services, folder))
        elif folder.is_trusted and instructions and instructions.problem:
            text = tr("The folder's instructions are not used: {}")
            self._layout.addWidget(notice(Label(text.format(instructions.problem), wrap=True)))
        elif folder.has_any and folder.is_trusted and is_news:
            text = tr("Loaded from this folder: {}.").format(contents(folder))
            self._layout.addWidget(notice(Elided(text), show))
        set_collapsed(self, self._layout.count() == 0)

    async def _look_again(self) -> None:
        """Read the instructions again, since the last turn may have changed them."""
        with suppress(StoreError):  # Sending says what is wrong with the store.
            await self._chat.read_instructions()

    async def _close(self) -> None:
        await self._services.chats.close_temporary(self._chat)
        await self._services.navigator.refresh()

    async def _show(self, folder: FolderInstructions) -> None:
        found = folder.contents.found
        texts = [(e.name, e.problem or e.text) for e in [folder.contents.instructions] if e]
        texts += ((str(s.path), f"{s.description}\n\n{s.body}") for s in found.skills.values())
        texts += ((str(e.path), tr("Skipped: {}").format(e.reason)) for e in found.skipped)
        shown = _shortened("\n\n".join(f"── {name} ──\n{text}" for name, text in texts))
        await show_text(self, self._tasks, tr("The folder's instructions"), shown)


def held_notice(
    parent: QWidget, tasks: Tasks, services: Services, folder: FolderInstructions
) -> QFrame:
    """Says what is held back, with the button that shows it and offers to trust it."""
    held = folder.held
    assert held

    async def trust() -> None:
        await services.host.profiles.trust(services.user, folder.path, True, folder.contents)

    async def review() -> None:
        title = tr("The instructions in {}").format(folder_name(folder.path))
        advice = tr(
            "If you trust this, the assistant follows it in every chat in this folder. "
            "Do so only if you wrote it, or know who did."
        )
        shown = _shortened(await in_thread(differences, held))
        area = text_area(tr("What has changed"), shown, 14)
        area.setReadOnly(True)
        sheet = Sheet(parent, tasks, title, 680)
        sheet.form.items += [Label(advice, "muted", wrap=True), area]
        await sheet.ask(trust, tr("Trust this"))

    label = tr("See what changed") if held.reason == "changed" else tr("Look")
    text = Label(escape_controls(why_held(held)), wrap=True)
    return notice(text, Button(label, tasks.slot(review)))


def contents(folder: FolderInstructions) -> str:
    """Name what the folder holds, such as "AGENTS.md and 2 skills"."""
    parts = []
    if folder.contents.instructions:
        parts.append(folder.contents.instructions.name)
    count = len(folder.contents.found.skills)
    if count == 1:
        parts.append(tr("1 skill"))
    elif count:
        parts.append(tr("{} skills").format(count))
    return listed(parts)


def _shortened(text: str) -> str:
    shown = escape_controls(text[:MOST_SHOWN])
    if len(text) > MOST_SHOWN:
        shown += "\n\n" + tr("There is more. Open the files for the rest.")
    return shown
