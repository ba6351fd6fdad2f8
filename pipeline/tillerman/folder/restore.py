"""Making recorded changes, undoing them and redoing them. It blocks."""

import errno
import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

from tillerman.cancellation import CancellationToken
from tillerman.errors import ToolError
from tillerman.folder.compare import HARD_LINK
from tillerman.folder.copies import Copies, MissingCopyError
from tillerman.folder.git import staged
from tillerman.folder.paths import Place, parents_of, place_of, printable
from tillerman.folder.switch import Current, discard, opened_up, put, state_of_git
from tillerman.processes import system
from tillerman.records import Entry, FileChange

CHANGED = "it has been changed since"
IN_USE = "it holds other files now"
NO_FOLDER = "its folder has been moved or deleted"
NO_COPY = "its copy is no longer kept"
Read = Callable[[FileChange, Entry], Iterable[bytes]]


@dataclass(frozen=True, slots=True)
class Reversal:
    """The result of an undo or a redo."""

    changed: list[FileChange] = field(default_factory=list)
    already: list[FileChange] = field(default_factory=list)
    """Changes whose paths were in the wanted state before, so that nothing was done."""
    left: dict[str, str] = field(default_factory=dict)
    """Why each of these paths was not touched."""
    gaps: dict[str, str] = field(default_factory=dict)
    """Why undo does not cover each of these."""
    withdrawn: list[FileChange] = field(default_factory=list)
    """Changes that were recorded just before a crash, and never made."""


class _Refused(Exception):
    """Leaves a path alone, with the reason as the message."""


def with_entries(change: FileChange, keep: Callable[[bytes], str] | None = None) -> FileChange:
    """Describe `before` and `after` in `old` and `new`. `keep` stores a content, for its digest."""

    def entry(data: bytes | None, known: Entry | None) -> Entry | None:
        if data is None:
            return known
        digest = keep(data) if keep else hashlib.sha256(data).hexdigest()
        return known or Entry("file", change.mode, digest, len(data))

    if change.moved_from and not change.new:
        moved = Entry("file", content=change.digest) if change.digest else Entry("folder")
        return replace(change, old=moved, new=moved)
    return replace(
        change, old=entry(change.before, change.old), new=entry(change.after, change.new)
    )


def apply(changes: Sequence[FileChange], token: CancellationToken) -> None:
    """Make a tool's changes in order, until one fails or the token is cancelled."""
    changes = list(map(with_entries, changes))
    switcher = _Switcher(changes, False, lambda change, _: [change.after or b""])
    for count, change in enumerate(changes):
        token.check()
        try:
            switcher.switch(change)
        except (OSError, _Refused) as error:
            _remove_folders(change)
            reason = error.strerror if isinstance(error, OSError) else "it changed just now"
            done = f" The {count} before it were." if count else ""
            raise ToolError(f"{printable(change.path)} was not changed: {reason}.{done}") from error
    system.flush_to_disk(switcher.unflushed)


def never_made(changes: Sequence[FileChange]) -> set[str]:
    """Return the ids of a failed call's changes that left no trace in the folder."""
    unmade, changed_later = set(), set[str | None]()
    for change in reversed(changes):
        paths = {change.path, change.moved_from or change.path}
        if paths.isdisjoint(changed_later) and _is_as_before(with_entries(change)):
            unmade.add(change.id)
        else:
            changed_later |= paths
    return unmade


def reverse(
    changes: Sequence[FileChange],
    undo: bool,
    copies: Copies,
    begun: Collection[str] = (),
    begin: Callable[[str], object] = lambda _: None,
) -> Reversal:
    """Undo changes, or redo them.

    `begin` is told of each group that has passed its check. If that work is cut short, the group
    is half done and cannot pass again, so it is given in `begun` the next time.
    """
    due = [each for each in (changes[::-1] if undo else changes) if each.undone != undo or each.gap]
    due = list(map(with_entries, due))
    switcher = _Switcher(due, undo, lambda _, entry: copies.read(entry.content))
    reversal, groups = Reversal(), defaultdict[str, list[FileChange]](list)
    for change in due:
        groups[change.group].append(change)
    verdicts, stranded = dict.fromkeys(("", *begun), ""), switcher.stranded(due)
    for change in due:
        paths = list(filter(None, (change.path, change.moved_from)))
        if change.gap:
            reversal.gaps[change.path] = change.gap
        elif change.expired:
            reversal.left[change.path] = NO_COPY
        elif reason := next(filter(None, map(reversal.left.get, paths)), ""):
            reversal.left.update(dict.fromkeys(paths, reason))
        elif undo and change.new and not change.old and change.new.content in stranded:
            origin = printable(stranded[change.new.content])
            reversal.left[change.path] = f"it holds what {origin} did, which was left alone"
        elif change.made is None and _is_as_before(change):
            reversal.withdrawn.append(replace(change, made=False))
        else:
            if (group := change.group) not in verdicts:
                verdicts[group] = switcher.obstacle(groups[group], copies)
                if not verdicts[group]:
                    begin(group)
            if verdicts[group]:
                reversal.left[group.partition(":")[2]] = verdicts[group]
            else:
                _reverse_one(change, switcher, reversal)
    system.flush_to_disk(switcher.unflushed)
    explained = {folder for path in (*reversal.left, *reversal.gaps) for folder in parents_of(path)}
    for path in [p for p, why in reversal.left.items() if why == IN_USE and p in explained]:
        del reversal.left[path]
    return reversal


