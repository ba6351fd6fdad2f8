"""Keeping Excel's tables in step with their cells. Excel rejects a file where the two disagree."""

from collections.abc import Callable
from itertools import count
from typing import Any

from lxml import etree

from tillerman.core.errors import ConfigError
from tillerman.documents.workbooks import cells, formulas, placed
from tillerman.documents.workbooks.areas import Area, Place, Shift
from tillerman.documents.workbooks.book import Book, Table
from tillerman.documents.workbooks.formulas import Token
from tillerman.documents.workbooks.rewriting import Site, rewrite_all
from tillerman.documents.workbooks.trail import Trail
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.xml_names import TRUE


def before_shift(book: Book, sheet: Worksheet, shift: Shift) -> None:
    """Refuse what would break a table, and break the references to columns that are deleted."""
    for table in book.tables_of(sheet):
        if not shift.cuts(table.area):
            continue
        called = f"the table “{table.name}” ({table.area})"
        if shift.area(table.body) is None:
            raise ConfigError(f"That would delete all of {called}. Clear its cells instead.")
        if shift.axis == "row":
            if table.has_header and shift.line(table.area.top) is None:
                raise ConfigError(f"That would delete the header of {called}.")
            if table.has_totals and shift.line(table.area.bottom) is None:
                raise ConfigError(f"That would delete the row of totals of {called}.")
            continue
        _check_columns_are_free(table)
        gone = {number for number in table.columns() if shift.line(number) is None}
        if gone:
            _rewrite_references(book, table, gone, lambda _: formulas.BROKEN)


def after_shift(book: Book, sheet: Worksheet, shift: Shift, trail: Trail) -> None:
    for table in book.tables_of(sheet):
        old = table.area
        columns = table.columns()
        new = shift.area(old)
        assert new
        if new != old:
            table.root.set("ref", str(new))
        placed.follow_refs(table.root, shift, trail)
        if new.size == old.size:
            continue
        if shift.axis == "column":
            _shift_columns(table, columns, shift, trail)
        elif shift.count > 0:
            _after_new_rows(table, shift, trail)


def _after_new_rows(table: Table, shift: Shift, trail: Trail) -> None:
    if shift.at == table.body.top:  # A column's formula is spelled as for the first row.
        for each in table.root.iter("{*}calculatedColumnFormula"):
            each.text = formulas.copied(each.text or "", -shift.count, 0)
    resize(table, table.area)
    for number in range(shift.at, shift.at + shift.count):
        with table.sheet.editing(number) as row:
            for column, element in table.columns().items():
                formula = element.find("{*}calculatedColumnFormula")
                if formula is not None and formula.text:
                    text = formulas.copied(formula.text, number - table.body.top, 0)
                    is_array = formula.get("array") in TRUE
                    cells.put_formula(table.sheet.cell(row, column), text, is_array)
                    trail.written.add(Place(table.sheet.index, number, column))


def resize(table: Table, area: Area) -> None:
    """Give a table another area, with its filter and its sorting."""
    table.root.set("ref", str(area))
    body = table.body
    for each in table.root.iter("{*}autoFilter"):
        each.set("ref", str(area.with_span("row", area.top, body.bottom)))
    for each in table.root.iter("{*}sortState", "{*}sortCondition"):
        old = Area.parse(each.get("ref", ""))
        if old:
            each.set("ref", str(old.with_span("row", min(old.top, body.top), body.bottom)))


def _shift_columns(table: Table, columns: dict[int, Any], shift: Shift, trail: Trail) -> None:
    for number, element in columns.items():
        if shift.line(number) is None:
            placed.remove(element)
    for number in range(shift.at, shift.at + shift.count):
        names = (f"Column{each}" for each in count(1))
        name = next(each for each in names if table.column_named(each) is None)
        _add_column(table, number, name)
        if table.has_header:
            with table.sheet.editing(table.area.top) as row:
                cells.put_constant(table.sheet.cell(row, number), name)
            trail.written.add(Place(table.sheet.index, table.area.top, number))


