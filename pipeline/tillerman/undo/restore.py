"""Making one recorded change, or its opposite, if the folder is as it expects. It blocks."""

import errno
import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple

from tillerman.core.errors import ToolError
from tillerman.core.records import Entry, FileChange
from tillerman.system import disk, platforms
from tillerman.system.cancellation import CancellationToken
from tillerman.undo.compare import HARD_LINK
from tillerman.undo.copies import Copies, MissingCopyError
from tillerman.undo.git import staged
from tillerman.undo.in_use import files_in_use, in_use_text
from tillerman.undo.paths import Place, is_respelling, make_parents, place_of, printable
from tillerman.undo.switch import Current, discard, put, remove_if_empty, state_of_git
from tillerman.undo.trails import is_folder

CHANGED = "it has been changed since"
IN_USE = "it holds other files now"
GONE = "it has been moved or deleted since"
NO_FOLDER = "its folder has been moved or deleted"
NO_COPY = "its copy is no longer kept"
Read = Callable[[FileChange, Entry], Iterable[bytes]]
_NO_SUCH_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Step(NamedTuple):
    path: str
    expected: Entry | None
    wanted: Entry | None


class Refused(Exception):
    """Leaves a path alone, with the reason as the message."""


class Conflict(Refused):
    """The path is left alone for what it holds now, and not because anything has failed."""


def with_entries(change: FileChange, keep: Callable[[bytes], str] | None = None) -> FileChange:
    """Fill in a change's `old` and `new` entries from its `before` and `after` bytes.

    `keep` stores a content and returns its digest.
    """

    def entry(data: bytes | None, known: Entry | None) -> Entry | None:
        if data is None:
            return known
        digest = keep(data) if keep else hashlib.sha256(data).hexdigest()
        return known or Entry("file", change.mode, digest, len(data))

    if change.moved_from and not change.new:
        moved = Entry("folder")
        if change.digest:
            moved = Entry("file", content=change.digest)
        return replace(change, old=moved, new=moved)
    return replace(
        change, old=entry(change.before, change.old), new=entry(change.after, change.new)
    )


def apply(changes: Sequence[FileChange], token: CancellationToken) -> None:
    """Make a tool's changes in order, until one fails or the token is cancelled."""
    changes = list(map(with_entries, changes))
    switcher = Switcher(changes, False, lambda change, _: [change.after or b""])
    for count, change in enumerate(changes):
        token.check()
        try:
            switcher.switch(change)
        except (OSError, Refused) as error:
            _remove_folders(change)
            reason = "it changed just now"
            if isinstance(error, OSError):
                reason = in_use_text(files_in_use([change])) or str(error.strerror)
            message = f"{printable(change.path)} was not changed: {reason}."
            if count:
                message += f" The {count} before it were."
            raise ToolError(message) from error
    platforms.flush_to_disk(switcher.unflushed)


def never_made(changes: Sequence[FileChange]) -> set[str]:
    """The ids of the changes that a failed or killed call recorded, and did not come to make."""
    unmade = set()
    changed_later = set[str]()
    for change in reversed(changes):
        paths = {change.path, change.moved_from or change.path}
        is_in_doubt = change.made is None and paths.isdisjoint(changed_later)
        if is_in_doubt and is_as_before(with_entries(change)):
            unmade.add(change.id)
        else:
            changed_later |= paths
    return unmade


def reason_of(error: Exception) -> str:
    """Why a path was left alone, as part of a sentence."""
    if isinstance(error, MissingCopyError):
        return NO_COPY
    if isinstance(error, OSError):
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return IN_USE
        return f"the system refused: {error.strerror}"
    return str(error)


