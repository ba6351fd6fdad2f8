"""Which changes have to be reversed when the user chooses some files. It blocks."""

from collections.abc import Callable, Collection, Iterable, Sequence

from tillerman.core.records import FileChange
from tillerman.undo.changed_files import ChangedFile, shown_and_hidden
from tillerman.undo.paths import parents_of, printable

Choice = Callable[[ChangedFile], bool]


def named(paths: Collection[str]) -> Choice:
    """Choose the files that have had one of these paths, or lain in a folder of that path."""
    wanted = set(paths)
    return lambda file: not wanted.isdisjoint(names_and_folders(file))


def names_and_folders(file: ChangedFile) -> set[str]:
    """The paths by which a user may mean this file, also as they are printed."""
    paths = {path for name in file.names for path in (name, *parents_of(name))}
    return paths | set(map(printable, paths))


def chosen_changes(changes: Sequence[FileChange], choose: Choice, redo: bool) -> set[str]:
    """The ids of the changes of the chosen files, and of those that have to go with them.

    These are the rest of a database or a repository, the folders that come or go with the files,
    and what has left no trace.
    """
    shown, hidden = shown_and_hidden(changes)
    files = list(filter(choose, shown))
    groups = {change.group for file in files for change in file.changes} - {""}
    if groups:
        files += [f for f in (*shown, *hidden) if any(c.group in groups for c in f.changes)]
    if not files:
        return set()
    keys = {file.key for file in files}
    staying = [file for file in shown if file.key not in keys and _is_due(file, redo)]
    names = _names(files)
    folders = _folders(names)
    folders_in_use = _folders(_names(staying))
    for file in hidden:
        own = file.names
        if not staying:
            is_needed = True
        elif not file.is_folder:
            is_needed = not names.isdisjoint(own)
        elif file.kind != "unchanged" and (file.kind == "new") == redo:  # It is about to be made.
            is_needed = not folders.isdisjoint(own)
        else:
            is_needed = not folders.isdisjoint(own) and folders_in_use.isdisjoint(own)
        if is_needed:
            files.append(file)
    return {change.id for file in files for change in file.changes}


def _is_due(file: ChangedFile, redo: bool) -> bool:
    return file.can_redo if redo else file.can_undo


def _names(files: Iterable[ChangedFile]) -> set[str]:
    return {name for file in files for name in file.names}


def _folders(names: Iterable[str]) -> set[str]:
    return {folder for name in names for folder in parents_of(name)}
