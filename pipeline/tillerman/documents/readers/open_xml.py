"""What the converter drops of DOCX and PPTX files."""

import re
from collections.abc import Iterator
from typing import Any

from tillerman.documents.readers.package import Package, attribute, one_line
from tillerman.documents.readers.reading import Reading
from tillerman.documents.xml_names import local_name

_LONGEST_ANCHOR = 120
_OTHER_PARTS = {
    "chart": re.compile(r"/charts/chart(ex)?\d*\.xml$"),
    "diagram": re.compile(r"/diagrams/data\d*\.xml$"),
    "embedded file": re.compile(r"/embeddings/(?!microsoft_excel_)[^/]+$"),
}


def count_unread(reading: Reading, package: Package) -> None:
    reading.count(package.pictures(), "picture")
    for what, pattern in _OTHER_PARTS.items():
        reading.count(sum(bool(pattern.search(name)) for name in package.names()), what)


def complete_document(reading: Reading, package: Package) -> None:
    main = package.main
    for kind in ("header", "footer"):
        texts = (_text(package.xml(name)) for name in package.related(main, kind).values())
        reading.add(kind.title(), *texts)
    for name in package.related(main, "comments").values():
        anchors = _anchors(package.xml(main))
        comments = []
        for each in package.xml(name).iter("{*}comment"):
            subject = anchors.get(attribute(each, "id"), "")
            comments.append(_comment(attribute(each, "author"), subject, _text(each)))
        reading.add("Comments", *comments)
    count_unread(reading, package)


def _anchors(body: Any) -> dict[str, str]:
    """The text that each comment is about."""
    found: dict[str, str] = {}
    open_ones: set[str] = set()
    for each in body.iter("{*}commentRangeStart", "{*}commentRangeEnd", "{*}t"):
        if each.tag.endswith("}t"):
            if not each.text:
                continue
            for id in list(open_ones):
                found[id] = found.get(id, "") + each.text[:_LONGEST_ANCHOR]
                if len(found[id]) >= _LONGEST_ANCHOR:
                    open_ones.discard(id)
        elif each.tag.endswith("Start"):
            open_ones.add(attribute(each, "id"))
        else:
            open_ones.discard(attribute(each, "id"))
    return {id: f"“{one_line([text])[:_LONGEST_ANCHOR]}”" for id, text in found.items()}


def complete_deck(reading: Reading, package: Package) -> None:
    main = package.main
    parts = package.related(main, "slide")
    comments = list[str]()
    for number, slide in enumerate(package.xml(main).iter("{*}sldId"), 1):
        part = next((parts[id] for id in slide.attrib.values() if id in parts), "")
        for name in package.related(part, "comments").values():
            texts = map(_text, package.xml(name).iter("{*}cm"))
            comments += (_comment("", f"slide {number}", text) for text in texts)
    reading.add("Comments", *comments)
    count_unread(reading, package)


def _comment(author: str, subject: str, text: str) -> str:
    about = " ".join(filter(None, (author, subject and f"on {subject}")))
    if about:
        return f"- {about}: {text}"
    return f"- {text}"


def _text(element: Any) -> str:
    def pieces(parent: Any) -> Iterator[str | None]:
        for each in parent.iterchildren("{*}*"):
            tag = local_name(each)
            if tag in ("t", "text") and not len(each):
                yield each.text
            elif tag not in ("Fallback", "moveFrom", "rPh"):  # These repeat other text.
                yield from pieces(each)
                if tag in ("p", "tab", "br"):
                    yield " "

    return one_line(pieces(element))
