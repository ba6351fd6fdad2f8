"""What differs between two versions of a Word document."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tillerman.documents.comparing.census import lost_and_gained
from tillerman.documents.comparing.differences import Differences, Item, parts_below
from tillerman.documents.comparing.forms import Forms
from tillerman.documents.comparing.paragraphs import Position, Story
from tillerman.documents.comparing.room import Room
from tillerman.documents.comparing.text_changes import TextChanges
from tillerman.documents.comparing.version import Version
from tillerman.documents.comparison import Comparison, Place
from tillerman.documents.readers.package import attribute

_PLACES: tuple[Place, ...] = ("body", "header", "footer", "footnote", "endnote", "comment")
_PAGES = {"default": "", "first": "the first page", "even": "even pages"}
_BODY_LEVEL = "9"
_TOLD_AS_TEXT = ("p", "headerReference", "footerReference")


def compare_documents(old: Version, new: Version, differences: Differences) -> Comparison:
    """Compare the paragraphs, and add all else to `differences`."""
    found = Comparison("document", *lost_and_gained(old, new))
    room = Room()
    changes = TextChanges(differences, room)
    for place in _PLACES:
        before = list(_stories(old, place))
        after = list(_stories(new, place))
        changes.compare(
            [paragraph for story in before for paragraph in story.paragraphs],
            [paragraph for story in after for paragraph in story.paragraphs],
        )
        differences.compare(
            [item for story in before for item in story.items],
            [item for story in after for item in story.items],
        )
    differences.compare(_background(old), _background(new))
    differences.compare_parts(_other_parts(old), _other_parts(new))
    paragraphs = tuple(changes.found)
    return replace(found, paragraphs=paragraphs, paragraph_count=changes.count, is_cut=room.is_cut)


def _other_parts(version: Version) -> dict[Forms, str]:
    parts = parts_below(version, "", without=())
    return {forms: kind for forms, kind in parts.items() if kind != "comments"}


def _background(version: Version) -> list[Item]:
    forms = Forms(version, version.main)
    found = version.xml(version.main).iterfind("{*}background")
    return [Item(forms.of(each), "background") for each in found]


def _stories(version: Version, place: Place) -> Iterator[Story]:
    if place == "body":
        forms = Forms(version, version.main, _TOLD_AS_TEXT)
        for body in version.xml(version.main).iterfind("{*}body"):
            story = Story(body, forms, Position(place))
            _note_headings(story, _heading_styles(version))
            yield story
    elif place in ("header", "footer"):
        yield from _margins(version, place)
    elif place == "comment":
        yield from _comments(version)
    else:
        yield from _notes(version, place)


def _heading_styles(version: Version) -> set[str]:
    """A file has the English names of Word's own styles, whatever its language."""
    styles = version.xml(version.part_of(version.main, "styles"))
    found = set()
    for style in styles.iterfind("{*}style"):
        names = [attribute(each, "val").lower() for each in style.iterfind("{*}name")]
        if _has_outline_level(style) or any(name.startswith("heading ") for name in names):
            found.add(attribute(style, "styleId"))
    return found


def _has_outline_level(element: Any) -> bool:
    levels = element.iterfind("{*}pPr/{*}outlineLvl")
    return any(attribute(each, "val") != _BODY_LEVEL for each in levels)


def _note_headings(story: Story, styles: set[str]) -> None:
    heading = ""
    for paragraph in story.paragraphs:
        style = paragraph.element.find("{*}pPr/{*}pStyle")
        has_style = style is not None and attribute(style, "val") in styles
        if not (has_style or _has_outline_level(paragraph.element)):
            paragraph.heading = heading
        elif paragraph.text.strip() and not paragraph.position.is_in_text_box:
            heading = paragraph.text.strip()


def _margins(version: Version, place: Place) -> Iterator[Story]:
    """The headers or the footers that have anything in them, section by section."""
    sections = list(version.xml(version.main).iter("{*}sectPr"))
    for number, section in enumerate(sections, 1):
        references = section.findall(f"{{*}}{place}Reference")
        for reference in sorted(references, key=lambda each: attribute(each, "type")):
            pages = _PAGES.get(attribute(reference, "type"), "")
            label = pages
            if len(sections) > 1:
                label = " of ".join(filter(None, (pages, f"section {number}")))
            part = version.linked(version.main, reference)
            forms = Forms(version, part, _TOLD_AS_TEXT)
            story = Story(version.xml(part), forms, Position(place, label, pages))
            if any(each.runs or any(each.items()) for each in story.paragraphs):
                yield story


def _notes(version: Version, place: Place) -> Iterator[Story]:
    """The footnotes or the endnotes, in the order in which the text refers to them."""
    part = version.part_of(version.main, f"{place}s")
    forms = Forms(version, part, _TOLD_AS_TEXT)
    notes = {attribute(note, "id"): note for note in version.xml(part)}
    references = version.xml(version.main).iter(f"{{*}}{place}Reference")
    for number, id in enumerate(dict.fromkeys(attribute(each, "id") for each in references), 1):
        if id in notes:
            yield Story(notes[id], forms, Position(place, str(number)))


def _comments(version: Version) -> Iterator[Story]:
    part = version.part_of(version.main, "comments")
    forms = Forms(version, part, _TOLD_AS_TEXT)
    for comment in version.xml(part):
        author = attribute(comment, "author")
        yield Story(comment, forms, Position("comment", author, author))
