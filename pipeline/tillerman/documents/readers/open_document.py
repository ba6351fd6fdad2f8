"""What the converter drops of ODT, ODS and ODP files."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from tillerman.documents.readers.package import Package, attribute, one_line
from tillerman.documents.readers.reading import EARLIER_WORDING, Reading

_MARGINS = {
    "Header": ("header", "header-left", "header-first"),
    "Footer": ("footer", "footer-left", "footer-first"),
}


def complete(reading: Reading, package: Package) -> None:
    content = package.xml("content.xml")
    if content.find(".//{*}body/{*}text") is not None:
        pages = list(package.xml("styles.xml").iter("{*}master-page"))
        for heading, tags in _MARGINS.items():
            texts = []
            for page, tag in product(pages, tags):
                for part in page.iter(f"{{*}}{tag}"):
                    if attribute(part, "display") != "false":
                        texts.append(_text(part))
            reading.add(heading, *texts)
    comments = filter(None, map(_text, content.iter("{*}annotation")))
    reading.add("Comments", *(f"- {text}" for text in comments))
    if content.find(".//{*}spreadsheet//{*}deletion") is not None:
        reading.left_out.append(EARLIER_WORDING)
    reading.add("Hidden from its owner, but read above", *_hidden_cells(content))
    reading.count(package.pictures(), "picture")
    reading.count(
        sum(name.endswith("/content.xml") for name in package.names()),
        "chart or other object",
        "charts or other objects",
    )


def _hidden_cells(content: Any) -> Iterator[str]:
    hidden = set()
    for properties in content.iter("{*}table-properties"):
        if attribute(properties, "display") == "false":
            hidden.add(attribute(properties.getparent(), "name"))
    for table in content.iterfind(".//{*}spreadsheet/{*}table"):
        title = attribute(table, "name")
        if attribute(table, "style-name") in hidden:
            yield f"- The sheet “{title}”"
            continue
        for tag, what in (("table-row", "rows"), ("table-column", "columns")):
            if any(
                attribute(each, "visibility") in ("collapse", "filter")
                for each in table.iter(f"{{*}}{tag}")
            ):
                yield f"- Some {what} of “{title}”"


def _text(element: Any) -> str:
    for space in element.iter("{*}s", "{*}tab", "{*}line-break"):
        space.text = " "
    return one_line(
        piece for each in element.iter("{*}p", "{*}h") for piece in (*each.itertext(), " ")
    )
