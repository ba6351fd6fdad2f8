"""Planning `restore_file`: a change like any other, whose content comes from Undo's copies."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace

from tillerman.core.errors import ToolError
from tillerman.core.records import FileChange
from tillerman.documents.loading import MAX_FILE_BYTES
from tillerman.documents.readers.kinds import is_comparable
from tillerman.system.files import size_label
from tillerman.tools.files import file_plans
from tillerman.tools.files.plan import Plan
from tillerman.tools.files.workspace import Workspace
from tillerman.undo.changed_files import ChangedFile, changed_files, shown_and_hidden
from tillerman.undo.choosing import by_turn
from tillerman.undo.contents import content_of
from tillerman.undo.copies import Copies
from tillerman.undo.paths import folded, printable

MOST_BYTES = 200_000_000
OTHERS_CHANGES = "changes that were made outside this chat"


def plan_restore(
    history: Sequence[FileChange], copies: Copies, workspace: Workspace, path: str
) -> Plan:
    """Plan to put a file back as it was before the latest turn whose change of it is in force."""
    name = workspace.name(workspace.resolve_link(path))
    changes = [each for each in history if each.workspace == str(workspace.root)]
    shown, hidden = shown_and_hidden(changes)
    places = {change.id: file.location for file in (*shown, *hidden) for change in file.changes}
    restorer = _Restorer(workspace, copies, changes)
    for turn in reversed(by_turn(changes)):
        files = [file for file in changed_files(turn) if not file.is_undone]
        own = [file for file in files if name in (*file.names, places.get(file.key))]
        if own:
            # Of two files that have had this name, the one that had it at first is meant.
            file = max(own, key=lambda each: each.old is not None and _origin(each) == name)
            return restorer.plan(file, places.get(file.key, file.location), name)
        inside = [file for file in files if file.path.startswith(f"{name}/")]
        if inside and not os.path.lexists(workspace.root / name):
            return restorer.plan_folder(name, inside)
    if (workspace.root / name).is_dir():
        raise ToolError(f"{path} is a folder. Name each file that is to be restored.")
    raise ToolError(
        f"This chat has not changed {path}, or the user has undone that, so nothing was restored."
    )


class _Restorer:
    def __init__(self, workspace: Workspace, copies: Copies, own: Sequence[FileChange]) -> None:
        self._workspace = workspace
        self._copies = copies
        self._written = {each.new.content for each in own if each.new and not each.moved_from}

    def plan(self, file: ChangedFile, place: str, asked_for: str) -> Plan:
        """`place` is where the chat has last left the file."""
        if file.gap:
            raise ToolError(f"Undo has no copy of {printable(file.path)} ({file.gap}).")
        is_there = bool(place) and self._exists(place)
        if not file.old:
            return self._plan_removal(file, place, is_there)
        target = place
        if file.moved_from or not is_there:
            target = _origin(file)
        if not is_there or target == place:
            return self._plan_content(file, target)
        if not self._exists(target) or self._workspace.respelled(place, target):
            return self._plan_move(file, place, target)
        if asked_for != target:
            raise ToolError(
                f"{printable(place)} was {printable(target)}, where another file is now. "
                "Move that one first."
            )
        return self._plan_content(file, target, place)

    def plan_folder(self, name: str, files: Sequence[ChangedFile]) -> Plan:
        """Bring back the files of a deleted folder."""
        deleted = [f for f in files if f.kind == "deleted" and f.old and f.old.kind == "file"]
        if not deleted:
            raise ToolError(f"No file was deleted with {printable(name)}. Name each file.")
        if sum(file.old.size for file in deleted if file.old) > MOST_BYTES:
            raise ToolError(f"{printable(name)} is too large. The user can take it back with Undo.")
        changes = [self._rewriting(file, file.path) for file in deleted]
        told = f"Brought back {printable(name)}, with {len(changes):,} of its files."
        if len(deleted) < len(files):
            told += f" {len(files) - len(deleted):,} other entries, such as links, were left out."
        return Plan(changes, shown=told, told=told)

    def _plan_removal(self, file: ChangedFile, place: str, is_there: bool) -> Plan:
        if not is_there:
            raise ToolError(f"{printable(file.path)} was new in that turn, and is gone already.")
        real = self._workspace.root / place
        if real.is_dir() and not real.is_symlink() and any(real.iterdir()):
            raise ToolError(f"{printable(place)} is a folder. Name each file in it.")
        plan = file_plans.plan_delete(self._workspace, place)
        drops = ""
        if real.is_file() and not real.is_symlink():
            drops = self._drops(self._workspace.read(real, MOST_BYTES))
        told = f"Removed {printable(place)}, which did not exist before that turn."
        return replace(plan, shown=told, told=told, drops=drops)

    def _plan_move(self, file: ChangedFile, place: str, target: str) -> Plan:
        self._check_unlinked(target)
        changes = file_plans.plan_moves(self._workspace, [{"from": place, "to": target}]).changes
        told = f"Moved {printable(place)} back to {printable(target)}."
        if file.kind == "moved":
            return Plan(changes, shown=told, told=told)
        rewriting = replace(self._rewriting(file, place), path=target)
        told += " It has its earlier content."
        shown = f"{told}\n{self._difference(rewriting)}"
        drops = self._drops(rewriting.before)
        return Plan([*changes, rewriting], shown, told, drops=drops, remark=told)

    def _plan_content(self, file: ChangedFile, target: str, source: str = "") -> Plan:
        change = self._rewriting(file, target, source)
        name = printable(target)
        has_its_mode = change.new is not None and change.new.mode in (None, change.mode)
        if change.before == change.after and has_its_mode:
            raise ToolError(f"{name} is already as it was before that turn.")
        if change.before is None:
            told = f"Brought back {name}."
            return Plan([change], shown=told, told=told)
        shown = self._difference(change) if is_comparable(target) else None
        told = f"{name} is as it was before the latest turn that changed it."
        return Plan([change], shown, told, drops=self._drops(change.before))

    def _rewriting(self, file: ChangedFile, path: str, source: str = "") -> FileChange:
        """The change that gives `path` the file's earlier content, which `source` may hold."""
        old = file.old
        name = printable(file.path)
        if old is None or old.kind != "file" or old.size > MOST_BYTES:
            raise ToolError(
                f"{name} is not a plain file of up to {size_label(MOST_BYTES)}. "
                "The user can take it back with Undo."
            )
        data = content_of(old, self._copies, file.root, source)
        if data is None:
            raise ToolError(f"The earlier version of {name} is not kept, so nothing was restored.")
        self._check_unlinked(path)
        # The record of a move has no mode, and a private file must come back private.
        modes = (each.old.mode for each in file.changes if each.old)
        mode = next((each for each in modes if each is not None), None)
        new = replace(old, mode=mode, content=hashlib.sha256(data).hexdigest())
        change = file_plans.unchanged(self._workspace, path, MAX_FILE_BYTES)
        return replace(change, after=data, new=new)

    def _check_unlinked(self, path: str) -> None:
        if folded(self._workspace.name(self._workspace.resolve(path))) != folded(path):
            raise ToolError(f"{printable(path)} now leads through a link. Nothing was restored.")

    def _exists(self, path: str) -> bool:
        return os.path.lexists(self._workspace.resolve_link(path))

    def _drops(self, content: bytes | None) -> str:
        """Replacing a content that the chat has not written always asks."""
        if content and hashlib.sha256(content).hexdigest() not in self._written:
            return OTHERS_CHANGES
        return ""

    def _difference(self, change: FileChange) -> str:
        from tillerman.documents.difference import difference  # It is slow to load.

        name = printable(change.path)
        return difference(change.before, change.after, name, self._workspace.token).text()


def _origin(file: ChangedFile) -> str:
    return file.moved_from or file.path
