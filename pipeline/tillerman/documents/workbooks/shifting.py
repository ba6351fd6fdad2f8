"""Inserting and deleting rows and columns, so that all that refers to a cell follows it."""

import copy
from functools import partial
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.comparing import features
from tillerman.documents.tables.sheet import address
from tillerman.documents.workbooks import cells, formulas, placed, tables
from tillerman.documents.workbooks.areas import LAST_COLUMN, LAST_ROW, Area, Shift
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.formulas import Reference, Token
from tillerman.documents.workbooks.rewriting import Site, rewrite_all
from tillerman.documents.workbooks.trail import Trail
from tillerman.documents.workbooks.worksheet import Row, Worksheet
from tillerman.documents.xml_names import TRUE

_ROW_FORMAT = ("s", "customFormat", "ht", "customHeight", "outlineLevel")
MACROS = "The workbook has macros. Addresses in their code do not follow rows and columns."
INDIRECT = "Formulas with INDIRECT hold addresses as text, which do not follow rows and columns."


def shift_lines(book: Book, shift: Shift, trail: Trail) -> None:
    sheet = book.sheets[shift.sheet]
    _check(book, sheet, shift)
    tables.before_shift(book, sheet, shift)
    rewrite_all(book, partial(_shifted, book, shift, trail))
    shared = [each for each in sheet.formulas() if each.group]
    sheet.respell({each: each.text for each in shared if getattr(each, shift.axis) >= shift.at})
    if any(getattr(each, shift.axis) >= shift.at for each in sheet.formulas()):
        book.forget_calculation_order()
    if shift.axis == "row":
        _move_rows(sheet, shift, trail)
    else:
        sheet.rearrange(partial(_with_moved_cells, shift, trail), 1)
        _move_widths(sheet, shift)
    trail.shift(shift)
    placed.follow(book, sheet, shift, trail)
    tables.after_shift(book, sheet, shift, trail)
    if book.parts.related(book.main, "vbaProject"):
        trail.note(MACROS)


def count_removed(cell: Any, trail: Trail) -> None:
    """Count the features of a cell that is deleted or overwritten."""
    trail.removed[features.FORMULAS] += cells.formula_in(cell) is not None
    trail.removed[features.SPILLS] += "cm" in cell.attrib
    trail.removed[features.RICH_TEXT] += cell.find("{*}is/{*}r") is not None


def _check(book: Book, sheet: Worksheet, shift: Shift) -> None:
    for formula in sheet.formulas():
        if formula.fills and not formula.text:
            raise ConfigError(f"The what-if table in {formula.fills} cannot be moved safely.")
        if formula.fills and shift.area(formula.fills) and shift.cuts(formula.fills):
            raise ConfigError(f"That would cut through the array formula in {formula.fills}.")
    for name, location in book.pivots(sheet):
        area = Area.parse(location.get("ref"))
        if area and shift.cuts(area):
            raise ConfigError(f"That would cut through the pivot table “{name}” in {area}.")


def _shifted(book: Book, shift: Shift, trail: Trail, text: str, site: Site) -> str:
    def moved(token: Token, reference: Reference) -> Reference | None:
        sheets = range(0) if formulas.is_external(token) else book.sheets_in(token, site.sheet)
        if site.kind == "rule" and site.sheet == shift.sheet and site.area:
            return _in_rule(shift, site.area, reference, shift.sheet in sheets)
        if shift.sheet not in sheets:
            return reference
        if site.kind == "name" and not reference.is_fixed(shift.axis):
            return reference  # It is relative to the cell that uses the name.
        area = shift.area(reference.area)
        if (
            site.kind == "pivot table"
            and shift.axis == "row"
            and not shift.line(reference.area.top)
        ):
            raise ConfigError(f"That would delete the headings of {text}, a pivot table's source.")
        if len(sheets) > 1 and area != reference.area:
            raise ConfigError(
                f"The reference {token[0]} is to the same cells of several sheets, "
                "so it cannot follow a change to one of them."
            )
        return reference.at(area)

    if "INDIRECT(" in text.upper():
        trail.note(INDIRECT)
    changed = formulas.with_references(text, moved)
    if changed.count(formulas.BROKEN) > text.count(formulas.BROKEN):
        if site.kind == "pivot table":
            raise ConfigError(f"That would delete all of {text}, which a pivot table sums up.")
        if site.kind == "chart":
            trail.note(f"A chart rests on the deleted cells {text}, and gets #REF! for them.")
        if site.kind == "name":
            trail.note(f"The name {site.label} is for the deleted cells, and becomes #REF!.")
    return changed


