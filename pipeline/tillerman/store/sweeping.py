"""Removing the copies that undo no longer needs, or has no room for. Runs on the store's thread."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

from peewee import fn

from tillerman.store import sessions
from tillerman.store.database import Db
from tillerman.store.tables import FileChangeRow as Row
from tillerman.undo.copies import Copies
from tillerman.undo.registry import Registry
from tillerman.undo.snapshot import Snapshot

FILLED_TO = 0.9
"""The share of the size cap that is left after making room, so that it is seldom needed."""
_DUE = "sweep"


@dataclass(slots=True)
class _Holder:
    """A turn, or a folder's latest snapshot, with the contents that it needs."""

    drop: Callable[[], object]
    digests: list[str] = field(default_factory=list)
    is_pinned: bool = False


def is_due(copies: Copies, cap: int) -> bool:
    """True if a chat was deleted, or the copies are over the cap or crowd their disk."""
    size = copies.size()
    is_crowding = size > 0 and size > copies.free_space()
    return (copies.folder / _DUE).exists() or size > cap or is_crowding


def sweep(db: Db, copies: Copies, cap: int | None = None) -> bool:
    """Remove what nothing needs, and above `cap` the oldest turns' copies. A cap of 0 removes all.

    False if a folder is in use, so that it has to be tried again later.
    """
    if not copies.folder.exists():
        return True
    (copies.folder / _DUE).touch()
    registry = Registry(copies)
    with registry.lock_all() as is_free:
        if not is_free:
            return False
        turns = _turns(db, is_pinning=cap != 0)
        folders = _folders(db, registry)
        holders = [*turns[:1], *folders[:1], *turns[1:], *folders[1:]]
        holders.sort(key=lambda each: not each.is_pinned)
        if cap is not None:
            totals = list(accumulate(copies.sizes(each.digests for each in holders)))
            is_over = cap == 0 or max(totals, default=0) > cap
            for holder, total in zip(holders, totals, strict=True):
                if is_over and total >= cap * FILLED_TO and not holder.is_pinned:
                    holder.drop()
                    holder.digests = []
        copies.sweep({digest for each in holders for digest in each.digests})
        (copies.folder / _DUE).unlink()
    return True


def _turns(db: Db, is_pinning: bool) -> list[_Holder]:
    """List the undoable turns, latest first. The latest and those of release 1 are pinned."""
    turns: dict[tuple[int, str], _Holder] = {}
    query = Row.select(Row.session, Row.run, Row.data).order_by(Row.pk.desc())
    for session, run, text in query.tuples().iterator(db):
        data = json.loads(text)
        if data.get("expired"):
            continue
        turn = turns.setdefault((session, run), _Holder(partial(_expire, db, session, run)))
        if is_pinning and (len(turns) == 1 or "lasting" in data):
            turn.is_pinned = True
        for entry in (data.get("old", {}), data.get("new", {})):
            if entry.get("kind") == "file" and "content" in entry:
                turn.digests.append(entry["content"])
    return list(turns.values())


def _expire(db: Db, session: int, run: str) -> None:
    expired = fn.json_set(Row.data, "$.expired", fn.json("true"))
    Row.update(data=expired).where(Row.session == session, Row.run == run).execute(db)


def _folders(db: Db, registry: Registry) -> list[_Holder]:
    """List the folders' snapshots, latest first, and remove those that no chat uses."""
    holders = []
    for files in sorted(registry.all(), key=lambda each: -each.path.stat().st_mtime):
        if not any(sessions.exists(db, scope) for scope in files.chats()):
            files.remove()
        elif snapshot := Snapshot.load(files.snapshot):
            is_needed = bool(files.markers())
            holders.append(_Holder(files.snapshot.unlink, list(snapshot.digests()), is_needed))
    return holders
