"""How the system's scheduler leaves runs to an open window, where they can be seen and stopped.

Nothing depends on this for safety: rivals for a due time are told apart by their claims.
"""

import asyncio
from contextlib import suppress

from tillerman.core.errors import SessionBusyError, StoreError
from tillerman.core.records import Scope
from tillerman.store.app_store import AppStore

RETRY_SECONDS = 5
_WINDOWS = "(windows)"


async def attend(store: AppStore, app: str, user: str) -> None:
    """Mark this user's routines as attended, until cancelled."""
    while True:
        with suppress(SessionBusyError, StoreError):  # Busy means that another window has it.
            async with store.lock(Scope(_WINDOWS, app, user)):
                await asyncio.Event().wait()
        await asyncio.sleep(RETRY_SECONDS)


async def is_attended(store: AppStore, app: str, user: str) -> bool:
    return await store.is_held(Scope(_WINDOWS, app, user))
