"""The stored values of an XLSX or XLSM file, read row by row."""

import re
from dataclasses import replace
from typing import Any

from tillerman.documents.readers.package import Package, attribute
from tillerman.documents.tables.formats import BUILT_IN, stored_cell
from tillerman.documents.tables.formulas import sums_column
from tillerman.documents.tables.sheet import Cell, Filling, Sheet, column_number, text_cell
from tillerman.documents.workbooks.areas import LAST_COLUMN
from tillerman.documents.workbooks.cells import text_in
from tillerman.documents.xml_names import TRUE

_RANGE = re.compile(r"([A-Z]+)(\d+):[A-Z]+(\d+)")


def xlsx_sheets(package: Package) -> list[Sheet]:
    return _Workbook(package).sheets()


class _Workbook:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._root = package.xml(package.main)
        self._is_1904 = self._has_option("workbookPr", "date1904")
        self._formats = self._read_formats()
        self._strings = [
            text_cell(text_in(each))
            for part in package.related(package.main, "sharedStrings").values()
            for each in package.stream(part, "si")
        ]
        self._filling = Filling()
        self._shared_formulas: dict[str, bool] = {}

    def sheets(self) -> list[Sheet]:
        parts = self._package.related(self._package.main, "worksheet")
        sheets = []
        for entry in self._root.iter("{*}sheet"):
            sheet = Sheet(entry.get("name", ""))
            sheet.is_hidden = entry.get("state", "visible") != "visible"
            part = parts.get(attribute(entry, "id"))
            if part:
                self._read_sheet(sheet, part)
            sheets.append(sheet)
        return sheets

    def _has_option(self, tag: str, name: str) -> bool:
        return any(each.get(name) in TRUE for each in self._root.iter(f"{{*}}{tag}"))

    def _read_formats(self) -> list[str]:
        """The number format of each style."""
        part = self._package.part_of(self._package.main, "styles")
        styles = self._package.xml(part)
        codes = dict(BUILT_IN)
        for each in styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[int(each.get("numFmtId"))] = each.get("formatCode", "")
        used = styles.iterfind("{*}cellXfs/{*}xf")
        return [codes.get(int(each.get("numFmtId", 0)), "") for each in used]

    def _read_sheet(self, sheet: Sheet, part: str) -> None:
        merged = []
        row = 0
        for element in self._package.stream(part, "row", "col", "mergeCell"):
            is_hidden = element.get("hidden") in TRUE
            if element.tag.endswith("row"):
                row = int(element.get("r", row + 1))
                if is_hidden:
                    sheet.hidden_rows.add(row)
                self._read_row(sheet, row, element)
            elif element.tag.endswith("mergeCell"):
                found = _RANGE.fullmatch(element.get("ref", ""))
                if found:
                    merged.append((int(found[2]), int(found[3]), column_number(found[1])))
            elif is_hidden:
                last = min(int(element.get("max")), LAST_COLUMN)
                sheet.hidden_columns.update(range(int(element.get("min")), last + 1))
        sheet.merge(merged)

    def _read_row(self, sheet: Sheet, row: int, element: Any) -> None:
        column = 0
        for each in element.iterchildren("{*}c"):
            column = column_number(each.get("r", "").rstrip("0123456789")) or column + 1
            parts = {child.tag.rpartition("}")[2]: child for child in each.iterchildren("{*}*")}
            cell = self._cell(each, parts)
            if "f" in parts:
                is_empty_text = each.get("t") == "str" and "v" in parts
                if cell is None and not is_empty_text:
                    cell = Cell("unsaved")
                if self._sums_column(parts["f"], row, column) and cell:
                    cell = replace(cell, sums_column=True)
            self._filling.put(sheet, row, column, cell)

    def _cell(self, element: Any, parts: dict[str, Any]) -> Cell | None:
        if "is" in parts:
            return text_cell(text_in(parts["is"]))
        if "v" not in parts or not parts["v"].text:
            return None
        saved: str = parts["v"].text
        match element.get("t", "n"):
            case "s":
                return self._strings[int(saved)]
            case "b":
                return Cell("text", "TRUE" if saved in TRUE else "FALSE")
            case "e":
                return Cell("error", saved)
            case "d":
                return Cell("date", saved)
            case "n":
                style = int(element.get("s", 0))
                code = self._formats[style] if style < len(self._formats) else ""
                return stored_cell(float(saved), code, self._is_1904)
        return text_cell(saved)

    def _sums_column(self, formula: Any, row: int, column: int) -> bool:
        """A shared formula is spelled out only in its first cell, and is alike in the others."""
        group = formula.get("si")
        if not formula.text:
            return self._shared_formulas.get(group, False)
        result = sums_column(formula.text, row, column)
        if group is not None:
            self._shared_formulas[group] = result
        return result
