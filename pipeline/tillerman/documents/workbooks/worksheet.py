"""One sheet's XML. Its rows stay bytes until they are needed, since there may be a million."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lxml import etree

from tillerman.documents.editors.parts import parsed, serialised
from tillerman.documents.tables.sheet import address, column_number
from tillerman.documents.workbooks import formulas
from tillerman.documents.workbooks.areas import Area, areas_in
from tillerman.documents.workbooks.cells import formula_in
from tillerman.documents.workbooks.stored_formulas import Formula, from_bytes, from_cells, spell_out
from tillerman.documents.xml_names import TRUE, sibling_tag

_DATA_START = re.compile(rb"<((?:[\w.-]+:)?)sheetData\b[^>]*?(/?)>")
_ROW_NUMBER = re.compile(rb"""[^>]*?\sr\s*=\s*["']([0-9]+)""")
_NOT_PLAIN = (b"<!--", b"<![CDATA[")
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["'](?!utf-8)""", re.IGNORECASE)


class Row:
    """A parsed row, in which each cell has its address."""

    def __init__(self, number: int, element: Any) -> None:
        self.number = number
        self.element = element
        self.cells: dict[int, Any] = {}
        column = 0
        for cell in element.iterchildren("{*}c"):
            given = cell.get("r")
            if given:
                column = column_number(given.rstrip("0123456789").upper())
            else:
                column += 1
                cell.set("r", address(number, column))
            self.cells[column] = cell

    @property
    def is_hidden(self) -> bool:
        return self.element.get("hidden") in TRUE

    @property
    def style(self) -> str | None:
        """The style of the cells that the row does not have, if the row gives one."""
        if self.element.get("customFormat") in TRUE:
            return str(self.element.get("s", "0"))
        return None

    def add(self, column: int, style: str | None) -> Any:
        cell = etree.Element(sibling_tag(self.element, "c"), r=address(self.number, column))
        if style and style != "0":
            cell.set("s", style)
        self.element.insert(sum(each < column for each in self.cells), cell)
        self.element.attrib.pop("spans", None)
        self.cells[column] = cell
        return cell


