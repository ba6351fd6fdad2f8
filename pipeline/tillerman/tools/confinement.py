"""The rules of Work freely for a command: what it may ask for, and what it is told on failing."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tillerman.errors import ToolError
from tillerman.folder.kinds import git_folder_of
from tillerman.processes.bounds import Bounds, is_within
from tillerman.processes.sandbox import MOST_MOUNTS
from tillerman.records import Preview
from tillerman.tools.access import FolderContext
from tillerman.tools.masks import masked_paths
from tillerman.tools.proxy import host_names
from tillerman.tools.workspace import Workspace

UNCONFINED = (
    "This is not confined to the folder: it can do whatever you can. "
    "Undo covers nothing outside the folder."
)
RULES = (
    " It is confined: it reaches only the workspace and /tmp, with no network and no secret files, "
    "and cannot write to .git. Ask for more only when that is needed: the user must approve it."
)
REQUESTS: Mapping[str, Any] = {
    "hosts": {
        "type": "array",
        "items": {"type": "string"},
        "maxItems": 20,
        "description": "Hosts to reach by HTTP or HTTPS",
    },
    "write_git": {"type": "boolean"},
    "unconfined": {"type": "boolean"},
}
_NO_NETWORK = re.compile(
    r"resolve host|name resolution|not known|Network is unreachable|Connection refused|ENOTFOUND"
    r"|EAI_AGAIN|ECONNREFUSED|Failed to connect|unable to resolve|Could not connect",
    re.IGNORECASE,
)
_NO_WRITING = re.compile(r"Read-only file system|EROFS|Operation not permitted|resource busy")
_NO_READING = re.compile(r"Permission denied|EACCES|Operation not permitted|resource busy")
_NOT_THERE = re.compile(r"No such file or directory|ENOENT|Operation not permitted")
_PATH = re.compile(r"(?<![\w.:/])(?:/|\.\./)[^\s'\"‘’:,)]+")
_ALWAYS_THERE = ("/usr", "/bin", "/lib", "/opt", "/dev", "/proc")


@dataclass(frozen=True, slots=True)
class Request:
    """What a call asks for beyond its confinement."""

    hosts: Sequence[str] = ()
    write_git: bool = False
    unconfined: bool = False


def obstacle(context: FolderContext) -> str:
    """Why this call cannot be confined in Work freely. Blocks."""
    assert context.access and context.workspace
    return context.access.sandbox.obstacle(context.workspace, context.off_limits)


def is_confined(context: FolderContext, request: Request) -> bool:
    """Whether the call runs confined. Any other has had an approval that says it does not."""
    may_be = context.mode == "auto" and context.coverage and not request.unconfined
    return bool(may_be) and not obstacle(context)


def preview(context: FolderContext, body: str, request: Request, grant: str, label: str) -> Preview:
    """`grant` and `label` are for allowing just this call unconfined. Blocks."""
    if context.mode != "auto":
        return Preview(body, warning=UNCONFINED, grant=grant, grant_label=label)
    if (why := obstacle(context)) or request.unconfined:
        warning = f"{why} {UNCONFINED}".strip()
        return Preview(body, warning=warning, grant=grant, grant_label=label, sensitive=True)
    wanted, labels = [], []
    if hosts := ", ".join(host_names(request.hosts)):
        wanted.append(f"reach {hosts}, which could also receive what is in the folder")
        labels.append(f"reach {hosts}")
    if request.write_git:
        outside = _repository(Workspace.of(context).root)
        where = f"the repository {outside}, which Undo does not cover" if outside else ".git"
        wanted.append(f"write to {where}. Git later runs the hooks and settings there unconfined")
        labels.append(f"write to {outside or '.git'}")
    if not wanted:
        return Preview(body, contained=True)
    warning = f"It stays confined to the folder, but may {', and '.join(wanted)}."
    label = f"commands that {' and '.join(labels)}"
    grant = f"confined:{context.workspace}:{label}"
    return Preview(body, warning=warning, grant=grant, grant_label=label, sensitive=True)


def bounds_of(context: FolderContext, request: Request, proxy: str) -> Bounds:
    """Blocks."""
    assert context.access and context.coverage
    workspace, snapshot = Workspace.of(context), context.coverage.snapshot
    masked = masked_paths(context)
    kept = [p for p in snapshot.protected if not (request.write_git and git_folder_of(p))]
    skills = context.skill_folders()
    if len(masked) + len(kept) > MOST_MOUNTS:
        raise ToolError(
            f"The workspace has over {MOST_MOUNTS:,} secrets and repositories, so the command "
            "cannot be confined and was not run. It can ask to run unconfined."
        )
    root = str(workspace.root)
    return Bounds(
        root,
        context.access.sandbox.private_path(context.access.name),
        [str(each) for each in workspace.off_limits],
        masked,
        [f"{root}/{each}" for each in kept],
        _repository(workspace.root) if request.write_git else "",
        proxy,
        list(map(str, skills)),
    )


def hints(output: str, bounds: Bounds, refused: Mapping[str, str]) -> list[str]:
    """Name the boundaries that a command seems to have met. Their errors look like any other."""
    found = [f"{host} was not reached: {why}." for host, why in list(refused.items())[:5]]
    lines = (output[:20_000] + output[20_000:][-20_000:]).splitlines()
    found += (hint for line in lines for hint in _hints(line[:1000], bounds, bool(refused)))
    return [f"[Confinement: {hint}]" for hint in dict.fromkeys(found)]


def _hints(line: str, bounds: Bounds, was_refused: bool) -> Iterator[str]:
    def named(paths: Sequence[str]) -> str:
        return next((name for p in paths if (name := os.path.basename(p)) in line), "")

    if _NO_READING.search(line) and (secret := named(bounds.masked)):
        yield f"{secret} may hold secrets, so commands cannot read or change it."
    elif _NO_WRITING.search(line) and (kept := named(bounds.read_only)):
        way = "write_git" if kept == ".git" else "unconfined"
        yield f"{kept} is read-only. To change it, call again with {way}: true."
    elif _NO_WRITING.search(line):
        yield "only the workspace and /tmp can be written. For more, call with unconfined: true."
    elif _NO_NETWORK.search(line) and not was_refused:
        yield (
            "there is no network, and each command has its own loopback. "
            "To reach hosts by HTTP or HTTPS, name them in hosts."
        )
    elif _NOT_THERE.search(line) and any(_is_hidden(p, bounds) for p in _PATH.findall(line)):
        yield "files outside the workspace are hidden. To reach them, call with unconfined: true."


def _is_hidden(path: str, bounds: Bounds) -> bool:
    path = os.path.normpath(os.path.join(bounds.folder, path))
    if any(is_within(path, each) for each in bounds.readable):
        return False
    if any(is_within(path, each) for each in bounds.hidden):
        return True
    return not any(is_within(path, each) for each in (bounds.folder, *_ALWAYS_THERE))


def _repository(root: Path) -> str:
    """The repository outside the folder that a worktree's `.git` file names. Else ""."""
    with suppress(OSError, ValueError):
        if (file := root / ".git").is_file() and file.stat().st_size < 4096:
            own = root / file.read_text().removeprefix("gitdir:").strip()
            has_common = (own / "commondir").is_file()
            real = (own / (own / "commondir").read_text().strip() if has_common else own).resolve()
            if (
                (real / "HEAD").is_file()
                and (real / "objects").is_dir()
                and root not in real.parents
            ):
                return str(real)
    return ""
