"""Undoing or redoing a turn, or some of its files, so that no last copy goes. It blocks."""

import errno
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tillerman.core.errors import ConfigError
from tillerman.core.records import Entry, FileChange
from tillerman.system import disk, platforms
from tillerman.undo import in_use
from tillerman.undo.copies import Copies
from tillerman.undo.folders import due_where_they_are, needed_again, remove_unneeded_folders
from tillerman.undo.order import ends_of, safest_order
from tillerman.undo.paths import parents_of, printable
from tillerman.undo.restore import (
    IN_USE,
    NO_COPY,
    Conflict,
    Refused,
    Switcher,
    is_as_before,
    reason_of,
    with_entries,
)
from tillerman.undo.switch import opened_up
from tillerman.undo.versions import save_beside, with_copy_beside
from tillerman.undo.whereabouts import Whereabouts


@dataclass(frozen=True, slots=True)
class Reversal:
    """The result of an undo or a redo. Every change of the turn is accounted for in it."""

    changed: list[FileChange] = field(default_factory=list)
    already: list[FileChange] = field(default_factory=list)
    """Changes whose paths were in the wanted state before, so that nothing was done."""
    left: dict[str, str] = field(default_factory=dict)
    """Why each of these paths was not touched."""
    gaps: dict[str, str] = field(default_factory=dict)
    """Why undo does not cover each of these."""
    withdrawn: list[FileChange] = field(default_factory=list)
    """Changes that were recorded just before a crash, and never made."""
    beside: list[FileChange] = field(default_factory=list)
    """Changes that were left, and whose content was saved beside the file instead."""

    def then(self, other: "Reversal") -> "Reversal":
        """The result of this one and another, together."""
        return Reversal(
            self.changed + other.changed,
            self.already + other.already,
            self.left | other.left,
            self.gaps | other.gaps,
            self.withdrawn + other.withdrawn,
            self.beside + other.beside,
        )


def reverse(
    changes: Sequence[FileChange],
    undo: bool,
    copies: Copies,
    begun: Collection[str] | None = None,
    begin: Callable[[str], object] = lambda _: None,
    chosen: Collection[str] | None = None,
) -> Reversal:
    """Undo changes, or redo them: all, or those with the `chosen` ids.

    `begin` is called with each group that has passed its check. If the work is cut short, such a
    group is half done and would fail the check, so the next attempt is given it in `begun`.
    """
    ids = {each.id for each in changes} if chosen is None else set(chosen)
    return _Reverser(changes, ids, undo, copies, begun, begin).run()


def require_closed(
    changes: Sequence[FileChange], undo: bool, chosen: Collection[str] | None
) -> None:
    """Raise `ConfigError` if a file that `reverse` would change is open in another program."""
    ids = {each.id for each in changes} if chosen is None else set(chosen)
    due = due_where_they_are(list(map(with_entries, changes)), ids, undo)
    if refusal := in_use.refusal(due, "Close {}, and try again."):
        raise ConfigError(refusal)


