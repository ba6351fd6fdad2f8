"""Closing the window during a run, which may then finish in the background."""

import asyncio
import sys

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tillerman.host.chats.session import ChatSession
from tillerman_desktop.app.tray import Tray
from tillerman_desktop.app.window import MainWindow
from tillerman_desktop.services import Services
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import one_line, tr

LINGER_SECONDS = 5
"""After the last run: time for its receipt and title to be stored, and its notice to be read."""


class Background:
    def __init__(self, window: MainWindow, services: Services, tray: Tray) -> None:
        self._window = window
        self._services = services
        self._tray = tray
        self._finishing = Latest(services.tasks)
        self._changed = asyncio.Event()
        services.chats.subscribers.add(lambda *_: self._changed.set())
        window.backgrounded.connect(self._follow_window)
        application = QApplication.instance()
        if sys.platform == "darwin" and isinstance(application, QApplication):
            application.applicationStateChanged.connect(self._follow_dock)

    def may_close(self) -> bool:
        """True if no chat is running. If one is, ask the user what is to become of it."""
        running = [chat for chat in self._chats() if chat.live or chat.access.jobs.running()]
        if running and not QApplication.activeModalWidget():
            self._services.tasks.spawn(self._ask(running))
        return not running

    def _chats(self) -> list[ChatSession]:
        return list(self._services.chats.sessions.values())

    async def _ask(self, running: list[ChatSession]) -> None:
        window = self._window
        sheet = Sheet(window, self._services.tasks, tr("Quit while a chat is running?"), 500)
        can_finish = any(map(_is_working, running))
        if can_finish:
            offer = tr(
                "It can finish in the background, and Tillerman then quits by itself. "
                "Open Tillerman again to bring this window back."
            )
            sheet.form.items.append(Label(offer, wrap=True))
        text = tr(
            "Quitting stops the work. What is done is kept, and you can continue later. "
            "Whatever needs your answer waits in the inbox."
        )
        sheet.form.items.append(Label(text, "muted", wrap=True))
        for chat in running[:8]:
            first = [message.text for message in chat.history.conversation.branch()[:1]]
            title = one_line(chat.stored.title or "".join(first))
            sheet.form.items.append(Elided(title or tr("New chat"), "strong"))
        if can_finish:
            stop = Button(tr("Stop and quit"), window.quit)
            if await sheet.confirm(tr("Finish in the background"), stop):
                window.go_to_background()
        elif await sheet.confirm(tr("Stop and quit")):
            window.quit()

    def _follow_window(self, is_in_background: bool) -> None:
        self._tray.keep(is_in_background)
        if is_in_background:
            self._finishing.start(self._finish())
        else:
            self._finishing.cancel()

    def _follow_dock(self, state: Qt.ApplicationState) -> None:
        """A Mac starts no second process: opening the app again only makes it active."""
        if state == Qt.ApplicationState.ApplicationActive and self._window.is_in_background:
            self._window.bring_back()

    async def _finish(self) -> None:
        """Quit once the runs have ended. If that would lose something, show the window instead."""
        has_temporary = any(chat.live and chat.is_temporary for chat in self._chats())
        while True:
            self._changed.clear()
            for chat in self._chats():
                if not chat.is_temporary:
                    chat.pending.put_off()  # Its other agents finish, and the approval is kept.
            if any(_is_working(chat) or _is_ending(chat) for chat in self._chats()):
                await self._changed.wait()
                continue
            if has_temporary or any(chat.pending.forms for chat in self._chats()):
                self._window.bring_back()
                return
            await asyncio.sleep(LINGER_SECONDS)
            if not any(chat.live for chat in self._chats()):
                self._window.quit()
                return


def _is_working(chat: ChatSession) -> bool:
    return bool(chat.live) and not chat.pending.is_waiting


def _is_ending(chat: ChatSession) -> bool:
    return bool(chat.pending.approvals) and not chat.is_temporary
