"""A workbook's sheets, tables and names, and the parts that belong to each sheet."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from lxml import etree

from tillerman.documents.editors.parts import Parts
from tillerman.documents.readers.package import attribute
from tillerman.documents.readers.reading import DAMAGED, Unreadable
from tillerman.documents.workbooks import cells, formulas
from tillerman.documents.workbooks.areas import WHOLE_SHEET, Area, Place
from tillerman.documents.workbooks.cells import Value
from tillerman.documents.workbooks.formulas import Token
from tillerman.documents.workbooks.stored_formulas import Formula
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.xml_names import TRUE, local_name, sibling_tag, unescaped

_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


class Table:
    """What Excel calls a table: a named range with a header, and maybe a row of totals."""

    def __init__(self, sheet: Worksheet, root: Any) -> None:
        self.sheet = sheet
        self.root = root
        self.name: str = root.get("displayName") or root.get("name", "")
        self.has_header = root.get("headerRowCount", "1") != "0"
        self.has_totals = root.get("totalsRowCount", "0") != "0"

    @property
    def area(self) -> Area:
        return Area.parse(self.root.get("ref")) or Area.of_cell(1, 1)

    @property
    def body(self) -> Area:
        area = self.area
        return area.with_span("row", area.top + self.has_header, area.bottom - self.has_totals)

    def columns(self) -> dict[int, Any]:
        """The `tableColumn` elements, by the sheet's columns."""
        return dict(enumerate(self.root.iterfind("{*}tableColumns/{*}tableColumn"), self.area.left))

    def column_named(self, name: str) -> int | None:
        for number, each in self.columns().items():
            if unescaped(each.get("name", "")).casefold() == name.casefold():
                return number
        return None


class Book:
    def __init__(self, data: bytes) -> None:
        self.parts = Parts(data)
        self.main = self.parts.main
        if self.main not in self.parts:
            raise Unreadable(DAMAGED)
        self.root = self.parts.xml(self.main)
        self.entries: list[Any] = list(self.root.iterfind("{*}sheets/{*}sheet"))
        """The `sheet` elements in order, those of sheets that are only a chart included."""
        self.sheets: dict[int, Worksheet] = {}
        """The sheets that have cells, by position."""
        self.tables: list[Table] = []
        grids = self.parts.related(self.main, "worksheet")
        for index, entry in enumerate(self.entries):
            part = grids.get(attribute(entry, "id"), "")
            if part in self.parts:
                sheet = Worksheet(index, entry.get("name", ""), part, self.parts.read(part))
                self.sheets[index] = sheet
                self.tables += (Table(sheet, root) for root in self.roots(part, "table"))

    def index_of(self, name: str) -> int | None:
        """The position of a sheet. Names are the same whatever their letter case."""
        for index, entry in enumerate(self.entries):
            if entry.get("name", "").casefold() == name.casefold():
                return index
        return None

    def sheets_in(self, token: Token, own: int | None) -> range:
        """The sheets that a reference in a formula of the sheet `own` is to."""
        if not token["prefix"]:
            return range(0) if own is None else range(own, own + 1)
        indexes = [self.index_of(name) for name in formulas.sheets_of(token)]
        known = [index for index in indexes if index is not None]
        if len(known) < len(indexes):
            return range(0)
        return range(min(known), max(known) + 1)

    def table_named(self, name: str) -> Table | None:
        return next((each for each in self.tables if each.name.casefold() == name.casefold()), None)

    def table_for(self, name: str, place: Place) -> Table | None:
        """The table that a formula in this place names. Without a name, it is the one around it."""
        if name or place.sheet not in self.sheets:
            return self.table_named(name)
        around = self.tables_of(self.sheets[place.sheet], Area.of_cell(place.row, place.column))
        return next(iter(around), None)

    def tables_of(self, sheet: Worksheet, area: Area = WHOLE_SHEET) -> list[Table]:
        return [each for each in self.tables if each.sheet is sheet and each.area.overlaps(area)]

    def names(self) -> list[Any]:
        return list(self.root.iterfind("{*}definedNames/{*}definedName"))

    def roots(self, source: str, *kinds: str) -> list[Any]:
        """The XML of the parts of these kinds that a part refers to."""
        names = self.parts.related(source, *kinds).values()
        return [self.parts.xml(name) for name in names if name in self.parts]

    def drawings(self) -> Iterator[tuple[int, str]]:
        """Each sheet's position with the part that holds its charts, pictures and shapes."""
        parts = self.parts.related(self.main, "worksheet", "chartsheet")
        for index, entry in enumerate(self.entries):
            part = parts.get(attribute(entry, "id"))
            if part:
                for drawing in self.parts.related(part, "drawing").values():
                    yield index, drawing

    def charts(self) -> list[Any]:
        kinds = ("chart", "chartEx")
        return [root for _, drawing in self.drawings() for root in self.roots(drawing, *kinds)]

    def pivots(self, sheet: Worksheet) -> list[tuple[str, Any]]:
        """The name and the `location` element of each pivot table on a sheet."""
        roots = self.roots(sheet.part, "pivotTable")
        return [(root.get("name", ""), root.find("{*}location")) for root in roots]

    @cached_property
    def strings(self) -> list[str]:
        names = self.parts.related(self.main, "sharedStrings").values()
        parts = [name for name in names if name in self.parts]
        return [cells.text_in(item) for name in parts for item in self.parts.stream(name, "si")]

    def value_in(self, cell: Any) -> Value:
        if cell is None:
            return None
        return self.value_of(*cells.saved_in(cell))

    def value_of(self, kind: str, text: str | None) -> Value:
        return cells.value_of(kind, text, self.strings if kind == "s" else ())

    def formulas(self) -> dict[Place, Formula]:
        return {
            Place(index, each.row, each.column): each
            for index, sheet in self.sheets.items()
            for each in sheet.formulas()
        }

    def has_option(self, tag: str, name: str) -> bool:
        return any(each.get(name) in TRUE for each in self.root.iterchildren(f"{{*}}{tag}"))

    @property
    def is_1904(self) -> bool:
        return self.has_option("workbookPr", "date1904")

    @property
    def asks_for_calculation(self) -> bool:
        return self.has_option("calcPr", "fullCalcOnLoad")

    def ask_for_calculation(self) -> None:
        """Have Excel calculate every formula when it next opens the file."""
        options = self.root.find("{*}calcPr")
        if options is None:
            options = etree.Element(sibling_tag(self.root, "calcPr"))
            earlier = [each for each in self.root if local_name(each) in _BEFORE_CALCULATION]
            earlier[-1].addnext(options)
        if options.get("fullCalcOnLoad") not in TRUE:
            options.set("fullCalcOnLoad", "1")

    def forget_calculation_order(self) -> None:
        """Remove Excel's list of formula cells. It rebuilds the list, but rejects a wrong one."""
        self.parts.remove(self.main, "calcChain")

    def saved(self, compresses: bool = True) -> bytes:
        for sheet in self.sheets.values():
            if sheet.is_changed:
                self.parts.write(sheet.part, sheet.saved())
        return self.parts.saved(compresses)
