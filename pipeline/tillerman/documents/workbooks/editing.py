"""Carrying out the edits of `edit_workbook`, in order, and then recalculating."""

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.core.listing import first_few
from tillerman.documents.editors.edited import Edited
from tillerman.documents.tables.formulas import sums_column
from tillerman.documents.tables.sheet import address
from tillerman.documents.workbooks import followers, formulas, widths
from tillerman.documents.workbooks.appending import Appending
from tillerman.documents.workbooks.areas import (
    LAST_COLUMN,
    LAST_ROW,
    Area,
    Axis,
    Place,
    Shift,
)
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.dependencies import Dependencies
from tillerman.documents.workbooks.entering import Entered, entered
from tillerman.documents.workbooks.new_sheet import add_sheet
from tillerman.documents.workbooks.recalculation import (
    MOST_CELLS,
    Recalculation,
    recalculate,
    save_values,
)
from tillerman.documents.workbooks.shifting import shift_lines
from tillerman.documents.workbooks.styles import Styles
from tillerman.documents.workbooks.trail import Trail
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.workbooks.writing import Content, Writer, protection_refusal

MOST_WRITTEN = 1_000_000
"""The cells that one edit may fill or format."""
MOST_INSERTED = 100_000
MOST_APPENDED = 20_000
_SHIFTS: dict[str, tuple[Axis, int]] = {
    "insert_rows": ("row", 1),
    "delete_rows": ("row", -1),
    "insert_columns": ("column", 1),
    "delete_columns": ("column", -1),
}
_OPTIONS = {
    "cell": ("value", "formula", "format"),
    "append": ("table", "after"),
    "columns": ("width",),
    "add_sheet": (),
    **dict.fromkeys(_SHIFTS, ()),
}
"""Each kind of edit, and what else it may have besides `sheet`."""
_MOST_NAMED = 10
Edit = Mapping[str, Any]


def edit_workbook(data: bytes, edits: Sequence[Edit]) -> Edited:
    book = Book(data)
    if any(name.startswith("_xmlsignatures/") for name in book.parts.names()):
        raise ConfigError("The workbook is digitally signed, and an edit would void that.")
    editor = _Editor(book)
    for number, edit in enumerate(edits, 1):
        try:
            editor.apply(edit)
        except ConfigError as error:
            if len(edits) == 1:
                raise
            raise ConfigError(f"Edit {number}: {error}") from None
    trail = editor.trail
    graph = Dependencies(book)
    result = recalculate(book, graph, trail, data)
    _tell_of_short_totals(book, graph, trail)
    trail.written |= {*result.values, *result.stale}
    result.leave_stale(graph.reached([], followers.refresh_pivots(book, graph, trail)))
    save_values(book, result)
    _tell_of_stale(book, result, trail)
    followers.refresh_charts(book, graph, trail)
    return Edited(book.saved(), trail.notes, dict(+trail.removed), trail.hints)


class _Editor:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._styles = Styles(book)
        self._writers: dict[int, Writer] = {}
        self.trail = Trail()

    def apply(self, edit: Edit) -> None:
        kind = _kind_of(edit)
        if kind == "add_sheet":
            add_sheet(self._book, edit[kind])
            return
        sheet = self._sheet(edit.get("sheet"))
        if sheet.is_protected and (kind != "cell" or "format" in edit):
            raise ConfigError(protection_refusal(sheet))
        if kind == "cell":
            self._set(sheet, edit)
            return
        self._writers.pop(sheet.index, None)
        if kind == "append":
            if len(edit[kind]) > MOST_APPENDED:
                raise ConfigError(f"At most {MOST_APPENDED:,} rows can be added at once.")
            appending = Appending(
                self._book, sheet, self.trail, edit.get("table", ""), edit.get("after")
            )
            appending.add(edit[kind], self._styles, self._content_of)
        elif kind == "columns":
            if "width" not in edit:
                raise ConfigError("`columns` needs a `width`.")
            first, last = _lines(edit[kind], "column")
            widths.set_width(sheet, range(first, last + 1), edit["width"])
        else:
            axis, sign = _SHIFTS[kind]
            first, last = _lines(edit[kind], axis)
            if sign > 0 and last - first >= MOST_INSERTED:
                raise ConfigError(f"At most {MOST_INSERTED:,} rows can be inserted at once.")
            shift = Shift(sheet.index, axis, first, sign * (last - first + 1))
            shift_lines(self._book, shift, self.trail)

    def _sheet(self, name: str | None) -> Worksheet:
        sheets = self._book.sheets
        if name is None and len(sheets) == 1:
            return next(iter(sheets.values()))
        index = self._book.index_of(name or "")
        if index is None or index not in sheets:
            problem = (
                f"There is no sheet of cells called “{name}”." if name else "Name the `sheet`."
            )
            listed = ", ".join(f"“{each.name}”" for each in sheets.values())
            raise ConfigError(f"{problem} The workbook has {listed}.")
        return sheets[index]

    def _set(self, sheet: Worksheet, edit: Edit) -> None:
        area = Area.parse(edit["cell"])
        if area is None or area.size > MOST_WRITTEN or area.right - area.left + 1 == LAST_COLUMN:
            raise ConfigError(
                f"`cell` is such as B2, or a range such as B2:D9 of up to {MOST_WRITTEN:,} cells."
            )
        given = edit.keys() & set(_OPTIONS["cell"])
        if not given or {"value", "formula"} <= given:
            raise ConfigError("`cell` needs either a `value` or a `formula`, or a `format`.")
        if sheet.index not in self._writers:
            self._writers[sheet.index] = Writer(self._book, sheet, self._styles, self.trail)
        writer = self._writers[sheet.index]
        if "format" in edit:
            writer.format(area, edit["format"])
        if given == {"format"}:
            return
        value = {"formula": edit["formula"]} if "formula" in edit else edit["value"]
        content = self._content_of(value, Place(sheet.index, area.top, area.left))
        for number in range(area.top, area.bottom + 1):
            columns = range(area.left, area.right + 1)
            down = number - area.top
            writer.write(
                number, {each: _filled(content, down, each - area.left) for each in columns}
            )

    def _content_of(self, value: Any, place: Place) -> Content:
        match value:
            case None | str() | bool():
                return value
            case int() | float() if abs(value) < 1e308 and math.isfinite(value):
                if isinstance(value, int) and float(f"{value:.15g}") != value:
                    raise ConfigError(f"Excel keeps 15 digits of {value}. Give it as text.")
                return float(value)
            case {"formula": str(text)} if len(value) == 1:
                return entered(self._book, text, place)
            case {"date": str(text)} if len(value) == 1:
                try:
                    return datetime.fromisoformat(text).replace(tzinfo=None)
                except ValueError:
                    raise ConfigError(f"“{text}” is no date such as 2026-05-14.") from None
        raise ConfigError(
            'A value is text, a number, true, false, null, {"date": …} or {"formula": …}.'
        )


