"""Calling `run_due` while the app is open. Which runs then start is decided there, never here."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from tillerman.host.routines.attendance import attend
from tillerman.host.routines.following import Report
from tillerman.host.routines.routines import Routines
from tillerman.store.routines import Routine
from tillerman.system.cancellation import CancellationToken
from tillerman_desktop.routines.watched_folders import WatchedFolders
from tillerman_desktop.services import Services
from tillerman_desktop.ui.tasks import Latest

TICK_SECONDS = 15.0
"""The longest time between two readings of the wall clock. Timers stand still during sleep."""
LOOK_SECONDS = 3.0
"""The shortest pause between two looks for new files."""
REST_FACTOR = 200
"""A large folder is looked at less often: the pause is so many times a look's processor time."""
MOST_LOOKING = 3
"""Looks at a network drive that is gone can hang, and must not pile up."""


class Starter:
    """Calls `run_due` in each new minute, as all due times are whole minutes, and to find files."""

    def __init__(self, services: Services, report: Report) -> None:
        self.clock: Callable[[], float] = time.time
        self._services = services
        self._report = report
        self._folders = WatchedFolders()
        self._token = CancellationToken()
        self._ticking = Latest(services.tasks)
        self._calls = services.tasks.child()
        self._routines: Mapping[str, Sequence[Routine]] = {}
        self._costs = deque[float](maxlen=3)
        self._problem = ""

    def follow(self, routines: Mapping[str, Sequence[Routine]]) -> None:
        """Attend to these routines, given by user, from now on."""
        if routines == self._routines or self._token.cancelled:
            return
        self._routines = routines
        self._costs.clear()
        self._folders.follow(each for listed in routines.values() for each in listed)
        if routines:
            self._ticking.start(self._attend())
        else:
            self._ticking.cancel()

    async def settle(self) -> None:
        """Bring the receipts up to date: the user may have gone on with a run in its chat."""
        await self._of(self._services.user).receipts(limit=1)

    def run_now(self, routine: Routine, files: Sequence[str] = ()) -> None:
        self._calls.spawn(self._of(self._services.user).run_now(routine, files))

    def stop(self) -> None:
        """Start nothing more. The runs that are under way are chats, and end as those do."""
        self.follow({})
        self._token.cancel()

    def _of(self, user: str) -> Routines:
        services = self._services
        open_chat = services.chats.open_for_run
        return Routines(services.host, user, open_chat, self.clock, self._token, self._report)

    async def _attend(self) -> None:
        store = self._services.host.store
        async with asyncio.TaskGroup() as group:
            for user in self._routines:
                group.create_task(attend(store, self._services.app, user))
            group.create_task(self._look_for_files())
            await self._tick()

    async def _tick(self) -> None:
        last_minute = None
        while True:
            minute, second = divmod(self.clock(), 60)
            if minute != last_minute:
                last_minute = minute
                self._calls.spawn(self._run_due())
            await asyncio.sleep(min(TICK_SECONDS, 60 - second))

    async def _look_for_files(self) -> None:
        while True:
            await self._folders.until_worth_a_look()
            chats = self._services.chats.sessions.values()
            running = sum(1 for chat in chats if chat.live and chat.settings.routine)
            if len(self._calls.running) - running < MOST_LOOKING:
                self._calls.spawn(self._run_due())
            # The least of several, since the process does other work meanwhile.
            await asyncio.sleep(max(LOOK_SECONDS, REST_FACTOR * min(self._costs, default=0)))

    async def _run_due(self) -> None:
        before = time.process_time()
        calls = (self._of(user).run_due() for user in self._routines)
        endings = await asyncio.gather(*calls, return_exceptions=True)
        errors = [each for each in endings if isinstance(each, BaseException)]
        if any(endings):
            self._services.chats.unload_idle()
            self._folders.alert()  # Files may have waited for these runs to end.
        else:
            # The first looks also pay for imports, so they do not count by themselves.
            self._costs.append(time.process_time() - before if self._costs else 0)
        problem = repr(errors)
        if errors and problem != self._problem:  # Once, and not every few seconds.
            self._services.tasks.report(errors[0])
        self._problem = problem
