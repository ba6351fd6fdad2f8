"""Finding out that nothing is due, without the host, which takes longer to load than to ask."""

from tillerman.host.app_paths import AppPaths
from tillerman.host.routines import due
from tillerman.host.routines.following import is_claimed
from tillerman.store.app_store import AppStore
from tillerman.store.routine_store import RoutineStore
from tillerman.system.threads import in_thread


async def is_idle(store: AppStore, paths: AppPaths, app: str, user: str, now: float) -> bool:
    """True if `run_due` would do nothing. This changes nothing, and in doubt says False."""
    routines = RoutineStore(store, app, user)
    standings = await routines.listing()
    if await in_thread(lambda: any(due.is_behind(each, now) for each in standings)):
        return False
    for receipt in await routines.to_follow(with_killed=False):
        if not await is_claimed(store, user, receipt):
            return False
    for routine in (each.routine for each in standings):
        if routine.on_files and not routine.paused:
            from tillerman.host.routines.watching import FileWatch

            if not await FileWatch(store, paths, app, user, routine).is_quiet(now):
                return False
    return True
