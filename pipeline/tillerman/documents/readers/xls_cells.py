"""The stored values of an XLS file. Its formulas cannot be read, only their results."""

import io
from typing import Any

import xlrd

from tillerman.documents.tables.formats import BUILT_IN, stored_cell
from tillerman.documents.tables.sheet import Cell, Filling, Sheet, text_cell


def xls_sheets(data: bytes) -> list[Sheet]:
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    codes = {key: each.format_str or "" for key, each in book.format_map.items()}
    codes = BUILT_IN | {key: code for key, code in codes.items() if code}
    formats = [codes.get(style.format_key, "") for style in book.xf_list]
    filling = Filling()
    return [_sheet(source, formats, bool(book.datemode), filling) for source in book.sheets()]


def _sheet(source: Any, formats: list[str], is_1904: bool, filling: Filling) -> Sheet:
    sheet = Sheet(source.name, is_hidden=bool(source.visibility))
    sheet.hidden_rows = {at + 1 for at, row in source.rowinfo_map.items() if row.hidden}
    sheet.hidden_columns = {at + 1 for at, column in source.colinfo_map.items() if column.hidden}
    empty_results = 0
    for row, cells in enumerate(source.get_rows(), 1):
        for column, cell in enumerate(cells, 1):
            if cell.ctype == xlrd.XL_CELL_TEXT and not cell.value:
                empty_results += 1
            filling.put(sheet, row, column, _cell(cell, formats, is_1904))
    sheet.merge((top + 1, bottom, left + 1) for top, bottom, left, _ in source.merged_cells)
    if empty_results:
        sheet.notes.append(
            f"Cells that may be formulas with no saved value count as empty: {empty_results:,}."
        )
    return sheet


def _cell(cell: Any, formats: list[str], is_1904: bool) -> Cell | None:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
            return stored_cell(cell.value, formats[cell.xf_index], is_1904)
        case xlrd.XL_CELL_BOOLEAN:
            return Cell("text", "TRUE" if cell.value else "FALSE")
        case xlrd.XL_CELL_ERROR:
            return Cell("error", xlrd.error_text_from_code.get(cell.value, "#ERROR"))
    return text_cell(cell.value)
