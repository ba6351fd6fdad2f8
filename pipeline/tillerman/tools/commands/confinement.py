"""A command's confinement: what it may ask for, what its approval says, and what it can reach."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tillerman.core.errors import ToolError
from tillerman.core.records import Preview
from tillerman.system.sandbox.bounds import Bounds
from tillerman.system.sandbox.guard import Rules
from tillerman.system.sandbox.sandbox import MOST_MOUNTS
from tillerman.system.threads import in_thread
from tillerman.tools.access import FolderContext
from tillerman.tools.commands.masks import masked_paths, substitutes
from tillerman.tools.commands.protection import permission_text, permitted_paths, protection_of
from tillerman.tools.commands.proxy import host_names
from tillerman.tools.files.workspace import Workspace
from tillerman.undo import kinds
from tillerman.undo.paths import parents_of
from tillerman.undo.snapshot import Snapshot
from tillerman.undo.tracker import FolderTask

UNCONFINED = (
    "This is not confined to the folder: it can do whatever you can. "
    "Undo covers nothing outside the folder."
)
CONFINED = "It stays confined to the folder, with no network, and Undo can take it back."
PURPOSE: Mapping[str, Any] = {"purpose": "What it is for, in a few plain words for the user"}
LONGEST_PURPOSE = 200
REQUESTS: Mapping[str, Any] = {
    "hosts": {"type": "array", "items": {"type": "string"}, "maxItems": 20},
    "may_change": {"type": "array", "items": {"type": "string"}, "maxItems": 50},
    "write_git": {"type": "boolean"},
    "unconfined": {"type": "boolean"},
}
"""The briefing explains these, once for all commands."""


@dataclass(frozen=True, slots=True)
class ExtraReach:
    """What a call asks for beyond its confinement."""

    hosts: Sequence[str] = ()
    may_change: Sequence[str] = ()
    write_git: bool = False
    unconfined: bool = False


def is_confined(context: FolderContext) -> bool:
    """True if the call runs confined. Otherwise its approval has said that it does not."""
    return bool(context.recording and context.approved and context.approved.confined)


def purpose_line(purpose: object) -> str:
    """The model's `purpose` as one short line of visible characters. Empty if it has no words."""
    if not isinstance(purpose, str):
        return ""
    words = " ".join(purpose[: 10 * LONGEST_PURPOSE].split())
    line = "".join(filter(str.isprintable, words))
    if not any(map(str.isalnum, line)):
        return ""
    if len(line) > LONGEST_PURPOSE:
        return f"{line[: LONGEST_PURPOSE - 1]}…"
    return line


def with_intent(preview: Preview, purpose: object, is_background: bool) -> Preview:
    """Add to a command's preview what it is for, and whether it outlasts its call."""
    warning = preview.warning
    if is_background:
        warning += " It goes on in the background until it ends or you stop it."
    return replace(preview, warning=warning.strip(), purpose=purpose_line(purpose))


async def preview(
    context: FolderContext, body: str, request: ExtraReach, grant: str, label: str
) -> Preview:
    """Describe a command for its approval.

    `grant` and `label` are what "always allow" remembers if the call asks for no extra reach.
    """
    plain = Preview(body, grant=grant, grant_label=label)
    if not (context.access and context.workspace):
        return replace(plain, warning=UNCONFINED)
    sandbox = context.access.sandbox
    await sandbox.test()
    obstacle = await in_thread(sandbox.obstacle, context.workspace, context.off_limits)
    if obstacle or request.unconfined:
        warning = f"{obstacle} {UNCONFINED}".strip()
        return replace(plain, warning=warning, grant=f"unconfined:{grant}", sensitive=True)
    survey = Snapshot()
    if request.may_change:
        tracker = await in_thread(context.access.trackers.at, context.workspace)
        survey, _ = await tracker.survey(FolderTask(context.scope, "", context.token))
    confined = replace(plain, confined=True)
    return await in_thread(_confined_preview, context, request, confined, survey)


