"""What a sheet holds besides its cells, as lines of text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tillerman.core.listing import first_few
from tillerman.documents.readers.package import attribute, one_line
from tillerman.documents.workbooks import cells
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.rewriting import covered_by
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.xml_names import TRUE, local_name, unescaped

MOST_LISTED = 200
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-F]{2}[-+0-9A-F]{4}|[0-9]+|(.))', re.DOTALL)
_HEADER_FIELDS = {
    **dict.fromkeys("LCR", " "),
    "&": "&",
    "P": "(page number)",
    "N": "(number of pages)",
    "D": "(date)",
    "T": "(time)",
    "F": "(file name)",
    "Z": "(folder)",
    "A": "(sheet name)",
}
"""The other codes set a font, and stand for no text."""


def sections(book: Book, index: int, with_formulas: bool) -> list[str]:
    """The headed lists for one sheet. `with_formulas` adds what only an editor needs."""
    found: dict[str, Iterable[str]] = {}
    sheet = book.sheets.get(index)
    if sheet:
        found["Merged cells"] = [some(each.get("ref") for each in sheet.root.iter("{*}mergeCell"))]
        found["Tables"] = _tables(book, sheet)
        found["Notes on cells"] = _notes(book, sheet)
        found["Links"] = _links(book, sheet)
        found["Page header"] = _margins(sheet, "Header")
        found["Page footer"] = _margins(sheet, "Footer")
        if with_formulas:
            found["Drop-down lists"] = _drop_downs(sheet)
        if with_formulas and sheet.is_protected:
            found["Protection"] = ["Only unlocked cells can be changed."]
    drawings = [part for sheet_index, part in book.drawings() if sheet_index == index]
    shapes = [each for part in drawings for each in book.parts.xml(part).iter("{*}txBody")]
    found["Text boxes"] = (f"- {text}" for text in map(_drawn_text, shapes) if text)
    found["Charts"] = (_chart(each) for part in drawings for each in book.roots(part, "chart"))
    lists = {title: list(dict.fromkeys(filter(None, lines))) for title, lines in found.items()}
    return ["\n".join([f"[{title}]", *lines]) for title, lines in lists.items() if lines]


def names(book: Book) -> list[str]:
    shown = [each for each in book.names() if each.get("hidden") not in TRUE]
    return [f"- {each.get('name').removeprefix('_xlnm.')}: ={each.text}" for each in shown]


def some(items: Iterable[str]) -> str:
    return first_few(list(items), MOST_LISTED)


def _tables(book: Book, sheet: Worksheet) -> Iterator[str]:
    for table in book.tables_of(sheet):
        totals = ", with totals in its last row" if table.has_totals else ""
        yield f"- {table.name}: {table.area}{totals}"
    for name, location in book.pivots(sheet):
        yield f"- {name}: {location.get('ref')}, a pivot table"


def _notes(book: Book, sheet: Worksheet) -> Iterator[str]:
    """A thread also has a note, which only repeats it for older programs."""
    threaded = set()
    for root in book.roots(sheet.part, "threadedComment"):
        for each in root.iter("{*}threadedComment"):
            threaded.add(each.get("ref"))
            yield f"- {sheet.name}, {each.get('ref')}: {one_line([each.findtext('{*}text')])}"
    for root in book.roots(sheet.part, "comments"):
        for each in root.iter("{*}comment"):
            if each.get("ref") not in threaded:
                text = one_line(map(cells.text_in, each.iterchildren("{*}text")))
                yield f"- {sheet.name}, {each.get('ref')}: {text}"


def _links(book: Book, sheet: Worksheet) -> Iterator[str]:
    targets = book.parts.addresses(sheet.part)
    for each in sheet.root.iter("{*}hyperlink"):
        target = targets.get(attribute(each, "id"))
        if target:
            yield f"- {each.get('ref')}: {one_line([target])}"


def _margins(sheet: Worksheet, kind: str) -> Iterator[str]:
    for each in sheet.root.iterfind("{*}headerFooter/{*}*"):
        if local_name(each).endswith(kind):
            text = unescaped(each.text or "")
            yield one_line([_HEADER_CODE.sub(lambda found: _HEADER_FIELDS.get(found[1], ""), text)])


def _drop_downs(sheet: Worksheet) -> Iterator[str]:
    for each in sheet.root.iter("{*}dataValidation"):
        choices = each.find("{*}formula1")
        if each.get("type") == "list" and choices is not None:
            yield f"- {some(map(str, covered_by(each)))}: {one_line(choices.itertext())}"


def _drawn_text(body: Any) -> str:
    paragraphs = ("".join(each.itertext("{*}t", with_tail=False)) for each in body.iter("{*}p"))
    return one_line([" ".join(paragraphs)])


def _chart(chart: Any) -> str:
    title = " ".join(map(_drawn_text, chart.iterfind("{*}chart/{*}title//{*}rich")))
    ranges = dict.fromkeys(each.text for each in chart.iter("{*}f") if each.text)
    return f"- {title or 'A chart'}, of {some(ranges) or 'values of its own'}"
