"""Connects routines to the window. Their code is loaded only once it is needed."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from tillerman.store.routine_chats import RoutineChats, routines_by_user
from tillerman.store.routines import Receipt, Routine
from tillerman.system.threads import import_in_thread
from tillerman_desktop.app.commands import Front
from tillerman_desktop.app.window import MainWindow
from tillerman_desktop.services import Services

if TYPE_CHECKING:
    from tillerman_desktop.routines.page import RoutinesPage
    from tillerman_desktop.routines.starter import Starter


class RoutineWiring:
    def __init__(
        self,
        window: MainWindow,
        services: Services,
        front: Front,
        report: Callable[[Routine, Receipt], object],
    ) -> None:
        self._window = window
        self._services = services
        self._front = front
        self._report = report
        self._is_loaded = False
        self._is_page_shown = False
        self._has_left = False
        self._latest_runs: object = []
        self._routines: Mapping[str, Sequence[Routine]] = {}
        window.backgrounded.connect(self._attend)

    async def read(self) -> None:
        """Follow the routines and receipts in the store, whichever process has written them."""
        services = self._services
        routines = await routines_by_user(services.host.store, services.app)
        if not (routines or self._is_loaded):
            return
        await self._load()
        self._routines = routines
        self._attend()
        await self.starter.settle()
        runs = await RoutineChats(services.host.store, services.app, services.user).groups(1)
        if runs != self._latest_runs:
            self._latest_runs = runs
            self._front.sidebar.refresh()
        if self._is_page_shown:
            await self.page.read()
        await self._show_receipt()

    def stop(self) -> None:
        self._has_left = True
        if self._is_loaded:
            self.starter.stop()

    async def open(self, routine: str) -> None:
        await self._load()
        self._window.show_in_place_of_chat(self.page)
        self._window.sidebar.routines.setChecked(True)  # A second click has unchecked it.
        await self.page.open(routine)

    async def edit(self, routine: Routine) -> Routine | None:
        await self._load()
        from tillerman_desktop.routines.editor import edit_routine

        return await edit_routine(self._window, self._services, routine)

    def _attend(self) -> None:
        """A window that was closed only finishes its runs, or it would never quit."""
        if self._is_loaded and not self._has_left:
            self.starter.follow({} if self._window.is_in_background else self._routines)

    async def _show_receipt(self) -> None:
        """Show its receipt above the chat in front, if that is the run of a routine."""
        from tillerman_desktop.routines.receipts import ReceiptBar

        view = self._front.view
        bar = view.page.findChild(ReceiptBar)
        if bar is None and view.chat.settings.routine:
            bar = ReceiptBar(view.chat, self._services)
            view.page.above.addWidget(bar)
        if bar:
            await bar.read()

    @cached_property
    def starter(self) -> "Starter":
        from tillerman_desktop.routines.starter import Starter

        return Starter(self._services, self._report)

    @cached_property
    def page(self) -> "RoutinesPage":
        from tillerman_desktop.routines.page import RoutinesPage

        page = RoutinesPage(self._services, self.starter, self._front.close_settings)
        page.shown.connect(self._page_shown)
        return page

    async def _load(self) -> None:
        if self._is_loaded:
            return
        await import_in_thread("tillerman_desktop.routines.page")
        from tillerman_desktop import when_closed

        if not self._is_loaded:
            self._is_loaded = True
            self._services.tasks.spawn(when_closed.scheduler_for(self._services.host.paths).mend())

    def _page_shown(self, is_shown: bool) -> None:
        if self._has_left:
            return
        self._is_page_shown = is_shown
        self._window.sidebar.routines.setChecked(is_shown)
        self._services.toasts.keep_low(is_shown, self.page.closed_switch)
        self._front.sidebar.mark_open(None if is_shown else self._front.view.chat.scope)
        if is_shown:
            self._services.tasks.spawn(self.page.read())
