"""All that is open: the user, their chats and the host. Views listen to its signals."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from tillerman.errors import ConfigError, TillermanError
from tillerman.events import Outcome
from tillerman.host import revision
from tillerman.host.chat import Chat
from tillerman.host.folders import Folders
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.local import catalogue
from tillerman.messages import new_id
from tillerman.records import Scope
from tillerman.threads import in_thread
from tillerman_desktop.model.downloads import Downloads
from tillerman_desktop.model.drafts import Draft, Drafts
from tillerman_desktop.model.open_chat import OpenChat
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.window_state import WindowState
from tillerman_desktop.ui.words import tr

UNDO_SECONDS = 10
SERVER_SECONDS = 3
"""How long the first message waits for MCP servers that are still starting."""


class Desk(QObject):
    leaving = Signal()
    switched = Signal()
    opened = Signal()
    """The user has asked for a chat, perhaps the current one."""
    changed = Signal(bool)
    """In the current chat. True if only at its end."""
    listed = Signal()
    configured = Signal()
    """The settings, a server or a model have changed."""
    sought = Signal(str, str)
    """A message to show, and the words to mark in it."""
    wanted = Signal(object, object)
    """A chat whose run waits for the user, or has ended with that outcome."""

    def __init__(
        self, folders: Folders, launch: Launch, tasks: Tasks, preferences: WindowState
    ) -> None:
        super().__init__()
        self.host = Host(folders, launch)
        self.host.changed.add(self.configured.emit)
        self.tasks = tasks
        self.downloads = Downloads(self.host.local, tasks)
        self.app = launch.app
        self.user = (
            preferences.user if launch.user == "default" and not launch.session else launch.user
        )
        self.undo_seconds: float = UNDO_SECONDS
        self._preferences, self._drafts = preferences, Drafts(preferences)
        self._deleted: set[Scope] = set()
        self._chats: dict[Scope, OpenChat] = {}
        self._patience = SERVER_SECONDS
        self._unseen: set[Scope] = set()
        self._showing = asyncio.Lock()
        self.current = self._new()

    def scope(self, session: str) -> Scope:
        return Scope(self.app, self.user, session)

    def state_of(self, scope: Scope) -> str:
        if (chat := self._chats.get(scope)) and chat.activity:
            return "waiting" if chat.activity.approvals else "running"
        return "unseen" if scope in self._unseen else ""

    @property
    def last_session(self) -> str:
        return self._preferences.sessions.get(self._owner, "")

    async def show(self, session: str = "", message: str = "", words: str = "") -> None:
        """Without a session, a new chat."""
        async with self._showing:
            # A notice or a list may still offer a chat that has just been deleted.
            scope = (
                self.scope(session)
                if session and self.scope(session) not in self._deleted
                else None
            )
            chat = (self._chats.get(scope) or self._open(scope)) if scope else self._new()
            known = chat.chat.exists
            if scope:
                if message and not chat.activity:
                    await revision.show_branch_of(self.host.store, scope, message)
                await chat.refresh()
            if not known and chat.chat.exists:
                chat.draft = self._drafts.load(chat.chat)
            if spot := message or chat.chat.settings.get("place", [""])[0]:
                await chat.load_back_to(spot)
            self._switch(chat)
        self.opened.emit()
        if message:
            self.sought.emit(message, words)

    async def become(self, user: str) -> None:
        self.user = self._preferences.user = Scope(self.app, user).user
        await self.show(self.last_session)

    async def refresh(self) -> None:
        self.listed.emit()
        if self.current.chat.exists:
            await self.current.refresh()

    async def configure(self, keys: list[str], value: object) -> None:
        await self.host.settings.change(keys, value)
        self.configured.emit()

    async def amend(self, keys: list[str], table: Callable[[], object], **fields: object) -> None:
        await self.host.settings.amend(keys, table, **fields)

    async def use_model(self, label: str) -> None:
        """For this chat and for new ones."""
        await self.current.chat.change(model=label)
        await self.configure(["model"], label)

    async def get_local(self, name: str) -> catalogue.LocalModel:
        """Downloads it, if it is missing."""
        model = await in_thread(catalogue.find, name)
        if not model.repository:
            await in_thread(catalogue.check_gguf, self.host.local.path(model))
        elif not await in_thread(self.host.local.has, model):
            self.downloads.start(model)
        return model

    async def use_local(self, name: str) -> None:
        model = await self.get_local(name)
        if (
            f"local/{model.id}" not in self.host.settings.now.models
            and model not in catalogue.catalogue()
        ):
            await self.host.settings.change(["models", f"local/{model.id}"], {})
        await self.use_model(f"local/{model.id}")

    async def keep_draft(self, chat: OpenChat, whole: bool = False) -> None:
        await self._drafts.keep(chat.chat, chat.set_aside or chat.draft, whole)

    async def delete(self, scope: Scope) -> None:
        if chat := self._chats.get(scope):
            await chat.halt()
            await self.keep_draft(chat, whole=True)
        await self.host.store.delete(scope)
        self._deleted.add(scope)
        async with self._showing:  # The user may be on the way to another chat.
            if self.current.scope == scope:
                self._switch(self._new())
                self.opened.emit()
        self._chats.pop(scope, None)
        self.listed.emit()
        self.tasks.spawn(self._purge_later())

    async def undelete(self, scope: Scope) -> None:
        await self.host.store.undelete(scope)
        self._deleted.discard(scope)
        await self.show(scope.session if scope.user == self.user else "")

    async def halt(self) -> None:
        """Stop every run, and keep what was typed."""
        chats = list(self._chats.values())
        await asyncio.gather(*(chat.halt() for chat in chats))
        with suppress(TillermanError):
            for chat in chats:
                await self.keep_draft(chat, whole=True)
            await self.host.store.purge(self.app)

    def chat_changed(self, chat: OpenChat, only_at_the_end: bool) -> None:
        if chat is self.current:
            self.changed.emit(only_at_the_end)

    def run_changed(self, chat: OpenChat, outcome: Outcome | None) -> None:
        if chat is self.current and chat.chat.exists:
            self._preferences.sessions[self._owner] = chat.scope.session
        if outcome and chat is not self.current:
            self._unseen.add(chat.scope)
        if outcome or (chat.activity and chat.activity.approvals):
            self.wanted.emit(chat, outcome)
        self.listed.emit()

    @property
    def _owner(self) -> str:
        return f"{self.app}/{self.user}"

    def _open(self, scope: Scope) -> OpenChat:
        self._chats[scope] = OpenChat(Chat(self.host, scope), self, self._get_ready)
        return self._chats[scope]

    def _new(self) -> OpenChat:
        for chat in self._chats.values():
            if chat.scope.user == self.user and not (chat.chat.exists or chat.activity):
                return chat
        chat = self._open(self.scope(new_id()[:12]))
        chat.draft = self._drafts.load(chat.chat)
        return chat

    def _switch(self, chat: OpenChat) -> None:
        if not (is_same := chat is self.current):
            self.leaving.emit()
            self.tasks.spawn(self.keep_draft(self.current))
        self.current = chat
        self._unseen.discard(chat.scope)
        self._preferences.sessions[self._owner] = chat.scope.session if chat.chat.exists else ""
        self._chats = {
            scope: each for scope, each in self._chats.items() if each is chat or each.is_in_use
        }
        self.changed.emit(False) if is_same else self.switched.emit()
        self.listed.emit()

    async def _get_ready(self, chat: Chat) -> None:
        choice = chat.choice()
        if not chat.exists:
            await self._drafts.keep(chat, Draft())
        if choice.provider == "local" and (download := self.downloads.all.get(choice.model)):
            await asyncio.wait([download.task])
            if download.error or download.task.cancelled():
                raise ConfigError(
                    tr("The message was not sent, since the model is not downloaded.")
                )
        await self.host.servers.settled(self._patience)
        self._patience = 0

    async def _purge_later(self) -> None:
        await asyncio.sleep(self.undo_seconds)
        await self.host.store.purge(self.app, older_than=self.undo_seconds - 0.05)
