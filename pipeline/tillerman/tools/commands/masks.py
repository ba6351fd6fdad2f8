"""The files that a confined command must not read, and stand-ins for some. It blocks."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tillerman.tools.access import FolderContext
from tillerman.tools.commands.toolchain_secrets import toolchain_secrets
from tillerman.tools.files.workspace import Workspace
from tillerman.undo import kinds, secret_forms, secrets
from tillerman.undo.paths import Place


def masked_paths(context: FolderContext) -> list[str]:
    """The real paths of the secrets and sockets that the command could otherwise reach."""
    assert context.recording
    workspace = Workspace.of(context)
    names = [*_secret_names(context), *context.recording.snapshot.sockets]
    paths = [f"{workspace.root}/{name}" for name in dict.fromkeys(names)]
    files = [path for path in paths if not os.path.isdir(path)]
    for folder in context.skill_folders():
        files += _secrets_in(folder)
    files += toolchain_secrets([str(each) for each in (workspace.root, *workspace.off_limits)])
    return list(dict.fromkeys(files))


def substitutes(context: FolderContext, repository: str = "") -> dict[str, bytes]:
    """Return each git config that holds credentials, by real path, with those taken out.

    Git does not run if it cannot read its settings. `repository` is a worktree's, if mounted.
    """
    root = Workspace.of(context).root
    paths = [f"{root}/{name}" for name in _secret_names(context) if kinds.is_git_config(name)]
    if repository:
        paths.append(f"{repository}/config")
        for pattern in ("worktrees/*/config.worktree", "modules/*/config"):
            paths += map(str, Path(repository).glob(pattern))
    found = {}
    for path in paths:
        with suppress(OSError), Place(path).open() as file:
            settings = file.read(secrets.LARGEST_KEY_FILE)
            cleaned = secret_forms.without_git_credentials(settings)
            if cleaned != settings:
                found[path] = cleaned
    return found


def _secret_names(context: FolderContext) -> list[str]:
    assert context.recording
    workspace = Workspace.of(context)
    snapshot = context.recording.snapshot
    secrets.bring_up_to_date(str(workspace.root), snapshot)
    names = list(snapshot.secrets)
    if workspace.moved_secrets:
        names += filter(workspace.was_secret, snapshot.stats)
    return names


def _secrets_in(folder: Path) -> Iterator[str]:
    """The files in a skill's folder that a confined command must not read."""
    workspace = Workspace(folder)
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if path.is_symlink() or kinds.is_in_library(workspace.name(path)):
                continue
            if path.is_socket() or workspace.is_secret(path):
                yield str(path)
