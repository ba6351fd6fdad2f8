"""Which cells each formula reads, and so which formulas a change reaches."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from tillerman.documents.workbooks import formulas
from tillerman.documents.workbooks.areas import WHOLE_SHEET, Area, Place
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.formulas import Token

Region = tuple[int, Area]
"""An area, after its sheet's position."""
_Bucket = tuple[int, int, int, int, int]


@dataclass(slots=True)
class Inputs:
    """What a formula reads, by way of names and tables too."""

    regions: list[Region] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    is_broken: bool = False
    """True if it holds #REF!."""
    is_unknown: bool = False
    """True if it uses another workbook, or a name that this one lacks."""


class Dependencies:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._names = {
            (each.get("localSheetId"), each.get("name", "").casefold()): each.text or ""
            for each in book.names()
        }
        self.formulas = book.formulas()

    @cached_property
    def inputs(self) -> dict[Place, Inputs]:
        return {place: self.inputs_of(each.text, place) for place, each in self.formulas.items()}

    def inputs_of(self, text: str, place: Place) -> Inputs:
        inputs = Inputs()
        if not text:  # A what-if table, which reads whatever its model does.
            inputs.is_unknown = True
            inputs.regions.append((place.sheet, WHOLE_SHEET))
        self._collect(inputs, text, place, set())
        if "INDIRECT" in inputs.functions:
            inputs.regions = [(index, WHOLE_SHEET) for index in self._book.sheets]
        elif not inputs.functions.isdisjoint(("OFFSET", ":")):
            inputs.regions = list({(index, WHOLE_SHEET) for index, _ in inputs.regions})
        inputs.functions.discard(":")
        return inputs

    def _collect(self, inputs: Inputs, text: str, place: Place, names: set[str]) -> None:
        """Add what `text` reads. `names` are those already followed, and empty in a cell's own."""
        is_in_name = bool(names)
        for token in formulas.tokens(text):
            kind = token.lastgroup
            reference = formulas.reference_in(token["area"]) if kind == "area" else None
            if formulas.is_external(token):
                inputs.is_unknown = True
            elif reference:
                area = reference.area
                if is_in_name and not (reference.is_fixed("row") and reference.is_fixed("column")):
                    area = WHOLE_SHEET  # It is relative to the cell that uses the name.
                sheets = self._book.sheets_in(token, place.sheet)
                inputs.regions += ((index, area) for index in sheets)
            elif kind == "function":
                inputs.functions.add(formulas.function_of(token))
                self._follow(inputs, token, token["function"], place, names)
            elif kind == "columns":
                self._add_table(inputs, token["table"], token["columns"], place)
            elif kind in ("name", "area"):
                self._add_name(inputs, token, token[kind], place, names)
            elif token[0].endswith(formulas.BROKEN) and kind != "string":
                inputs.is_broken = True
            elif token[0] == ":":  # A range whose end is worked out, as in A1:INDEX(…).
                inputs.functions.add(":")

    def _add_name(
        self, inputs: Inputs, token: Token, name: str, place: Place, names: set[str]
    ) -> None:
        is_own = name.upper() in ("TRUE", "FALSE") or name.lower().startswith("_xlpm.")
        if not (is_own or self._follow(inputs, token, name, place, names)):
            self._add_table(inputs, name, "", place)

    def _follow(
        self, inputs: Inputs, token: Token, name: str, place: Place, names: set[str]
    ) -> bool:
        """Add what a defined name reads. False if there is no such name."""
        if not self._names:
            return False
        scopes = [*map(str, self._book.sheets_in(token, place.sheet)), None]
        for scope in scopes:
            text = self._names.get((scope, name.casefold()))
            if text is not None:
                key = f"{scope}!{name.casefold()}"
                if key not in names:
                    names.add(key)
                    self._collect(inputs, text, place, names)
                return True
        return False

    def _add_table(self, inputs: Inputs, name: str, columns: str, place: Place) -> None:
        table = self._book.table_for(name, place)
        if table is None:
            inputs.is_unknown = True
            return
        items = formulas.table_items(columns)
        keywords = {item.casefold() for item in items if item.startswith("#")}
        area = table.area if keywords else table.body
        if "#this row" in keywords:
            area = area.with_span("row", place.row, place.row)
        named = [formulas.column_name(item) for item in items if not item.startswith("#")]
        numbers = [number for number in map(table.column_named, named) if number]
        if len(numbers) < len(named):
            inputs.is_unknown = True
        elif numbers:
            area = area.with_span("column", min(numbers), max(numbers))
        inputs.regions.append((table.sheet.index, area))

    def reached(self, start: Iterable[Place], regions: Iterable[Region] = ()) -> set[Place]:
        """The formulas among `start`, and all that read those cells or `regions`, at any remove."""
        waiting = list(start)
        regions = list(regions)
        if not (waiting or regions):
            return set()
        readers = _Readers(self.inputs)
        found = {place for place in waiting if place in self.formulas}
        for place in found:
            regions += self._filled_by(place)
        while waiting or regions:
            if waiting:
                more = readers.take(waiting.pop())
            else:
                more = readers.take_all(regions.pop())
            for place in more:
                if place not in found:
                    found.add(place)
                    waiting.append(place)
                    regions += self._filled_by(place)
        return found

    def _filled_by(self, place: Place) -> list[Region]:
        fills = self.formulas[place].fills
        if fills and fills.size > 1:
            return [(place.sheet, fills)]
        return []


class _Readers:
    """The formulas that read each region. Each is given once.

    A region is kept in the blocks that it touches, of a grid whose blocks are about its size.
    So a cell is looked up in one block of each grid, and not among all regions.
    """

    def __init__(self, inputs: dict[Place, Inputs]) -> None:
        self._readers: dict[Region, list[Place]] = {}
        for place, each in inputs.items():
            for region in each.regions:
                self._readers.setdefault(region, []).append(place)
        self._grids: set[tuple[int, int]] = set()
        self._buckets: dict[_Bucket, list[Region]] = {}
        for region in self._readers:
            sheet, area = region
            if area.size == 1:
                continue
            high = (area.bottom - area.top).bit_length()
            wide = (area.right - area.left).bit_length()
            self._grids.add((high, wide))
            for row in {area.top >> high, area.bottom >> high}:
                for column in {area.left >> wide, area.right >> wide}:
                    self._buckets.setdefault((sheet, high, wide, row, column), []).append(region)

    def take(self, place: Place) -> list[Place]:
        sheet, row, column = place
        found = self._readers.pop((sheet, Area.of_cell(row, column)), [])
        for high, wide in self._grids:
            key = (sheet, high, wide, row >> high, column >> wide)
            others = []
            for region in self._buckets.pop(key, ()):
                if region[1].holds(row, column):
                    found += self._readers.pop(region, ())
                elif region in self._readers:
                    others.append(region)
            if others:
                self._buckets[key] = others
        return found

    def take_all(self, region: Region) -> list[Place]:
        sheet, area = region
        if area.size < len(self._readers):
            return [each for cell in area.cells() for each in self.take(Place(sheet, *cell))]
        touched = [each for each in self._readers if each[0] == sheet and each[1].overlaps(area)]
        return [place for each in touched for place in self._readers.pop(each)]