class Switcher:
    """Makes changes, or with `undo` their opposites, in the order in which they are given."""

    def __init__(self, changes: Sequence[FileChange], undo: bool, read: Read) -> None:
        self.unflushed: list[str] = []
        self._undo = undo
        self._read = read
        self._ahead = defaultdict[str, list[Entry | None]](list)
        """The states that each path goes through. One found in a later state is not a conflict."""
        for change in changes:
            for path, _, wanted in self.steps(change):
                self._ahead[path].append(wanted)

    def switch(
        self, change: FileChange, check: Callable[[FileChange], object] = lambda _: None
    ) -> bool:
        """Return False if there was nothing to do. `check` may refuse just before the change."""
        root = change.workspace
        if not os.path.isdir(root) or os.path.realpath(root) != root:
            raise Refused(NO_FOLDER)
        with ExitStack() as stack:
            states = [_current(stack, change, step.path) for step in self.steps(change)]
            is_needed = self._is_needed(change, states)
            if is_needed:
                check(change)
                self._make(stack, change, states[0])
        if self._undo:
            _remove_folders(change)
        return is_needed

    def obstacle(self, group: Sequence[FileChange], copies: Copies) -> str:
        """Return why a group of changes cannot all be made, or "" if they can."""
        seen = set[str]()
        try:
            # The index comes last, since checking it may write it.
            for change in sorted(group, key=lambda each: each.path.endswith(".git/index")):
                if change.gap and change.gap != HARD_LINK:
                    return f"{printable(change.path)} is not covered, and they belong together"
                for step in self.steps(change):
                    _check_step(change, step, copies, is_first_at_path=step.path not in seen)
                    seen.add(step.path)
        except (OSError, Refused) as error:
            return reason_of(error)
        return ""

    def steps(self, change: FileChange) -> list[Step]:
        """What happens at each path of a change. A move has two, and its source comes first."""
        steps = [Step(change.path, change.old, change.new)]
        if change.moved_from:
            steps = [Step(change.moved_from, change.old, None), Step(change.path, None, change.new)]
        if self._undo:
            return [Step(path, new, old) for path, old, new in reversed(steps)]
        return steps

    def _is_needed(self, change: FileChange, states: list[Current]) -> bool:
        """Raises `Conflict` unless the paths are as before the change, or as after it."""
        found = list(zip(self.steps(change), states, strict=True))
        with_mode = not (change.old and change.new and change.old.mode == change.new.mode)
        if all(now.matches(step.expected, with_mode) for step, now in found):
            return True
        if change.moved_from:
            (departure, source), (arrival, target) = found
            is_replaced_later = len(self._ahead[arrival.path]) > 1
            if not (source.entry or target.entry or is_replaced_later):
                raise Conflict(GONE)
            is_taken = not target.matches(arrival.wanted, with_mode)
            if is_taken and source.matches(departure.expected, with_mode):
                raise Conflict("another file has taken its place")
        for step, now in found:
            if any(now.matches(entry, with_mode) for entry in self._ahead[step.path]):
                continue
            if states[0].entry:
                raise Conflict(CHANGED)
            raise Conflict(GONE)
        return False

    def _make(self, stack: ExitStack, change: FileChange, now: Current) -> None:
        root = change.workspace
        steps = self.steps(change)
        first = steps[0]
        path, expected, wanted = steps[-1]
        if first.expected and not change.group and _has_log(disk.joined(root, first.path)):
            raise Conflict("a program has this database open")
        target = _find(stack, root, path)
        if target is None:
            make_parents(root, path)
            target = _find(stack, root, path)
        if target is None:
            raise Conflict("a file has taken the place of its folder")
        if change.moved_from:
            _move(stack.enter_context(place_of(root, first.path)), target, first.expected, wanted)
            return
        if expected and wanted and expected.mode == wanted.mode:
            wanted = replace(wanted, mode=None)  # A mode that the user has set since stays.
        data: Iterable[bytes] = ()
        if wanted and wanted.kind == "file":
            data = self._read(change, wanted)
        put(target, now, wanted, data, _temporary(change))
        if wanted and wanted.kind == "file" and not expected:
            self.unflushed.append(disk.joined(root, path))


