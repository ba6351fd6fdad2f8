"""Reading a conversation a page at a time, newest first. Runs on the store's thread.

Opening a chat and listing chats are benchmarked, so the SQL that steers the planner is fixed.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from tillerman.core.messages import Message
from tillerman.core.records import CallRecord, Queued, Record, RunRecord, Scope
from tillerman.store import changes, rows, sessions
from tillerman.store.database import Db

_IN_JSON_LIST = "IN (SELECT value FROM json_each(?))"
_OUTERMOST = """NOT EXISTS (SELECT 1 FROM runs r
    WHERE r.session = m.session AND r.id = m.run AND r.parent IS NOT NULL)"""


@dataclass(frozen=True, slots=True)
class Page:
    """Some turns of a branch, with all that is needed to show them."""

    records: list[Record] = field(default_factory=list)
    versions: dict[str, list[str]] = field(default_factory=dict)
    """For a message that has siblings: all of them, oldest first."""
    changed_files: dict[str, changes.TurnChanges] = field(default_factory=dict)
    """By run."""
    onward: str | None = None
    """The id of a message that follows the leaf, as after a rewind."""


def page(db: Db, scope: Scope, head: str | None, size: int) -> Page:
    """At least `size` messages up to `head` (None is the leaf), from the start of a turn."""
    session = sessions.find(db, scope)
    if session is None:
        return Page()
    leaf = rows.leaf(db, session)
    thread: list[Message] = rows.decoded(
        db,
        session,
        db.execute_sql(
            """WITH RECURSIVE up (data, parent, role, n) AS (
                SELECT data, parent, role, 1 FROM messages WHERE session = ?1 AND id = ?2
                UNION ALL SELECT m.data, m.parent, m.role, n + 1
                FROM up CROSS JOIN messages m ON m.session = ?1 AND m.id = up.parent
                WHERE n < ?3 OR up.role != 'user' OR json_extract(up.data, '$.via') NOTNULL)
            SELECT data FROM up""",
            (session, head or leaf.message, size),
        ),
    )
    ids = json.dumps([message.id for message in thread])
    runs: list[RunRecord] = rows.select(db, session, RunRecord, f"request {_IN_JSON_LIST}", ids)
    records: list[Record] = [*thread, *runs]
    level = runs
    while level := rows.select(db, session, RunRecord, f"parent {_IN_JSON_LIST}", _ids(level)):
        records += [*level, *rows.select(db, session, Message, f"run {_IN_JSON_LIST}", _ids(level))]
    if head is None:
        records += rows.select(db, session, CallRecord, "status != 'finished'")
        records += [*rows.select(db, session, Queued), leaf]
    changed = changes.summaries(db, session, [run.id for run in runs])
    onward = next(reversed(_children(db, session, leaf.message)), None)
    return Page(records, _versions(db, session, thread), changed, onward)


def requests(db: Db, scope: Scope, runs: Sequence[str]) -> dict[str, Message]:
    """The message that each of these runs has answered, by run."""
    session = sessions.find(db, scope)
    if session is None:
        return {}
    records = rows.select(db, session, RunRecord, f"id {_IN_JSON_LIST}", json.dumps(list(runs)))
    ids = json.dumps([run.request for run in records])
    found = {m.id: m for m in rows.select(db, session, Message, f"id {_IN_JSON_LIST}", ids)}
    return {run.id: found[run.request] for run in records if run.request in found}


def _ids(runs: list[RunRecord]) -> str:
    return json.dumps([run.id for run in runs])


def _children(db: Db, session: int, parent: str | None) -> list[str]:
    query = f"SELECT id FROM messages m WHERE session = ? AND parent IS ? AND {_OUTERMOST}"
    return [row[0] for row in db.execute_sql(f"{query} ORDER BY pk", (session, parent))]


def _versions(db: Db, session: int, thread: list[Message]) -> dict[str, list[str]]:
    siblings = ((message.id, _children(db, session, message.parent)) for message in thread)
    return {message: ids for message, ids in siblings if len(ids) > 1}


def leaf_through(db: Db, scope: Scope, message: str) -> str | None:
    """The end of a branch that shows the message: the current one, else the newest."""
    session = sessions.find(db, scope)
    if session is None:
        return None
    # A message of a sub-agent or a step is shown within the outermost run's branch.
    while row := db.execute_sql(
        """SELECT p.id FROM messages m JOIN runs r ON r.session = m.session AND r.id = m.run
        JOIN runs p ON p.session = m.session AND p.id = r.parent
        WHERE m.session = ? AND m.id = ?""",
        (session, message),
    ).fetchone():
        message = rows.select(db, session, RunRecord, "id = ?", row[0])[0].head
    row = db.execute_sql(
        """WITH RECURSIVE down (id, pk) AS (
            SELECT id, pk FROM messages WHERE session = ?1 AND id = ?2
            UNION SELECT m.id, m.pk
            FROM down CROSS JOIN messages m ON m.session = ?1 AND m.parent = down.id)
        SELECT id FROM down ORDER BY id = ?3 DESC, pk DESC LIMIT 1""",
        (session, message, rows.leaf(db, session).message),
    ).fetchone()
    return row[0] if row else None


def asking(db: Db, app: str, user: str) -> set[str]:
    """The sessions that wait for the answer to a question or for an approval."""
    query = """SELECT s.name FROM calls c INDEXED BY calls_open
        CROSS JOIN sessions s ON s.pk = c.session
        WHERE c.status != 'finished' AND c.status IN ('asking', 'approving')
        AND s.app = ? AND s.user = ? AND EXISTS (SELECT 1 FROM runs r WHERE r.session = s.pk
            AND r.status IN ('needs_input', 'needs_approval')
            AND json_extract(r.data, '$.head') = s.leaf)"""
    return {name for (name,) in db.execute_sql(query, (app, user))}


def paused(db: Db, app: str, user: str, among: Sequence[str]) -> set[str]:
    """Return the sessions in `among` whose current run is paused, searching from their leaves."""
    query = f"""WITH RECURSIVE ends (session, name, id, parent, role, run) AS (
            SELECT s.pk, s.name, m.id, m.parent, m.role, m.run
            FROM sessions s CROSS JOIN messages m ON m.session = s.pk AND m.id = s.leaf
            WHERE s.app = ? AND s.user = ? AND s.name {_IN_JSON_LIST}
            UNION SELECT e.session, e.name, m.id, m.parent, m.role, m.run
            FROM ends e CROSS JOIN messages m ON m.session = e.session AND m.id = e.parent
            WHERE e.role IN ('summary', 'note'))
        SELECT name FROM ends e WHERE 'paused' = (SELECT status FROM runs WHERE pk IN (
                SELECT pk FROM runs WHERE session = e.session AND id = e.run
                UNION ALL SELECT pk FROM runs WHERE session = e.session AND request = e.id)
            AND parent IS NULL AND json_extract(data, '$.head') = e.id ORDER BY pk DESC LIMIT 1)"""
    return {name for (name,) in db.execute_sql(query, (app, user, json.dumps(among)))}


def cost(db: Db, scope: Scope) -> float:
    query = "SELECT total(cost) FROM runs WHERE session = ? AND +parent IS NULL AND cost > 0"
    return float(db.execute_sql(query, (sessions.find(db, scope),)).fetchone()[0])
