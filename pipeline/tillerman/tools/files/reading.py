"""The tool that reads a file."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.messages import Document, Image
from tillerman.core.records import Preview
from tillerman.core.schemas import object_schema
from tillerman.documents import loading
from tillerman.documents.readers.kinds import WRITTEN_AS_TEXT, kind_of
from tillerman.system.decoding import plain_text
from tillerman.tools.access import folder_context
from tillerman.tools.files.chat_scans import keep_scan
from tillerman.tools.files.listing import LIST_FILES
from tillerman.tools.files.paging import PagedFile
from tillerman.tools.files.scratch import scratch_for
from tillerman.tools.files.seen import mark_shown
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.text_pages import fitting
from tillerman.tools.tool import Tool, ToolContext, ToolOutput
from tillerman.undo.paths import printable

TOTALS_PAGE = 4000
"""How much of a table is shown below its totals."""
AS_DISPLAYED = "[The file as it is displayed, which may round or hide values:]"
CANNOT_SEE = (
    "[You cannot be given pictures, as this model does not take them, so this is the text. "
    "Tell the user that you have not seen how it looks.]"
)
NO_PAGES = "[This kind of file has no pages to choose or view.]"


def read_file(
    context: ToolContext,
    /,
    path: str,
    line: int = 1,
    last_line: int | None = None,
    column: int = 1,
    source: bool = False,
    totals: bool = False,
    formulas: bool = False,
    revisions: bool = False,
    pages: str = "",
    view: bool = False,
    part: int = 1,
) -> str | ToolOutput:
    workspace = _workspace_for(context, path)
    real, member = _find(workspace, path)
    if not real.exists():
        raise workspace.missing(path)
    if context.approved and not context.approved.sensitive and workspace.is_secret(real, path):
        raise ToolError(f"{path} changed just now. Read it again.")
    data = workspace.read(real, loading.MAX_FILE_BYTES)
    kind = kind_of(data[:8192], real.name)
    if source and not member:
        kind = "text"

    def content_of() -> Document | Image:
        if kind == "text" and not member:
            return Document(real.name, plain_text(data, path))
        parsed = loading.parse(
            data,
            real.name,
            context.token,
            as_text=not context.sees_images,
            member=member,
            revisions=revisions,
            formulas=formulas,
        )
        keep_scan(context, data)
        return parsed

    if totals:
        figures = loading.totals(data, real.name, context.token, member)
        with suppress(ConfigError):  # The figures hold even if the file is too large to show.
            content = content_of()
            if isinstance(content, Document):
                span = _span(content.text, path, TOTALS_PAGE, int(line), last_line, int(column))
                figures += f"\n\n{AS_DISPLAYED}\n{_page(content, span)}"
        return figures
    notes = []
    file = PagedFile(data, real.name, member, context.token, revisions, formulas)
    if (pages or view) and file.has_pages(kind):
        if view and context.sees_images:
            return file.pictures(pages, int(part))
        if view:
            notes.append(CANNOT_SEE)
        if pages:
            chosen, note = file.text(pages)
            keep_scan(context, data)
            room = max(context.page_size - len(note.encode()), context.page_size // 2)
            span = _span(chosen.text, path, room, int(line), last_line, int(column))
            return "\n".join([_page(chosen, span, "What you chose"), note, *notes])
    elif pages or view:
        notes.append(NO_PAGES)
    content = content_of()
    if isinstance(content, Image):
        return ToolOutput(f"{path} is an image.", (content,))
    span = _span(content.text, path, context.page_size, int(line), last_line, int(column))
    page = "\n".join([_page(content, span), *notes])
    if kind in WRITTEN_AS_TEXT:
        return f"{page}\n[This is converted. To edit the file, read it with source: true.]"
    if workspace.context and not member and not content.left_out:
        mark_shown(context, workspace.name(real), data, span, len(content.text))
    return page


def _workspace_for(context: ToolContext, path: str) -> Workspace:
    """The chat's folder, or for a whole path that leads there, a loaded skill's or its /tmp."""
    own = Workspace.of(context)
    if os.path.isabs(path):
        for folder in folder_context(context).skill_folders():
            if Path(path).is_relative_to(folder):
                return Workspace(folder)
    return scratch_for(folder_context(context), path) or own


def _find(workspace: Workspace, path: str) -> tuple[Path, str]:
    """The file that a path names, and the member if the path goes on into an archive."""
    real = workspace.resolve(path)
    archive = next((each for each in (real, *real.parents) if each.exists()), real)
    if archive == real or not archive.is_file():
        return real, ""
    return archive, real.relative_to(archive).as_posix()


def _span(text: str, path: str, size: int, line: int, last_line: int | None, column: int) -> range:
    """The characters of one page. Its size counts bytes, as the limit of a tool's result does."""
    *skipped, rest = text.split("\n", line - 1)
    if line > 1 and (len(skipped) < line - 1 or not rest):
        raise ToolError(f"{path} has only {_line_count(text)} lines.")
    if column > max(len(rest), 1):
        raise ToolError(f"{path} ends before that column.")
    if last_line is not None and last_line < line:
        raise ToolError(f"last_line must be {line} or more.")
    start = len(text) - len(rest) + column - 1
    end = start + len(fitting(text, start, size))
    if last_line:
        count = int(last_line) - line + 1
        parts = rest.split("\n", count)
        if len(parts) > count:
            end = min(end, len(text) - len(parts[-1]))
    if end >= len(text):
        return range(start, len(text))
    return range(start, text.rfind("\n", start, end) + 1 or end)


