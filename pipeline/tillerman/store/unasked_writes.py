"""What runs have written without an approval, in any chat. Runs on the store's thread."""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from tillerman.core import codec
from tillerman.core.records import FileChange
from tillerman.store.database import Db
from tillerman.store.tables import FileChangeRow, StateRow
from tillerman.undo.kinds import instructs_agents
from tillerman.undo.paths import printable

_OF_ERASED_CHATS = "(unasked writes)"
"""The app name under which the writes to instructions outlast their chats, without contents."""
_AT_PATHS = "SELECT data FROM file_changes WHERE path IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True, slots=True)
class UnaskedWrite:
    """A stored format, for chats that are erased."""

    id: str
    path: str
    """Absolute."""
    kind: Literal["file", "link", "move"]
    before: str
    after: str
    """A content's digest or a link's target, like `before`. Empty if there is none on record."""
    undone: bool


def at_paths(db: Db, paths: Collection[str]) -> list[UnaskedWrite]:
    """List the writes to these absolute paths, whatever folder their chat worked in."""
    endings = {printable(ending) for path in paths for ending in _endings(path)}
    rows = db.execute_sql(_AT_PATHS, (json.dumps(list(endings)),)).fetchall()
    found = [_write_in(data) for (data,) in rows]
    kept = StateRow.select(StateRow.value).where(StateRow.app == _OF_ERASED_CHATS).tuples()
    found += (UnaskedWrite(**json.loads(value)) for (value,) in kept.execute(db))
    return [each for each in found if each and each.path in paths]


def keep_those_of(db: Db, session: int) -> None:
    """Keep a chat's unasked writes to instructions, before the chat is erased."""
    row = FileChangeRow
    changes = row.select(row.pk, row.path).where(row.session == session).tuples().execute(db)
    for pk in [pk for pk, path in changes if instructs_agents(path)]:
        write = _write_in(row.select(row.data).where(row.pk == pk).scalar(db))
        if write:
            value = json.dumps(asdict(write))
            kept = StateRow.insert(app=_OF_ERASED_CHATS, user="", key=write.id, value=value)
            kept.on_conflict_replace().execute(db)


def _endings(path: str) -> Iterator[str]:
    parts = Path(path).parts
    return ("/".join(parts[start:]) for start in range(1, len(parts)))


def _write_in(data: str) -> UnaskedWrite | None:
    """Read a stored change as a write. Return None if it was approved or wrote nothing."""
    change: FileChange = codec.decode(json.loads(data), lambda _: b"")
    before = change.old.content if change.old else ""
    after = change.new.content if change.new else ""
    kind: Literal["file", "link", "move"]
    if change.asked:
        return None
    if change.moved_from:
        kind = "move"
    elif change.gap:
        kind = "file"
    elif change.new is None or change.new.kind == "folder" or before == after:
        return None
    elif change.new.kind == "link":
        kind = "link"
    else:
        kind = "file"
    path = os.path.normpath(os.path.join(change.workspace, change.path))
    return UnaskedWrite(change.id, path, kind, before, after, change.undone)
