"""A whole conversation, read for export or merged in by an import. Runs on the store's thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tillerman.core.codec import to_json
from tillerman.core.messages import Message
from tillerman.core.records import Leaf, Record, Scope
from tillerman.store import rows, sessions
from tillerman.store.database import Db
from tillerman.store.sessions import SessionInfo

MergeResult = Literal["added", "extended", "unchanged"]


@dataclass(frozen=True, slots=True)
class ChatData:
    """One conversation, with every branch and its settings."""

    info: SessionInfo
    records: Sequence[Record]
    settings: dict[str, Any] = field(default_factory=dict)


def read(db: Db, scope: Scope) -> ChatData | None:
    found = sessions.describe(db, scope)
    if not found:
        return None
    info, settings = found
    return ChatData(info, rows.load(db, scope, rows.TABLES), settings)


def merge(db: Db, app: str, user: str, chat: ChatData) -> MergeResult:
    """Add what the store lacks. Nothing that it has is changed, nor where its user left off."""
    scope = Scope(app, user, chat.info.session)
    info = chat.info
    session = sessions.find(db, scope)
    if session is None:
        rows.commit(db, scope, chat.records)
        values = {
            name: getattr(info, name) for name in ("created", "updated", "pinned", "archived")
        }
        if info.title.strip():
            values["title"] = info.title
        values["settings"] = to_json(chat.settings)
        sessions.update(db, scope, values)
        return "added"
    known = {
        (kind, id)
        for kind, table in rows.TABLES.items()
        for (id,) in table.select(table.id).where(table.session == session).tuples().execute(db)
    }
    fresh = [r for r in chat.records if not isinstance(r, Leaf) and (type(r), r.id) not in known]
    if not any(isinstance(record, Message) for record in fresh):
        return "unchanged"
    leaf = rows.leaf(db, session).message
    untouched = any(isinstance(r, Message) and r.id == leaf for r in chat.records)
    leaves = [record for record in chat.records if isinstance(record, Leaf) and untouched]
    rows.commit(db, scope, [*fresh, *leaves])
    return "extended"
