"""The interfaces that stores implement. `SqliteStore` implements all of them."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, runtime_checkable

from tillerman.core.messages import Message, StateChange
from tillerman.core.records import Record, Scope, Verdict


class ConversationStore(Protocol):
    """Storage for the records of conversations, with one writer per session."""

    async def load(self, scope: Scope) -> Iterable[Record]:
        """The latest version of each record, in the order in which they were first committed.

        Spans and file changes may be left out.
        """

    async def commit(self, scope: Scope, records: Sequence[Record]) -> None:
        """Store all of the records durably, or none."""

    def lock(self, scope: Scope) -> AbstractAsyncContextManager[object]:
        """Hold the session's write lock. Raise `SessionBusyError` if another writer has it."""


@runtime_checkable
class SharedStore(Protocol):
    """A store through which another process can answer a call that waits in this one."""

    async def verdict_on(self, scope: Scope, key: str) -> Verdict | None: ...


class MemoryStore(Protocol):
    """Storage for the turns that a `PersistentMemory` recalls."""

    async def load_turns(self, scope: Scope) -> Sequence[Sequence[Message]]: ...

    async def save_turn(self, scope: Scope, turn: Sequence[Message]) -> None: ...


class SessionStateStore(Protocol):
    """Storage for the state of one session."""

    async def load_session_state(self, scope: Scope) -> dict[str, Any]: ...

    async def change_session_state(self, scope: Scope, change: StateChange) -> None: ...


@runtime_checkable
class UserStateStore(Protocol):
    """Storage for the state that all of a user's sessions share."""

    async def load_user_state(self, app: str, user: str) -> dict[str, Any]: ...

    async def change_user_state(self, app: str, user: str, change: StateChange) -> None: ...


@runtime_checkable
class AppStateStore(Protocol):
    """Storage for the state that all users of an app share."""

    async def load_app_state(self, app: str) -> dict[str, Any]: ...

    async def change_app_state(self, app: str, change: StateChange) -> None: ...