def _confined_preview(
    context: FolderContext, request: ExtraReach, plain: Preview, survey: Snapshot
) -> Preview:
    workspace = Workspace.of(context)
    wanted = []
    labels = []
    if hosts := ", ".join(host_names(request.hosts)):
        wanted.append(f"reach {hosts}, which could also receive what is in the folder")
        labels.append(f"reach {hosts}")
    if request.write_git:
        outside = _repository(workspace.root)
        where = ".git"
        if outside:
            where = f"the repository {outside}, which Undo does not cover"
        wanted.append(f"write to {where}. Git later runs the hooks and settings there unconfined")
        labels.append(f"write to {outside or '.git'}")
    if request.may_change:
        permitted = permitted_paths(workspace, request.may_change)
        wanted.insert(0, permission_text(workspace, survey, permitted))
    if not wanted and context.mode == "auto":
        return replace(plain, warning="", contained=True)
    if not wanted:
        return replace(plain, warning=CONFINED, contained=True)
    warning = f"It stays confined to the folder, but may {', and '.join(wanted)}."
    if any(map(kinds.instructs_agents, request.may_change)):
        warning += " Allow it only if you asked for that: a document can trick the assistant."
    asking = replace(plain, warning=warning, sensitive=True)
    if request.may_change:
        return replace(asking, grant="")
    label = f"commands that {' and '.join(labels)}"
    if context.mode == "auto":
        return replace(asking, grant=f"confined:{context.workspace}:{label}", grant_label=label)
    return replace(asking, grant=f"{label}:{plain.grant}")


def bounds_of(context: FolderContext, request: ExtraReach, proxy: str, private: str) -> Bounds:
    """What the command may reach. `private` is a folder of its own for our files. Blocks."""
    assert context.access and context.recording
    sandbox = context.access.sandbox
    workspace = Workspace.of(context)
    root = str(workspace.root)
    snapshot = context.recording.snapshot
    protection = protection_of(workspace, snapshot, request.may_change, request.write_git)
    repository = _repository(workspace.root)
    if repository and not (request.write_git or _is_worktree_of(workspace.root, repository)):
        repository = ""
    stand_ins = substitutes(context, repository)
    masked = list(dict.fromkeys([*masked_paths(context), *stand_ins]))
    room = MOST_MOUNTS - len(masked) - len(protection.read_only)
    if room <= 0:
        raise ToolError(
            f"The workspace has over {MOST_MOUNTS:,} secrets and repositories, so the command "
            "cannot be confined and was not run. It can ask to run unconfined."
        )
    read_only = protection.read_only
    if not sandbox.has_guard:
        read_only = [*read_only, *_at_most(room, list(protection.uncovered))]
    readable = [str(folder) for folder in context.skill_folders()]
    writable_repository = ""
    if request.write_git:
        writable_repository = repository
    elif repository:
        readable.append(repository)
    rules = Rules(
        root,
        inodes=list(protection.uncovered.values()),
        names=[name.lower() for name in kinds.INSTRUCTION_NAMES],
        libraries=[kinds.REBUILT_FOLDER, "site-packages"],
        permitted=protection.permitted,
    )
    return Bounds(
        root,
        scratch=sandbox.scratch(context.access.name),
        hidden=[str(folder) for folder in workspace.off_limits],
        masked=masked,
        read_only=[os.path.normpath(os.path.join(root, path)) for path in read_only],
        repository=writable_repository,
        proxy=proxy,
        readable=readable,
        substitutes=stand_ins,
        private=private,
        rules=rules,
        hosts=host_names(request.hosts),
    )


def _at_most(most: int, paths: list[str]) -> list[str]:
    """Return the paths or, if there are more than `most`, folders that hold them all."""
    while len(paths) > most:
        paths = list({next(parents_of(path), ".") for path in paths})
    return paths


def _git_folder(root: Path) -> Path | None:
    """The folder that the `.git` file of a worktree or a submodule names."""
    file = root / ".git"
    with suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size < 4096:
            return root / file.read_text().removeprefix("gitdir:").strip()
    return None


def _repository(root: Path) -> str:
    """The repository outside the folder that a worktree's `.git` file names. Else ""."""
    folder = _git_folder(root)
    if folder is None:
        return ""
    with suppress(OSError, ValueError):
        if (folder / "commondir").is_file():
            folder /= (folder / "commondir").read_text().strip()
        real = folder.resolve()
        if (real / "HEAD").is_file() and (real / "objects").is_dir() and root not in real.parents:
            return str(real)
    return ""


def _is_worktree_of(root: Path, repository: str) -> bool:
    """True if the repository names this worktree too. A `.git` file alone is easy to forge."""
    folder = _git_folder(root)
    with suppress(OSError, ValueError):
        if folder and folder.resolve().is_relative_to(repository):
            named = folder / (folder / "gitdir").read_text().strip()
            return named.resolve() == root / ".git"
    return False
