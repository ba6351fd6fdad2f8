"""A workbook as text: each sheet a table with row numbers and column letters."""

import re
from dataclasses import dataclass
from typing import Any

from tillerman.documents.readers.package import attribute
from tillerman.documents.readers.reading import Reading, marked_hidden
from tillerman.documents.tables.sheet import address, column_letters
from tillerman.documents.workbooks import cells, surroundings
from tillerman.documents.workbooks.areas import LAST_COLUMN, Place
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.cells import Value
from tillerman.documents.workbooks.display import Number, shown_numbers
from tillerman.documents.workbooks.formulas import qualified
from tillerman.documents.workbooks.recalculation import Recalculation, missing_values
from tillerman.documents.workbooks.rewriting import covered_by
from tillerman.documents.workbooks.styles import Styles, style_of
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.xml_names import TRUE

STALE = "(stale)"
HAS_STALE = f"A value marked {STALE} may be out of date until Excel calculates the file."
CALCULATED = "The file has no saved values for some formulas. Those were calculated now."
_STORED_PREFIXES = re.compile(r'("(?:[^"]|"")*")|_xl(?:fn|ws|pm)\.')
_FIGURE = re.compile(r"\s*-?[0-9][0-9.,]*\s*")
_MOST_EMPTY_PLACES = 5_000_000
"""Above this, a sheet's table would be nearly all gaps, so each cell is listed with its address."""


@dataclass(slots=True)
class GridCell:
    value: Value
    style: int
    formula: str
    is_stale: bool


def read_workbook(data: bytes, with_formulas: bool, is_whole: bool = True) -> Reading:
    """Without `is_whole`, the data lacks some rows, and so no formula is calculated."""
    return GridReader(data, with_formulas, is_whole).read()


