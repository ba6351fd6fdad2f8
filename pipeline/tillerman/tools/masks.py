"""The files that a confined command must not read. It blocks."""

import os
from collections.abc import Iterator
from pathlib import Path

from tillerman.folder.kinds import is_in_library
from tillerman.tools.access import FolderContext
from tillerman.tools.workspace import Workspace


def masked_paths(context: FolderContext) -> list[str]:
    """The real paths of the secrets and sockets that the command could otherwise reach."""
    assert context.coverage
    workspace = Workspace.of(context)
    snapshot = context.coverage.snapshot
    names = [*snapshot.secrets, *snapshot.sockets]
    if workspace.moved_secrets:
        names += filter(workspace.was_secret, snapshot.stats)
    paths = [f"{workspace.root}/{name}" for name in dict.fromkeys(names)]
    files = [path for path in paths if not os.path.isdir(path)]
    for folder in context.skill_folders():
        files += _secrets_in(folder)
    return files


def _secrets_in(folder: Path) -> Iterator[str]:
    """The files in a skill's folder that a confined command must not read."""
    workspace = Workspace(folder)
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not (path.is_symlink() or is_in_library(workspace.name(path))):
                yield from [str(path)] * (path.is_socket() or workspace.is_secret(path))
