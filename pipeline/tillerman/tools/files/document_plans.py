"""`write_file` for files that are not text: Markdown becomes a document, and CSV a workbook."""

import re
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

from tillerman.core.errors import ConfigError, ToolError
from tillerman.documents import authoring
from tillerman.documents.loading import MAX_FILE_BYTES
from tillerman.documents.readers.kinds import is_comparable
from tillerman.documents.tables.delimited import parse_table, unfenced
from tillerman.documents.tables.storing import Storing
from tillerman.system.cancellation import CancellationToken
from tillerman.tools.files.workspace import Workspace

SOURCES = {".docx": "Markdown", ".pdf": "Markdown", ".pptx": "Markdown", ".xlsx": "CSV"}
_KINDS: dict[str, authoring.DocumentKind] = {"docx": "docx", "pdf": "pdf", "pptx": "pptx"}
FORMULAS = (
    "Cells that start with = stay text, and are not calculated. "
    "Write their values, or set formulas with edit_workbook."
)
_NOT_TEXT = re.compile(
    r"\.(doc|xlsb?|ppt|od[tsp]|epub|zip|png|jpe?g|gif|webp|bmp|tiff?|hei[cf])\Z", re.IGNORECASE
)


def source_of(path: str) -> str:
    """Return "Markdown" or "CSV" if such a file is made from that, and "" if it is plain text.

    Raises `ToolError` for a kind of file that cannot be made.
    """
    for suffix, source in SOURCES.items():
        if path.lower().endswith(suffix):
            return source
    if is_comparable(path) or _NOT_TEXT.search(path):
        raise ToolError(
            f"{path} cannot be written as text. Write a .docx, .pdf, .pptx or .xlsx, or use python."
        )
    return ""


def check_pictures(workspace: Workspace, path: str, content: str) -> None:
    if source_of(path) != "Markdown":
        return
    for source in authoring.picture_sources(unfenced(content)):
        if picture(workspace, path, source) is None:
            raise ToolError(f"The picture {unquote(source)} is not a file in the workspace.")


def read_template(workspace: Workspace, path: str, template: str) -> bytes | None:
    """The deck whose design a new one at `path` takes, or None if `template` is empty."""
    if not template:
        return None
    if not path.lower().endswith(".pptx"):
        raise ToolError("Only a .pptx file can have a template. Leave it out.")
    real = workspace.resolve(template)
    if not real.is_file():
        raise workspace.missing(template)
    if workspace.is_secret(real, template):
        raise ToolError(f"{template} probably holds secrets, so it cannot be a template.")
    return workspace.read(real, MAX_FILE_BYTES)


def has_formulas(path: str, content: str) -> bool:
    if source_of(path) != "CSV" or "=" not in content:
        return False
    rows = authoring.rows_of(content)
    return any(cell.startswith("=") for row in rows for cell in row)


def notes_on(path: str, content: str) -> list[str]:
    """Sentences for the user and the model on cells that a workbook may not store as meant."""
    if source_of(path) != "CSV":
        return []
    table = parse_table(content)
    notes = Storing(table.rows, table.separator).notes()
    if table.has_open_quote:
        notes.append(f"A quotation mark in row {len(table.rows)} is never closed.")
    if has_formulas(path, content):
        notes.append(FORMULAS)
    return notes


def made(
    workspace: Workspace,
    path: str,
    content: str,
    token: CancellationToken,
    template: str = "",
    is_to_show: bool = False,
) -> authoring.Made:
    if source_of(path) == "CSV":
        table = parse_table(content)
        return authoring.Made(authoring.workbook(table.rows, token, table.separator))
    kind = _KINDS[path.lower().rpartition(".")[2]]
    design = read_template(workspace, path, template)
    read = partial(picture, workspace, path)
    return authoring.made_from(kind, content, read, token, design, is_to_show)


def picture(workspace: Workspace, document: str, source: str) -> bytes | None:
    """A picture from beside the document, or else from the top of the folder, and nowhere else."""
    for folder in (document.rpartition("/")[0] or ".", "."):
        with suppress(ToolError, ConfigError):
            name = unquote(source)
            if not name.startswith("/"):
                name = f"{folder}/{name}"
            real = workspace.resolve(name)
            if not workspace.is_secret(real):
                return workspace.read(real, MAX_FILE_BYTES)
    return None
