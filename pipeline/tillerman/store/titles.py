"""A title that a model has written, and what it cost. Runs on the store's thread."""

from tillerman.core.messages import Message, Usage
from tillerman.core.records import RunRecord, Scope
from tillerman.store import rows, sessions
from tillerman.store.database import Db


def is_wanted(db: Db, scope: Scope) -> bool:
    """True if exactly one turn has completed, and the title is still the chat's first words."""
    session = sessions.find(db, scope)
    if session is None:
        return False
    query = "SELECT count(*) FROM runs WHERE session = ? AND parent IS NULL AND status = ?"
    (completed,) = db.execute_sql(query, (session, "completed")).fetchone()
    return completed == 1 and _has_first_words(db, session)


def keep(db: Db, scope: Scope, title: str, run: str, usage: Usage) -> None:
    """Add the usage to that run. Set the title, unless it is empty or one was given meanwhile."""
    session = sessions.find(db, scope)
    if session is None:
        return
    charged = [each.spending(usage) for each in rows.select(db, session, RunRecord, "id = ?", run)]
    rows.commit(db, scope, charged)
    if title and _has_first_words(db, session):
        sessions.update(db, scope, {"title": title})


def _has_first_words(db: Db, session: int) -> bool:
    (title,) = db.execute_sql("SELECT title FROM sessions WHERE pk = ?", (session,)).fetchone()
    openings = rows.select(db, session, Message, "parent IS NULL")
    return title in map(rows.first_words, openings)
