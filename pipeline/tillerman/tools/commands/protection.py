"""What a confined command must not change inside its folder, unless it has asked to. It blocks."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass

from tillerman.core.errors import ToolError
from tillerman.core.listing import capped
from tillerman.system.files import size_label
from tillerman.system.sandbox.bounds import is_within
from tillerman.tools.files.workspace import Workspace
from tillerman.undo import kinds
from tillerman.undo.listing import INODE, MODE
from tillerman.undo.paths import printable
from tillerman.undo.snapshot import REBUILDABLE, Snapshot

MOST_NAMED = 10


@dataclass(frozen=True, slots=True)
class Protection:
    """What a command may not change. All paths are relative to the folder."""

    read_only: list[str]
    uncovered: dict[str, int]
    """The files that Undo has no copy of, with their inodes. They may still be moved."""
    permitted: list[str]
    """What the user has approved changing all the same."""


def protection_of(
    workspace: Workspace, snapshot: Snapshot, may_change: Sequence[str], write_git: bool
) -> Protection:
    permitted = permitted_paths(workspace, may_change)
    read_only = [path for path in snapshot.protected if not kinds.git_folder_of(path)]
    read_only += _link_targets(workspace, snapshot, read_only)
    uncovered = {}
    for path, (_, why) in snapshot.gaps.items():
        if why == REBUILDABLE or any(_is_below(path, each) for each in permitted):
            continue
        found = snapshot.stats[path]
        if stat.S_ISDIR(found[MODE]):
            read_only.append(path)
        else:
            uncovered[path] = found[INODE]
    read_only = [path for path in read_only if not any(is_within(path, p) for p in permitted)]
    if not write_git:
        read_only += filter(kinds.git_folder_of, snapshot.protected)
    return Protection(read_only, uncovered, permitted)


def permitted_paths(workspace: Workspace, may_change: Sequence[str]) -> list[str]:
    """The paths that a call asks to change. A folder such as `.claude` is opened only whole."""
    paths = [workspace.name(workspace.resolve(path)) for path in may_change]
    if any(map(kinds.git_folder_of, paths)):
        raise ToolError("To change git's own files, call with write_git: true.")
    whole = (kinds.instructs_agents(path) or kinds.runs_later(path) or path for path in paths)
    return list(dict.fromkeys(whole))


def permission_text(workspace: Workspace, snapshot: Snapshot, permitted: Sequence[str]) -> str:
    """Say what these paths allow, in words that follow "may" in an approval."""
    wanted = []
    for path in permitted:
        name = printable(path)
        real = workspace.root / path
        if kinds.instructs_agents(path):
            wanted.append(f"write {name}, which assistants obey in later chats")
        elif kinds.runs_later(path):
            wanted.append(f"write {name}, which other programs act on later")
        elif real.is_file():
            size = size_label(real.stat().st_size)
            verb = "cannot" if path in snapshot.gaps else "may not"
            wanted.append(f"change or delete {name} ({size}), which Undo {verb} bring back")
        else:
            wanted.append(_folder_text(path, snapshot))
    return ", and ".join(wanted)


def _folder_text(path: str, snapshot: Snapshot) -> str:
    where = "the whole folder" if path == "." else printable(path)
    text = f"change or delete anything in {where}, also what Undo cannot bring back"
    gaps = snapshot.gaps.items()
    inside = [each for each, (_, why) in gaps if why != REBUILDABLE and _is_below(each, path)]
    inside += (each for each in snapshot.protected if is_within(each, path))
    names = capped([printable(each) for each in sorted(inside)], MOST_NAMED)
    if names:
        return f"{text} ({', '.join(names)})"
    return text


def _link_targets(workspace: Workspace, snapshot: Snapshot, paths: Sequence[str]) -> list[str]:
    """Return the targets of the links among these paths, if they are inside the folder."""
    links = (path for path in paths if stat.S_ISLNK(snapshot.stats[path][MODE]))
    targets = (os.path.realpath(workspace.root / link) for link in links)
    prefix = f"{workspace.root}/"
    return [target.removeprefix(prefix) for target in targets if target.startswith(prefix)]


def _is_below(path: str, permitted: str) -> bool:
    """True if `permitted` covers the path. Use it only for gaps: "." opens nothing else."""
    return permitted == "." or is_within(path, permitted)