def _check_step(change: FileChange, step: Step, copies: Copies, is_first_at_path: bool) -> None:
    """Raise `Refused` if this step of a change in a group cannot be made."""
    path, expected, wanted = step
    needs_copy = wanted and wanted.kind == "file" and not change.moved_from
    if wanted and needs_copy and not copies.has(wanted.content):
        raise Refused(NO_COPY)
    if path.rpartition("/")[2] == ".git" and is_folder(change):
        states = {each.content if each else "" for each in (expected, wanted)}
        if state_of_git(disk.joined(change.workspace, path)) not in states:
            raise Conflict("git's history or settings have changed since, so it stays")
    elif f"/{path}".endswith("/.git/index") and expected and not change.gap:
        if not _has_index(change, expected, wanted, copies):
            raise Conflict("other changes have been staged in git since, so it stays")
    elif is_first_at_path and not change.gap and "/.git/" not in f"/{path}":
        with ExitStack() as stack:
            now = Current(_find(stack, change.workspace, path))
            if not (now.matches(expected) or now.matches(wanted)):
                raise Conflict(CHANGED)


def _find(stack: ExitStack, root: str, path: str) -> Place | None:
    """None if a folder above the path is missing, or is no folder."""
    try:
        return stack.enter_context(place_of(root, path))
    except OSError as error:
        if error.errno not in _NO_SUCH_FOLDER:
            raise
        return None


def _current(stack: ExitStack, change: FileChange, path: str) -> Current:
    """What is at one of a change's paths. A file is only at the spelling that it has on disk."""
    place = _find(stack, change.workspace, path)
    is_twin = is_respelling(change.moved_from or change.path, change.path)
    if place and is_twin and not place.is_spelled_so():
        return Current(None)
    return Current(place)


def _move(source: Place, target: Place, expected: Entry | None, wanted: Entry | None) -> None:
    os.rename(source.name, target.name, src_dir_fd=source.folder, dst_dir_fd=target.folder)
    if not (expected and wanted):
        return
    if wanted.mode not in (None, expected.mode):
        os.chmod(target.name, wanted.mode or 0, dir_fd=target.folder)
    if wanted.modified != expected.modified:  # It was moved by copying.
        os.utime(target.name, ns=(wanted.modified, wanted.modified), dir_fd=target.folder)


def discard_temporaries(changes: Sequence[FileChange]) -> None:
    """Remove what a crash may have left beside the files of these changes."""
    for change in changes:
        with suppress(OSError), place_of(change.workspace, change.path) as place:
            discard(place.beside(_temporary(change)))


def _temporary(change: FileChange) -> str:
    return f".tillerman-{change.id}.tmp"


def _has_index(change: FileChange, expected: Entry, wanted: Entry | None, copies: Copies) -> bool:
    """True if git's index is as expected. If git has only refreshed it, it is put back first."""
    with suppress(FileNotFoundError), place_of(change.workspace, change.path) as place:
        now = Current(place)
        if not (now.matches(expected) or now.matches(wanted)):
            with place.open() as file:
                staged_now = staged(file.read())
            data = b"".join(copies.read(expected.content))
            if staged_now != staged(data):
                return False
            put(place, now, expected, [data], _temporary(change))
    return True


def _has_log(path: str) -> bool:
    """Whether SQLite has changes for this file that are not in it yet."""
    log = f"{path}-wal"
    return os.path.isfile(log) and os.path.getsize(log) > 0


def is_as_before(change: FileChange) -> bool:
    """True if the folder shows no sign of the change."""
    try:
        with place_of(change.workspace, change.moved_from or change.path) as place:
            now = Current(place)
            if change.moved_from and is_respelling(change.moved_from, change.path):
                return place.is_spelled_so()
            if change.moved_from:
                return bool(now.entry)
            return now.matches(change.old, False)
    except OSError:
        is_new = change.old is None and bool(change.folders)
        return is_new and os.path.isdir(change.workspace)


def _remove_folders(change: FileChange) -> None:
    for folder in reversed(change.folders):
        remove_if_empty(change.workspace, folder)
