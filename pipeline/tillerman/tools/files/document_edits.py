"""The calls that change a workbook, a document, a deck or a PDF form in place."""

from dataclasses import dataclass
from typing import Any

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.schemas import object_schema
from tillerman.documents.editing import Editor, Revision, revised
from tillerman.system.cancellation import CancellationToken

MOST_EDITS = 2000
MOST_APPENDED = 20_000
_SUFFIXES: dict[Editor, tuple[str, ...]] = {
    "workbook": (".xlsx", ".xlsm", ".xltx", ".xltm"),
    "document": (".docx", ".docm", ".dotx", ".dotm"),
    "deck": (".pptx", ".pptm", ".potx", ".ppsx"),
    "form": (".pdf",),
}
_NEWER = {".xls": ".xlsx", ".xlsb": ".xlsx", ".ods": ".xlsx", ".doc": ".docx", ".odt": ".docx"}
_NEWER |= {".ppt": ".pptx", ".odp": ".pptx"}


@dataclass(frozen=True, slots=True)
class DocumentEdit:
    path: str
    editor: Editor
    arguments: dict[str, Any]

    def made(self, data: bytes, token: CancellationToken) -> Revision:
        try:
            return revised(data, self.path, self.editor, self.arguments, token)
        except ConfigError as error:
            raise ToolError(f"{error} Nothing was changed.") from None


def text_edit(path: str, **arguments: Any) -> DocumentEdit | None:
    """The edit that a call of `edit_file` is, or None if the file is plain text."""
    editor = _editor_for(path)
    if editor == "workbook":
        raise ToolError(f"{path} is a workbook. Change it with edit_workbook.")
    if editor == "form":
        raise ToolError(
            f"The text of {path} cannot be edited. Use fill_form for its fields, "
            "or change the document that it was made from."
        )
    if editor != "document" and (arguments.get("track") or arguments.get("comment")):
        raise ToolError("Only a Word document can have tracked changes and comments.")
    return editor and DocumentEdit(path, editor, arguments)


def workbook_edit(path: str, edits: list[dict[str, Any]]) -> DocumentEdit:
    if _editor_for(path) != "workbook":
        raise ToolError(
            f"{path} is no .xlsx or .xlsm file. Change CSV with edit_file or append_file."
        )
    return DocumentEdit(path, "workbook", {"edits": edits})


def form_edit(path: str, fields: dict[str, str | bool]) -> DocumentEdit:
    if _editor_for(path) != "form":
        raise ToolError(f"{path} is no PDF. Fill in other forms with edit_file or edit_workbook.")
    return DocumentEdit(path, "form", {"fields": fields})


def described(revision: Revision, limit: int) -> str:
    """What a revision changes, from comparing it with the file, and the editor's own notes."""
    changes = revision.comparison.text(limit) if revision.comparison else ""
    return "\n".join(filter(None, [changes, *revision.notes]))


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
_VALUE = (
    'A string is always text. Also a number, true, false, {"date": "2026-05-14"} '
    'or {"formula": "=…"}. null clears'
)
_ROW = {"type": "array", "items": {}, "minItems": 1}
_EDIT = {
    "sheet": _TEXT,
    "cell": "B2, or a range to fill. With value, formula or format",
    "value": {"description": _VALUE},
    "formula": _TEXT,
    "format": object_schema(optional=_FORMAT),
    "append": {
        "type": "array",
        "items": _ROW,
        "minItems": 1,
        "maxItems": MOST_APPENDED,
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