def _page(content: Document, span: range, subject: str = "The file") -> str:
    text = content.text
    start = span.start
    end = span.stop
    if end == len(text):
        return text[start:] or "(The file is empty.)"
    next_line = text.count("\n", 0, end) + 1
    next_column = end - text.rfind("\n", 0, end)
    place = f"line {next_line}"
    if next_column > 1:
        place += f" and column {next_column}"
    note = f"{subject} has {_line_count(text):,} lines. To go on, read from {place}."
    if content.left_out:
        note += f" Left out: {content.left_out}."
    return f"{text[start:end]}\n[{note}]"


def _line_count(text: str) -> int:
    count = text.count("\n")
    if text and not text.endswith("\n"):
        count += 1
    return count


def _preview_read(context: ToolContext, /, path: str, **_: Any) -> Preview:
    workspace = _workspace_for(context, path)
    real, _member = _find(workspace, path)
    name = printable(workspace.name(real))
    if workspace.is_secret(real, path):
        warning = "This file probably holds secrets. Reading it sends them to the model."
        return Preview(name, warning=warning, sensitive=True)
    return Preview(name, grant=f"read:{workspace.root}", grant_label="reading in this folder")


_COUNT = {"type": "integer", "minimum": 1}
_TOOL_OPTIONS: dict[str, Any] = {"read_only": True, "needs_workspace": True, "source": "built-in"}
READING_TOOLS = (
    Tool(
        "read_file",
        "Read text, a document, a spreadsheet, mail, an image or a ZIP. A long one comes in pages.",
        object_schema(
            {"path": {"type": "string"}},
            {
                "line": _COUNT,
                "last_line": _COUNT,
                "column": _COUNT | {"description": "Character of the line to start at"},
                "source": {"type": "boolean", "description": "Unconverted, as for HTML"},
                "totals": {"type": "boolean", "description": "Add up a table's columns"},
                "formulas": {"type": "boolean"},
                "revisions": {"type": "boolean", "description": "Show tracked changes"},
                "pages": {"type": "string", "description": "Pages, slides or sheets: 3 or 3-5"},
                "view": {"type": "boolean", "description": "As pictures, with charts and layout"},
                "part": {**_COUNT, "description": "For view: where to go on in a large sheet"},
            },
        ),
        read_file,
        preview=_preview_read,
        **_TOOL_OPTIONS,
    ),
    LIST_FILES,
)
