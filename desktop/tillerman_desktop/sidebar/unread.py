"""Which chats have finished while the user was in another. The marks outlast a restart."""

from tillerman.core.records import Scope
from tillerman.store.sessions import TEMPORARY
from tillerman_desktop.ui.window_state import WindowState

MOST = 500
"""The marks of chats that are deleted unread would otherwise pile up."""


class Unread:
    def __init__(self, state: WindowState) -> None:
        self._state = state
        self._temporary: set[Scope] = set()
        """These are never written down."""

    def __contains__(self, scope: Scope) -> bool:
        return scope in self._temporary or _key(scope) in self._state.unread

    def add(self, scope: Scope) -> None:
        if scope.app == TEMPORARY:
            self._temporary.add(scope)
        elif scope not in self:
            self._state.unread = [*self._state.unread, _key(scope)][-MOST:]
            self._state.changed()

    def discard(self, scope: Scope) -> None:
        self._temporary.discard(scope)
        if scope in self:
            self._state.unread.remove(_key(scope))
            self._state.changed()


def _key(scope: Scope) -> str:
    return f"{scope.app}/{scope.user}/{scope.session}"
