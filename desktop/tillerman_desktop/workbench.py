"""Wires the window to the desk."""

import gc
import logging
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from tillerman.errors import TillermanError
from tillerman.host.logs import log_to
from tillerman.threads import imported
from tillerman_desktop.chat.choices import Choices
from tillerman_desktop.chat.download_bars import DownloadBars
from tillerman_desktop.chat.drafting import Drafting
from tillerman_desktop.chat.find_bar import FindBar
from tillerman_desktop.chat.intents import Intents
from tillerman_desktop.chat.reading import Reading
from tillerman_desktop.chat.run_bar import RunBar
from tillerman_desktop.chat.welcome import Welcome
from tillerman_desktop.commands import Commands
from tillerman_desktop.inspector.inspector import Inspector
from tillerman_desktop.model.desk import UNDO_SECONDS, Desk
from tillerman_desktop.notifications import Notifications
from tillerman_desktop.settings.panel import SettingsPanel
from tillerman_desktop.sidebar.controller import SidebarController
from tillerman_desktop.text.typesetter import Typesetter
from tillerman_desktop.transcript.rows import Intent
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.transfers import Transfers

if TYPE_CHECKING:
    from tillerman_desktop.application import App


class Workbench:
    def __init__(self, app: "App") -> None:
        self.app, self.window = app, app.window
        self.desk = Desk(app.folders, app.launch, app.tasks, app.preferences)
        self.typesetter = Typesetter(app.tasks)
        self.is_open = False
        self._log = log_to(app.folders.log)

    async def open(self) -> None:
        """What is broken is reported, and the rest still works."""
        desk, host, composer = self.desk, self.desk.host, self.window.composer
        steps = [host.open, self._open_chat, self._wire, self._use_flags, host.servers.sync]
        for step in steps:
            try:
                await step()
            except TillermanError as error:
                self.app.tasks.report(error)
        for warning in (*host.settings.warnings, *host.toolbox.problems):
            self.window.toasts.complain(warning)
        self.is_open = True
        if self._entered_early:
            desk.tasks.spawn(self.drafting.send())
        composer.field.setFocus()
        desk.tasks.spawn(host.store.purge(desk.app, older_than=UNDO_SECONDS))
        desk.tasks.spawn(_preload())

    async def leave(self) -> None:
        try:
            if self.is_open:
                await self.reading.keep_place()
        except TillermanError:
            pass
        finally:
            await self.desk.halt()

    async def aclose(self) -> None:
        await self.desk.host.aclose()
        logging.getLogger().removeHandler(self._log)
        self._log.close()

    def open_settings(self, page: str = "") -> None:
        self.settings.show_page(page)
        self.window.pages.setCurrentWidget(self.settings)
        self.settings.setFocus()

    def show_chat(self) -> None:
        self.window.pages.setCurrentIndex(0)
        self.window.composer.field.setFocus()

    def open_inspector(self, tab: str = "", run: str = "") -> None:
        self.window.pages.setCurrentIndex(0)
        self.window.show_inspector(True)
        self.inspector.show_tab(tab, run)

    def toggle_inspector(self) -> None:
        self.open_inspector() if self.window.inspector.isHidden() else self.window.show_inspector(
            False
        )

    @cached_property
    def settings(self) -> SettingsPanel:
        self.window.pages.addWidget(panel := SettingsPanel(self, self.show_chat))
        return panel

    @cached_property
    def inspector(self) -> Inspector:
        made = Inspector(self.desk, self.intents, self.typesetter)
        self.app.theme.changed.connect(made.refresh)
        self.app.theme.changed.connect(made.files.redraw)
        self.window.inspector_layout.addWidget(made)
        made.show()
        return made

    async def _open_chat(self) -> None:
        launch, field = self.app.launch, self.window.composer.field
        # What is typed at once, or launched with flags, is not meant for the last chat.
        is_new = bool(field.toPlainText() or launch.lasting())
        await self.desk.show(launch.session or ("" if is_new else self.desk.last_session))

    async def _wire(self) -> None:
        desk, window, composer = self.desk, self.window, self.window.composer
        chat, self._entered_early = desk.current, composer.entered_early
        chat.draft = replace(chat.draft, text=chat.draft.text + composer.field.toPlainText())
        self.transcript = Transcript(self.typesetter)
        self.transfers = Transfers(window, desk)
        self.chats = SidebarController(window, desk, self.transfers)
        self.choices = Choices(window, desk, self.open_settings)
        self.drafting = Drafting(composer, desk, self.transcript.go_to_end)
        self.reading = Reading(
            window, desk, self.transcript, Welcome(desk, lambda: self.open_settings("models"))
        )
        self.intents = Intents(
            desk,
            self.transcript,
            self.drafting,
            self.choices,
            window.toasts,
            lambda run: self.open_inspector("files", run),
        )
        self.find_bar, self.run_bar = FindBar(desk, self.transcript), RunBar(desk)
        self.commands, self._notifications = Commands(self), Notifications(window, desk)
        window.above.addWidget(self.find_bar)
        window.below.addWidget(DownloadBars(desk))
        window.below.addWidget(self.run_bar)
        window.header.inspector.clicked.connect(self.toggle_inspector)
        window.sidebar.settings.clicked.connect(lambda: self.open_settings())
        window.escaped.connect(self._escape)
        window.activated.connect(desk.tasks.slot(desk.refresh))
        self.transcript.intended.connect(self._act)
        self.app.theme.changed.connect(self.transcript.redraw)
        desk.opened.connect(self.show_chat)
        desk.switched.emit()
        desk.listed.emit()

    async def _use_flags(self) -> None:
        desk, launch = self.desk, self.app.launch
        if launch.provider and launch.model and desk.current.chat.choice().provider == "local":
            await desk.get_local(launch.model)

    def _act(self, intent: Intent, typed: str) -> None:
        if intent.verb == "toggle":
            self.reading.toggle(intent.subject)
        else:
            self.app.tasks.spawn(
                getattr(replace(self.intents, typed=typed), intent.verb)(intent.subject)
            )

    def _escape(self) -> None:
        if self.window.pages.currentIndex():
            self.show_chat()
        elif self.desk.current.activity:
            self.desk.current.stop()
        elif self.find_bar.isVisible():
            self.find_bar.dismiss()
        elif not self.drafting.stop_editing():
            self.window.sidebar.search.clear()
            self.show_chat()


async def _preload() -> None:
    """What the first run would otherwise import on the window's own thread."""
    for module in ("httpcore", "anyio._backends._asyncio", "filelock", "encodings.idna"):
        await imported(module)
    if not gc.get_freeze_count():
        gc.freeze()  # Or each full collection would stall the window to walk all loaded code.
