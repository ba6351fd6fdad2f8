"""Preparing the text of an ODT file, or the slides of an ODP file."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from tillerman.documents.readers.draft import Draft, remove
from tillerman.documents.readers.open_text.forms import write_states
from tillerman.documents.readers.open_text.looks import Looks
from tillerman.documents.readers.open_text.markup import (
    DRAW,
    OFFICE,
    PARAGRAPHS,
    SHOW,
    STYLE,
    SVG,
    TEXT,
    pieces_of,
)
from tillerman.documents.readers.open_text.revisions import settle_changes
from tillerman.documents.readers.reading import Reading
from tillerman.documents.readers.safety_net import Passage
from tillerman.documents.readers.slides.headings import NOTES, slide_heading
from tillerman.documents.readers.stretches import described
from tillerman.documents.readers.visibility import WHITE, joined, phrases, slide_phrases

_MARGINS = ("footer", "header", "date-time", "page-number")


def prepare_open_document(draft: Draft, reading: Reading, shows_changes: bool) -> Iterator[Passage]:
    """Reword the draft, and return the text that the converter should give of it."""
    content = draft.xml("content.xml")
    shared = draft.xml("styles.xml")
    settle_changes(content, reading, shows_changes)
    write_states(content)
    for description in content.iter(f"{SVG}title", f"{SVG}desc"):
        description.text = described(description.text or "")
    looks = Looks(content, shared)
    of_masters = Looks(shared, shared)
    slides = content.findall(f"{OFFICE}body/{OFFICE}presentation/{DRAW}page")
    if not slides:
        behind = joined(looks.paper or (WHITE,), of_masters.floating(shared))
        behind = joined(behind, looks.floating(content))
        reading.hidden += phrases(
            looks.spell_out(content, behind) + of_masters.spell_out(shared, behind)
        )
        return _passages(draft, {"": content})
    masters = {}
    for each in shared.iter(f"{STYLE}master-page"):
        masters[each.get(f"{STYLE}name")] = (of_masters.fill(each), of_masters.floating(each))
    hidden = []
    for count, slide in enumerate(slides, 1):
        background, floating = masters.get(slide.get(f"{DRAW}master-page-name"), ((), ()))
        behind = joined(looks.fill(slide) or background or (WHITE,), floating)
        behind = joined(behind, looks.floating(slide))
        hidden += [(each, count) for each in looks.spell_out(slide, behind)]
        is_skipped = looks.settings(slide).get(f"{SHOW}visibility") == "hidden"
        _head(slide, draft.stand_in(slide_heading(count, is_skipped), starts_page=True))
    reading.hidden += slide_phrases(hidden)
    reading.add("Footer", *(each.text for each in content.iter(f"{SHOW}footer-decl")))
    return _passages(draft, {f"slide {count}": each for count, each in enumerate(slides, 1)})


def drop_comments(draft: Draft) -> None:
    """Remove the comments, which the converter would mix into the text with their dates."""
    for comment in list(draft.xml("content.xml").iter("{*}annotation")):
        remove(comment)


def _head(slide: Any, heading: str) -> None:
    """Start a slide with a page that has only its heading, since a title would come first."""
    page = etree.Element(f"{DRAW}page")
    page.append(_new_frame(heading))
    slide.addprevious(page)
    for notes in slide.iterchildren(f"{SHOW}notes"):
        for frame in list(notes):
            if frame.get(f"{SHOW}class") in _MARGINS:
                notes.remove(frame)
        if any(text.strip() for text in notes.itertext()):
            notes.insert(0, _new_frame(NOTES))


def _new_frame(text: str) -> Any:
    frame = etree.Element(f"{DRAW}frame")
    etree.SubElement(etree.SubElement(frame, f"{DRAW}text-box"), f"{TEXT}p").text = text
    return frame


def _passages(draft: Draft, places: dict[str, Any]) -> Iterator[Passage]:
    for place, root in places.items():
        for paragraph in root.iter(*PARAGRAPHS):
            frame = next(paragraph.iterancestors(f"{DRAW}frame"), paragraph)
            if frame.get(f"{SHOW}class") != "page-number":
                yield Passage(place, list(pieces_of(paragraph)))
    for name in draft.names():
        if name.endswith("/content.xml"):
            for title in draft.xml(name).iter("{*}title"):
                for paragraph in title.iter(*PARAGRAPHS):
                    yield Passage("chart", list(pieces_of(paragraph)))
