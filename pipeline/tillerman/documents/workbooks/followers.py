"""The copies of cells' values that charts and pivot tables keep."""

from typing import Any

from lxml import etree

from tillerman.documents.editors.parts import local_name, sibling_tag
from tillerman.documents.workbooks import cells, formulas
from tillerman.documents.workbooks.areas import Place
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.dependencies import Dependencies, Region
from tillerman.documents.workbooks.trail import Trail

_MOST_POINTS = 100_000
PIVOTS = (
    "A pivot table rests on changed cells. It shows its old figures until Excel opens the file."
)


def refresh(book: Book, graph: Dependencies, trail: Trail) -> None:
    """Bring charts up to date, and have Excel do so for pivot tables."""
    for chart in book.charts():
        for cache in chart.iter("{*}numCache", "{*}strCache"):
            regions = _regions(graph, cache.getparent().findtext("{*}f") or "")
            if any(trail.touches(*region) for region in regions):
                _fill(book, cache, regions)
    for cache in book.pivot_caches():
        for source in cache.iter("{*}worksheetSource"):
            text = source.get("name") or formulas.qualified(
                source.get("sheet", ""), source.get("ref", "")
            )
            if any(trail.touches(*region) for region in _regions(graph, text)):
                cache.set("refreshOnLoad", "1")
                trail.note(PIVOTS)


def _regions(graph: Dependencies, text: str) -> list[Region]:
    return graph.inputs_of(text, Place(0, 1, 1)).regions if text else []


def _fill(book: Book, cache: Any, regions: list[Region]) -> None:
    """Copy the cells' values. A series that is not plain lines of cells is left to Excel."""
    is_plain = all(area.top == area.bottom or area.left == area.right for _, area in regions)
    size = sum(area.size for _, area in regions)
    if not is_plain or size > _MOST_POINTS or any(index not in book.sheets for index, _ in regions):
        return
    values: list[cells.Value] = []
    for index, area in regions:
        for number in range(area.top, area.bottom + 1):
            row = book.sheets[index].row(number)
            values += (
                book.value_in(row.cells.get(each)) for each in range(area.left, area.right + 1)
            )
    old = {int(each.get("idx")): each for each in cache.findall("{*}pt")}
    counter = cache.find("{*}ptCount")
    if counter is None or (size > 1 and local_name(cache.getparent().getparent()) == "tx"):
        return
    counter.set("val", str(size))
    for each in old.values():
        cache.remove(each)
    takes_text = local_name(cache) == "strCache"
    for at, value in reversed(list(enumerate(values))):
        if isinstance(value, float) or (takes_text and value is not None):
            point = etree.Element(sibling_tag(cache, "pt"), idx=str(at))
            text = (
                repr(value).removesuffix(".0") if isinstance(value, float) else cells.spelled(value)
            )
            etree.SubElement(point, sibling_tag(cache, "v")).text = cells.escaped(text)
            counter.addnext(point)
