"""Connects the window's parts to the chats, and keeps track of the one in front."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from tillerman.core.errors import TillermanError
from tillerman.core.records import Scope
from tillerman.host.chats import edits, projects
from tillerman.host.chats.flags import with_flags
from tillerman.host.chats.manager import ChatManager
from tillerman.host.chats.session import Changed, ChatSession
from tillerman.host.chats.settings import ChatSettings
from tillerman.host.chats.titles import Titles
from tillerman.host.host import Host
from tillerman.host.launch import MODEL_FLAGS
from tillerman.host.logs import log_to
from tillerman.store.routines import Routine
from tillerman.system.threads import import_in_thread
from tillerman_desktop.app.background import Background
from tillerman_desktop.app.collector import Collector, shorten_collections
from tillerman_desktop.app.commands import Commands
from tillerman_desktop.app.inbox import Inbox
from tillerman_desktop.app.notifications import Notifications
from tillerman_desktop.app.panels import Panels
from tillerman_desktop.app.routine_notices import RoutineNotices
from tillerman_desktop.app.routines import RoutineWiring
from tillerman_desktop.app.store_watch import StoreWatch
from tillerman_desktop.app.tray import Tray
from tillerman_desktop.app.window import MainWindow
from tillerman_desktop.chat.view import ChatView
from tillerman_desktop.services import Previewer, Services
from tillerman_desktop.sidebar.chat_actions import UNDO_SECONDS
from tillerman_desktop.sidebar.controller import SidebarController
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.theme import Theme
from tillerman_desktop.ui.window_state import WindowState


class Wiring(Panels):
    """The window's `Navigator`. `view` is the chat in front."""

    def __init__(
        self, host: Host, window: MainWindow, tasks: Tasks, theme: Theme, state: WindowState
    ) -> None:
        self.window = window
        self.host = host
        self._state = state
        self.chats = ChatManager(host, state.drafts, state.changed)
        self.services = Services(self.chats, tasks, window.toasts, theme, self)
        if host.launch.user == "default" and not host.launch.session:
            self.services.user = state.user
        self.sidebar = SidebarController(window.sidebar, self.services, state)
        self._views: dict[ChatSession, ChatView] = {}
        tray = Tray(window)
        self._background = Background(window, self.services, tray)
        self._notifications = Notifications(window, self.services, tray)
        self.inbox = Inbox(window, self.services, self)
        self.inbox.changed.add(self.sidebar.refresh)
        notices = RoutineNotices(window, self.services, tray, self.inbox)
        self.routines = RoutineWiring(window, self.services, self, notices.hear)
        self._watch = StoreWatch(self.services, [self.routines.read, self.inbox.read, notices.read])
        host.changed.add(self._watch.read_now)
        window.backgrounded.connect(self._watch.read_now)
        self._collector = Collector()
        self._titles = Titles()
        self._showing = asyncio.Lock()
        self._log = log_to(host.paths.log)

    async def open(self) -> None:
        """Start everything. What is broken is reported, and the rest still works."""
        host = self.host
        tasks = self.services.tasks
        host.store.report_waits(self.window.toasts.say)
        for step in (host.open, self._open_first_chat, self._connect, host.start):
            try:
                await step()
            except TillermanError as error:
                tasks.report(error)
        for warning in (*host.settings.warnings, *host.toolbox.problems):
            self.window.toasts.complain(warning)
        self.window.toasts.follow(self.view.page)  # What went wrong so far is of no one chat.
        if self.view.composer.was_entered:
            self.view.tasks.spawn(self.view.composer.send())
        tasks.spawn(host.store.purge(self.services.app, older_than=UNDO_SECONDS))
        tasks.spawn(self.chats.erase_temporary())
        tasks.spawn(host.indexes.resume(self.services.user))
        tasks.spawn(_preload())
        self._watch.start()

    async def leave(self) -> None:
        """Stop every run, and store the drafts and the reader's place."""
        self.host.store.stop_waiting()
        await self._watch.aclose()
        self.routines.stop()
        with suppress(TillermanError):
            if self._views:
                await self.view.keep_place()
        await self.chats.aclose()

    async def aclose(self) -> None:
        await self.host.aclose()
        logging.getLogger().removeHandler(self._log)
        self._log.close()

    async def show(self, session: str = "", message: str = "", words: str = "") -> ChatSession:
        async with self._showing:
            scope = session and self.services.scope(session)
            user = self.services.user
            if scope:
                chat = await self.chats.open(scope)
            else:
                chat = self.chats.create(user)
            if not scope and chat.settings.project:
                await projects.start_in(chat, projects.NONE)
            if message and not chat.live:
                await edits.show_branch_of(chat, message)
            await self._switch(chat, message)
            if message:
                self.view.seek(message, words)
        return chat

    async def start(self, project: str = "", is_temporary: bool = False) -> None:
        async with self._showing:
            app = self.services.app
            user = self.services.user
            chat = self.chats.create_temporary(user) if is_temporary else self.chats.create(user)
            known = await self.host.store.projects(app, user) if project else []
            for each in known:
                if each.id == project:
                    picked = ["workspace", "mode"]
                    if each.model:
                        picked += MODEL_FLAGS
                    chat.flags = chat.flags.without(picked)
                    await projects.start_in(chat, each)
            await self._switch(chat)

    async def follow_flags(self) -> None:
        """Open what the launch's flags name once more, because that launch was repeated."""
        launch = self.host.launch
        if launch.user != self.services.user and (launch.user != "default" or launch.session):
            await self.switch_user(launch.user)
        async with self._showing:
            await self._open_first_chat()

    async def switch_user(self, user: str) -> None:
        self.services.user = self._state.user = Scope(self.services.app, user).user
        self._watch.read_now()
        await self.show(self._state.sessions.get(self._owner, ""))
        await self.host.indexes.resume(self.services.user)

    async def refresh(self) -> None:
        self.sidebar.refresh()
        self._watch.read_now()
        async with self._showing:  # The user may be on the way to another chat.
            if self.view.chat.is_deleted:
                await self._switch(self.chats.create(self.services.user))
        if self.view.chat.stored.exists:
            await self.view.chat.refresh()
        self.view.look_at_the_folder()

    async def new_previewer(self) -> Previewer:
        await import_in_thread("tillerman_desktop.preview")
        from tillerman_desktop.preview import FilePreview

        return FilePreview(self.services)

    async def open_routines(self, routine: str = "") -> None:
        self.close_review()
        await self.routines.open(routine)

    async def edit_routine(self, routine: Routine) -> Routine | None:
        return await self.routines.edit(routine)

    @property
    def _owner(self) -> str:
        return f"{self.services.app}/{self.services.user}"

    async def _open_first_chat(self) -> None:
        launch = self.host.launch
        services = self.services
        name = launch.session
        is_for_a_chat = launch.attach or with_flags(ChatSettings(), launch) != ChatSettings()
        if launch.continues and not name:
            name = await self.host.store.latest_session(services.app, services.user)
        # What is typed at once, or launched with flags, is not meant for the last chat.
        if not (
            name
            or launch.lasting()
            or launch.base_url
            or launch.project
            or is_for_a_chat
            or self.window.page.composer.field.toPlainText()
        ):
            name = self._state.sessions.get(self._owner)
        if name or launch.project or is_for_a_chat:
            if name:
                chat = await self.chats.open(services.scope(name), is_flagged=True)
            else:
                chat = self.chats.create(services.user)
            await self._switch(chat)
            if launch.project:
                await projects.enter(
                    chat, await projects.named(self.host, services.user, launch.project)
                )
            if is_for_a_chat:
                await chat.stored.save(with_flags(chat.settings, launch))
            for path in launch.attach:
                self.view.composer.attach(Path(path))

    async def _connect(self) -> None:
        window = self.window
        tasks = self.services.tasks
        if not self._views:
            await self._switch(self.chats.create(self.services.user))
        self.commands = Commands(window, self.services, self)
        self.sidebar.connect()
        self.chats.subscribers.add(self._chat_changed)
        window.sidebar.settings.clicked.connect(lambda: self.open_settings())
        window.may_close = self._background.may_close
        window.escaped.connect(self._escape)
        window.activated.connect(tasks.slot(self.refresh))

    async def _switch(self, chat: ChatSession, message: str = "") -> None:
        before = self.view if self._views else None
        view = self._views.get(chat)
        if view is None:
            first_page = None if before else self.window.page
            view = ChatView(chat, self.services, first_page)
            view.page.header.review.clicked.connect(self.toggle_review)
            view.page.header.more.clicked.connect(lambda: self.commands.open_menu())
            view.updated.connect(self._show_title)
        await view.load(message)
        if before and before is not view:
            self.services.tasks.spawn(before.keep_place())
        self.view = self._views[chat] = view
        self.window.show_page(view.page)
        if before and self.commands.follow_chat():
            self.window.pages.setCurrentIndex(0)
        else:
            self.close_settings()
        view.open()
        if chat.settings.routine:
            self._watch.read_now()  # For its receipt.
        if before:
            self.window.toasts.follow(view.page)
        if not self.window.inspector.isHidden():
            self.inspector.follow(view)
        if not self.window.review.isHidden():
            self.review.follow(chat)
        self.sidebar.mark_open(chat.scope)
        self._remember_front()
        # A view stays while it has work under way, such as the run that it started.
        for idle in [v for v in self._views.values() if not (v is view or v.tasks.running)]:
            self._views.pop(idle.chat).close()
        self.chats.unload_idle()
        if before and before.chat is not chat:
            left = before.chat
            is_unused = left.is_blank and not left.drafts.current.parts
            if left.is_temporary and is_unused:
                await self.chats.close_temporary(left)
                self.sidebar.refresh()

    def _chat_changed(self, chat: ChatSession, change: Changed) -> None:
        if change is Changed.RUN:
            self._watch.read_now()
            self._remember_front()
            if chat.outcome and not chat.live:
                self._collector.count_run(not any(c.live for c in self.chats.sessions.values()))
                run = chat.history.run
                if run and run.status == "completed":  # So the store works again.
                    self.window.toasts.dismiss_passing(before=run.created)
                    self.services.tasks.spawn(self._write_title(chat))
            self._notifications.tell(chat, chat is self.view.chat)

    async def _write_title(self, chat: ChatSession) -> None:
        if await self._titles.write(chat):
            self.sidebar.refresh()

    def _remember_front(self) -> None:
        if self.view.chat.is_temporary:
            return
        name = self.view.chat.scope.session if self.view.chat.stored.exists else ""
        if self._state.sessions.get(self._owner, "") != name:
            self._state.sessions[self._owner] = name
            self._state.changed()

    def _show_title(self) -> None:
        title = self.view.title
        self.window.setWindowTitle(f"{title} – Tillerman" if title else "Tillerman")

    def _escape(self) -> None:
        if self.window.is_chat_replaced:
            self.close_settings()
        elif self.window.is_in_review:
            self.close_review()
        elif not self.view.escape():
            self.window.sidebar.search.clear()
            self.close_settings()


async def _preload() -> None:
    """Import what the first message would otherwise wait for."""
    await import_in_thread("filelock")
    shorten_collections()
