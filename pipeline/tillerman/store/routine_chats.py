"""The list of chats with the routines' runs set apart."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from tillerman.store import routine_undo, routines, sessions
from tillerman.store.app_store import AppStore
from tillerman.store.database import Db
from tillerman.store.routines import Receipt, ReceiptStatus, Routine
from tillerman.store.sessions import ROUTINE, SessionInfo
from tillerman.store.tables import ReceiptRow, SessionRow

_RUNS = """SELECT status, name, title, created, updated FROM receipts
    CROSS JOIN sessions ON name = session
    WHERE routine = ? AND app = ? AND user = ? AND deleted IS NULL AND NOT (archived OR pinned) {}
    ORDER BY due DESC LIMIT ?"""
"""Plain SQL, since building a query for each of 200 routines takes far longer than running it."""


@dataclass(frozen=True, slots=True)
class RunGroup:
    """A routine's latest runs, newest first."""

    routine: Routine
    runs: list[SessionInfo]
    statuses: dict[str, ReceiptStatus]
    """That of each run's receipt, by session. A run may be running in another process."""


class RoutineChats:
    def __init__(self, store: AppStore, app: str, user: str) -> None:
        self._database = store.database
        self._owner = app, user

    async def groups(self, most: int, also: Collection[str] = ()) -> list[RunGroup]:
        """The `most` latest runs of each routine that has any, and the runs that `also` names.

        The routine that ran last comes first. Archived and pinned runs are left out.
        """
        return await self._database.read(_groups, *self._owner, most, also)

    async def others(self, limit: int) -> list[SessionInfo]:
        """The chats that are not archived, without the runs of routines unless they are pinned."""
        return await self._database.read(_others, *self._owner, limit)

    async def archive(self, routine: str) -> None:
        """Archive the runs of the routine with that id, except pinned ones."""
        its_runs = sessions.owned_by(*self._owner), ROUTINE.in_([routine]), ~SessionRow.pinned
        archiving = SessionRow.update(archived=True).where(*its_runs)
        await self._database.write(lambda db: archiving.execute(db))

    async def receipt(self, routine: str, session: str) -> tuple[Routine, Receipt] | None:
        """The routine with that id, and the receipt of its run in that chat."""
        return await self._database.read(_receipt, *self._owner, routine, session)


async def routines_by_user(store: AppStore, app: str) -> dict[str, list[Routine]]:
    return await store.database.read(_by_user, app)


def _groups(db: Db, app: str, user: str, most: int, also: Collection[str]) -> list[RunGroup]:
    found = []
    for standing in routines.listing(db, app, user):
        owner = standing.pk, app, user
        rows = db.execute_sql(_RUNS.format(""), (*owner, most)).fetchall()
        if len(rows) == most and also:
            named = _RUNS.format("AND name IN (SELECT value FROM json_each(?))")
            rows += db.execute_sql(named, (*owner, json.dumps(list(also)), len(also))).fetchall()
        runs = {info[0]: SessionInfo(*info) for _, *info in rows}
        statuses = {session: status for status, session, *_ in rows}
        if runs:
            found.append(RunGroup(standing.routine, list(runs.values()), statuses))
    return sorted(found, key=lambda group: -group.runs[0].created)


def _others(db: Db, app: str, user: str, limit: int) -> list[SessionInfo]:
    ids = [standing.routine.id for standing in routines.listing(db, app, user)]
    query = SessionRow.select(*sessions.INFO_COLUMNS).where(
        sessions.owned_by(app, user), SessionRow.deleted.is_null(), ~SessionRow.archived
    )
    if ids:
        query = query.where(SessionRow.pinned | ROUTINE.not_in(ids))
    query = query.order_by(SessionRow.pinned.desc(), SessionRow.updated.desc()).limit(limit)
    return [SessionInfo(*row) for row in query.tuples().execute(db)]


def _receipt(
    db: Db, app: str, user: str, routine: str, session: str
) -> tuple[Routine, Receipt] | None:
    standing = routines.find(db, app, user, routine)
    if standing is None:
        return None
    is_its = (ReceiptRow.routine == standing.pk) & (ReceiptRow.session == session)
    data = ReceiptRow.select(ReceiptRow.data).where(is_its).scalar(db)
    if data is None:
        return None
    return standing.routine, routine_undo.with_undone(db, app, user, routines.as_receipt(data))


def _by_user(db: Db, app: str) -> dict[str, list[Routine]]:
    users = (user for its_app, user in routines.owners(db) if its_app == app)
    return {user: [each.routine for each in routines.listing(db, app, user)] for user in users}