def _reverse_one(change: FileChange, switcher: "_Switcher", reversal: Reversal) -> None:
    paths = list(filter(None, (change.path, change.moved_from)))
    try:
        try:
            was_needed = switcher.switch(change)
        except PermissionError:
            with opened_up(change.workspace, *paths):
                was_needed = switcher.switch(change)
    except (OSError, _Refused) as error:
        reversal.left.update(dict.fromkeys(paths, _reason(error)))
    else:
        done = replace(change, undone=switcher.undo, redone=not switcher.undo, made=True)
        (reversal.changed if was_needed else reversal.already).append(done)


def _reason(error: Exception) -> str:
    if isinstance(error, MissingCopyError):
        return NO_COPY
    if isinstance(error, OSError):
        is_in_use = error.errno in (errno.ENOTEMPTY, errno.EEXIST)
        return IN_USE if is_in_use else f"the system refused: {error.strerror}"
    return str(error)


class _Switcher:
    """Makes changes, or with `undo` their opposites, in the order in which they are given."""

    def __init__(self, changes: Sequence[FileChange], undo: bool, read: Read) -> None:
        self.undo, self._read = undo, read
        self.unflushed: list[str] = []
        self._ahead = defaultdict[str, list[Entry | None]](list)
        """The states that each path goes through. One found in a later state is not a conflict."""
        self._from = defaultdict[str, list[Entry | None]](list)
        for change in changes:
            for path, expected, wanted in self._steps(change):
                self._from[path].append(expected)
                self._ahead[path].append(wanted)
            for folder in change.folders:
                self._ahead[folder].append(None)

    def switch(self, change: FileChange) -> bool:
        """Returns False if there was nothing to do."""
        if not os.path.isdir(root := change.workspace) or os.path.realpath(root) != root:
            raise _Refused(NO_FOLDER)
        for folder in () if self.undo else change.folders:
            with place_of(root, folder) as place, suppress(FileExistsError):
                os.mkdir(place.name, dir_fd=place.folder)
        with ExitStack() as stack:
            steps = list(self._steps(change))
            places = [self._find(stack, root, path) for path, _, _ in steps]
            states = list(map(Current, places))
            if is_needed := self._is_needed(change, states):
                self._make(change, places, states)
        if self.undo:
            _remove_folders(change)
        return is_needed

    def obstacle(self, group: Sequence[FileChange], copies: Copies) -> str:
        """Why changes that belong together cannot all be made. Empty if they can."""
        seen = set()
        try:
            # The index comes last, since checking it may write it.
            for change in sorted(group, key=lambda each: each.path.endswith(".git/index")):
                if change.gap and change.gap != HARD_LINK:
                    return f"{printable(change.path)} is not covered, and they belong together"
                for path, expected, wanted in self._steps(change):
                    is_file = wanted and wanted.kind == "file" and not change.moved_from
                    if wanted and is_file and not copies.has(wanted.content):
                        return NO_COPY
                    if path.rpartition("/")[2] == ".git" and _is_git(expected, wanted):
                        states = {each.content if each else "" for each in (expected, wanted)}
                        if state_of_git(os.path.join(change.workspace, path)) not in states:
                            return "git's history or settings have changed since, so it stays"
                    elif f"/{path}".endswith("/.git/index") and expected and not change.gap:
                        if not _has_index(change, expected, wanted, copies):
                            return "other changes have been staged in git since, so it stays"
                    elif path not in seen and not (change.gap or "/.git/" in f"/{path}"):
                        with ExitStack() as stack:
                            now = Current(self._find(stack, change.workspace, path))
                            if not (now.matches(expected) or now.matches(wanted)):
                                return CHANGED
                    seen.add(path)
        except (OSError, _Refused) as error:
            return _reason(error)
        return ""

    def stranded(self, changes: Sequence[FileChange]) -> dict[str, str]:
        """Contents that were moved away from a path that cannot take them back, with that path."""
        added = {c.new.content for c in changes if c.new and c.new.size and not c.old}
        found = {}
        for change in changes if self.undo else ():
            if change.old and change.old.content in added and not change.moved_from:
                with suppress(OSError), place_of(change.workspace, change.path) as place:
                    now, states = (
                        Current(place),
                        [*self._from[change.path], *self._ahead[change.path]],
                    )
                    if now.entry and not any(now.matches(each, False) for each in states):
                        found[change.old.content] = change.path
        return found

    def _steps(self, change: FileChange) -> Iterator[tuple[str, Entry | None, Entry | None]]:
        """Each path that a change touches, with the state that it expects and the one it leaves."""
        steps = [(change.path, None if change.moved_from else change.old, change.new)]
        if change.moved_from:
            steps.insert(0, (change.moved_from, change.old, None))
        for path, old, new in steps[::-1] if self.undo else steps:
            yield (path, new, old) if self.undo else (path, old, new)

    def _find(self, stack: ExitStack, root: str, path: str) -> Place | None:
        """None if a folder above it is missing, as these very changes may have it."""
        try:
            return stack.enter_context(place_of(root, path))
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise
            if not any(folder in self._ahead for folder in parents_of(path)):
                raise _Refused(NO_FOLDER) from error
            return None

    def _is_needed(self, change: FileChange, states: list[Current]) -> bool:
        steps = list(zip(self._steps(change), states, strict=True))
        with_mode = not (change.old and change.new and change.old.mode == change.new.mode)
        if all(now.matches(expected, with_mode) for (_, expected, _), now in steps):
            return True
        if change.moved_from and not states[0].entry and not states[1].entry:
            if len(self._ahead[steps[1][0][0]]) < 2:
                raise _Refused("it has been moved or deleted since")
        elif change.moved_from and states[0].entry and states[1].entry:
            raise _Refused("another file has taken its place")
        if all(any(now.matches(e, with_mode) for e in self._ahead[p]) for (p, _, _), now in steps):
            return False
        raise _Refused(CHANGED)

    def _make(self, change: FileChange, places: list[Place | None], states: list[Current]) -> None:
        source, target = places[0], places[-1]
        if source is None or target is None:
            raise _Refused(NO_FOLDER)
        *_, (path, expected, wanted) = self._steps(change)
        if change.moved_from:
            os.rename(source.name, target.name, src_dir_fd=source.folder, dst_dir_fd=target.folder)
            return
        if expected and not change.group and _has_log(os.path.join(change.workspace, path)):
            raise _Refused("a program has this database open")
        if expected and wanted and expected.mode == wanted.mode:
            wanted = replace(wanted, mode=None)  # A mode that the user has set since stays.
        data = self._read(change, wanted) if wanted and wanted.kind == "file" else ()
        put(target, states[0], wanted, data, _temporary(change))
        if wanted and wanted.kind == "file" and not expected:
            self.unflushed.append(os.path.join(change.workspace, path))