class _Reverser:
    def __init__(
        self,
        changes: Sequence[FileChange],
        chosen: set[str],
        undo: bool,
        copies: Copies,
        begun: Collection[str] | None,
        begin: Callable[[str], object],
    ) -> None:
        self._undo = undo
        self._copies = copies
        self._begin = begin
        self._is_second_attempt = begun is not None
        gaps = {each.path: each.gap for each in changes if each.gap and each.id in chosen}
        self._result = Reversal(gaps=gaps)
        self._recorded = {each.id: with_entries(each) for each in changes}
        due = due_where_they_are(list(self._recorded.values()), chosen, undo)
        self._needed_folders = set() if undo else needed_again(changes)
        if undo:
            due.reverse()
        self._due = safest_order(due, undo)
        self._switcher = Switcher(self._due, undo, lambda _, entry: copies.read(entry.content))

        self._groups = defaultdict[str, list[FileChange]](list)
        for change in (*self._due, *(each for each in changes if each.gap)):
            self._groups[change.group].append(change)
        self._verdicts = dict.fromkeys(["", *(begun or ())], "")
        """Why each group must stay as it is. Empty if it can go."""

        lost = (each.path for each in changes if undo and _is_lost(each, chosen, copies))
        self._missing = next(lost, "")
        """A file that cannot be brought back. Any new file, such as an archive, may hold it."""
        self._stranded: dict[str, str] = {}
        """The contents that could not return, with the paths that they belong at."""
        self._restored: set[str] = set()
        self._discarded: set[str] = set()
        self._visited: set[str] = set()
        self._whereabouts: dict[str, Whereabouts] = {}

    def run(self) -> Reversal:
        for change in self._due:
            try:
                self._reverse(change)
            except (OSError, Refused) as error:
                self._leave(change, error)
            self._visited.update(_paths_of(change))
        platforms.flush_to_disk(self._switcher.unflushed)
        result = self._result
        if self._undo:
            remove_unneeded_folders([*result.changed, *result.already], self._recorded.values())
        explained = {each for path in (*result.left, *result.gaps) for each in parents_of(path)}
        for path in explained:
            if result.left.get(path) == IN_USE:
                del result.left[path]
        return result

    def _reverse(self, change: FileChange) -> None:
        result = self._result
        for path in _paths_of(change):
            if path in result.left:
                raise Conflict(result.left[path])
        if change.expired:
            raise Refused(NO_COPY)
        if change.made is None and is_as_before(change):
            result.withdrawn.append(replace(self._recorded[change.id], made=False))
            return
        if verdict := self._verdict_on(change.group):
            result.left[change.group.partition(":")[2]] = verdict
            return
        done = replace(
            self._recorded[change.id], undone=self._undo, redone=not self._undo, made=True
        )
        if change.id in self._needed_folders:
            result.already.append(done)
        elif (self._has_gone(change) and self._make_up_for(change)) or self._switch(change):
            result.changed.append(done)
        else:
            result.already.append(done)

    def _switch(self, change: FileChange) -> bool:
        try:
            was_needed = self._switcher.switch(change, self._check_discarding)
        except PermissionError:
            with opened_up(change.workspace, *_paths_of(change)):
                was_needed = self._switcher.switch(change, self._check_discarding)
        expected, wanted = ends_of(change, self._undo)
        self._restored.add(_content_of(wanted))
        if was_needed and not change.moved_from:
            self._discarded.add(_content_of(expected))
        return was_needed

    def _verdict_on(self, group: str) -> str:
        if group not in self._verdicts:
            members = self._groups[group]
            verdict = self._switcher.obstacle(members, self._copies)
            if not verdict and any(map(self._may_be_last_form, members)):
                verdict = self._last_form_text()
            self._verdicts[group] = verdict
            if not verdict:
                self._begin(group)
        return self._verdicts[group]

    def _check_discarding(self, change: FileChange) -> None:
        """Raise `Refused` if making this change would remove what may be a last copy."""
        expected, wanted = ends_of(change, self._undo)
        content = _content_of(expected)
        if change.moved_from or change.group or content in ("", _content_of(wanted)):
            return
        if not self._copies.has(content):
            raise Refused(NO_COPY)
        if content in self._stranded:
            origin = printable(self._stranded[content])
            raise Conflict(f"it holds what {origin} did, which was left alone")
        if self._may_be_last_form(change):
            raise Conflict(self._last_form_text())

    def _may_be_last_form(self, change: FileChange) -> bool:
        expected, wanted = ends_of(change, self._undo)
        is_new_content = _content_of(expected) not in self._restored
        return bool(self._missing) and is_new_content and _size_of(expected) > _size_of(wanted)

    def _last_form_text(self) -> str:
        return f"it may be all that is left of {printable(self._missing)}, which is not back"

    def _leave(self, change: FileChange, error: Exception) -> None:
        """Report a change that was not made, and keep within reach what it was to put back."""
        reason = reason_of(error)
        for path in _paths_of(change):
            self._result.left.setdefault(path, reason)
        expected, wanted = ends_of(change, self._undo)
        content = _content_of(wanted)
        if not wanted or not content or change.moved_from or content == _content_of(expected):
            return
        if isinstance(error, Conflict) and self._goes_beside(change):
            try:
                self._save_beside(change, wanted)
            except OSError as failure:
                error = failure
            else:
                return
        if wanted.size:
            self._stranded[content] = change.path
        if not isinstance(error, Conflict) and wanted.size > _size_of(expected):
            self._missing = self._missing or change.path

    def _goes_beside(self, change: FileChange) -> bool:
        """True if the content that cannot return would otherwise be nowhere in the folder.

        This applies to a deleted file, and to whatever an undo has replaced. It does not apply to
        the earlier version of a file that the user has gone on editing.
        """
        expected, wanted = ends_of(change, self._undo)
        if change.id in self._passing:
            return False
        return not self._undo or expected is None or _content_of(wanted) in self._discarded

    def _save_beside(self, change: FileChange, wanted: Entry) -> None:
        note = "restored by Undo" if self._undo else "restored by Redo"
        beside = save_beside(change.workspace, change.path, wanted, note, self._copies)
        self._result.left[change.path] += f". The other version is now {printable(beside)}"
        self._restored.add(wanted.content)
        self._result.beside.append(with_copy_beside(self._recorded[change.id], beside))

    @cached_property
    def _passing(self) -> set[str]:
        """The ids of the changes whose result the next change at the same path replaces."""
        passing = set()
        latest: dict[str, FileChange] = {}
        for change in self._due:
            earlier = latest.get(change.path)
            if earlier and not change.moved_from:
                _, left = ends_of(earlier, self._undo)
                expected, wanted = ends_of(change, self._undo)
                if _content_of(left) == _content_of(expected) != _content_of(wanted):
                    passing.add(earlier.id)
            latest[change.path] = change
        return passing

    def _has_gone(self, change: FileChange) -> bool:
        """True if the turn's file is not where it was left. Raises if it is found elsewhere."""
        path, expected, _ = self._switcher.steps(change)[0]
        if self._is_second_attempt or change.group or path in self._visited:
            return False
        if expected is None or expected.kind != "file" or _exists(change.workspace, path):
            return False
        if elsewhere := self._find(change.workspace, expected):
            raise Conflict(f"it has been moved to {printable(elsewhere)} since")
        return True

    def _make_up_for(self, change: FileChange) -> bool:
        """Bring a moved file that has since been deleted back from its copy, if there is one."""
        origin = change.moved_from
        content = _content_of(change.old)
        if not (self._undo and origin and content and self._copies.has(content)):
            return False
        return self._switch(FileChange(change.workspace, origin, old=change.old, id=change.id))

    def _find(self, root: str, entry: Entry) -> str:
        if root not in self._whereabouts:
            own = {path for change in self._due for path in _paths_of(change)}
            self._whereabouts[root] = Whereabouts(root, own)
        return self._whereabouts[root].find(entry)


def _is_lost(change: FileChange, chosen: set[str], copies: Copies) -> bool:
    """True if the change has destroyed a file, and this undo will not even try to bring it back."""
    if change.gap or change.undone or change.id in chosen:
        return change.lost
    has_shrunk = _size_of(change.old) > _size_of(change.new)
    return has_shrunk and not copies.has(_content_of(change.old) or "none")


def _paths_of(change: FileChange) -> list[str]:
    if change.moved_from:
        return [change.path, change.moved_from]
    return [change.path]


def _content_of(entry: Entry | None) -> str:
    return entry.content if entry and entry.kind == "file" else ""


def _size_of(entry: Entry | None) -> int:
    return entry.size if entry else 0


def _exists(root: str, path: str) -> bool:
    try:
        os.lstat(disk.joined(root, path))
    except OSError as error:
        return error.errno not in (errno.ENOENT, errno.ENOTDIR)
    return True