def _in_rule(shift: Shift, covered: Area, reference: Reference, moves: bool) -> Reference | None:
    """A rule is spelled for its first cell. If that is deleted, it is respelled for the next."""

    def copied(count: int) -> Reference | None:
        return reference.copied(count, 0) if shift.axis == "row" else reference.copied(0, count)

    first, _ = covered.span(shift.axis)
    survivor = first if shift.line(first) else shift.at - shift.count
    respelled = copied(survivor - first)
    if respelled is None or not moves:
        return respelled
    followed = respelled.at(shift.area(respelled.area))
    if followed or reference.is_fixed(shift.axis):
        return followed
    return copied((shift.line(survivor) or first) - first)  # Such as "the row above".


def _move_rows(sheet: Worksheet, shift: Shift, trail: Trail) -> None:
    def move(row: Row) -> int | None:
        number = shift.line(row.number)
        if number is None:
            for cell in row.cells.values():
                _drop(cell, shift, trail)
            return None
        row.element.set("r", str(number))
        for column, cell in row.cells.items():
            _readdress(cell, number, column, shift)
        return number

    sheet.rearrange(move, shift.at)
    if shift.count > 0 and shift.at > 1:
        above = sheet.row(shift.at - 1)
        for number in range(shift.at, min(shift.at + shift.count, LAST_ROW + 1)):
            with sheet.editing(number) as row:
                copy_formats(above, row)


def copy_formats(model: Row, row: Row, columns: range | None = None) -> None:
    """Give a row the height and the formats of another, in all columns or in these."""
    if columns is None or not row.cells:
        row.element.attrib.update({k: v for k, v in model.element.items() if k in _ROW_FORMAT})
    for column, cell in model.cells.items():
        style = cell.get("s", "0")
        if style != "0" and (columns is None or column in columns):
            target = row.cells[column] if column in row.cells else row.add(column, style)
            target.set("s", style)


def _with_moved_cells(shift: Shift, trail: Trail, row: Row) -> int:
    row.element.attrib.pop("spans", None)
    moved = {}
    for column, cell in row.cells.items():
        new = shift.line(column)
        if new is None:
            _drop(cell, shift, trail)
            row.element.remove(cell)
        else:
            _readdress(cell, row.number, new, shift)
            moved[new] = cell
    row.cells = moved
    neighbour = moved.get(shift.at - 1)
    if shift.count > 0 and neighbour is not None and neighbour.get("s", "0") != "0":
        for column in range(shift.at, min(shift.at + shift.count, LAST_COLUMN + 1)):
            row.add(column, neighbour.get("s"))
    return row.number


def _readdress(cell: Any, row: int, column: int, shift: Shift) -> None:
    cell.set("r", address(row, column))
    formula = cells.formula_in(cell)
    if formula is not None and formula.get("t") == "array":
        fills = Area.parse(formula.get("ref", ""))
        if fills:
            formula.set("ref", str(shift.area(fills)))


def _drop(cell: Any, shift: Shift, trail: Trail) -> None:
    if shift.count > 0 and cells.is_filled(cell):
        raise ConfigError(f"That would push {cell.get('r')} off the sheet.")
    count_removed(cell, trail)


def _move_widths(sheet: Worksheet, shift: Shift) -> None:
    """Move the `col` elements. Inserted columns are like the one before them, but visible."""
    for each in sheet.root.findall("{*}cols/{*}col"):
        last = min(int(each.get("max")), LAST_COLUMN)
        area = shift.area(Area(1, int(each.get("min")), 1, last))
        if area is None:
            placed.remove(each)
            continue
        each.attrib.update({"min": str(area.left), "max": str(area.right)})
        if shift.count > 0 and last == shift.at - 1:
            added = copy.deepcopy(each)
            end = min(shift.at + shift.count - 1, LAST_COLUMN)
            added.attrib.update({"min": str(shift.at), "max": str(end)})
            if added.attrib.pop("hidden", None) not in TRUE:
                each.addnext(added)