class Worksheet:
    def __init__(self, index: int, name: str, part: str, data: bytes) -> None:
        self.index = index
        self.name = name
        self.part = part
        if not _is_plain(data):
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True)
            data = serialised(etree.fromstring(data, parser))
        start = _DATA_START.search(data)
        if start is None:
            raise ValueError(f"{part} has no cells")
        self._prefix = start[1]
        end = start.end()
        if not start[2]:
            end = data.rindex(b"</%bsheetData" % self._prefix)
        self.root = parsed(data[: start.end()] + data[end:])
        """All but the rows."""
        self._as_parsed = serialised(self.root)
        self._rows = self._split(data, start.end(), end)
        self._has_changed_rows = False
        self._formula_start = re.compile(rb"<%bf[\s/>]" % re.escape(self._prefix))
        self._formulas: list[Formula] | None = None
        holder = etree.Element("rows", nsmap=self.root.find("{*}sheetData").nsmap)
        self._holder: bytes = etree.tostring(holder, encoding="UTF-8").removesuffix(b"/>") + b">"

    def _split(self, data: bytes, start: int, end: int) -> dict[int, bytes]:
        pattern = re.compile(rb"<%brow[\s/>]" % re.escape(self._prefix))
        starts = [found.start() for found in pattern.finditer(data, start, end)]
        rows: dict[int, bytes] = {}
        number = 0
        for first, last in zip(starts, [*starts[1:], end], strict=False):
            text = data[first:last]
            given = _ROW_NUMBER.match(text)
            if given:
                number = int(given[1])
            else:
                number += 1
                text = text.replace(b"row", b'row r="%d"' % number, 1)
            if number in rows:
                raise ValueError(f"{self.part} has row {number} twice")
            rows[number] = text
        return rows

    def numbers(self) -> list[int]:
        """The numbers of the rows that the file has, in order."""
        return sorted(self._rows)

    def cell_count(self, number: int) -> int:
        return self._rows[number].count(b"<%bc " % self._prefix)

    def row(self, number: int) -> Row:
        """A copy of a row, which is empty if the file lacks it."""
        text = self._rows.get(number) or b'<%brow r="%d"/>' % (self._prefix, number)
        return Row(number, parsed(self._holder + text + b"</rows>")[0])

    @contextmanager
    def editing(self, number: int) -> Iterator[Row]:
        row = self.row(number)
        yield row
        self._rows[number] = self.spelled(row)
        self._has_changed_rows = True
        self._formulas = None

    def spelled(self, row: Row) -> bytes:
        whole: bytes = etree.tostring(row.element.getparent(), encoding="UTF-8")
        return whole[whole.index(b">") + 1 : -len(b"</rows>")]

    def cell(self, row: Row, column: int) -> Any:
        """A cell of the row. One that is added has the format that it showed while empty."""
        if column in row.cells:
            return row.cells[column]
        style = row.style
        columns = self.column(column)
        if style is None and columns is not None:
            style = columns.get("style")
        return row.add(column, style)

    def column(self, number: int) -> Any:
        """The `col` element that covers a column, or None."""
        for each in self.root.iterfind("{*}cols/{*}col"):
            if int(each.get("min")) <= number <= int(each.get("max")):
                return each
        return None

    def include(self, area: Area) -> None:
        """Widen the declared extent to hold an area. Some programs read nothing outside it."""
        for dimension in self.root.iterchildren("{*}dimension"):
            for old in areas_in(dimension.get("ref", "")):
                if old.joined(area) != old:
                    dimension.set("ref", str(old.joined(area)))

    def rearrange(self, move: Callable[[Row], int | None], first: int) -> None:
        """Pass each row from `first` on to `move`, for its new number. None drops it."""
        moved = {number: text for number, text in self._rows.items() if number < first}
        for number in self.numbers():
            if number >= first:
                row = self.row(number)
                del self._rows[number]
                new = move(row)
                if new is not None:
                    moved[new] = self.spelled(row)
        self._rows = moved
        self._has_changed_rows = True
        self._formulas = None

    def numbers_with(self, pattern: re.Pattern[bytes]) -> list[int]:
        """The rows whose XML has a match. This is much quicker than parsing them."""
        return sorted(number for number, text in self._rows.items() if pattern.search(text))

    def formula_rows(self) -> list[int]:
        return self.numbers_with(self._formula_start)

    def formulas(self) -> list[Formula]:
        if self._formulas is None:
            self._formulas = self.formulas_in(self.formula_rows())
        return self._formulas

    def formulas_in(self, numbers: Collection[int]) -> list[Formula]:
        """The formulas of these rows. A shared one has no text without its first cell."""
        found: list[Formula] = []
        for number in numbers:
            stored = self._rows.get(number, b"")
            quick = from_bytes(number, stored)
            if len(quick) == len(self._formula_start.findall(stored)):
                found += quick
            else:
                found += from_cells(number, self.row(number).cells)
        firsts = {each.group: each for each in found if each.group and each.text}
        for at, each in enumerate(found):
            if not each.text and each.group in firsts:
                first = firsts[each.group]
                text = formulas.copied(first.text, each.row - first.row, each.column - first.column)
                found[at] = each._replace(text=text)
        return found

    def respell(self, texts: Mapping[Formula, str]) -> None:
        """Give formulas new texts. Those that shared a text with one of them get their own."""
        groups = {each.group for each in texts} - {None}
        sharing = {each: each.text for each in self.formulas() if each.group in groups}
        by_row: dict[int, dict[int, str]] = {}
        for formula, text in {**sharing, **texts}.items():
            by_row.setdefault(formula.row, {})[formula.column] = text
        for number, columns in by_row.items():
            with self.editing(number) as row:
                for column, text in columns.items():
                    spell_out(formula_in(row.cells[column]), text)

    @property
    def is_protected(self) -> bool:
        return any(each.get("sheet") in TRUE for each in self.root.iter("{*}sheetProtection"))

    @property
    def is_changed(self) -> bool:
        return self._has_changed_rows or serialised(self.root) != self._as_parsed

    def saved(self) -> bytes:
        return self.with_rows([self._rows[number] for number in self.numbers()])

    def text_of(self, number: int) -> bytes:
        return self._rows[number]

    def with_rows(self, rows: list[bytes]) -> bytes:
        """The sheet's XML, with these rows for its own."""
        data = self.root.find("{*}sheetData")
        text = data.text
        data.text = ""  # So that it has an end tag.
        whole = serialised(self.root)
        data.text = text
        end = whole.index(b"</%bsheetData>" % self._prefix)
        return b"".join([whole[:end], *rows, whole[end:]])


def _is_plain(data: bytes) -> bool:
    """True if the XML is UTF-8, and every "<" in it starts a tag."""
    is_utf_8 = b"\0" not in data[:4] and not _DECLARED.search(data, 0, 200)
    return is_utf_8 and not any(each in data for each in _NOT_PLAIN)
