"""Which earlier turns an agent is shown. No memory deletes anything."""

from collections.abc import Sequence
from dataclasses import dataclass

from tillerman.core.errors import ConfigError
from tillerman.core.messages import Message
from tillerman.stages.turn import Turn, Turns
from tillerman.store.protocols import MemoryStore


class UnboundedMemory:
    """A memory that shows the agent every turn of the conversation."""

    async def recall(self, turn: Turn, earlier: Turns) -> Turns:
        return earlier

    async def keep(self, turn: Turn, messages: Sequence[Message]) -> None:
        """Do nothing, since the conversation already stores the messages."""


@dataclass(frozen=True)
class WindowedMemory(UnboundedMemory):
    """A memory that shows the agent the last `size` turns."""

    size: int

    def __post_init__(self) -> None:
        _check_window(self.size)

    async def recall(self, turn: Turn, earlier: Turns) -> Turns:
        return _last(earlier, self.size)


@dataclass(frozen=True)
class PersistentMemory:
    """A memory that keeps turns in `store`, or without one in the conversation's store."""

    store: MemoryStore | None = None
    window: int | None = None

    def __post_init__(self) -> None:
        _check_window(self.window)

    async def recall(self, turn: Turn, earlier: Turns) -> Turns:
        if self.store is not None:
            current = {run.record.request for run in turn.run.lineage()}
            stored = await self.store.load_turns(turn.scope)
            earlier = [each for each in stored if each and each[0].id not in current]
        return _last(earlier, self.window)

    async def keep(self, turn: Turn, messages: Sequence[Message]) -> None:
        if self.store is not None:
            await self.store.save_turn(turn.scope, messages)


def _last(turns: Turns, count: int | None) -> Turns:
    if count is None:
        return turns
    return turns[max(len(turns) - count, 0) :]


def _check_window(size: int | None) -> None:
    if size is not None and size < 0:
        raise ConfigError(f"A memory's window cannot be {size}.")