class GridReader:
    def __init__(self, data: bytes, with_formulas: bool, is_whole: bool) -> None:
        self.book = Book(data)
        self.styles = Styles(self.book)
        self._with_formulas = with_formulas
        self._result: Recalculation = missing_values(self.book, data, is_whole)
        self._reading = Reading()
        self._has_stale = False

    def read(self) -> Reading:
        reading = self._reading
        parts = []
        length = 0
        for index, entry in enumerate(self.book.entries):
            reading.page_starts.append(length)
            name = entry.get("name", "")
            if entry.get("state", "visible") != "visible":
                reading.left_out.append(f"the hidden sheet “{name}”")
                continue
            lines = [f"## {name}"]
            if index in self.book.sheets:
                lines.append(self._table(self.book.sheets[index]))
            elif self._is_missing(entry):
                reading.left_out.append(f"the sheet “{name}”, which is damaged")
            lines += surroundings.sections(self.book, index, self._with_formulas)
            parts.append("\n\n".join(filter(None, lines)) + "\n\n")
            length += len(parts[-1])
        reading.text = "".join(parts).rstrip() + "\n"
        if self._with_formulas:
            reading.add("Names", *surroundings.names(self.book))
        remarks = []
        if self._result.has_new_values:
            remarks.append(CALCULATED)
        if self._has_stale:
            remarks.append(HAS_STALE)
        reading.add("About the values", *remarks)
        return reading

    def _is_missing(self, entry: Any) -> bool:
        link = self.book.parts.links(self.book.main).get(attribute(entry, "id"))
        return link is None or link.target not in self.book.parts

    def _table(self, sheet: Worksheet) -> str:
        rows = self.rows(sheet)
        shown = self.numbers(rows)
        unseen = self.unseen(sheet, rows)
        texts = {
            number: {
                column: self._text(cell, shown, (number, column) in unseen)
                for column, cell in row.items()
            }
            for number, row in rows.items()
        }
        return _laid_out(texts) + _numbers_as_text(rows)

    def numbers(self, rows: dict[int, dict[int, GridCell]]) -> dict[Number, str]:
        """How each number in these rows is displayed."""
        numbers = [
            (cell.value, cell.style)
            for row in rows.values()
            for cell in row.values()
            if isinstance(cell.value, float)
        ]
        return shown_numbers(numbers, self.styles, self.book.is_1904)

    def rows(self, sheet: Worksheet) -> dict[int, dict[int, GridCell]]:
        """The filled cells that are in sight."""
        out_of_sight = hidden_columns(sheet)
        formulas = {(each.row, each.column): each.text for each in sheet.formulas()}
        rows: dict[int, dict[int, GridCell]] = {}
        hidden = set()
        unsaved = 0
        for number in sheet.numbers():
            row = sheet.row(number)
            for column, element in row.cells.items():
                formula = formulas.get((number, column))
                cell = self._cell(Place(sheet.index, number, column), element, formula)
                if cell is None:
                    continue
                if row.is_hidden or column in out_of_sight:
                    hidden.add("rows" if row.is_hidden else "columns")
                    continue
                unsaved += cell.value is None
                rows.setdefault(number, {})[column] = cell
        left_out = self._reading.left_out
        left_out += (f"hidden {each} of “{sheet.name}”" for each in sorted(hidden, reverse=True))
        if unsaved:
            left_out.append(
                f"the values of formulas of “{sheet.name}” ({unsaved:,}), which were not saved"
            )
        return rows

    def _cell(self, place: Place, element: Any, formula: str | None) -> GridCell | None:
        value = self.book.value_in(element)
        if formula is None:
            if value is None or value == "":
                return None
            return GridCell(value, style_of(element), "", False)
        if place in self._result.unsaved:
            value = None
        value = self._result.values.get(place, value)
        if value == "" and not self._with_formulas:
            return None
        is_stale = value is not None and place in self._result.stale
        return GridCell(value, style_of(element), formula, is_stale)

    def unseen(
        self, sheet: Worksheet, rows: dict[int, dict[int, GridCell]]
    ) -> set[tuple[int, int]]:
        """The cells whose format makes them invisible. They are named in the reading."""
        styles = self.styles
        used = {cell.style for row in rows.values() for cell in row.values()}
        always = {each for each in used if styles.is_tiny(each) or styles.code(each) == ";;;"}
        blank = {each for each in used if styles.is_blank(each)}
        # A table's style or a rule may give a cell the fill that its own format lacks.
        filled = [table.area for table in self.book.tables_of(sheet)]
        for rule in sheet.root.iter("{*}conditionalFormatting"):
            filled += covered_by(rule)
        unseen = {
            (number, column)
            for number, row in rows.items()
            for column, cell in row.items()
            if cell.style in always
            or (cell.style in blank and not any(each.holds(number, column) for each in filled))
        }
        if unseen:
            where = qualified(sheet.name, address(*min(unseen)))
            if len(unseen) > 1:
                where += f" and {len(unseen) - 1:,} more"
            self._reading.hidden.append(f"invisible text in {where}")
        return unseen

    def _text(self, cell: GridCell, shown: dict[tuple[float, int], str], is_unseen: bool) -> str:
        if isinstance(cell.value, float):
            text = shown[cell.value, cell.style]
        else:
            text = cells.spelled(cell.value)
        if cell.is_stale:
            text += f" {STALE}"
            self._has_stale = True
        if cell.formula and (self._with_formulas or cell.value is None):
            formula = "=" + _STORED_PREFIXES.sub(lambda found: found[1] or "", cell.formula)
            text = formula if cell.value is None else f"{formula} → {text}"
        text = "<br>".join(text.strip().splitlines()).replace("|", "\\|")
        return marked_hidden(text) if is_unseen else text


def hidden_columns(sheet: Worksheet) -> set[int]:
    hidden: set[int] = set()
    for each in sheet.root.iterfind("{*}cols/{*}col"):
        if each.get("hidden") in TRUE:
            hidden.update(range(int(each.get("min")), min(int(each.get("max")), LAST_COLUMN) + 1))
    return hidden


def _numbers_as_text(rows: dict[int, dict[int, GridCell]]) -> str:
    """A section that names the texts which look like the numbers in their column."""
    with_numbers = {
        column for row in rows.values() for column in row if isinstance(row[column].value, float)
    }
    found = [
        address(number, column)
        for number, row in rows.items()
        for column, cell in row.items()
        if column in with_numbers and isinstance(cell.value, str) and _FIGURE.fullmatch(cell.value)
    ]
    if not found:
        return ""
    return f"\n\n[Numbers stored as text, which SUM passes over]\n{surroundings.some(found)}"


def _laid_out(rows: dict[int, dict[int, str]]) -> str:
    """A Markdown table, without the rows and columns that are empty."""
    if not rows:
        return "(It has no filled cells.)"
    columns = sorted({column for row in rows.values() for column in row})
    if len(columns) * len(rows) > _MOST_EMPTY_PLACES:
        return "\n".join(
            f"- {address(number, column)}: {text}"
            for number, row in rows.items()
            for column, text in row.items()
        )
    lines = [["Row", *map(column_letters, columns)], ["---"] * (len(columns) + 1)]
    lines += (
        [str(number), *(row.get(each, "") for each in columns)] for number, row in rows.items()
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