def discard_temporaries(changes: Sequence[FileChange]) -> None:
    """Remove what a crash may have left beside the files of these changes."""
    for change in changes:
        with suppress(OSError), place_of(change.workspace, change.path) as place:
            discard(place.beside(_temporary(change)))


def _temporary(change: FileChange) -> str:
    return f".tillerman-{change.id}.tmp"


def _has_index(change: FileChange, expected: Entry, wanted: Entry | None, copies: Copies) -> bool:
    """Whether git's index is as expected. One that git has only refreshed is made so again."""
    with suppress(FileNotFoundError), place_of(change.workspace, change.path) as place:
        if not ((now := Current(place)).matches(expected) or now.matches(wanted)):
            with place.open() as file:
                if staged(file.read()) != staged(data := b"".join(copies.read(expected.content))):
                    return False
            put(place, now, expected, [data], _temporary(change))
    return True


def _has_log(path: str) -> bool:
    """Whether SQLite has changes for this file that are not in it yet."""
    return os.path.isfile(log := f"{path}-wal") and os.path.getsize(log) > 0


def _is_git(*entries: Entry | None) -> bool:
    return all(each.kind == "folder" for each in entries if each)


def _is_as_before(change: FileChange) -> bool:
    try:
        with place_of(change.workspace, change.moved_from or change.path) as place:
            now = Current(place)
            return bool(now.entry) if change.moved_from else now.matches(change.old, False)
    except OSError:
        is_new = change.old is None and bool(change.folders)
        return is_new and os.path.isdir(change.workspace)


def _remove_folders(change: FileChange) -> None:
    for folder in reversed(change.folders):
        # Unless it is empty, it is in use.
        with suppress(OSError), place_of(change.workspace, folder) as place:
            os.rmdir(place.name, dir_fd=place.folder)
