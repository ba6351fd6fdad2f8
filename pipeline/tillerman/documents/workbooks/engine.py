"""The spreadsheet engine. It only calculates and formats: no file that we save comes from it."""

import io
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence

from tillerman.documents.tables.sheet import address
from tillerman.documents.workbooks.areas import Place
from tillerman.documents.workbooks.cells import Error, Value

UNKNOWN_NAME = Error("#NAME?")
_SHEET_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_LINK_KIND = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_LINKS = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
_MOST_SHOWN = 50_000
"""The cells that the engine is asked for at once."""
NumberFormat = str | int
"""A format's code, or the number of one that is built in."""


def calculated(data: bytes, places: Iterable[Place], now: float = 0) -> dict[Place, Value]:
    """The values of formulas. One is None if the engine cannot read it, or meets a circle."""
    import betteroffice_xlsx as library

    try:
        book = library.Workbook.open(data)
        summary = book.recalculate(now_serial=now)
    except library.XlsxError:
        return dict.fromkeys(places)
    values: dict[Place, Value] = {}
    for place in places:
        value = book.value(place.sheet, address(place.row, place.column))
        if isinstance(value, float):
            value += 0.0  # Its sum of nothing is -0.
        values[place] = Error(value.code) if isinstance(value, library.CellError) else value
    if summary.cycles or summary.limited:
        answer = book.read_cells({"ranges": []})
        if not answer["ok"] or answer["calculation"]["truncated"]:
            return dict.fromkeys(values)
        sheets = [each["sheetId"] for each in answer["sheets"]]
        for cell in answer["calculation"]["cycleCells"] + answer["calculation"]["limitedCells"]:
            values[Place(sheets.index(cell["sheetId"]), cell["row"] + 1, cell["col"] + 1)] = None
    return values


def lacking(functions: Collection[str]) -> set[str]:
    """Those of these functions that the engine does not have."""
    results = _results([f"{name}()" for name in functions])
    return {name for name, result in zip(functions, results, strict=True) if result == UNKNOWN_NAME}


def can_read(formula: str) -> bool:
    return _results([f"IF(TRUE,1,({formula}))"]) != [None]


def _results(formulas: Sequence[str]) -> list[Value]:
    if not formulas:
        return []
    from xml.sax.saxutils import escape  # It loads urllib and ssl.

    cells = [f"><f>{escape(formula)}</f>" for formula in formulas]
    places = [Place(0, row, 1) for row in range(1, len(formulas) + 1)]
    values = calculated(_column_of(cells, []), places)
    return [values[place] for place in places]


def displayed(numbers: Sequence[tuple[float, NumberFormat]]) -> list[str]:
    """Each number as its format shows it."""
    texts: list[str] = []
    for start in range(0, len(numbers), _MOST_SHOWN):
        texts += _displayed(numbers[start : start + _MOST_SHOWN])
    return texts


def _displayed(numbers: Sequence[tuple[float, NumberFormat]]) -> list[str]:
    import betteroffice_xlsx as library

    formats = list(dict.fromkeys(format for _, format in numbers))
    styles = {format: index for index, format in enumerate(formats)}
    cells = [f' s="{styles[format]}"><v>{number!r}</v>' for number, format in numbers]
    book = library.Workbook.open(_column_of(cells, formats))
    whole = f"A1:A{len(numbers)}"
    answer = book.read_cells(
        {"ranges": [{"sheetId": "sheet:0", "range": {"kind": "a1", "a1": whole}}]}
    )
    if not answer["ok"]:
        return [""] * len(numbers)
    return [row[0]["displayText"] for row in answer["ranges"][0]["cells"]]


def _column_of(cells: Sequence[str], formats: Sequence[NumberFormat]) -> bytes:
    """A workbook of one column. Each cell is what follows the address in its `c` element."""
    from xml.sax.saxutils import quoteattr

    codes = ""
    styles = ""
    for id, format in enumerate(formats, 164):  # Lower numbers are for those built in.
        if isinstance(format, str):
            codes += f'<numFmt numFmtId="{id}" formatCode={quoteattr(format)}/>'
        styles += f'<xf numFmtId="{id if isinstance(format, str) else format}"/>'
    rows = "".join(f'<row r="{n}"><c r="A{n}"{cell}</c></row>' for n, cell in enumerate(cells, 1))
    space = f'xmlns="{_SHEET_NAMESPACE}"'
    sheets = '<sheets><sheet name="S" sheetId="1" r:id="worksheet"/></sheets>'
    lists = f"<numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs>"
    parts = {
        "_rels/.rels": _links({"officeDocument": "xl/workbook.xml"}),
        "xl/_rels/workbook.xml.rels": _links({"worksheet": "sheet.xml", "styles": "styles.xml"}),
        "xl/workbook.xml": f'<workbook {space} xmlns:r="{_LINK_KIND}">{sheets}</workbook>',
        "xl/sheet.xml": f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>",
        "xl/styles.xml": f"<styleSheet {space}>{lists}</styleSheet>",
    }
    return packed({name: text.encode() for name, text in parts.items()})


def _links(targets: dict[str, str]) -> str:
    links = (
        f'<Relationship Id="{kind}" Type="{_LINK_KIND}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f"{_LINKS}{''.join(links)}</Relationships>"


def packed(parts: Mapping[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return file.getvalue()
