"""The tool that lists a folder, a page at a time."""

import os
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from pathlib import Path

from tillerman.core.errors import ToolError
from tillerman.core.schemas import object_schema
from tillerman.system.files import size_label
from tillerman.tools.files.walking import globs_of, is_named_like, walk
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.tool import Tool, ToolContext
from tillerman.undo.paths import printable

MOST_ENTRIES = 500
MOST_COUNTED = 20_000
"""How far beyond a page the entries are counted."""
USUAL_DEPTH = 3
NOTES_BYTES = 400
ESCAPED_NAMES = "[\\xNN stands for a byte in a name that is not printable text. Use it as shown.]"


def list_files(
    context: ToolContext,
    /,
    path: str = ".",
    depth: int | None = None,
    pattern: str = "",
    offset: int = 0,
) -> str:
    workspace = Workspace.of(context)
    folder = workspace.resolve(path)
    if not folder.is_dir():
        raise workspace.missing(path, "folder")
    globs = globs_of(pattern)
    if depth is None and not globs:
        depth = USUAL_DEPTH
    offset = int(offset)
    unopened = dict[str, str]()
    walked = walk(workspace, folder, context.token, depth, unopened)
    wanted = (each for each in walked if is_named_like(workspace, folder, Path(each.path), globs))
    entries = list(islice(wanted, offset + MOST_COUNTED))
    if entries and offset >= len(entries):
        raise ToolError(f"There are only {len(entries):,} entries, so the offset must be lower.")
    lines = _page(workspace, entries[offset:], context.page_size - NOTES_BYTES)
    end = offset + len(lines)
    total = f"{len(entries):,}"
    if len(entries) == offset + MOST_COUNTED:
        total += " or more"
    notes = []
    if end < len(entries):
        more = f"There are more: go on with offset {end}, or narrow it with a pattern."
        notes.append(f"[Entries {offset + 1:,}–{end:,} of {total}. {more}]")
    elif offset and lines:
        notes.append(f"[Entries {offset + 1:,}–{end:,} of {total}.]")
    for name, why in unopened.items():
        notes.append(f"[{printable(name)} cannot be opened: {why}.]")
    if any("\\x" in line for line in lines):
        notes.append(ESCAPED_NAMES)
    if globs and not lines:
        lines = ["No name matches. A pattern is for the whole name, as in *.pdf or *invoice*."]
    return "\n".join([*sorted(lines), *notes]) or "(The folder is empty.)"


def _page(workspace: Workspace, entries: Iterable[os.DirEntry[str]], room: int) -> list[str]:
    """The lines of as many entries as fit into `room` bytes, and of one at least."""
    lines: list[str] = []
    for entry in islice(entries, MOST_ENTRIES):
        line = _line(workspace, entry)
        room -= len(line.encode()) + 1
        if room < 0 and lines:
            break
        lines.append(line)
    return lines


def _line(workspace: Workspace, entry: os.DirEntry[str]) -> str:
    name = printable(workspace.name(Path(entry.path)))
    try:
        if entry.is_symlink():
            return f"{name} (link to {printable(os.readlink(entry))})"
        if entry.is_dir():
            return f"{name}/"
        status = entry.stat()
        modified = datetime.fromtimestamp(status.st_mtime)
    except (OSError, ValueError, OverflowError):  # It is gone, or its date is in no calendar.
        return name
    return f"{name} ({size_label(status.st_size)}, {modified:%Y-%m-%d %H:%M})"


LIST_FILES = Tool(
    "list_files",
    "List files, with their size and last change: three levels deep, or all with a pattern.",
    object_schema(
        optional={
            "path": "A subfolder",
            "depth": {"type": "integer", "minimum": 1},
            "pattern": "As *.pdf",
            "offset": {"type": "integer", "minimum": 0, "maximum": 10_000_000},
        }
    ),
    list_files,
    read_only=True,
    needs_workspace=True,
    source="built-in",
)
