"""Blocks as a DOCX file, with real headings, lists, tables and links."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.table import WD_TABLE_DIRECTION
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from tillerman.documents.right_to_left import RTL_LETTER
from tillerman.documents.writers.content import Block, Run, plain, title_of
from tillerman.documents.writers.direction import runs_leftward

WIDTH = Cm(16)
HEIGHT = Cm(14)
INK = "1F3A44"
LINE = "C8CED2"
SHADE = "F1F3F4"
_ALIGNMENTS = {"right": WD_ALIGN_PARAGRAPH.RIGHT, "center": WD_ALIGN_PARAGRAPH.CENTER}
_AFTER_BIDI = ("w:spacing", "w:ind", "w:jc")
"""Those of the properties written here that the schema puts after a paragraph's direction."""
_RTL = RTL_LETTER.pattern
_LTR = rf"(?!{_RTL})[^\W\d_]"
_LTR_STRETCH = re.compile(rf"({_LTR}(?:(?:(?!{_RTL}).)*(?!{_RTL})\w)?)")
_RTL_STRETCH = re.compile(rf"({_RTL}(?:(?:(?!{_LTR}).)*{_RTL})?[\u0591-\u05c7\u064b-\u065f]*)")


def write_word(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> bytes:
    writer = _Writer(pictures, title_of(blocks))
    writer.write(blocks, 0, None, runs_leftward(Block("root", children=list(blocks))))
    file = io.BytesIO()
    writer.document.save(file)
    return file.getvalue()


class _Writer:
    def __init__(self, pictures: Mapping[str, bytes], title: str) -> None:
        self.document: Any = docx.Document()
        self._pictures = pictures
        self._marker = None
        about = self.document.core_properties
        page = self.document.sections[0]
        styles = self.document.styles
        about.title = title
        about.author = ""
        about.comments = ""
        about.last_modified_by = ""
        about.created = about.modified = datetime.now(UTC)
        page.page_width = Cm(21)
        page.page_height = Cm(29.7)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2.5)
        styles["Normal"].font.name = "Calibri"
        styles["Normal"].font.size = Pt(11)
        styles["Normal"].paragraph_format.space_after = Pt(7)
        for level, size in enumerate((20, 15, 12, 11, 11, 11), 1):
            heading = styles[f"Heading {level}"]
            heading.font.size = Pt(size)
            for other_scripts in heading.element.rPr.findall(qn("w:szCs")):
                other_scripts.set(qn("w:val"), str(2 * size))
            heading.font.color.rgb = RGBColor.from_string(INK)
            heading.paragraph_format.space_before = Pt(14)
            heading.paragraph_format.space_after = Pt(5)
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        _add(_add(_add(footer._p, "fldSimple", instr="PAGE"), "r"), "t").text = "1"

    def write(self, blocks: Sequence[Block], depth: int, style: str | None, around: bool) -> None:
        """`around` is true within right-to-left text."""
        for block in blocks:
            # An item's marker goes with its paragraph, so all of a list has one direction.
            is_item = self._marker is not None and block.kind == "text"
            leftward = around if is_item else runs_leftward(block, around)
            if self._marker is not None and block.kind in ("list", "table"):
                self._paragraph(Block("text"), depth, style, around)  # To carry the marker.
            if block.kind == "list":
                number = self._numbering(block.number, depth)
                for item in block.children:
                    self._marker = number
                    inner = item.children or [Block("text")]
                    self.write(inner, depth + 1, style or "List Paragraph", leftward)
            elif block.kind == "quote":
                self.write(block.children, depth + 1, "Quote", leftward)
            elif block.kind == "table":
                self._table(block, leftward)
            else:
                self._paragraph(block, depth, style, leftward)

    def _paragraph(self, block: Block, depth: int, style: str | None, leftward: bool) -> None:
        own_style = f"Heading {block.number}" if block.number else style
        paragraph = self.document.add_paragraph(style=own_style)
        look = paragraph._p.get_or_add_pPr()
        if self._marker is not None:
            look.get_or_add_numPr().get_or_add_ilvl().val = 0
            look.get_or_add_numPr().get_or_add_numId().val = self._marker
            self._marker = None
        else:  # The schema fixes the order: borders and shading come before the indent.
            if block.kind == "rule" or style == "Quote":
                side = "right" if leftward else "left"
                if block.kind == "rule":
                    side = "bottom"
                _add(_add(look, "pBdr"), side, val="single", sz="8", space="6", color=LINE)
            if block.kind == "code":
                _add(look, "shd", val="clear", fill=SHADE)
            paragraph.paragraph_format.left_indent = Cm(0.75 * depth) if depth else None
        runs = block.runs
        if block.kind == "code":
            runs = [Run(block.runs[0].text, frozenset({"code"}))]
        self._runs(paragraph, runs, WIDTH - Cm(0.75 * min(depth, 8)), leftward)

    def _numbering(self, start: int | None, depth: int) -> Any:
        """Define one list, so that each counts from its own start."""
        lists = self.document.part.numbering_part.element
        id = 1000 + len(lists)
        kind = OxmlElement("w:abstractNum", {qn("w:abstractNumId"): str(id)})
        lists.insert(0, kind)
        level = _add(kind, "lvl", ilvl="0")
        if start is None:
            _add(level, "start", val="1")
            _add(level, "numFmt", val="bullet")
            _add(level, "lvlText", val="•–"[depth % 2])
        else:
            _add(level, "start", val=str(start))
            _add(level, "numFmt", val="decimal")
            _add(level, "lvlText", val="%1.")
        _add(level, "lvlJc", val="left")
        _add(_add(level, "pPr"), "ind", left=str(425 * (depth + 1)), hanging="425")
        return lists.add_num(id).numId

    def _table(self, block: Block, leftward: bool) -> None:
        rows = [row.children for row in block.children]
        table = self.document.add_table(0, len(rows[0]), "Table Grid")
        if leftward:
            table.table_direction = WD_TABLE_DIRECTION.RTL
        sizes = []
        for column_cells in zip(*rows, strict=True):
            longest = max(len(plain(cell.runs)) for cell in column_cells)
            sizes.append(8 + min(longest, 50))
        widths = [WIDTH * size // sum(sizes) for size in sizes]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for cells in rows:
            row = table.add_row()
            is_head = cells is rows[0]
            if is_head:
                _add(row._tr.get_or_add_trPr(), "tblHeader")
            for cell, content, width in zip(row.cells, cells, widths, strict=True):
                paragraph = cell.paragraphs[0]
                is_leftward = runs_leftward(content)
                paragraph.alignment = _alignment(content.align, leftward, is_leftward)
                paragraph.paragraph_format.space_before = Pt(3)
                paragraph.paragraph_format.space_after = Pt(3)
                self._runs(paragraph, content.runs, width * 9 // 10, is_leftward, is_head)
                if is_head:
                    _add(cell._tc.get_or_add_tcPr(), "shd", val="clear", fill=SHADE)
        self.document.add_paragraph().paragraph_format.space_after = Pt(0)

    def _runs(
        self, paragraph: Any, runs: Sequence[Run], width: int, leftward: bool, is_bold: bool = False
    ) -> None:
        if leftward:
            paragraph._p.get_or_add_pPr().insert_element_before(OxmlElement("w:bidi"), *_AFTER_BIDI)
        for run, is_rtl in _by_script(runs, leftward):
            if run.picture in self._pictures:
                shape = paragraph.add_run().add_picture(io.BytesIO(self._pictures[run.picture]))
                scale = min(width / shape.width, HEIGHT / shape.height, 1)
                shape.width = int(shape.width * scale)
                shape.height = int(shape.height * scale)
                shape._inline.docPr.set("descr", run.text)
                for side in ("distL", "distR"):
                    shape._inline.set(side, "0")
                continue
            made = paragraph.add_run(run.text)
            font = made.font
            font.bold = (is_bold or "bold" in run.styles) or None
            font.italic = "italic" in run.styles or None
            font.strike = "struck" in run.styles or None
            font.superscript = "raised" in run.styles or None
            if is_rtl:  # Word has a second set of styles for such text.
                font.rtl = True
                font.cs_bold = font.bold
                font.cs_italic = font.italic
            if "code" in run.styles:
                font.name = "Courier New"
                font.size = Pt(9.5)
            if run.link:
                font.underline = True
                font.color.rgb = RGBColor.from_string("0B5CAD")
                id = paragraph.part.relate_to(
                    run.link, RELATIONSHIP_TYPE.HYPERLINK, is_external=True
                )
                link = _add(paragraph._p, "hyperlink")
                link.set(qn("r:id"), id)
                link.append(made._r)


def _alignment(align: str, in_leftward_table: bool, is_leftward: bool) -> Any:
    """A cell's alignment. In a right-to-left paragraph, Word's "right" means the left."""
    if in_leftward_table and align == "left":
        align = "right"
    if is_leftward:
        align = {"left": "right", "right": "left"}.get(align, align)
    return _ALIGNMENTS.get(align)


def _by_script(runs: Sequence[Run], leftward: bool) -> Iterator[tuple[Run, bool]]:
    """Split runs where their direction changes, and tell for each part if it is right to left.

    Word orders text by the mark on its run. Spaces and punctuation go with the paragraph.
    """
    stretch = _LTR_STRETCH if leftward else _RTL_STRETCH
    for run in runs:
        if run.picture or not (leftward or RTL_LETTER.search(run.text)):
            yield run, False
            continue
        for number, text in enumerate(stretch.split(run.text)):
            is_stretch = number % 2 == 1
            if text:
                yield replace(run, text=text), is_stretch != leftward


def _add(parent: Any, tag: str, **attributes: str) -> Any:
    made = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): v for k, v in attributes.items()})
    parent.append(made)
    return made
