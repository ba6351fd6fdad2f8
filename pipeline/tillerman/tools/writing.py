"""Tools that change the workspace. Each plans its changes, records them, and then makes them."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tillerman.cancellation import uninterrupted
from tillerman.documents import decode_text
from tillerman.errors import ToolError
from tillerman.files import read_limited
from tillerman.records import FileChange, Preview
from tillerman.schemas import object_schema
from tillerman.threads import in_thread
from tillerman.tools import changes
from tillerman.tools.tool import Tool, ToolContext
from tillerman.tools.workspace import Workspace, is_secret

MAX_EDITED_BYTES = 20_000_000
MOST_MOVES = 2000
Plan = Callable[..., list[FileChange]]


def _plan_write(workspace: Workspace, path: str, content: str) -> list[FileChange]:
    def whole(old: str) -> str:
        return _with_line_ends(content, old)

    return [_rewrite(workspace, path, whole)]


def _plan_edit(workspace: Workspace, path: str, old: str, new: str) -> list[FileChange]:
    if not workspace.resolve(path).is_file():
        raise ToolError(f"There is no file {path}.")

    def edited(text: str) -> str:
        pattern = re.compile(r"(?:\r\n|\n|\r)".join(map(re.escape, re.split(r"\r\n|\n|\r", old))))
        if (first := pattern.search(text)) is None:
            raise ToolError(f"That text is not in {path}, so nothing was changed. Read it again.")
        if pattern.search(text, first.start() + (2 if first[0].startswith("\r\n") else 1)):
            raise ToolError(
                f"That text is in {path} more than once, so nothing was changed. Quote more."
            )
        return text[: first.start()] + _with_line_ends(new, text) + text[first.end() :]

    return [_rewrite(workspace, path, edited)]


def _with_line_ends(text: str, like: str) -> str:
    ending = re.search(r"\r\n|\n|\r", like)
    return re.sub(r"\r?\n", ending[0], text) if ending else text


def _rewrite(workspace: Workspace, path: str, change: Callable[[str], str]) -> FileChange:
    real = workspace.resolve(path)
    if real.exists() and not (real.is_file() and real.stat().st_mode & 0o200):
        raise ToolError(f"{path} is read-only, or not a file.")
    before = read_limited(real, MAX_EDITED_BYTES) if real.exists() else None
    file = decode_text(before or b"", path)
    try:
        if before and file.encode(file.text) != before:
            raise ToolError(f"{path} is in an encoding that cannot be written back unchanged.")
        after = file.encode(change(file.text))
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ToolError(f"{path} is in {file.encoding}, which has no {character!r}.") from None
    mode = None if before is None else real.stat().st_mode & 0o7777
    folders = _missing_folders(workspace, real)
    return FileChange(
        str(workspace.root), workspace.name(real), before, after, folders=folders, mode=mode
    )


def _plan_moves(workspace: Workspace, moves: list[dict[str, str]]) -> list[FileChange]:
    planned: list[FileChange] = []
    taken: set[Path] = set()
    for move in moves:
        source, target = workspace.resolve(move["from"]), workspace.resolve(move["to"])
        if not source.exists() or (workspace.root / move["from"]).is_symlink():
            raise ToolError(f"{move['from']} does not exist, or is a link. Nothing was moved.")
        if target.exists() or target in taken or source in taken:
            raise ToolError(
                f"{move['to']} already exists, or a path is named twice. Nothing was moved."
            )
        if any(kept.is_relative_to(source) for kept in (target, *workspace.off_limits)):
            raise ToolError(f"{move['from']} cannot be moved there. Nothing was moved.")
        taken |= {source, target}
        planned.append(
            FileChange(
                str(workspace.root),
                workspace.name(target),
                moved_from=workspace.name(source),
                digest=changes.digest_of(source),
                folders=_missing_folders(workspace, target),
            )
        )
    if any(parent in taken for path in taken for parent in path.parents):
        raise ToolError("Move a folder and what is in it in separate calls. Nothing was moved.")
    return planned


def _missing_folders(workspace: Workspace, real: Path) -> tuple[str, ...]:
    missing = [folder for folder in reversed(real.parents) if not os.path.lexists(folder)]
    if not (missing[0] if missing else real).parent.is_dir():
        raise ToolError(f"{workspace.name(real)} would be inside a file.")
    return tuple(map(workspace.name, missing))


def _fingerprint(planned: list[FileChange]) -> str:
    digest = hashlib.sha256()
    for change in planned:
        digest.update(repr((change.path, change.digest, change.before is None)).encode())
        digest.update(change.before or b"")
    return digest.hexdigest()


def _writing_tool(
    name: str, description: str, schema: dict[str, Any], plan: Plan, done: str
) -> Tool:
    def preview(context: ToolContext, /, **arguments: Any) -> Preview:
        workspace = Workspace.of(context)
        planned = plan(workspace, **arguments)
        paths = [path for change in planned for path in (change.path, change.moved_from) if path]
        # Git runs what is in its folder, and a secret under another name would be read unasked.
        risky = any(".git" in p.lower().split("/") or is_secret(workspace.root / p) for p in paths)
        return Preview(
            "\n".join(map(changes.describe, planned)),
            "text" if planned[0].moved_from else "diff",
            warning="This touches a secret, or git's own files." if risky else "",
            grant="" if risky else f"edit:{workspace.root}",
            grant_label="edits in this folder",
            sensitive=risky,
            fingerprint=_fingerprint(planned),
        )

    async def handler(context: ToolContext, /, **arguments: Any) -> str:
        planned = await in_thread(lambda: plan(Workspace.of(context), **arguments))
        if context.approved and context.approved.fingerprint != _fingerprint(planned):
            raise ToolError("The file changed just now, so nothing was done. Read it again.")
        await context.record(planned)
        await uninterrupted(in_thread(changes.apply, planned, context.token))
        return done.format(path=planned[0].path, count=len(planned))

    return Tool(
        name,
        description,
        schema,
        handler,
        policy="ask",
        preview=preview,
        source="built-in",
        needs_workspace=True,
    )


_PATH = "Relative to the workspace"
_OLD = {"type": "string", "minLength": 1, "description": "Text that is in the file exactly once"}
_MOVE = object_schema({"from": _PATH, "to": "The new path, with the file's name"})
WRITING_TOOLS = (
    _writing_tool(
        "write_file",
        "Create a text file in the workspace, or replace all of its content.",
        object_schema({"path": _PATH, "content": "The whole text"}),
        _plan_write,
        "Wrote {path}.",
    ),
    _writing_tool(
        "edit_file",
        "Replace one passage of a text file in the workspace.",
        object_schema({"path": _PATH, "old": _OLD, "new": "What replaces it"}),
        _plan_edit,
        "Edited {path}.",
    ),
    _writing_tool(
        "move_files",
        "Move or rename files and folders in the workspace. Makes folders, and never overwrites.",
        object_schema(
            {"moves": {"type": "array", "items": _MOVE, "minItems": 1, "maxItems": MOST_MOVES}}
        ),
        _plan_moves,
        "Moved {count}.",
    ),
)
