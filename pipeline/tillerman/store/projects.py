"""Projects, and which chats are in them. Runs on the store's thread."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from peewee import Expression, fn

from tillerman.core.codec import to_json
from tillerman.core.errors import ConfigError
from tillerman.core.messages import new_id
from tillerman.store import sessions
from tillerman.store.database import Db
from tillerman.store.sessions import SessionInfo
from tillerman.store.tables import ProjectRow, SessionRow

_PROJECT = fn.json_extract(SessionRow.settings, "$.project")


@dataclass(frozen=True, slots=True)
class Project:
    """Instructions for its chats, and what a new chat in it starts with.

    The fields are a stored format: add to them, never change them.
    """

    name: str
    folder: str = ""
    instructions: str = ""
    model: str = ""
    """As "provider/model". Empty is the app's default."""
    mode: Literal["read-only", "ask", "auto"] = "ask"
    tools_off: Sequence[str] = field(default_factory=list)
    id: str = field(default_factory=new_id)


def _of(app: str, user: str) -> Expression:
    return (ProjectRow.app == app) & (ProjectRow.user == user)


def listing(db: Db, app: str, user: str) -> list[Project]:
    rows = ProjectRow.select(ProjectRow.data).where(_of(app, user)).tuples().execute(db)
    found = (Project(**json.loads(data)) for (data,) in rows)
    return sorted(found, key=lambda project: project.name.casefold())


def owners(db: Db) -> list[tuple[str, str]]:
    return list(ProjectRow.select(ProjectRow.app, ProjectRow.user).distinct().tuples().execute(db))


def save(db: Db, app: str, user: str, project: Project) -> None:
    others = (each for each in listing(db, app, user) if each.id != project.id)
    if project.name.casefold() in (each.name.casefold() for each in others):
        raise ConfigError(f"There is a project named {project.name} already.")
    row = {"app": app, "user": user, "id": project.id, "data": to_json(asdict(project))}
    ProjectRow.insert(**row).on_conflict_replace().execute(db)


def merge(db: Db, app: str, user: str, theirs: Sequence[Project]) -> None:
    """Add the projects that are missing. One whose name is taken gets a number."""
    for project in theirs:
        ours = listing(db, app, user)
        if all(each.id != project.id for each in ours):
            names = [project.name, *(f"{project.name} {n + 2}" for n in range(len(ours)))]
            taken = {each.name.casefold() for each in ours}
            name = next(each for each in names if each.casefold() not in taken)
            save(db, app, user, replace(project, name=name))


def delete(db: Db, app: str, user: str, id: str) -> None:
    """Its chats stay, in no project."""
    ProjectRow.delete().where(_of(app, user), ProjectRow.id == id).execute(db)
    freed = SessionRow.update(settings=fn.json_remove(SessionRow.settings, "$.project"))
    freed.where(sessions.owned_by(app, user), _PROJECT.in_([id])).execute(db)


def chats(db: Db, app: str, user: str) -> dict[str, list[SessionInfo]]:
    """The chats of each project by its id, in the order of the list of chats.

    The runs of a routine are left out, since they are listed under that.
    """
    found: dict[str, list[SessionInfo]] = {each.id: [] for each in listing(db, app, user)}
    if not found:
        return found
    query = SessionRow.select(_PROJECT.coerce(False), *sessions.INFO_COLUMNS).where(
        sessions.owned_by(app, user), SessionRow.deleted.is_null(), _PROJECT.in_(list(found))
    )
    query = query.where(sessions.ROUTINE == "")
    query = query.order_by(SessionRow.pinned.desc(), SessionRow.updated.desc())
    for id, *info in query.tuples().execute(db):
        found[id].append(SessionInfo(*info))
    return found
