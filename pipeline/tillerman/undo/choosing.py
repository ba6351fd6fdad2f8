"""Which changes have to be reversed when the user chooses some files. It blocks."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

from tillerman.core.records import FileChange
from tillerman.undo.changed_files import ChangedFile, changed_files, shown_and_hidden
from tillerman.undo.paths import parents_of, printable
from tillerman.undo.ties import Ties
from tillerman.undo.trails import trails_of

Choice = Callable[[ChangedFile], bool]


@dataclass(frozen=True, slots=True)
class Chosen:
    ids: set[str]
    """Of the changes to reverse."""
    left: dict[str, str]
    """Why each of these chosen files is not among them."""


def named(paths: Iterable[str]) -> Choice:
    """Choose the files that have had one of these paths, or have lain in a folder of that path.

    A path is relative to the chat's folder or absolute, and may be as `printable` has written it.
    """
    given = [PurePath(os.path.normpath(path)) for path in paths]

    @cache
    def wanted(root: str) -> set[str]:
        names = set()
        for path in given:
            if path.is_absolute():
                path = PurePath(os.path.realpath(path.parent), path.name)
                if path.is_relative_to(root):
                    path = path.relative_to(root)
            names.add(path.as_posix())
        return names

    def choose(file: ChangedFile) -> bool:
        names = file.names
        names |= _folders(names)
        return not wanted(file.root).isdisjoint((".", *names, *map(printable, names)))

    return choose


def turns_with(
    changes: Sequence[FileChange], paths: Iterable[str], redo: bool
) -> dict[str, list[str]]:
    """For each path that has been changed, the runs to undo or redo it in, the next one first."""
    lasting = {change.id for trail in trails_of(changes) for change in trail.changes}
    files = [file for turn in by_turn(changes) for file in changed_files(turn)]
    if not redo:
        files.reverse()
    found = {}
    for path in paths:
        if own := list(filter(named([path]), files)):
            due = [file for file in own if file.key in lasting and _is_due(file, redo)]
            if not (due or redo):
                due = [file for file in own if file.gap]
            found[path] = list(dict.fromkeys(file.runs[0] for file in due))
    return found


def by_turn(changes: Iterable[FileChange]) -> list[list[FileChange]]:
    by_run = defaultdict[str, list[FileChange]](list)
    for change in changes:
        by_run[change.run].append(change)
    return list(by_run.values())


def chosen_changes(changes: Sequence[FileChange], choose: Choice, redo: bool) -> Chosen:
    """Find the changes of the chosen files, and those that have to go with them.

    These are the rest of a database or a repository, the folders that come or go with the files,
    and what has left no trace. A file whose way leads through a path that an unchosen one has used
    since, as when two have swapped names, is left whole.
    """
    shown, hidden = shown_and_hidden(changes)
    # One turn's file may have left no trace in several, as when a later one has deleted it.
    traceless = [file for file in hidden if file.kind == "unchanged"]
    files = list(filter(choose, (*shown, *traceless)))
    groups = {change.group for file in files for change in file.changes} - {""}
    if groups:
        files += [f for f in (*shown, *hidden) if any(c.group in groups for c in f.changes)]
    ties = Ties(changes, [*shown, *hidden], redo)
    keys = {file.key for file in files}
    due = [file for file in shown if _is_due(file, redo)]
    held_by = ties.held_by([file for file in due if file.key not in keys])
    verb = "redone" if redo else "undone"
    left = {}
    for file in files:
        if holder := held_by.get(file.key):
            left[file.path] = f"it can only be {verb} together with {printable(holder.path)}"
    files = [file for file in files if file.key not in held_by]
    if files:
        staying = [file for file in due if file.key in held_by]
        files += [f for f in _companions(files, staying, hidden) if f.key not in held_by]
    return Chosen({change.id for file in ties.with_needed(files) for change in file.changes}, left)


def _companions(
    files: Sequence[ChangedFile], staying: Sequence[ChangedFile], hidden: Sequence[ChangedFile]
) -> list[ChangedFile]:
    """The folders that only these files have used, or with the last file all that is hidden."""
    if not staying:
        return list(hidden)
    folders = _folders(_names(files))
    in_use = _folders(_names(staying))
    around = (each for each in hidden if each.is_folder and not folders.isdisjoint(each.names))
    return [folder for folder in around if in_use.isdisjoint(folder.names)]


def _is_due(file: ChangedFile, redo: bool) -> bool:
    """An expired file counts, so that Undo comes to say that its copy is no longer kept."""
    return any(change.undone == redo and not change.gap for change in file.changes)


def _names(files: Iterable[ChangedFile]) -> set[str]:
    return {name for file in files for name in file.names}


def _folders(names: Iterable[str]) -> set[str]:
    return {folder for name in names for folder in parents_of(name)}
