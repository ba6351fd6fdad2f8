"""The list of conversations, and the state that they share. Runs on the store's thread."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import peewee

from tillerman.core.codec import to_json, well_formed
from tillerman.core.errors import ConfigError
from tillerman.core.messages import StateChange
from tillerman.core.records import Scope
from tillerman.store import unasked_writes
from tillerman.store.database import Db
from tillerman.store.tables import RoutineRow, SessionRow, StateRow

TEMPORARY = "(temporary)"
"""The app name under which temporary chats are kept, apart from every list and all state."""
MAX_TITLE_LENGTH = 200
RECENT_SESSIONS = 200
"""How many of the latest sessions `workspaces` reads the settings of."""


@dataclass(frozen=True, slots=True)
class SessionInfo:
    """A conversation as lists show it."""

    session: str
    title: str = ""
    created: float = field(default_factory=time.time)
    updated: float = field(default_factory=time.time)
    pinned: bool = False
    archived: bool = False


INFO_COLUMNS = [getattr(SessionRow, name) for name in ("name", *SessionInfo.__match_args__[1:])]
ROUTINE = peewee.fn.coalesce(peewee.fn.json_extract(SessionRow.settings, "$.routine"), "")
"""The id of the routine whose run a chat is, or ""."""


def owned_by(app: str, user: str) -> peewee.Expression:
    return (SessionRow.app == app) & (SessionRow.user == user)


def _in_scope(scope: Scope) -> peewee.Expression:
    return owned_by(scope.app, scope.user) & (SessionRow.name == scope.session)


def find(db: Db, scope: Scope) -> int | None:
    """Return the session's primary key, or None. Every query of its content starts from here."""
    row = db.execute_sql(
        "SELECT pk FROM sessions WHERE app = ? AND user = ? AND name = ? AND deleted IS NULL",
        (scope.app, scope.user, scope.session),
    ).fetchone()
    return row[0] if row else None


def exists(db: Db, scope: Scope) -> bool:
    """Whether the session has a row, which a deleted one has until it is purged."""
    return bool(SessionRow.select().where(_in_scope(scope)).exists(db))


def find_or_create(db: Db, scope: Scope) -> int:
    pk = find(db, scope)
    if pk is not None:
        return pk
    erase(db, _in_scope(scope))  # A deleted session of that name is not brought back.
    now = time.time()
    row = {"app": scope.app, "user": scope.user, "name": scope.session}
    return int(SessionRow.insert(**row, created=now, updated=now).execute(db))


def listing(
    db: Db, app: str, user: str, archived: bool | None, limit: int | None
) -> list[SessionInfo]:
    query = SessionRow.select(*INFO_COLUMNS).where(
        owned_by(app, user), SessionRow.deleted.is_null()
    )
    if archived is not None:
        query = query.where(SessionRow.archived == archived)
    query = query.order_by(SessionRow.pinned.desc(), SessionRow.updated.desc()).limit(limit)
    return [SessionInfo(*row) for row in query.tuples().execute(db)]


def latest(db: Db, app: str, user: str) -> str | None:
    """The name of the session that was last written to, leaving out the runs of routines."""
    query = SessionRow.select(SessionRow.name).where(
        owned_by(app, user), SessionRow.deleted.is_null(), ROUTINE == ""
    )
    name: str | None = query.order_by(SessionRow.updated.desc()).limit(1).scalar(db)
    return name


def describe(db: Db, scope: Scope, *left_out: str) -> tuple[SessionInfo, dict[str, Any]] | None:
    """Return a session's info and its settings without the keys `left_out`. None if missing."""
    settings = peewee.fn.json_remove(SessionRow.settings, *(f"$.{key}" for key in left_out))
    query = SessionRow.select(settings, *INFO_COLUMNS)
    rows = query.where(_in_scope(scope), SessionRow.deleted.is_null()).tuples().execute(db)
    return next(((SessionInfo(*row[1:]), json.loads(row[0])) for row in rows), None)


def workspaces(db: Db, app: str, user: str) -> list[str]:
    """The folders of the latest sessions, newest first and without repeats."""
    latest = SessionRow.select(SessionRow.pk).where(
        owned_by(app, user), SessionRow.deleted.is_null()
    )
    latest = latest.order_by(SessionRow.updated.desc()).limit(RECENT_SESSIONS)
    keys = "$.last_turn.workspace", "$.workspace"
    folder = peewee.fn.coalesce(*(peewee.fn.json_extract(SessionRow.settings, k) for k in keys))
    query = SessionRow.select(folder).where(SessionRow.pk.in_(latest))
    rows = query.order_by(SessionRow.updated.desc()).tuples().execute(db)
    return list(dict.fromkeys(path for (path,) in rows if path and isinstance(path, str)))


def users(db: Db, app: str) -> list[str]:
    query = SessionRow.select(SessionRow.user).where(SessionRow.app == app)
    with_routines = RoutineRow.select(RoutineRow.user).where(RoutineRow.app == app)
    return sorted(row[0] for row in (query | with_routines).tuples().execute(db))


def update(db: Db, scope: Scope, values: Mapping[str, Any]) -> None:
    if "title" in values:
        title = " ".join(well_formed(values["title"]).split())
        values = {**values, "title": title[:MAX_TITLE_LENGTH]}
    if not SessionRow.update(**values).where(_in_scope(scope)).execute(db):
        raise ConfigError(f"There is no session {scope.session!r}.")


def change_settings(db: Db, scope: Scope, changes: Mapping[str, Any]) -> None:
    """Set some keys of a session's settings. SQLite does it, since a draft's files may be large."""
    pairs = (each for k, v in changes.items() for each in (f"$.{k}", peewee.fn.json(to_json(v))))
    changed = peewee.fn.json_set(SessionRow.settings, *pairs)
    SessionRow.update(settings=changed).where(_in_scope(scope)).execute(db)


def erase(db: Db, which: peewee.Expression) -> int:
    keys = [row[0] for row in SessionRow.select(SessionRow.pk).where(which).tuples().execute(db)]
    for pk in keys:
        unasked_writes.keep_those_of(db, pk)
        db.execute_sql(
            "DELETE FROM search WHERE rowid IN (SELECT pk FROM messages WHERE session = ?)", (pk,)
        )
        SessionRow.delete().where(SessionRow.pk == pk).execute(db)
    if keys:  # Until the index is merged, it still holds the deleted words.
        db.execute_sql("INSERT INTO search (search) VALUES ('optimize')")
    return len(keys)


def erase_deleted(db: Db, app: str, before: float) -> int:
    return erase(db, (SessionRow.app == app) & (SessionRow.deleted <= before))


def load_state(db: Db, app: str, user: str) -> dict[str, Any]:
    query = StateRow.select(StateRow.key, StateRow.value)
    rows = query.where(StateRow.app == app, StateRow.user == user).tuples().execute(db)
    return {key: json.loads(value) for key, value in rows}


def change_state(db: Db, app: str, user: str, change: StateChange) -> None:
    ours = (StateRow.app == app) & (StateRow.user == user)
    StateRow.delete().where(ours, StateRow.key.in_([*change.removed, *change.values])).execute(db)
    for key, value in change.values.items():
        StateRow.insert(app=app, user=user, key=key, value=to_json(value)).execute(db)
