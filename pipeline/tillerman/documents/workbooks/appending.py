"""Adding rows to the end of a list, so that its formats, formulas, totals and charts follow."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.tables.sheet import column_letters
from tillerman.documents.workbooks import cells, formulas, placed, tables
from tillerman.documents.workbooks.areas import LAST_COLUMN, LAST_ROW, Area, Place, Shift, areas_in
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.entering import Entered
from tillerman.documents.workbooks.formulas import Reference, Token
from tillerman.documents.workbooks.lists import RowList, Survey
from tillerman.documents.workbooks.rewriting import Site, covered_by, rewrite_all, rules_of
from tillerman.documents.workbooks.shifting import copy_formats, shift_lines
from tillerman.documents.workbooks.styles import Styles
from tillerman.documents.workbooks.trail import Trail
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.workbooks.writing import Content, Writer

_MOST_NAMED = 5


class Appending:
    """One list of a sheet, and the rows that are added to it."""

    def __init__(
        self, book: Book, sheet: Worksheet, trail: Trail, table: str, after: int | None
    ) -> None:
        self._book = book
        self._sheet = sheet
        self._trail = trail
        self._survey = Survey(book, sheet)
        self._list: RowList = self._survey.find(table, after)
        self._body = self._list.body
        self._last = self._body.bottom
        self._left_short: list[str] = []

    def add(
        self,
        rows: Sequence[Sequence[Any]],
        styles: Styles,
        content_of: Callable[[Any, Place], Content],
    ) -> None:
        """Add the rows. Where one has null or nothing, the formula above is filled down."""
        added = Area(self._last + 1, self._body.left, self._last + len(rows), self._body.right)
        if added.bottom > LAST_ROW:
            raise ConfigError(f"A sheet has {LAST_ROW:,} rows at most.")
        start = self._first_column(rows)
        given = {at for row in rows for at, value in enumerate(row, start) if value is not None}
        self._make_room(added, given)
        if any(area.overlaps(added) for area in self._placed_below(0)):
            self._trail.note(
                "A chart, picture or text box lies over the new rows, and may hide them."
            )
        self._extend_table(added)
        if self._last >= self._body.top:
            rewrite_all(self._book, lambda text, site: self._extended(text, site, added))
            self._extend_placed(added)
        above = self._formulas_above()
        model = self._sheet.row(max(self._last, 1))
        writer = Writer(self._book, self._sheet, styles, self._trail)
        for number, values in enumerate(rows, added.top):
            with self._sheet.editing(number) as row:
                if self._last >= self._body.top:
                    copy_formats(model, row, range(added.left, added.right + 1))
                kept = {column for column, cell in row.cells.items() if cells.is_filled(cell)}
            contents: dict[int, Content] = {}
            for column, formula in above.items():
                if column not in kept:
                    text = formulas.copied(formula.text, number - self._last, 0)
                    contents[column] = Entered(text, formula.is_array)
            for column, value in enumerate(values, start):
                if value is not None:
                    contents[column] = content_of(value, Place(self._sheet.index, number, column))
            writer.write(number, contents)
        self._tell(added, given.intersection(above))

    def _first_column(self, rows: Sequence[Sequence[Any]]) -> int:
        """The list's first column, or A if the rows have nulls for the columns before it."""
        body = self._body
        widest = max(map(len, rows))
        fits = widest <= body.right - body.left + 1
        is_padded = all(value is None for row in rows for value in row[: body.left - 1])
        start = 1 if is_padded and not fits else body.left
        table = self._list.table
        if start + widest - 1 > (body.right if table else LAST_COLUMN):
            raise ConfigError(
                f"A row has {widest} values, but the list has {body.right - start + 1} columns."
            )
        return start

    def _make_room(self, added: Area, given: set[int]) -> None:
        """Insert rows, unless those below the list wait to be filled in or nothing is below it."""
        survey = self._survey
        table = self._list.table
        columns = range(added.left, added.right + 1)
        spare = table.body.bottom if table else 0
        if not table:
            bottoms = [area.bottom for areas in survey.totals.values() for area in areas]
            spare = max(bottoms, default=0)
        free = self._last
        while free < min(added.bottom, spare):
            if self._is_in_the_way(free + 1, columns, given):
                break
            free += 1
        if free == added.bottom:
            return
        below = [free + 1, *(number for number in self._sheet.numbers() if number > free)]
        rest = Area(free + 1, added.left, LAST_ROW, added.right)
        has_more = any(area.overlaps(rest) for area in self._placed_below(free))
        if has_more or any(self._is_in_the_way(number, columns, given) for number in below):
            shift = Shift(self._sheet.index, "row", free + 1, added.bottom - free)
            for other in self._book.tables_of(self._sheet):
                if other is not table and shift.cuts(other.area):
                    self._trail.note(f"The table “{other.name}” beside it gets empty rows.")
            shift_lines(self._book, shift, self._trail)

    def _placed_below(self, row: int) -> list[Area]:
        """The cells under the charts, pictures, shapes and controls that start below a row."""
        roots = [self._sheet.root, *self._book.roots(self._sheet.part, "drawing")]
        areas = (placed.area_under(start) for root in roots for start in root.iter("{*}from"))
        return [area for area in areas if area.top > row]

    def _is_in_the_way(self, number: int, columns: range, given: set[int]) -> bool:
        """False for a row that is empty, or only has formulas that were filled down in advance."""
        filled = self._survey.filled(number)
        own = filled.columns.intersection([*columns, *given])
        table = self._list.table
        if table and number > table.body.bottom:
            return bool(own) or (table.has_totals and number == table.area.bottom)
        if own and (number in self._survey.totals or own & (filled.typed | given)):
            return True
        model = self._survey.filled(max(self._last, 1))
        return not (table or own <= model.columns - model.typed)

    def _extend_table(self, added: Area) -> None:
        table = self._list.table
        if table:
            if table.body.bottom < added.bottom:
                tables.resize(table, table.area.with_span("row", table.area.top, added.bottom))
            self._trail.regions.append((self._sheet.index, added))

    def _formulas_above(self) -> dict[int, Entered]:
        """The formulas to fill down, as they read in the list's last row."""
        found = {}
        table = self._list.table
        for column, element in table.columns().items() if table else ():
            text = element.findtext("{*}calculatedColumnFormula")
            if text:
                found[column] = Entered(formulas.copied(text, self._last - self._body.top, 0))
        for each in self._sheet.formulas():
            is_single = each.fills is None or each.fills.size == 1
            if each.row == self._last and self._body.holds(each.row, each.column) and is_single:
                found[each.column] = Entered(each.text, bool(each.fills))
        return found

    def _falls_short(self, area: Area, added: Area) -> bool:
        """True if the area runs to the list's last row, but not to the last that is added."""
        shares_columns = area.left <= added.right and added.left <= area.right
        return shares_columns and area.top <= self._last <= area.bottom < added.bottom

    def _extended(self, text: str, site: Site, added: Area) -> str:
        """Lengthen the ranges that take in the whole list."""
        is_in_list = (
            site.sheet == self._sheet.index and site.area and site.area.overlaps(self._body)
        )

        def extended(token: Token, reference: Reference) -> Reference:
            area = reference.area
            sheets = self._book.sheets_in(token, site.sheet)
            is_here = not formulas.is_external(token) and list(sheets) == [self._sheet.index]
            is_range = reference.is_range or site.kind == "chart"
            if not (is_here and is_range and self._falls_short(area, added)):
                return reference
            if is_in_list and not reference.fixed[2]:  # It moves with its row, as a running sum.
                return reference
            if area.top == area.bottom and (area.left < area.right or self._body.top < self._last):
                return reference  # It is about the last row itself.
            if area.top > self._body.top:
                self._left_short.append(token[0])
                return reference
            return reference.at(area.with_span("row", area.top, added.bottom)) or reference

        return formulas.with_references(text, extended)

    def _extend_placed(self, added: Area) -> None:
        """Lengthen rules and filters, and repeat the last row's merged cells and sparklines."""

        def longer(area: Area) -> Area:
            if self._falls_short(area, added):
                return area.with_span("row", area.top, added.bottom)
            return area

        root = self._sheet.root
        for rule in rules_of(self._sheet):
            placed.cover(rule, [longer(area) for area in covered_by(rule)])
        for each in root.iterchildren("{*}autoFilter"):
            for area in areas_in(each.get("ref", "")):
                each.set("ref", str(longer(area)))
        merged = {each: Area.parse(each.get("ref", "")) for each in root.iter("{*}mergeCell")}
        if not any(area and area.overlaps(added) for area in merged.values()):
            for each, span in merged.items():
                if span and span.top == span.bottom == self._last and span.overlaps(self._body):
                    for number in range(added.top, added.bottom + 1):
                        _repeated(each).set("ref", str(span.with_span("row", number, number)))
        sparklines = {each: covered_by(each) for each in root.iter("{*}sparkline")}
        taken = {area for areas in sparklines.values() for area in areas}
        for each, areas in sparklines.items():
            for area in (area for area in areas if area.top == self._last):
                for number in range(added.top, added.bottom + 1):
                    if area.with_span("row", number, number) not in taken:
                        _repeat_sparkline(each, area, number)

    def _tell(self, added: Area, overridden: set[int]) -> None:
        rows = f"Rows {added.top} to {added.bottom} were"
        if added.top == added.bottom:
            rows = f"Row {added.top} was"
        table = self._list.table
        where = f"the table “{table.name}”" if table else f"“{self._sheet.name}”"
        self._trail.hint(f"{rows} added to {where}.")
        if overridden:
            letters = ", ".join(map(column_letters, sorted(overridden)))
            self._trail.note(f"In column {letters}, the new rows do not repeat the formula above.")
        short = list(dict.fromkeys(self._left_short))[:_MOST_NAMED]
        if short:
            self._trail.note(
                f"Ranges of only the last rows leave out the new ones: {', '.join(short)}."
            )


def _repeated(element: Any) -> Any:
    """Add a copy of an element to the end of its list."""
    listing = element.getparent()
    listing.append(copy.deepcopy(element))
    if listing.get("count"):
        listing.set("count", str(len(listing)))
    return listing[-1]


def _repeat_sparkline(sparkline: Any, cell: Area, number: int) -> None:
    new = _repeated(sparkline)
    placed.cover(new, [cell.with_span("row", number, number)])
    for source in new.iter("{*}f"):
        source.text = formulas.copied(source.text or "", number - cell.top, 0)