def _add_column(table: Table, number: int, name: str) -> None:
    listing = table.root.find("{*}tableColumns")
    id = max(int(each.get("id")) for each in listing) + 1
    element = etree.Element(listing[0].tag, id=str(id), name=_stored(name))
    listing.insert(number - table.area.left, element)
    listing.set("count", str(len(listing)))


def before_writing(book: Book, place: Place, content: object, trail: Trail) -> None:
    """Follow a write to a table's header or totals. A heading just beside a table widens it."""
    sheet = book.sheets[place.sheet]
    for table in book.tables_of(sheet):
        area = table.area
        is_heading = table.has_header and place.row == area.top
        if is_heading and area.holds(place.row, place.column):
            _rename(book, table, place.column, content)
        elif is_heading and place.column == area.right + 1 and isinstance(content, str):
            _widen(book, table, content, trail)
        elif table.has_totals and place.row == area.bottom and area.holds(*place[1:]):
            _forget_total(table.columns()[place.column])


def _rename(book: Book, table: Table, number: int, name: object) -> None:
    if not (isinstance(name, str) and name.strip()):
        raise ConfigError(f"A heading of the table “{table.name}” must be text.")
    if table.column_named(name) not in (None, number):
        raise ConfigError(f"The table “{table.name}” already has a column “{name}”.")
    _check_columns_are_free(table)

    def renamed(token: Token) -> str:
        items = formulas.table_items(token["columns"])
        text = token["columns"]
        new = formulas.column_item(name)
        if "[" not in text:
            if set(name) & set(",:"):
                new = f"[{new}]"
            return f"{token['table']}[{new}]"
        for item in items:
            if table.column_named(formulas.column_name(item)) == number:
                text = text.replace(f"[{item}]", f"[{new}]")
        return f"{token['table']}[{text}]"

    _rewrite_references(book, table, {number}, renamed)
    table.columns()[number].set("name", _stored(name))


def _widen(book: Book, table: Table, name: str, trail: Trail) -> None:
    area = table.area
    wider = area.with_span("column", area.left, area.right + 1)
    is_free = len(book.tables_of(table.sheet, wider)) == 1
    if is_free and name.strip() and table.column_named(name) is None and not _is_linked(table):
        _add_column(table, wider.right, name)
        resize(table, wider)
        trail.note(f"The table “{table.name}” gets the column “{name}”.")


def _forget_total(column: Any) -> None:
    """A total is also recorded in the table's definition, which must not contradict the cell."""
    for name in ("totalsRowFunction", "totalsRowLabel"):
        column.attrib.pop(name, None)
    for each in column.findall("{*}totalsRowFormula"):
        column.remove(each)


def _stored(name: str) -> str:
    return cells.escaped(name).replace("\n", "_x000a_")


def _is_linked(table: Table) -> bool:
    return bool(table.root.get("tableType", "worksheet") != "worksheet")


def _check_columns_are_free(table: Table) -> None:
    if _is_linked(table):
        raise ConfigError(
            f"The table “{table.name}” is filled from outside data, so its columns are fixed."
        )


def _rewrite_references(
    book: Book, table: Table, numbers: set[int], change: Callable[[Token], str]
) -> None:
    """Rewrite the references that name one of these columns of a table."""

    def rewritten(text: str, site: Site) -> str:
        is_inside = site.sheet == table.sheet.index and site.area and site.area.overlaps(table.area)

        def token_text(token: Token) -> str:
            if token.lastgroup != "columns" or formulas.is_external(token):
                return token[0]
            is_this = book.table_named(token["table"]) is table if token["table"] else is_inside
            names = map(formulas.column_name, formulas.table_items(token["columns"]))
            if is_this and not numbers.isdisjoint(map(table.column_named, names)):
                return change(token)
            return token[0]

        return formulas.with_tokens(text, token_text) if "[" in text else text

    rewrite_all(book, rewritten)
