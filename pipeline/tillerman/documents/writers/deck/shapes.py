"""Putting text, code, tables and pictures on a slide."""

import copy
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import PIL.Image
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml.ns import qn

from tillerman.documents.writers.content import Run
from tillerman.documents.writers.deck import flow
from tillerman.documents.writers.deck.frames import EMU, Box, Frame, element, fill, kind_of
from tillerman.documents.writers.deck.outline import Paragraph, Pictures, Table
from tillerman.documents.writers.deck.runs import paragraph_of, styled, unspaced
from tillerman.documents.writers.deck.tables import add_table

MOST_POINTS_PER_PIXEL = 1.5
"""A small picture is enlarged only so far, since it blurs."""
_HIGHEST_START = 32767


class Slide:
    """A new slide. `finish` removes the placeholders that have stayed empty."""

    def __init__(self, deck: Any, layout: Any, pictures: Mapping[str, bytes]) -> None:
        self.page = deck.slides.add_slide(layout)
        self._pictures = pictures
        self._unused = {each.placeholder_format.idx: each for each in self.page.placeholders}

    def add_lines(self, runs: Sequence[Sequence[Run]], frame: Frame, scale: float) -> None:
        """Fill a title or a subtitle, whose paragraphs are as the layout has them."""
        shape, size = self._text_shape(frame, frame.box, scale)
        for each in runs:
            look = element("a:pPr")
            if frame.levels[0].has_bullet:
                look = element("a:pPr", element("a:buNone"), marL=0, indent=0)
            points = size * frame.levels[0].size
            shape.element.txBody.append(paragraph_of(each, look, self.page, points))

    def add_content(self, placed: Sequence[flow.Placed], frame: Frame, scale: float) -> None:
        """Stack the pieces in the frame. Pictures share the room that is left over."""
        spare = frame.box.height - sum(each.height + frame.gap for each in placed) + frame.gap
        rows_of_pictures = sum(isinstance(each.piece, Pictures) for each in placed)
        top = frame.box.top
        is_below_pictures = False
        for each in placed:
            piece = each.piece
            box = replace(frame.box, top=top, height=each.height)
            if isinstance(piece, Pictures):
                box = replace(box, height=box.height + spare / rows_of_pictures)
                self._add_pictures(piece.runs, box, frame, is_alone=len(placed) == 1)
            elif isinstance(piece, Table):
                table = add_table(self.page, piece, each.units, top, frame, scale)
                if len(placed) == 1:
                    self._stand_in(table, frame)
            elif piece.is_code:
                lines = [piece.paragraphs[index] for index in each.units]
                self._add_code(lines, box, frame, flow.code_size(piece, frame, scale))
            else:
                if each is placed[-1] and not rows_of_pictures:
                    box = replace(box, height=box.height + spare)
                paragraphs = [piece.paragraphs[index] for index in each.units]
                is_caption = (
                    is_below_pictures and len(paragraphs) == 1 and not paragraphs[0].is_item
                )
                self._add_text(paragraphs, box, frame, scale, is_caption)
            is_below_pictures = isinstance(piece, Pictures)
            top += box.height + frame.gap

    def add_margins(self, number: int) -> None:
        """Add the slide's number, and its footer if the master turns that on."""
        layout = self.page.slide_layout
        has_footer = layout.slide_master.element.xpath("p:hf[not(@ftr='0' or @ftr='false')]")
        tree = self.page.element.cSld.spTree
        for placeholder in layout.placeholders:
            kind = kind_of(placeholder)
            if not placeholder.has_text_frame:
                continue
            if kind == "sldNum":
                text = element("a:t")
                text.text = str(number)
                field = element("a:fld", text, id="{C1FF6DA9-008F-8B48-92A6-B652298478BF}")
                field.set("type", "slidenum")
                paragraph = element("a:p", field)
            elif kind == "ftr" and has_footer and placeholder.text_frame.text.strip():
                runs = [Run(placeholder.text_frame.text.replace("\v", "\n"))]
                paragraph = paragraph_of(runs, element("a:pPr"), self.page)
            else:
                continue
            self.page.shapes.clone_placeholder(placeholder)
            body = tree.findall(qn("p:sp"))[-1].get_or_add_txBody()
            body.replace(body.find(qn("a:p")), paragraph)

    def add_notes(self, lines: Sequence[str]) -> None:
        notes = self.page.notes_slide
        if notes.notes_placeholder is None:  # The template's notes master has no place for them.
            tree = notes.element.cSld.spTree
            kind = PP_PLACEHOLDER.BODY
            tree.add_placeholder(tree.max_shape_id + 1, "Notes", kind, "horz", "full", 1)
        notes.notes_text_frame.text = "\n".join(lines)

    def finish(self) -> None:
        for shape in self._unused.values():
            shape.element.getparent().remove(shape.element)

    def _take(self, frame: Frame) -> Any:
        """The slide's placeholder for this frame, or None if it has none or that is filled."""
        if frame.placeholder is None:
            return None
        return self._unused.pop(frame.placeholder.idx, None)

    def _text_shape(self, frame: Frame, box: Box, scale: float) -> tuple[Any, float]:
        """A shape without paragraphs, and the scale that its runs must state, or 0 for none."""
        shape = self._take(frame)
        if shape is None:
            shape = self._text_box(box, frame.insets)
            styles = shape.element.txBody.find(qn("a:lstStyle"))
            styles.extend(copy.deepcopy(level.style) for level in frame.levels)
            for picture in list(styles.iter(qn("a:buBlip"))):  # Only the master links to it.
                picture.getparent().replace(picture, element("a:buChar", char="•"))
        else:
            inherited = (shape.left, shape.top, shape.width, shape.height)
            if box.emu != inherited:
                shape.left, shape.top, shape.width, shape.height = box.emu
            shape.element.getparent().insert_element_before(shape.element, "p:extLst")
        body = shape.element.get_or_add_txBody()
        body.clear_content()
        body.bodyPr[:] = [element("a:normAutofit")]
        return shape, scale if scale < 1 else 0

    def _text_box(self, box: Box, insets: Sequence[float]) -> Any:
        shape = self.page.shapes.add_textbox(*box.emu)
        body = shape.element.txBody
        body.clear_content()
        body.bodyPr[:] = [element("a:normAutofit")]
        body.bodyPr.set("wrap", "square")
        for name, inset in zip(("lIns", "tIns", "rIns", "bIns"), insets, strict=True):
            body.bodyPr.set(name, str(round(inset * EMU)))
        return shape

    def _add_text(
        self,
        paragraphs: Sequence[Paragraph],
        box: Box,
        frame: Frame,
        scale: float,
        is_caption: bool,
    ) -> None:
        shape, size = self._text_shape(frame, box, scale)
        for paragraph, start in zip(paragraphs, _list_starts(paragraphs), strict=True):
            runs = styled(paragraph.runs, "italic") if paragraph.is_quote else paragraph.runs
            points = int(size * frame.levels[paragraph.depth].size * 10) / 10
            look = _look(paragraph, start, frame, scale)
            if is_caption:
                look.set("algn", "ctr")
            shape.element.txBody.append(paragraph_of(runs, look, self.page, points))

    def _add_code(self, lines: Sequence[Paragraph], box: Box, frame: Frame, size: float) -> None:
        box = replace(box, left=box.left + frame.insets[0], width=frame.text_width)
        shape = self._text_box(box, [frame.gap] * 4)
        look = shape.element.spPr
        look.replace(look.find(qn("a:noFill")), fill("accent1", 10))
        for line in lines:
            plain = unspaced("l")
            paragraph = paragraph_of(line.runs, plain, self.page, size, frame.levels[0].colour)
            shape.element.txBody.append(paragraph)

    def _add_pictures(self, runs: Sequence[Run], box: Box, frame: Frame, is_alone: bool) -> None:
        """Add a row of pictures, all of one height. Alone, it is level with any text beside it."""
        files = [self._pictures[run.picture] for run in runs]
        sizes = [PIL.Image.open(io.BytesIO(data)).size for data in files]
        ratios = [width / height for width, height in sizes]
        gaps = frame.gap * (len(runs) - 1)
        sharp = MOST_POINTS_PER_PIXEL * frame.unit * max(height for _, height in sizes)
        height = min(box.height, (frame.text_width - gaps) / sum(ratios), sharp)
        left = box.left + (box.width - height * sum(ratios) - gaps) / 2
        top = box.top
        if not is_alone:
            top += (box.height - height) / 2
        for run, data, ratio in zip(runs, files, ratios, strict=True):
            place = Box(left, top, height * ratio, height)
            picture = self.page.shapes.add_picture(io.BytesIO(data), *place.emu)
            picture.element.nvPicPr.cNvPr.set("descr", run.text)
            if is_alone:
                self._stand_in(picture, frame)
            left += place.width + frame.gap

    def _stand_in(self, shape: Any, frame: Frame) -> None:
        """Make a table or a picture the content of the frame's placeholder, if that takes any."""
        if frame.placeholder is None or frame.placeholder.get("type", "obj") != "obj":
            return
        placeholder = self._take(frame)
        if placeholder is not None:
            shape.element.xpath("*/p:nvPr")[0].insert(0, placeholder.element.ph)
            placeholder.element.getparent().remove(placeholder.element)


