"""A session in memory, and the writes that keep the store in step with it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from tillerman.core.errors import StoreError
from tillerman.core.events import Event, Saved
from tillerman.core.records import Record, Scope
from tillerman.store.conversation import Conversation
from tillerman.store.protocols import ConversationStore
from tillerman.system.cancellation import uninterrupted, wait_for_all


class Journal:
    """Applies records to the conversation in memory, and writes them to the store in batches."""

    def __init__(
        self,
        store: ConversationStore,
        scope: Scope,
        conversation: Conversation,
        emit: Callable[[Event], None],
    ) -> None:
        self.conversation = conversation
        self._store = store
        self._scope = scope
        self._emit = emit
        self._pending: dict[tuple[type, str], Record] = {}
        self._writing = asyncio.Lock()
        self._background: asyncio.Task[None] | None = None

    def add(self, *records: Record) -> None:
        """Apply records in memory now, and store them with the next commit, whoever makes it."""
        self.conversation.apply(records)
        for record in records:
            self._pending[type(record), record.id] = record

    async def commit(self, *records: Record) -> None:
        """Store these records and all that were added before. A cancellation waits for that."""
        self.add(*records)
        await uninterrupted(self._write())

    def commit_soon(self) -> None:
        """Commit in the background, for streaming text.

        A failure shows at the next commit, which has the same records to write.
        """

        async def write() -> None:
            with suppress(StoreError):
                await self._write()

        if self._background is None or self._background.done():
            self._background = asyncio.create_task(write())

    async def close(self) -> None:
        running = [self._background] if self._background else []
        await wait_for_all(running)

    async def _write(self) -> None:
        async with self._writing:
            batch = self._pending
            self._pending = {}
            if not batch:
                return
            records = tuple(batch.values())
            try:
                await self._store.commit(self._scope, records)
            except Exception as error:
                self._pending = batch | self._pending
                if isinstance(error, StoreError):
                    raise
                raise StoreError(f"The conversation could not be saved: {error!r}") from error
            self._emit(Saved(records))
