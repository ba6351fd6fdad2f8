"""Changes to files, and the copies of contents that they need. Runs on the store's thread."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from peewee import fn

from tillerman.core.records import Entry, FileChange, Record, Scope
from tillerman.store import rows, sessions
from tillerman.store.database import Db
from tillerman.store.tables import FileChangeRow as Row
from tillerman.undo.copies import Copies, MissingCopyError
from tillerman.undo.kinds import git_folder_of, is_git_setting, runs_later
from tillerman.undo.restore import with_entries
from tillerman.undo.trails import is_same
from tillerman.undo.versions import with_copy_beside


@dataclass(slots=True)
class TurnChanges:
    """What one turn has changed, as its summary shows it."""

    files: dict[str, bool] = field(default_factory=dict)
    """Whether each path is undone. A folder is there only if nothing in it is."""
    folder: str = ""
    made: dict[str, None] = field(default_factory=dict)
    """The files that it has written."""
    deleted: set[str] = field(default_factory=set)
    moved: dict[str, str] = field(default_factory=dict)
    """Where each moved file was before the turn."""
    gaps: dict[str, str] = field(default_factory=dict)
    unsure: list[str] = field(default_factory=list)
    """The paths that the user may have changed, while a command ran in the background."""
    run_later: dict[str, None] = field(default_factory=dict)
    """The new or changed files that other programs act on by themselves."""
    is_expired: bool = True

    @property
    def has_any(self) -> bool:
        return bool(self.files or self.gaps)


def kept_apart(copies: Copies | None, records: Sequence[Record]) -> Sequence[Record]:
    """Move the contents of file changes into the copies, and return the records without them."""
    if copies is None or not any(map(_has_contents, records)):
        return records
    kept = []
    with copies.batch() as batch:
        for record in records:
            if isinstance(record, FileChange) and _has_contents(record):
                record = replace(with_entries(record, batch.add_bytes), before=None, after=None)
            kept.append(record)
    return kept


def _has_contents(record: Record) -> bool:
    return isinstance(record, FileChange) and (record.before, record.after) != (None, None)


def with_contents(copies: Copies | None, change: FileChange) -> FileChange:
    """Fill in `before` and `after`. A change whose contents are gone is marked as expired."""
    if copies is None or change.moved_from or change.expired or change.gap:
        return change

    def content(entry: Entry | None) -> bytes | None:
        if not entry or entry.kind != "file":
            return None
        return b"".join(copies.read(entry.content))

    with suppress(MissingCopyError):
        return replace(change, before=content(change.old), after=content(change.new))
    return replace(change, expired=True)


def revisited(db: Db, session: int | None) -> list[str]:
    """The runs of which the user has undone or redone something, or had a copy saved."""
    is_redone = fn.json_extract(Row.data, "$.redone")
    has_copy = fn.json_extract(Row.data, "$.beside").is_null(False)
    query = Row.select(Row.run).where(Row.session == session, Row.undone | is_redone | has_copy)
    query = query.group_by(Row.run).order_by(fn.max(Row.pk))
    return [run for (run,) in query.tuples().execute(db)]


def note_copy(db: Db, scope: Scope, id: str, path: str) -> None:
    """Note in the change of that id that one of its contents has been saved at `path`."""
    session = sessions.find(db, scope)
    if session is not None:
        found = rows.select(db, session, FileChange, "id = ?", id)
        rows.commit(db, scope, [with_copy_beside(change, path) for change in found])


def summaries(db: Db, session: int | None, runs: Sequence[str]) -> dict[str, TurnChanges]:
    """Summarise the file changes of these runs."""
    names: tuple[str, ...]
    names = ("gap", "unsure", "new.kind", "expired", "moved_from", "workspace", "old.kind")
    names += ("old.mode", "old.content", "new.mode", "new.content")
    columns = [fn.json_extract(Row.data, f"$.{name}") for name in names]
    query = Row.select(Row.run, Row.path, Row.undone, *columns)
    query = query.where(Row.session == session, Row.run.in_(runs)).order_by(Row.pk)
    found = defaultdict[str, TurnChanges](TurnChanges)
    new_files = defaultdict[str, set[str]](set)
    edits = defaultdict[str, dict[str, _Ends]](dict)
    for run, *values in query.tuples().execute(db):
        change = _Change(*values)
        was_listed = change.path in found[run].files
        _add(found[run], change)
        if not (change.gap or git_folder_of(change.path)):
            _count_once(found[run], change, new_files[run], was_listed)
            _follow_edits(edits[run], change, was_listed)
    for run, turn in found.items():
        _drop_unchanged(turn, edits[run])
        for parent in {path.rpartition("/")[0] for path in turn.files}:
            turn.files.pop(parent, None)
        turn.deleted &= turn.files.keys()
    return dict(found)


class _Change(NamedTuple):
    """As much of a stored change as a summary needs."""

    path: str
    undone: bool
    gap: str | None
    unsure: bool | None
    new_kind: str | None
    expired: bool | None
    moved_from: str | None
    folder: object
    old_kind: str | None
    old_mode: int | None
    old_content: str | None
    new_mode: int | None
    new_content: str | None


_Ends = tuple[Entry, Entry | None]
"""A file as the turn found it, and as the turn has left it so far."""


def _follow_edits(edits: dict[str, _Ends], change: _Change, was_listed: bool) -> None:
    """Keep the ends of each file that was there before the turn, while no move has touched it."""
    old = _file(change.old_kind, change.old_mode, change.old_content)
    new = _file(change.new_kind, change.new_mode, change.new_content)
    earlier = edits.pop(change.path, None)
    if change.moved_from:
        edits.pop(change.moved_from, None)
    elif earlier and is_same(earlier[1], old):
        edits[change.path] = earlier[0], new
    elif old and not was_listed:
        edits[change.path] = old, new


def _file(kind: str | None, mode: int | None, content: str | None) -> Entry | None:
    if kind == "file" and content:
        return Entry("file", mode, content)
    return None


def _drop_unchanged(turn: TurnChanges, edits: dict[str, _Ends]) -> None:
    """Leave out each file that is as it was, as Review does."""
    unchanged = {path for path, ends in edits.items() if is_same(*ends)}
    for path in unchanged:
        turn.files.pop(path, None)
        turn.made.pop(path, None)
        turn.run_later.pop(path, None)
    turn.unsure = [path for path in turn.unsure if path not in unchanged]


def _count_once(turn: TurnChanges, change: _Change, new_files: set[str], was_listed: bool) -> None:
    """Drop a moved file's earlier name, and a file that the turn has made and deleted again."""
    if change.moved_from:
        turn.files.pop(change.moved_from, None)
        if change.moved_from in new_files and not was_listed:
            new_files.add(change.path)
        new_files.discard(change.moved_from)
    elif change.new_kind and not (change.old_kind or was_listed):
        new_files.add(change.path)
    elif not change.new_kind and change.path in new_files:
        new_files.remove(change.path)
        del turn.files[change.path]


def _add(turn: TurnChanges, change: _Change) -> None:
    """Count a change. All that is in a `.git` counts as that one folder."""
    repository = git_folder_of(change.path)
    shown = repository or change.path
    if change.gap:
        turn.gaps[shown] = change.gap
        return
    turn.files[shown] = change.undone and turn.files.get(shown, True)
    if not change.expired:
        turn.is_expired = False
    if change.new_kind or change.moved_from:
        turn.deleted.discard(change.path)
    else:
        turn.deleted.add(change.path)
    turn.made.pop(change.moved_from or change.path, None)
    if change.moved_from:
        turn.moved[change.path] = turn.moved.get(change.moved_from, change.moved_from)
    elif change.new_kind == "file" and isinstance(change.folder, str):
        turn.folder = change.folder
        turn.made[change.path] = None
    if change.undone:
        return
    if change.unsure:
        turn.unsure.append(shown)
    later = runs_later(change.path)
    if repository:
        later = change.path if is_git_setting(change.path) else ""
    if later and change.new_kind in ("file", "link"):
        turn.run_later[later] = None