def _kind_of(edit: Edit) -> str:
    kinds = [each for each in _OPTIONS if each in edit]
    if len(kinds) != 1:
        raise ConfigError(f"An edit has exactly one of: {', '.join(_OPTIONS)}.")
    strays = edit.keys() - {"sheet", *kinds, *_OPTIONS[kinds[0]]}
    if strays:
        raise ConfigError(f"`{min(strays)}` does not go with `{kinds[0]}`.")
    return kinds[0]


def _lines(text: str, axis: Axis) -> tuple[int, int]:
    area = Area.parse(text)
    other: Axis = "column" if axis == "row" else "row"
    if area is None or area.span(other) != (1, LAST_COLUMN if axis == "row" else LAST_ROW):
        raise ConfigError(f"“{text}” names no {axis}s. Rows are as 6:7, and columns as C:D.")
    return area.span(axis)


def _filled(content: Content, down: int, right: int) -> Content:
    if isinstance(content, Entered):
        return Entered(formulas.copied(content.text, down, right), content.is_array)
    return content


def _listed(book: Book, places: Collection[Place]) -> str:
    names = [
        formulas.qualified(book.sheets[sheet].name, address(row, column))
        for sheet, row, column in sorted(places)
    ]
    return first_few(names, _MOST_NAMED)


def _tell_of_stale(book: Book, result: Recalculation, trail: Trail) -> None:
    if not result.stale:
        return
    trail.note(
        "These formulas show a stale value, or none, until Excel opens the file and "
        f"calculates them: {_listed(book, result.stale)}."
    )
    if result.is_too_large:
        trail.hint(
            f"Stale formulas read rows of over {MOST_CELLS:,} cells, which is too many here."
        )
    if result.lacking:
        trail.hint(f"These functions are not known here: {', '.join(sorted(result.lacking))}.")
    for value in dict.fromkeys(result.doubtful.values()):
        places = [place for place, each in result.doubtful.items() if each == value]
        outcome = f"gives {value}" if value else "is circular, or too complex"
        trail.note(f"Check the formula of {_listed(book, places)}, which here {outcome}.")


def _tell_of_short_totals(book: Book, graph: Dependencies, trail: Trail) -> None:
    """As in Excel, a range does not grow by lines that are inserted just after its end."""
    short = set()
    for place, inputs in graph.inputs.items() if trail.shifts else ():
        for sheet, area in inputs.regions:
            if sheet != place.sheet or area.size == 1 or trail.origin(place) is None:
                continue
            is_below = sums_column(graph.formulas[place].text, place.row, place.column)
            if is_below and area.bottom < place.row - 1:
                beyond = Place(sheet, area.bottom + 1, place.column)
            elif area.top == area.bottom == place.row and area.right < place.column - 1:
                beyond = Place(sheet, place.row, area.right + 1)
            else:
                continue
            if trail.origin(beyond) is None and place not in trail.written:
                short.add(place)
    if short:
        trail.note(
            f"The ranges in {_listed(book, short)} end just before the inserted cells, "
            "and leave them out."
        )
        trail.hint("If the inserted cells are to count in a total, set its formula anew.")
