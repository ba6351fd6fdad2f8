"""From launch to exit. The window shows first, and the rest is loaded behind it."""

import asyncio
import logging
import signal
import sys
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QEvent, QLocale, QSize, Qt, QTranslator
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from tillerman.host.app_paths import AppPaths
from tillerman.host.launch import Launch
from tillerman.host.shutdown import exit_at_the_latest
from tillerman.system import platforms
from tillerman.system.cancellation import uninterrupted
from tillerman_desktop.app.instance import Instance
from tillerman_desktop.app.loading import load_behind_window
from tillerman_desktop.app.loop import Loop
from tillerman_desktop.app.window import MainWindow
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.theme import RESOURCES, Theme
from tillerman_desktop.ui.window_state import WindowState

if TYPE_CHECKING:
    from tillerman_desktop.app.wiring import Wiring

FRAME = QSize(16, 40)
"""Room for the border and the title bar, whose sizes are unknown until the window shows."""


class App:
    """The window before the rest is loaded, and the owner of everything until exit."""

    def __init__(self, application: QApplication, paths: AppPaths, launch: Launch) -> None:
        self.paths = paths
        self.launch = launch
        self.state = WindowState.read(paths.window)
        self.theme = Theme(application)
        self.theme.apply(self.state.theme, self.state.zoom)
        self.window = MainWindow()
        _fit_to_screen(self.window)
        self.window.restoreGeometry(QByteArray.fromBase64(self.state.geometry.encode()))
        self.tasks = Tasks(self.window.toasts.complain)
        self.wiring: Wiring | None = None
        self._saving = asyncio.Lock()
        self.state.changed = self.tasks.slot(self._save_state)
        self.theme.changed.connect(self.state.changed)

    async def start(self) -> None:
        wiring = await self.load()
        await wiring.open()

    async def load(self) -> "Wiring":
        self.window.show()
        await self.window.painted.wait()
        await load_behind_window("tillerman_desktop.app.wiring")
        from tillerman.host.host import Host
        from tillerman_desktop.app.wiring import Wiring

        host = Host(self.paths, self.launch)
        self.wiring = Wiring(host, self.window, self.tasks, self.theme, self.state)
        return self.wiring

    async def aclose(self) -> None:
        try:
            if self.wiring:
                await self.wiring.leave()
        finally:
            await self.tasks.aclose()
            self.theme.changed.disconnect(self.state.changed)
            await self._save_state()
            if self.wiring:
                await self.wiring.aclose()

    async def _save_state(self) -> None:
        self.state.theme = self.theme.scheme
        self.state.zoom = self.theme.zoom
        self.state.geometry = self.window.saveGeometry().toBase64().toStdString()
        async with self._saving:
            await uninterrupted(self.state.write(self.paths.window))


def _fit_to_screen(window: MainWindow) -> None:
    """Keep the window, with its frame, within a small or much magnified screen."""
    room = window.screen().availableSize() - FRAME
    window.setMinimumSize(window.minimumSize().boundedTo(room))
    window.resize(window.size().boundedTo(room))


class _Application(QApplication):
    def event(self, event: QEvent) -> bool:
        """Turn the system's Quit into closing the window, so that the clean-up can run."""
        if event.type() != QEvent.Type.Quit:
            return super().event(event)
        self.closeAllWindows()
        for window in self.topLevelWidgets():
            if isinstance(window, MainWindow) and window.is_in_background:
                window.quit()
        return True


def run_window(launch: Launch) -> int:
    if not platforms.display():
        text = "There is no display to open a window on. Without one, use: tillerman ask PROMPT"
        print(text, file=sys.stderr)
        return 2
    application = _Application(["tillerman"])
    paths = AppPaths.usual()
    instance = Instance(paths.data, launch)
    if instance.hand_over():
        return 0
    prepare(application)
    loop = Loop(application)
    with loop:
        asyncio.set_event_loop(loop)
        app = App(application, paths, launch)
        with loop.handling((signal.SIGINT, signal.SIGTERM), app.window.quit):
            loop.run_until_complete(_live(app, instance))
    return 0


def prepare(application: QApplication) -> None:
    # Busy threads must hand the interpreter back to the window well within a frame.
    sys.setswitchinterval(0.0005)
    application.setApplicationName("Tillerman")
    application.setDesktopFileName("tillerman")
    if sys.platform == "win32":  # Or the taskbar would take the window for Python's.
        import ctypes

        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("app.tillerman.Tillerman")
    application.setStyle("Fusion")
    # A Mac's Tab key would pass over buttons, and so never reach an approval's.
    application.styleHints().setTabFocusBehavior(Qt.TabFocusBehavior.TabFocusAllControls)
    application.setWindowIcon(QIcon(str(RESOURCES / "tillerman.svg")))
    application.setQuitOnLastWindowClosed(False)  # Or the loop would stop before the clean-up.
    translator = QTranslator(application)
    if translator.load(QLocale(), "tillerman", "_", str(RESOURCES)):
        application.installTranslator(translator)


def _welcome_later_launches(app: App, instance: Instance) -> None:
    """Have the same launch, when it is repeated, bring this window back."""

    async def listen() -> None:
        await app.window.painted.wait()
        await instance.listen()

    def follow_window(is_in_background: bool) -> None:
        if is_in_background:
            app.tasks.spawn(listen())
        elif not instance.is_plain:
            instance.release()

    def answer() -> None:
        app.window.bring_back()
        if app.wiring and not instance.is_plain:
            app.tasks.spawn(app.wiring.follow_flags())

    instance.on_launch = answer
    app.window.backgrounded.connect(follow_window)
    if instance.is_plain:
        app.tasks.spawn(listen())


async def _live(app: App, instance: Instance) -> None:
    def report(_: object, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            app.tasks.report(error)
        else:
            logging.getLogger("tillerman").warning(context["message"])

    loop = asyncio.get_running_loop()
    loop.set_exception_handler(report)
    sys.excepthook = lambda _, error, __: app.tasks.report(error)
    app.tasks.spawn(app.start())
    _welcome_later_launches(app, instance)
    await app.window.closed.wait()
    instance.release()
    exit_at_the_latest(0)
    await app.aclose()
    await loop.shutdown_asyncgens()
