"""The calls that change a workbook, a document, a deck or a PDF form in place."""

from dataclasses import replace
from typing import Any

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.schemas import object_schema
from tillerman.documents.editing import Editor, Revision, revised
from tillerman.documents.loading import MAX_FILE_BYTES
from tillerman.tools.files import file_plans
from tillerman.tools.files.plan import Plan
from tillerman.tools.files.workspace import Workspace
from tillerman.undo.paths import printable

MOST_EDITS = 2000
LONGEST_SHOWN = 50_000
LONGEST_TOLD = 3000
"""The characters of an edit's description, for the user and for the model."""
_SUFFIXES: dict[Editor, tuple[str, ...]] = {
    "workbook": (".xlsx", ".xlsm", ".xltx", ".xltm"),
    "document": (".docx", ".docm", ".dotx", ".dotm"),
    "deck": (".pptx", ".pptm", ".potx", ".ppsx"),
    "form": (".pdf",),
}
_NEWER = {".xls": ".xlsx", ".xlsb": ".xlsx", ".ods": ".xlsx", ".doc": ".docx", ".odt": ".docx"}
_NEWER |= {".ppt": ".pptx", ".odp": ".pptx"}


def plan_text_edit(workspace: Workspace, path: str, **edit: Any) -> Plan:
    """Plan `edit_file`, which takes plain text too."""
    editor = _editor_for(path)
    if editor == "workbook":
        raise ToolError(f"{path} is a workbook. Change it with edit_workbook.")
    if editor == "form":
        raise ToolError(
            f"The text of {path} cannot be edited. Use fill_form for its fields, "
            "or change the document that it was made from."
        )
    if editor != "document" and (edit.get("track") or edit.get("comment")):
        raise ToolError("Only a Word document can have tracked changes and comments.")
    if editor:
        return _plan(workspace, path, editor, edit)
    return file_plans.plan_edit(workspace, path, edit["old"], edit["new"], edit.get("all", False))


def plan_workbook_edit(workspace: Workspace, path: str, edits: list[dict[str, Any]]) -> Plan:
    if _editor_for(path) != "workbook":
        raise ToolError(f"{path} is no .xlsx or .xlsm file. Change CSV with edit_file.")
    return _plan(workspace, path, "workbook", {"edits": edits})


def plan_form(workspace: Workspace, path: str, fields: dict[str, str | bool], to: str = "") -> Plan:
    if _editor_for(path) != "form":
        raise ToolError(f"{path} is no PDF. Fill in other forms with edit_file or edit_workbook.")
    return _plan(workspace, path, "form", {"fields": fields}, to)


def _plan(
    workspace: Workspace, path: str, editor: Editor, edit: dict[str, Any], to: str = ""
) -> Plan:
    """Make the edit in memory. What is said of it comes from comparing the two versions.

    With `to`, the result is a new file there, and the one at `path` stays as it is.
    """
    real = workspace.resolve(path)
    if not real.is_file():
        raise workspace.missing(path)
    change = file_plans.unchanged(workspace, to or path, MAX_FILE_BYTES)
    original = change.before or b""
    if to:
        _check_copy(workspace, path, editor, to)
        original = workspace.read(real, MAX_FILE_BYTES)
    try:
        revision = revised(original, path, editor, edit, workspace.token)
    except ConfigError as error:
        if workspace.is_secret(real, path):  # The reason may quote it, and nobody has been asked.
            raise ToolError(f"That edit does not fit {path}. Read it first.") from None
        raise ToolError(f"{error} Nothing was changed.") from None
    if to:
        kept = f"{printable(to)} is a new file, and {printable(path)} stays as it is."
        revision = replace(revision, notes=(kept, *revision.notes))
    shown = _described(revision, LONGEST_SHOWN)
    told = "\n".join([*revision.hints, _described(revision, LONGEST_TOLD)])
    remark = "\n".join(revision.notes)[:LONGEST_TOLD]
    return Plan([replace(change, after=revision.data)], shown, told, remark=remark)


def _check_copy(workspace: Workspace, path: str, editor: Editor, to: str) -> None:
    if not to.lower().endswith(_SUFFIXES[editor]):
        raise ToolError(f"{to} does not end in {_SUFFIXES[editor][0]}. Give the new file's path.")
    if workspace.resolve(to).exists() or workspace.locate(to).is_symlink():
        raise ToolError(f"{to} exists already. Give a new name, or give it as path without to.")
    if workspace.is_secret(workspace.resolve(path), path):  # Its copy would be read without asking.
        raise ToolError(f"{path} probably holds secrets, so it is not copied.")


def _described(revision: Revision, limit: int) -> str:
    changes = revision.comparison.text(limit) if revision.comparison else ""
    return "\n".join(filter(None, [*revision.notes, changes]))


def _editor_for(path: str) -> Editor | None:
    for old, new in _NEWER.items():
        if path.lower().endswith(old):
            raise ToolError(
                f"{path} cannot be edited in place. The user can save it as {new} first."
            )
    return next((each for each, ends in _SUFFIXES.items() if path.lower().endswith(ends)), None)


_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_COLOUR = {"type": "string", "pattern": "^#?[0-9A-Fa-f]{6}$"}
_FORMAT = {
    "bold": _FLAG,
    "italic": _FLAG,
    "wrap": _FLAG,
    "color": _COLOUR,
    "fill": _COLOUR,
    "align": {"type": "string", "enum": ["left", "center", "right"]},
    "number": {"type": "string", "minLength": 1, "maxLength": 255, "description": "As #,##0.00"},
}
_SPECIAL = object_schema(optional={"date": "As 2026-05-14", "formula": _TEXT})
_VALUE = {"anyOf": [_TEXT, {"type": "number"}, _FLAG, {"type": "null"}, _SPECIAL]}
_ROW = {"type": "array", "items": _VALUE, "minItems": 1}
_EDIT = {
    "sheet": _TEXT,
    "cell": "B2, or a range to fill. With value, formula or format",
    "value": {**_VALUE, "description": "A string is always text. null clears the cell"},
    "formula": _TEXT,
    "format": object_schema(optional=_FORMAT),
    "append": {
        "type": "array",
        "items": _ROW,
        "minItems": 1,
        "description": "Rows of values for the end of the sheet's list, from its first column. "
        "Formats, totals and charts follow. Give null where the formula above is to be filled down",
    },
    "table": "For append, if there are several",
    "after": {"type": "integer", "minimum": 1, "description": "For append: the list's last row"},
    "insert_rows": "As 6:7",
    "delete_rows": _TEXT,
    "insert_columns": "As C:C",
    "delete_columns": _TEXT,
    "columns": "As C:D, with width",
    "width": {"type": "number", "minimum": 1, "maximum": 255},
    "add_sheet": "The name of a new sheet",
}
EDITS = {
    "type": "array",
    "items": object_schema(optional=_EDIT),
    "minItems": 1,
    "maxItems": MOST_EDITS,
}
FIELDS = {
    "type": "object",
    "additionalProperties": {"type": ["string", "boolean"]},
    "minProperties": 1,
    "description": "Values by the names that read_file gives. true ticks a box",
}
