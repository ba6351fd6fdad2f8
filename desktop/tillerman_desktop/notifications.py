"""Telling the user about runs that they are not looking at."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from tillerman.events import Outcome
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.model.open_chat import OpenChat
from tillerman_desktop.ui.toasts import announce
from tillerman_desktop.ui.words import one_line, tr
from tillerman_desktop.window import MainWindow


class Notifications:
    def __init__(self, window: MainWindow, desk: Desk) -> None:
        self._window, self._desk = window, desk
        self._tray: QSystemTrayIcon | None = None
        desk.wanted.connect(self._tell)

    def _tell(self, chat: OpenChat, outcome: Outcome | None) -> None:
        window, desk = self._window, self._desk
        if outcome and outcome.status == "cancelled":
            return
        if outcome is None or outcome.status == "needs_input":
            news = tr("A chat is waiting for you.")
        else:
            news = (
                tr("A chat has finished.")
                if outcome.status == "completed"
                else tr("A chat has stopped early.")
            )
        if chat is desk.current and window.composer.isVisible():
            announce(
                window, one_line(f"{outcome.text} {outcome.reason}", 2000) if outcome else news
            )
        elif chat.scope.user == desk.user:
            button = tr("Open"), desk.tasks.slot(desk.show, chat.scope.session)
            window.toasts.say(f"{news}\n{one_line(chat.chat.title, 60)}", button, 12)
        if not window.isActiveWindow():
            QApplication.alert(window)
            self._tell_the_system(news)

    def _tell_the_system(self, news: str) -> None:
        """Without the title: some desktops read markup in it, and a locked screen would show it."""
        if QSystemTrayIcon.isSystemTrayAvailable():
            self._tray = self._tray or QSystemTrayIcon(QApplication.windowIcon(), self._window)
            self._tray.show()
            self._tray.showMessage("Tillerman", news)
            QTimer.singleShot(15_000, self._tray.hide)
