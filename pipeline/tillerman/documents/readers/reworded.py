"""Documents and decks: reworded for the converter, converted, and checked for what it dropped."""

import re
import zipfile
from typing import Any, Literal

from tillerman.documents.readers import open_document, open_xml, safety_net
from tillerman.documents.readers.converter import converted
from tillerman.documents.readers.draft import Draft
from tillerman.documents.readers.mail import ReadPart
from tillerman.documents.readers.open_text.document import drop_comments, prepare_open_document
from tillerman.documents.readers.reading import Reading
from tillerman.documents.readers.slides.deck import is_empty_deck, prepare_deck
from tillerman.documents.readers.word.document import prepare_document
from tillerman.documents.readers.word.numbering import without_bullets
from tillerman.documents.readers.word.saved_pages import Span, joined, saved_pages

_FRAME = "|-: "
_SLIDE_ANCHOR = re.compile(r'^<a id="slide-\d+"></a>\n\n', re.MULTILINE)


def read_reworded(
    archive: zipfile.ZipFile,
    kind: Literal["docx", "pptx", "odt", "odp"],
    revisions: bool,
    read_part: ReadPart,
) -> Reading:
    draft = Draft(archive)
    if kind == "pptx" and is_empty_deck(draft):
        return Reading("(It has no slides.)")
    rest = Reading()
    """All but the converted text."""
    pages = {}
    if kind == "docx":
        pages = saved_pages(draft)
        passages = prepare_document(draft, rest, revisions, read_part)
        open_xml.complete_document(rest, draft)
    elif kind == "pptx":
        passages = prepare_deck(draft, rest)
        open_xml.complete_deck(rest, draft)
    else:
        passages = prepare_open_document(draft, rest, revisions)
        open_document.complete(rest, draft)
        drop_comments(draft)
    reworded = draft.saved()
    net = safety_net.Net(passages)
    numbered = draft.saved()
    draft.release()
    body = Reading(converted(reworded, kind))
    with_numbers = converted(numbered, kind)
    line_pages = []
    if pages:
        plain = draft.filled_in(without_bullets(body.text)).text
        marked = draft.filled_in(without_bullets(with_numbers)).text
        line_pages = _line_pages(plain, marked, net, pages)
    body.add(safety_net.HEADING, *net.missing(with_numbers))
    if rest.text:
        body.text = f"{body.text.rstrip()}\n\n{rest.text}".lstrip("\n")
    reading = draft.filled_in(_SLIDE_ANCHOR.sub("", without_bullets(body.text)))
    reading.left_out = list(dict.fromkeys(rest.left_out))
    reading.hidden = list(dict.fromkeys(rest.hidden))
    reading.line_pages = line_pages
    return reading


def _line_pages(
    text: str, numbered: str, net: safety_net.Net, pages: dict[Any, Span]
) -> list[Span]:
    """The pages of each line of the body. One without text goes with the line before it.

    The numbered copy has the same lines, but for the empty header that a table may be given.
    """
    lines = text.split("\n")
    filled = [at for at, line in enumerate(lines) if line.strip(_FRAME)]
    twins = [line for line in numbered.split("\n") if net.unnumbered(line).strip(_FRAME)]
    if len(filled) != len(twins):
        return []
    twin_of = dict(zip(filled, twins, strict=True))
    spans: list[Span] = []
    end = 0
    for at in range(len(lines)):
        elements = net.elements_in(twin_of.get(at, ""))
        span = joined(pages[each] for each in elements if each in pages)
        if spans and not elements:
            span = spans[-1]
        spans.append(span)
        if elements and span[0]:
            end = len(spans)
    return spans[:end]
