"""Tools that look at the workspace."""

from itertools import islice
from pathlib import Path
from typing import Any

from tillerman import documents
from tillerman.errors import ConfigError, ToolError
from tillerman.files import size_label
from tillerman.messages import Image
from tillerman.records import Preview
from tillerman.schemas import object_schema
from tillerman.tools.tool import Tool, ToolContext, ToolOutput
from tillerman.tools.workspace import Workspace, is_secret

MOST_ENTRIES = 500
MOST_MATCHES = 200
MAX_SEARCHED_BYTES = 10_000_000
_FOLDER = "A folder in the workspace. Leave it out for all of it."


def read_file(
    context: ToolContext, /, path: str, line: int = 1, column: int = 1
) -> str | ToolOutput:
    real = Workspace.of(context).resolve(path)
    if not real.exists():
        raise ToolError(f"There is no file {path}.")
    content = documents.load(real)
    if isinstance(content, Image):
        if not context.sees_images:
            raise ToolError(f"{path} is an image, and this model cannot see images.")
        return ToolOutput(f"{path} is an image.", (content,))
    text, line = content.text, int(line)
    *skipped, rest = text.split("\n", line - 1)
    if len(skipped) < line - 1:
        raise ToolError(f"{path} has only {len(skipped) + 1} lines.")
    start = len(text) - len(rest) + int(column) - 1
    end = start + context.page_size
    if end >= len(text):
        return text[start:] or "(The file is empty.)"
    end = text.rfind("\n", start, end) + 1 or end
    next_line, next_column = text.count("\n", 0, end) + 1, end - text.rfind("\n", 0, end)
    place = f"line {next_line}" + (f" and column {next_column}" if next_column > 1 else "")
    lines = len(text.splitlines())
    return f"{text[start:end]}\n[The file has {lines:,} lines. To go on, read from {place}.]"


def _preview_read(context: ToolContext, /, path: str, **_: Any) -> Preview:
    workspace = Workspace.of(context)
    real = workspace.resolve(path)
    name = workspace.name(real)
    if is_secret(real):
        warning = "This file probably holds secrets. Reading it sends them to the model."
        return Preview(name, warning=warning, sensitive=True)
    return Preview(name, grant=f"read:{workspace.root}", grant_label="reading in this folder")


def list_files(context: ToolContext, /, path: str = ".", depth: int = 3) -> str:
    workspace = Workspace.of(context)
    if not (folder := workspace.resolve(path)).is_dir():
        raise ToolError(f"There is no folder {path}.")
    lines = []
    for entry in islice(workspace.walk(folder, context, depth), MOST_ENTRIES + 1):
        name = workspace.name(Path(entry.path))
        if entry.is_symlink():
            lines.append(f"{name} (link)")
        else:
            lines.append(
                f"{name}/" if entry.is_dir() else f"{name} ({size_label(entry.stat().st_size)})"
            )
    more = ["[There are more. List one folder at a time.]"] * (len(lines) > MOST_ENTRIES)
    return "\n".join(sorted(lines[:MOST_ENTRIES]) + more) or "(The folder is empty.)"


def search_files(context: ToolContext, /, pattern: str, path: str = ".") -> str:
    # Not `re`: a pattern that backtracks would hold the interpreter, and the window with it.
    import regex

    try:
        wanted = regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
    except regex.error:
        wanted = regex.compile(regex.escape(pattern), regex.IGNORECASE)
    workspace = Workspace.of(context)
    start = workspace.resolve(path)
    entries = () if start.is_file() else workspace.walk(start, context)
    found: list[str] = []
    for file in (
        (Path(e.path) for e in entries if e.is_file(follow_symlinks=False)) if entries else [start]
    ):
        context.token.check()
        text, name, position, number = _searchable(file), workspace.name(file), 0, 1
        try:
            while position < len(text) and (
                match := wanted.search(text, position, concurrent=True, timeout=2)
            ):
                first = text.rfind("\n", 0, match.start()) + 1
                number += text.count("\n", position, first)
                position = (text.find("\n", match.start()) + 1) or len(text)
                shown = max(first, match.start() - 100)
                found.append(f"{name}:{number}: {text[shown : min(position, shown + 300)].strip()}")
                number += 1
                if len(found) == MOST_MATCHES:
                    return "\n".join([*found, "[There are more. Narrow the search.]"])
        except TimeoutError:
            raise ToolError("The pattern takes too long. Use a simpler one.") from None
    return "\n".join(found) or "No matches."


def _searchable(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_SEARCHED_BYTES or is_secret(file):
            return ""
        return getattr(documents.load(file), "text", "")
    except (ConfigError, OSError):
        return ""


_COUNT = {"type": "integer", "minimum": 1}
_TOOL_OPTIONS: dict[str, Any] = {"read_only": True, "needs_workspace": True, "source": "built-in"}
READING_TOOLS = (
    Tool(
        "read_file",
        "Read a text, PDF, DOCX or image file in the workspace. A long one comes in pages.",
        object_schema({"path": "Relative to the workspace"}, {"line": _COUNT, "column": _COUNT}),
        read_file,
        preview=_preview_read,
        **_TOOL_OPTIONS,
    ),
    Tool(
        "list_files",
        "List the files and folders in the workspace, three levels deep unless told otherwise.",
        object_schema(optional={"path": _FOLDER, "depth": _COUNT}),
        list_files,
        **_TOOL_OPTIONS,
    ),
    Tool(
        "search_files",
        "Find the lines in the workspace's files that match a pattern, in any letter case.",
        object_schema({"pattern": "A regular expression"}, {"path": _FOLDER}),
        search_files,
        **_TOOL_OPTIONS,
    ),
)