def _list_starts(paragraphs: Sequence[Paragraph]) -> Iterator[int]:
    """The number that each paragraph's list starts at. PowerPoint counts on from that."""
    counting: dict[int, range] = {}
    for paragraph in paragraphs:
        so_far = counting.get(paragraph.depth)
        counting = {depth: each for depth, each in counting.items() if depth < paragraph.depth}
        if paragraph.number is None:
            yield 0
            continue
        start = paragraph.number
        if so_far and so_far.stop == paragraph.number:
            start = so_far.start
        counting[paragraph.depth] = range(start, paragraph.number + 1)
        yield start


def _look(paragraph: Paragraph, start: int, frame: Frame, scale: float) -> Any:
    """A paragraph's `a:pPr`, which states only what differs from the layout."""
    level = frame.levels[paragraph.depth]
    look = element("a:pPr")
    if paragraph.depth:
        look.set("lvl", str(paragraph.depth))
    margin, hanging = flow.indents(paragraph, frame, scale)
    if (margin, hanging) != (level.margin, level.hanging):
        look.set("marL", str(round(margin * EMU)))
        look.set("indent", str(-round(hanging * EMU)))
    if paragraph.number is not None:
        look.append(element("a:buSzPct", val=100_000))
        look.append(element("a:buFont", typeface="+mn-lt"))
        first = min(max(start, 1), _HIGHEST_START)
        look.append(element("a:buAutoNum", type="arabicPeriod", startAt=first))
    elif not paragraph.has_bullet:
        look.append(element("a:buNone"))
    elif not level.has_bullet:
        look.append(element("a:buFont", typeface="Arial"))
        look.append(element("a:buChar", char="•"))
    return look
