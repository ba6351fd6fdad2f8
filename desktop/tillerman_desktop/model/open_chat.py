"""One chat as the window knows it: the part that is loaded, its draft, and its run."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Protocol

from tillerman.errors import ConfigError, StoreError
from tillerman.events import Event, Outcome, RunStarted, Saved
from tillerman.host.chat import Chat
from tillerman.messages import Message, Part
from tillerman.records import RunRecord
from tillerman.store import pages
from tillerman.store.conversation import Conversation
from tillerman.threads import in_thread
from tillerman_desktop.model.activity import Activity
from tillerman_desktop.model.drafts import Draft
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript.rows import Row, text_rows
from tillerman_desktop.ui.words import tr

PAGE = 50
FRAME_SECONDS = 1 / 30
SPARING_FRAME_SECONDS = 1 / 10
"""While the built-in model needs the processor."""


class Watcher(Protocol):
    def chat_changed(self, chat: "OpenChat", only_at_the_end: bool) -> None: ...

    def run_changed(self, chat: "OpenChat", outcome: Outcome | None) -> None:
        """It has started, ended, or begun or ceased to wait for an approval."""


class OpenChat:
    def __init__(
        self, chat: Chat, watcher: Watcher, get_ready: Callable[[Chat], Awaitable[object]]
    ) -> None:
        self.chat, self.scope = chat, chat.scope
        self.conversation = Conversation()
        self.versions: dict[str, list[str]] = {}
        self.changed_files: dict[str, dict[str, bool]] = {}
        self.run: RunRecord | None = None
        """The latest turn's."""
        self.activity: Activity | None = None
        self.notices: list[str] = []
        self.runs_elsewhere = False
        self.draft = Draft()
        self.set_aside: Draft | None = None
        """The draft that an edit has displaced."""
        self.held: list[Draft] = []
        """Sent, and waiting for a run that cannot take them to end."""
        self.has_earlier = False
        self.onward: str | None = None
        self.unfolded: set[str] = set()
        self._watcher, self._get_ready = watcher, get_ready
        self._store = chat.host.store
        self._rows: dict[tuple[str, int], tuple[tuple[Part, ...], list[Row]]] = {}
        self._earlier_cost = 0.0
        self._reading = asyncio.Lock()
        self._flush: asyncio.TimerHandle | None = None
        self._flushed = 0.0

    @property
    def cost(self) -> float:
        return self._earlier_cost + self.conversation.cost()

    @property
    def is_in_use(self) -> bool:
        """Whether it holds something that reading it again would not bring back."""
        return (
            bool(self.activity or self.held or self.draft.parts or self.set_aside)
            or not self.chat.exists
        )

    def text_rows(self, message: Message, depth: int = 0) -> list[Row]:
        """Kept, so that a page's can be made on a thread before it is shown."""
        if (key := (message.id, depth)) not in self._rows or self._rows[key][0] != message.parts:
            mine = message.role == "user"
            fragments = split(message.text, "plain" if mine else "prose")
            made = text_rows(message.id, message.id, depth, "user" if mine else "reply", fragments)
            self._rows[key] = message.parts, made
        return self._rows[key][1]

    async def refresh(self) -> None:
        """Read the end of the chat again, unless a run is keeping it up to date."""
        async with self._reading:
            if self.activity is None:
                await self._refresh()
        self._watcher.chat_changed(self, False)

    async def _refresh(self) -> None:
        await self.chat.load()
        page = await self._read(None, PAGE)
        cost = await self._store.cost(self.scope)
        self.conversation.queued.clear()
        self._take(page)
        self.onward = page.onward
        self._earlier_cost = cost - self.conversation.cost()
        self.run = self.conversation.current_run()
        is_running = self.run is not None and self.run.status == "running"
        self.runs_elsewhere = is_running and await self.chat.host.store.is_busy(self.scope)

    async def load_earlier(self, size: int = PAGE) -> bool:
        """False if there is no more."""
        async with self._reading:
            branch = self.conversation.branch()
            if not (branch and branch[0].parent):
                return False
            page, before = await self._read(branch[0].parent, size), self.conversation.cost()
            self._take(page)
            self._earlier_cost -= self.conversation.cost() - before
        self._watcher.chat_changed(self, False)
        return bool(page.records)

    async def load_back_to(self, message: str | None) -> None:
        """With None, all of it."""
        while message not in self.conversation.messages and await self.load_earlier(8 * PAGE):
            pass

    async def _read(self, head: str | None, size: int) -> pages.Page:
        page = await self._store.page(self.scope, head, size)
        messages = [record for record in page.records if isinstance(record, Message)]
        await in_thread(lambda: [self.text_rows(message) for message in messages])
        return page

    def _take(self, page: pages.Page) -> None:
        self.conversation.apply(page.records)
        self.versions |= page.versions
        self.changed_files |= page.changed_files
        self.has_earlier = any(first.parent for first in self.conversation.branch()[:1])

    async def send(self, draft: Draft, check: Callable[[], Awaitable[object]]) -> None:
        """During a run, it steers. If it cannot be stored, it becomes the draft again."""
        self.held.append(draft)
        self._touch()
        try:
            await check()
            if draft.replaces:
                await self.halt()
            while activity := self.activity:
                was_stopping = activity.token.cancelled
                await activity.opened.wait()
                handle = None if activity.token.cancelled else activity.handle
                if handle and await handle.steer(draft.parts):
                    return
                await activity.ended.wait()
                if not was_stopping:
                    activity.token.check()  # Stop is meant for this message too.
        except BaseException:
            self.give_back(draft)
            raise
        finally:
            self.held.remove(draft)
            self._touch()
        await self.start(draft, draft.replaces)

    async def start(self, draft: Draft | None = None, again: str | None = None) -> None:
        """With neither, resume."""
        if self.activity:
            return
        async with self._active(draft) as activity:
            with activity.token.interrupts():
                await self._get_ready(self.chat)
            async with self._reading:
                activity.handle = await self.chat.start(
                    activity.unsaved, self._hear, activity.ask, activity.token, again
                )
            activity.opened.set()
            outcome = activity.outcome = await activity.handle
            if outcome.error and outcome.error.kind == "storage":  # It cannot have been stored.
                self.notices.append(outcome.reason)
        if outcome.status == "completed" and self.conversation.queued:
            await self.start()  # It was typed in the run's very last moment.

    def idle(self) -> "OpenChat":
        if self.activity:
            raise ConfigError(
                tr("That has to wait until the run has ended. Stop it, or let it finish.")
            )
        return self

    async def occupy(self, compaction: Awaitable[object]) -> None:
        """Show it as a run, which Stop ends."""
        async with self._active(None) as activity:
            activity.compacting = True
            with activity.token.interrupts():
                await compaction

    @asynccontextmanager
    async def _active(self, draft: Draft | None) -> AsyncIterator[Activity]:
        activity = self.activity = Activity(draft.parts if draft else None, self._run_changed)
        self.notices = activity.notices
        self._run_changed()
        try:
            yield activity
        finally:
            if draft and activity.unsaved:
                self.give_back(draft)
            try:
                with suppress(StoreError):  # The run itself says what is wrong with the store.
                    async with self._reading:
                        await self._refresh()
            finally:
                self.activity = None
                activity.opened.set()
                activity.ended.set()
                self._watcher.chat_changed(self, False)
                self._watcher.run_changed(self, activity.outcome)

    def stop(self) -> None:
        if self.activity:
            self.activity.token.cancel()
            self._touch()

    def pause(self) -> None:
        if self.activity and self.activity.handle:
            self.activity.handle.pause()
            self.activity.pausing = True
            self._touch()

    async def halt(self) -> None:
        while activity := self.activity:
            self.stop()
            await activity.ended.wait()

    def give_back(self, draft: Draft) -> None:
        text = "\n\n".join(filter(None, (draft.text, self.draft.text)))
        self.draft = Draft(text, draft.attached + self.draft.attached, draft.replaces)

    def _hear(self, event: Event) -> None:
        assert self.activity
        self.activity.hear(event)
        if isinstance(event, Saved):
            self.conversation.apply(event.records)
            self.run = (
                self.conversation.runs.get(self.activity.root) or self.conversation.current_run()
            )
        elif isinstance(event, RunStarted) and event.parent is None:
            self.run = self.conversation.runs[event.run]
            self.activity.count_from(self.run.seconds)
            self._run_changed()
        self._touch()

    def _run_changed(self) -> None:
        self._touch()
        self._watcher.run_changed(self, None)

    def _touch(self) -> None:
        """However fast events come, the view is told once a frame."""
        if self._flush is None:
            is_local = any(engine.users for engine in self.chat.host.local.engines.values())
            frame = SPARING_FRAME_SECONDS if is_local else FRAME_SECONDS
            delay = max(self._flushed + frame - time.monotonic(), 0)
            self._flush = asyncio.get_running_loop().call_later(delay, self._tell)

    def _tell(self) -> None:
        self._flush = None
        if self.activity:
            self._watcher.chat_changed(self, True)
        self._flushed = time.monotonic()
