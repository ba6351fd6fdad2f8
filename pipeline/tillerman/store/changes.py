"""Changes to files, and the copies of contents that they need. Runs on the store's thread."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from peewee import fn

from tillerman.core.records import Entry, FileChange, Record
from tillerman.store.database import Db
from tillerman.store.tables import FileChangeRow as Row
from tillerman.undo.copies import Copies, MissingCopyError
from tillerman.undo.kinds import git_folder_of, is_git_setting, runs_later
from tillerman.undo.restore import with_entries


@dataclass(slots=True)
class TurnChanges:
    """What one turn has changed, as its summary shows it."""

    files: dict[str, bool] = field(default_factory=dict)
    """Whether each path is undone. A folder is there only if nothing in it is."""
    folder: str = ""
    made: dict[str, None] = field(default_factory=dict)
    """The files that it has written."""
    deleted: set[str] = field(default_factory=set)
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
    with copies.batch() as batch:
        return [
            replace(with_entries(each, batch.add_bytes), before=None, after=None)
            if isinstance(each, FileChange) and _has_contents(each)
            else each
            for each in records
        ]


def _has_contents(record: Record) -> bool:
    return isinstance(record, FileChange) and (record.before, record.after) != (None, None)


def with_contents(copies: Copies | None, change: FileChange) -> FileChange:
    """Fill in `before` and `after`. A change whose contents are gone is marked as expired."""
    if copies is None or change.moved_from or change.expired or change.gap:
        return change

    def content(entry: Entry | None) -> bytes | None:
        return b"".join(copies.read(entry.content)) if entry and entry.kind == "file" else None

    with suppress(MissingCopyError):
        return replace(change, before=content(change.old), after=content(change.new))
    return replace(change, expired=True)


def summaries(db: Db, session: int | None, runs: Sequence[str] | None) -> dict[str, TurnChanges]:
    """The changes of these runs, or with None of those that were ever undone."""
    columns = [
        fn.json_extract(Row.data, f"$.{n}")
        for n in ("gap", "unsure", "new.kind", "expired", "moved_from", "workspace")
    ]
    if runs is None:
        touched = Row.select(Row.run).where(
            Row.session == session, Row.undone | fn.json_extract(Row.data, "$.redone")
        )
        runs = [run for (run,) in touched.distinct().tuples().execute(db)]
    query = Row.select(Row.run, Row.path, Row.undone, *columns)
    query = query.where(Row.session == session, Row.run.in_(runs)).order_by(Row.pk)
    found: dict[str, TurnChanges] = {}
    for run, path, undone, gap, unsure, kind, expired, moved, folder in query.tuples().execute(db):
        turn = found.get(run) or found.setdefault(run, TurnChanges())
        later = runs_later(path)
        if git := git_folder_of(inner := path):
            later = path * is_git_setting(path)
            path = git
        if gap:
            turn.gaps[path] = gap
            continue
        turn.files[path] = undone and turn.files.get(path, True)
        (turn.deleted.discard if kind or moved else turn.deleted.add)(inner)
        turn.made.pop(moved or inner, None)
        if kind == "file" and not moved and isinstance(folder, str):
            turn.folder = folder
            turn.made[inner] = None
        turn.unsure += [path] * bool(unsure and not undone)
        turn.run_later |= {later: None} if later and kind in ("file", "link") and not undone else {}
        turn.is_expired &= bool(expired)
    for turn in found.values():
        for parent in {path.rpartition("/")[0] for path in turn.files}:
            turn.files.pop(parent, None)
        turn.deleted &= turn.files.keys()
    return found
