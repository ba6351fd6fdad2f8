"""Above the composer: that the chat is temporary, and its folder's skills and instructions."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFrame

from tillerman.host.chats.guidance import FolderGuidance
from tillerman.host.chats.session import ChatSession
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import clear, column, notice
from tillerman_desktop.ui.sheets import show_text
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import tr

MOST_SHOWN = 200_000


class GuidanceBar(QFrame):
    """What is loaded is named until the next message."""

    def __init__(self, chat: ChatSession, services: Services, tasks: Tasks) -> None:
        super().__init__()
        self._chat, self._services, self._tasks, self._layout = chat, services, tasks, column()
        self._shown: object = None
        self._seen: FolderGuidance | None = None
        self._seen_at: str | None = None
        self.setLayout(self._layout)
        self.refresh()

    def refresh(self) -> None:
        chat, folder, slot = self._chat, self._chat.guidance.folder, self._tasks.slot
        if folder != self._seen:
            self._seen, self._seen_at = folder, chat.history.conversation.leaf
        is_news = self._seen_at == chat.history.conversation.leaf and not chat.live
        if (shown := (folder, is_news)) == self._shown:
            return
        self._shown = shown
        clear(self._layout)
        if chat.is_temporary:
            text = tr("A temporary chat uses no memory, and is erased when you close it or quit.")
            close = Button(tr("Close it"), slot(self._close))
            self._layout.addWidget(notice(Label(text, wrap=True), close))
        show = Button(tr("Read"), slot(self._show, folder), "quiet").named(tr("Instructions"))
        if folder.has_any and folder.is_trusted is None:
            text = tr(
                "The folder {} has {}. If you trust whoever wrote them, the assistant will follow "
                "them. They grant no permissions."
            ).format(Path(folder.path).name, contents(folder))
            trust = partial(chat.host.profiles.trust, chat.scope.user, folder.path)
            answers = (
                Button(tr("Trust"), slot(trust, True)),
                Button(tr("Ignore"), slot(trust, False)),
            )
            self._layout.addWidget(notice(Label(text, wrap=True), show, *answers))
        elif folder.is_trusted and folder.instructions and folder.instructions.problem:
            text = tr("The folder's instructions are not used: {}")
            self._layout.addWidget(
                notice(Label(text.format(folder.instructions.problem), wrap=True))
            )
        elif folder.has_any and folder.is_trusted and is_news:
            text = tr("Loaded from this folder: {}.").format(contents(folder))
            self._layout.addWidget(notice(Elided(text), show))
        self.setMaximumHeight(1000 * bool(self._layout.count()))

    async def _close(self) -> None:
        await self._services.chats.close_temporary(self._chat)
        await self._services.navigator.refresh()

    async def _show(self, folder: FolderGuidance) -> None:
        texts = [(e.name, e.problem or e.text) for e in [folder.instructions] if e]
        texts += (
            (str(s.path), f"{s.description}\n\n{s.body}") for s in folder.found.skills.values()
        )
        texts += ((str(e.path), tr("Skipped: {}").format(e.reason)) for e in folder.found.skipped)
        whole = "\n\n".join(f"── {name} ──\n{text}" for name, text in texts)
        rest = "\n\n" + tr("There is more. Open the files for the rest.")
        shown = escape_controls(whole[:MOST_SHOWN]) + rest * (len(whole) > MOST_SHOWN)
        await show_text(self, self._tasks, tr("The folder's instructions"), shown)


def contents(folder: FolderGuidance) -> str:
    """Such as "AGENTS.md and 2 skills"."""
    count = len(folder.found.skills)
    skills = tr("1 skill") if count == 1 else tr("{} skills").format(count)
    parts = [each.name for each in [folder.instructions] if each] + [skills] * bool(count)
    return tr("{} and {}").format(*parts) if parts[1:] else "".join(parts)
