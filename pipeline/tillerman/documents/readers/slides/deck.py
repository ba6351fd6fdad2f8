"""Preparing the slides of a deck, and their notes."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from lxml import etree

from tillerman.documents.readers.draft import A, Draft, P, R
from tillerman.documents.readers.merged_cells import ABOVE, LEFT, explain_arrows
from tillerman.documents.readers.package import one_line
from tillerman.documents.readers.reading import DAMAGED, Reading, Unreadable
from tillerman.documents.readers.safety_net import Passage, drawn_passages, passages_in
from tillerman.documents.readers.slides.headings import NOTES, slide_heading
from tillerman.documents.readers.slides.inheritance import Slide, kind_of, placeholder
from tillerman.documents.readers.slides.looks import is_covered, spell_out_scripts, spell_out_slide
from tillerman.documents.readers.slides.pictures import Pictures
from tillerman.documents.readers.stretches import described
from tillerman.documents.readers.visibility import slide_phrases

_SLIDES = f"{P}sldIdLst/{P}sldId"
_NOT_NOTES = ("sldImg", "sldNum", "hdr", "ftr", "dt")


def is_empty_deck(draft: Draft) -> bool:
    """True for a deck that is whole but has no slides, as a template often is."""
    presentation = draft.xml(draft.main)
    return presentation.tag == f"{P}presentation" and presentation.find(_SLIDES) is None


def prepare_deck(draft: Draft, reading: Reading) -> Iterator[Passage]:
    """Reword the draft, and return the text that the converter should give of it."""
    main = draft.main or "ppt/presentation.xml"
    presentation = draft.xml(main)
    parts = draft.related(main, "slide")
    listed = presentation.iterfind(_SLIDES)
    names = [parts.get(each.get(f"{R}id"), "") for each in listed]
    if any(name and times > 1 for name, times in Counter(names).items()):
        raise Unreadable(DAMAGED)
    hidden = []
    footers = []
    headings = []
    """Those of damaged slides wait for the next that can hold them."""
    backdrop: dict[Any, None] = {}
    pictures = Pictures(draft)
    has_arrows = False
    for count, name in enumerate(names, 1):
        slide = Slide(draft, presentation, name)
        shapes = slide.root.find(f"{P}cSld/{P}spTree")
        heading = slide_heading(count, slide.root.get("show") in ("0", "false"))
        headings.append(draft.stand_in(heading, starts_page=True))
        if shapes is None:
            reading.left_out.append(f"slide {count}, which is damaged")
            continue
        hidden += [(each, count) for each in spell_out_slide(slide, backdrop, pictures)]
        for picture in shapes.iter(f"{P}cNvPr"):
            picture.set("descr", described(picture.get("descr", "")))
        has_arrows |= _split_merged(shapes)
        footers += _take_margins(shapes)
        backdrop |= dict.fromkeys(slide.backdrop())
        shapes[:0] = [_new_shape(each) for each in headings]
        headings.clear()
        _prepare_notes(draft.xml(draft.part_of(name, "notesSlide")))
        for each in draft.related(name, "diagramData", "chart").values():
            spell_out_scripts(draft.xml(each))
    reading.text = "\n\n".join(headings)
    reading.hidden += slide_phrases(hidden)
    reading.add("Footer", *footers)
    reading.add("On the slides' master", *(line for each in backdrop for line in _lines(each)))
    if has_arrows:
        explain_arrows(reading)
    return _passages(draft, names)


def _passages(draft: Draft, names: list[str]) -> Iterator[Passage]:
    done: set[str] = set()
    for count, name in enumerate(names, 1):
        yield from passages_in(draft.xml(name), f"slide {count}")
        yield from drawn_passages(draft, name, f"slide {count}", done)
        yield from passages_in(
            draft.xml(draft.part_of(name, "notesSlide")), f"slide {count}, notes"
        )


def _prepare_notes(notes: Any) -> None:
    """Head a slide's notes, and drop what only their printed page has."""
    for shape in list(notes.iter(f"{P}sp")):
        mark = placeholder(shape)
        if mark is not None and mark.get("type") in _NOT_NOTES:
            shape.getparent().remove(shape)
    spell_out_scripts(notes)
    shapes = notes.find(f"{P}cSld/{P}spTree")
    if shapes is not None and _lines(shapes):
        shapes.insert(0, _new_shape(NOTES))


def _take_margins(shapes: Any) -> list[str]:
    """Remove a slide's footer, date and number, and return the lines of the first two."""
    lines = []
    for shape in list(shapes.iter(f"{P}sp")):
        if kind_of(shape) in ("ftr", "dt", "sldNum"):
            lines += _lines(shape)
            shape.getparent().remove(shape)
    return lines


def _lines(shape: Any) -> list[str]:
    """The paragraphs of a shape that have text other than the slide's number."""
    lines = []
    for paragraph in shape.iter(f"{A}p"):
        runs = (each for each in paragraph if each.get("type") != "slidenum")
        lines.append(
            one_line(" " if each.tag == f"{A}br" else each.findtext(f"{A}t") for each in runs)
        )
    return list(filter(None, lines))


def _split_merged(shapes: Any) -> bool:
    """Give each place that a merged cell spans an arrow. True if there was any."""
    has_arrows = False
    for cell in list(shapes.iter(f"{A}tc")):
        if is_covered(cell):
            body = cell.find(f"{A}txBody")
            if body is None:
                body = etree.SubElement(cell, f"{A}txBody")
            _add_paragraph(body, ABOVE if cell.get("vMerge") in ("1", "true") else LEFT)
            has_arrows = True
        cell.attrib.clear()
    return has_arrows


def _new_shape(text: str) -> Any:
    shape = etree.Element(f"{P}sp")
    _add_paragraph(etree.SubElement(shape, f"{P}txBody"), text)
    return shape


def _add_paragraph(body: Any, text: str) -> None:
    paragraph = etree.SubElement(body, f"{A}p")
    etree.SubElement(etree.SubElement(paragraph, f"{A}pPr"), f"{A}buNone")
    run = etree.SubElement(paragraph, f"{A}r")
    etree.SubElement(run, f"{A}rPr", b="0", i="0")
    etree.SubElement(run, f"{A}t").text = text
