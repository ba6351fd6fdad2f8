"""`save_as_pdf`: what it would write. The conversion is cached, so planning twice is quick."""

from dataclasses import replace

from tillerman.core.errors import ToolError
from tillerman.documents import viewing
from tillerman.documents.loading import MAX_FILE_BYTES
from tillerman.documents.pages.layout import Layout
from tillerman.documents.readers.kinds import kind_of
from tillerman.tools.files.file_plans import unchanged
from tillerman.tools.files.plan import Plan
from tillerman.tools.files.workspace import Workspace
from tillerman.undo.paths import printable

APPROXIMATE = (
    "The layout is approximate, as it is made without LibreOffice. Shapes, charts or text boxes "
    "may be missing, so look through it before it is sent."
)


def plan_pdf(workspace: Workspace, path: str, to: str, revisions: bool = False) -> Plan:
    if not to.lower().endswith(".pdf"):
        raise ToolError(f"{to} does not end in .pdf. Give the path of the PDF, with its name.")
    planned = unchanged(workspace, to, MAX_FILE_BYTES)
    if workspace.resolve(path) == workspace.resolve(to):
        raise ToolError("The PDF would replace the file that it is made from. Give another name.")
    layout = _layout(workspace, path, revisions)
    outcome = _outcome(layout, path, to, revisions)
    changes = [replace(planned, after=layout.pdf)]
    return Plan(changes, shown=outcome, told=outcome, is_made=True, remark=outcome)


def _outcome(layout: Layout, path: str, to: str, revisions: bool) -> str:
    """Sentences on the PDF, for the user and the model alike."""
    count = "1 page" if len(layout.pages) == 1 else f"{len(layout.pages):,} pages"
    notes = [f"{printable(to)} is a PDF of {printable(path)}, with {count}."]
    if layout.is_approximate:
        notes.append(APPROXIMATE)
    if layout.has_revisions and revisions:
        notes.append("It shows the tracked changes, also what was deleted.")
    elif layout.has_revisions:
        notes.append("It shows the tracked changes as if they were accepted.")
    if layout.is_recalculated:
        notes.append("LibreOffice has worked out the formulas. One it lacks shows as an error.")
    if layout.has_links:
        notes.append("Pictures that the file only links to are left out.")
    return " ".join(notes)


def _layout(workspace: Workspace, path: str, revisions: bool) -> Layout:
    real = workspace.resolve(path)
    if not real.is_file():
        raise workspace.missing(path)
    if workspace.is_secret(real, path):  # Its PDF would be read without asking.
        raise ToolError(f"{path} probably holds secrets, so it is not saved as a PDF.")
    data = workspace.read(real, MAX_FILE_BYTES)
    kind = kind_of(data[:8192], real.name)
    if kind == "pdf":
        raise ToolError(f"{path} is a PDF already.")
    if kind not in ("package", "old office", "rtf"):
        raise ToolError(
            f"{path} is no document, deck or workbook. For text, give Markdown to write_file."
        )
    return viewing.laid_out(data, real.name, workspace.token, revisions=revisions, is_print=True)
