"""The part of a chat that is loaded, a page at a time from its end."""

import asyncio
from collections.abc import Callable, Sequence

from tillerman.core.messages import Message
from tillerman.core.records import Record, RunRecord, Scope
from tillerman.host.listeners import Listeners
from tillerman.store.app_store import AppStore
from tillerman.store.changes import TurnChanges
from tillerman.store.conversation import Conversation
from tillerman.store.pages import Page
from tillerman.system.threads import in_thread

PAGE = 50


class History:
    """The loaded records of one chat. `changed` is called when earlier ones have been added."""

    def __init__(self, store: AppStore, scope: Scope, changed: Callable[[], object]) -> None:
        self.reading = asyncio.Lock()
        self.prepare = Listeners[[list[Message]]]()
        """Called on a thread with each page's messages, before they are added."""
        self._store = store
        self._scope = scope
        self._changed = changed
        self.unload()

    def unload(self) -> None:
        self.conversation = Conversation()
        self.versions: dict[str, list[str]] = {}
        self.changed_files: dict[str, TurnChanges] = {}
        self.onward: str | None = None
        """These three are as in `Page`."""
        self.run: RunRecord | None = None
        """The run of the branch's latest turn."""
        self.has_earlier = self.runs_elsewhere = False
        self._whole: Conversation | None = None
        self._unloaded_cost = 0.0

    @property
    def cost(self) -> float:
        return self._unloaded_cost + self.conversation.cost()

    def apply(self, records: Sequence[Record]) -> None:
        """Take in records that have just been stored."""
        self.conversation.apply(records)
        if self._whole:
            self._whole.apply(records)

    async def whole(self) -> Conversation:
        """Every record of the chat. It is read once, and then follows the run."""
        if self._whole is None:
            self._whole = Conversation(await self._store.load(self._scope))
        return self._whole

    async def load_end(self) -> None:
        """Read the last page again. The caller holds `reading`."""
        page = await self._read(None, PAGE)
        cost = await self._store.cost(self._scope)
        self.conversation.queued.clear()
        self._add(page)
        self.onward = page.onward
        self._whole = None
        self._unloaded_cost = cost - self.conversation.cost()
        self.run = self.conversation.current_run()
        is_running = self.run is not None and self.run.status == "running"
        self.runs_elsewhere = is_running and await self._store.is_busy(self._scope)

    async def load_earlier(self, size: int = PAGE) -> bool:
        """Load the page before the first one. Returns False if there is none."""
        async with self.reading:
            branch = self.conversation.branch()
            if not (branch and branch[0].parent):
                return False
            page = await self._read(branch[0].parent, size)
            before = self.conversation.cost()
            self._add(page)
            self._unloaded_cost -= self.conversation.cost() - before
        self._changed()
        return bool(page.records)

    async def load_back_to(self, message: str | None) -> None:
        """Load pages until that message is among them, or with None to the start."""
        while message not in self.conversation.messages and await self.load_earlier(8 * PAGE):
            pass

    async def _read(self, head: str | None, size: int) -> Page:
        page = await self._store.page(self._scope, head, size)
        if self.prepare.all:
            await in_thread(self.prepare, [r for r in page.records if isinstance(r, Message)])
        return page

    def _add(self, page: Page) -> None:
        self.conversation.apply(page.records)
        self.versions |= page.versions
        self.changed_files |= page.changed_files
        self.has_earlier = any(first.parent for first in self.conversation.branch()[:1])
