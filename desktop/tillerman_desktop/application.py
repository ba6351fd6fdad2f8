"""From launch to exit. The window shows first, and the rest is loaded behind it."""

import asyncio
import logging
import signal
import sys
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QEvent, QLocale, QTranslator
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from tillerman.host.folders import Folders
from tillerman.host.launch import Launch
from tillerman.host.shutdown import exit_at_the_latest
from tillerman.processes import system
from tillerman.threads import imported, in_thread
from tillerman_desktop.cli.terminal import say
from tillerman_desktop.loop import Loop
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.theme import RESOURCES, Theme
from tillerman_desktop.ui.window_state import WindowState
from tillerman_desktop.window import MainWindow

if TYPE_CHECKING:
    from tillerman_desktop.workbench import Workbench


class App:
    def __init__(self, application: QApplication, folders: Folders, launch: Launch) -> None:
        self.folders, self.launch = folders, launch
        self.preferences = WindowState.read(folders.window)
        self.theme = Theme(application)
        self.theme.apply(self.preferences.theme, self.preferences.zoom)
        self.window = MainWindow()
        self.window.restoreGeometry(QByteArray.fromBase64(self.preferences.geometry.encode()))
        self.tasks = Tasks(self.window.toasts.complain)
        self.workbench: Workbench | None = None
        self._saving = asyncio.Lock()

    async def start(self) -> None:
        await (await self.load()).open()

    async def load(self) -> "Workbench":
        self.window.show()
        await self.window.painted.wait()
        await imported("tillerman_desktop.workbench")
        from tillerman_desktop.workbench import Workbench

        self.workbench = Workbench(self)
        return self.workbench

    async def save_preferences(self) -> None:
        self.preferences.geometry = self.window.saveGeometry().toBase64().toStdString()
        async with self._saving:
            await in_thread(self.preferences.write, self.folders.window)

    def set_look(self, theme: str = "", zoom: int = 0) -> None:
        preferences = self.preferences
        preferences.theme, preferences.zoom = theme or preferences.theme, zoom or preferences.zoom
        self.theme.apply(preferences.theme, preferences.zoom)
        self.tasks.spawn(self.save_preferences())

    async def aclose(self) -> None:
        try:
            if self.workbench:
                await self.workbench.leave()
        finally:
            await self.tasks.aclose()
            await self.save_preferences()
            if self.workbench:
                await self.workbench.aclose()


class _Application(QApplication):
    def event(self, event: QEvent) -> bool:
        """The system's Quit would stop the loop before the clean-up."""
        if event.type() != QEvent.Type.Quit:
            return super().event(event)
        self.closeAllWindows()
        return True


def run_window(launch: Launch) -> int:
    if not system.display():
        say("There is no display to open a window on. Without one, use: tillerman ask PROMPT")
        return 2
    prepare(application := _Application(["tillerman"]))
    with (loop := Loop(application)):
        asyncio.set_event_loop(loop)
        app = App(application, Folders.usual(), launch)
        with loop.handling((signal.SIGINT, signal.SIGTERM), app.window.close):
            loop.run_until_complete(_live(app))
    return 0


def prepare(application: QApplication) -> None:
    # Busy threads must hand the interpreter back to the window well within a frame.
    sys.setswitchinterval(0.0005)
    application.setApplicationName("Tillerman")
    application.setDesktopFileName("tillerman")
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(RESOURCES / "tillerman.svg")))
    application.setQuitOnLastWindowClosed(False)  # Or the loop would stop before the clean-up.
    translator = QTranslator(application)
    if translator.load(QLocale(), "tillerman", "_", str(RESOURCES)):
        application.installTranslator(translator)


async def _live(app: App) -> None:
    def report(_: object, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            app.tasks.report(error)
        else:
            logging.getLogger("tillerman").warning(context["message"])

    loop = asyncio.get_running_loop()
    loop.set_exception_handler(report)
    sys.excepthook = lambda _, error, __: app.tasks.report(error)
    app.tasks.spawn(app.start())
    await app.window.closed.wait()
    exit_at_the_latest(0)
    await app.aclose()
    await loop.shutdown_asyncgens()
