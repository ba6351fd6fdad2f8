"""Choosing among a deck's layouts by their placeholders, since their names are in any language."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.writers.deck.frames import (
    TITLES,
    Box,
    Frame,
    box_of,
    frame_of,
    kind_of,
    slide_box,
    text_box_frame,
)

_MARGINS = ("dt", "ftr", "sldNum", "hdr")
_FOR_TEXT = ("obj", "body", "subTitle")


@dataclass(frozen=True, slots=True)
class Layout:
    page: Any
    """The layout as python-pptx has it."""
    title: Frame
    bodies: Sequence[Frame]
    """From left to right."""

    @property
    def kind(self) -> str:
        return str(self.page.element.get("type", ""))


@dataclass(frozen=True, slots=True)
class Layouts:
    cover: Layout
    section: Layout
    content: Layout
    columns: Layout


def layouts_of(deck: Any) -> Layouts:
    """Choose the layouts. The master that most of the deck's slides use comes first."""
    uses = Counter(slide.slide_layout.slide_master.part for slide in deck.slides)
    masters = sorted(deck.slide_masters, key=lambda master: -uses[master.part])
    pages = [page for master in masters for page in master.slide_layouts]
    if not pages:
        raise ConfigError("The template has no layouts. Use another, or leave it out.")
    slide = slide_box(pages[0])
    found = [layout for layout in map(_layout, pages) if layout]
    roomy = [each for each in found if _holds_content(each, slide)]
    singles = [each for each in roomy if len(each.bodies) == 1]
    content = _best(singles, "obj", "tx") or _with_text_boxes(pages, found, slide)
    found = [each for each in found if each.page.slide_master == content.page.slide_master]
    covers = [each for each in found if _is_cover(each)]
    cover = _best(covers, "title") or _cover_of_text_boxes(content, slide)
    section = _best([each for each in found if each.kind == "secHead"]) or cover
    pairs = [each for each in found if each in roomy and _has_columns(each)]
    return Layouts(cover, section, content, _best(pairs, "twoObj") or _halved(content))


def _layout(page: Any) -> Layout | None:
    """None unless the layout has a title, and its text runs across."""
    shapes = [each for each in page.placeholders if box_of(each, page)]
    titles = [each for each in shapes if kind_of(each) in TITLES]
    bodies = [each for each in shapes if kind_of(each) in _FOR_TEXT]
    is_turned = page.element.xpath(".//p:sp[.//p:ph]//a:bodyPr[@vert and @vert!='horz']")
    if not titles or is_turned:
        return None
    subtitles = [each for each in bodies if kind_of(each) == "subTitle"]
    bodies = subtitles or bodies
    frames = sorted((frame_of(each, page) for each in bodies), key=lambda each: each.box.left)
    return Layout(page, frame_of(titles[0], page), frames)


def _is_cover(layout: Layout) -> bool:
    kinds = {kind_of(each) for each in layout.page.placeholders}
    return layout.kind == "title" or not kinds.isdisjoint(("ctrTitle", "subTitle"))


def _holds_content(layout: Layout, slide: Box) -> bool:
    """True if text has a good part of the slide, and no place is kept for a picture or the like."""
    kinds = {kind_of(each) for each in layout.page.placeholders}
    if _is_cover(layout) or layout.kind == "secHead" or kinds - {*TITLES, *_MARGINS, *_FOR_TEXT}:
        return False
    area = sum(each.box.width * each.box.height for each in layout.bodies)
    return area > 0.3 * slide.width * slide.height


def _has_columns(layout: Layout) -> bool:
    if len(layout.bodies) != 2:
        return False
    left, right = (each.box for each in layout.bodies)
    return left.left + left.width <= right.left + 1 and 0.6 < left.width / right.width < 1.6


def _best(layouts: Sequence[Layout], *kinds: str) -> Layout | None:
    """Of the first master's layouts, the first of these kinds, or else its first."""
    if not layouts:
        return None
    master = layouts[0].page.slide_master
    typed = [each for each in layouts if each.kind in kinds and each.page.slide_master == master]
    return [*typed, *layouts][0]


def _with_text_boxes(pages: Sequence[Any], found: Sequence[Layout], slide: Box) -> Layout:
    """A layout for content where the template has none: below a lone title, or on a bare page."""
    lone = [each for each in found if not each.bodies and not _is_cover(each)]
    high = [each for each in lone if each.title.box.top + each.title.box.height < slide.height / 3]
    if high:
        page = high[0].page
        title = high[0].title
    else:
        page = min(pages, key=lambda each: len(each.placeholders))
        box = Box(0.06 * slide.width, 0.05 * slide.height, 0.88 * slide.width, 0.15 * slide.height)
        title = text_box_frame(box, page, 30, is_title=True)
    top = title.box.top + title.box.height + 0.02 * slide.height
    box = Box(0.06 * slide.width, top, 0.88 * slide.width, 0.9 * slide.height - top)
    return Layout(page, title, [text_box_frame(box, page, 22, is_title=False)])


def _cover_of_text_boxes(content: Layout, slide: Box) -> Layout:
    upper = Box(0.08 * slide.width, 0.25 * slide.height, 0.84 * slide.width, 0.27 * slide.height)
    lower = replace(upper, top=0.55 * slide.height)
    title = text_box_frame(upper, content.page, 40, is_title=True)
    return Layout(content.page, title, [text_box_frame(lower, content.page, 22, is_title=True)])


def _halved(content: Layout) -> Layout:
    (body,) = content.bodies
    half = replace(body.box, width=0.48 * body.box.width)
    right = replace(half, left=half.left + 0.52 * body.box.width)
    bodies = [replace(body, box=half), replace(body, box=right, placeholder=None)]
    return replace(content, bodies=bodies)
