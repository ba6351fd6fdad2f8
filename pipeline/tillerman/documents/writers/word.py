"""Blocks as a DOCX file, with real headings, lists, tables and links."""

import io
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from tillerman.documents.writers.content import Block, Run, title_of

WIDTH = Cm(16)
HEIGHT = Cm(14)
INK = "1F3A44"
LINE = "C8CED2"
SHADE = "F1F3F4"
_ALIGNMENTS = {"right": WD_ALIGN_PARAGRAPH.RIGHT, "center": WD_ALIGN_PARAGRAPH.CENTER}


def write_word(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> bytes:
    writer = _Writer(pictures, title_of(blocks))
    writer.write(blocks, 0, None)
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
            heading.font.color.rgb = RGBColor.from_string(INK)
            heading.paragraph_format.space_before = Pt(14)
            heading.paragraph_format.space_after = Pt(5)
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        _add(_add(_add(footer._p, "fldSimple", instr="PAGE"), "r"), "t").text = "1"

    def write(self, blocks: Sequence[Block], depth: int, style: str | None) -> None:
        for block in blocks:
            if block.kind == "list":
                number = self._numbering(block.number, depth)
                for item in block.children:
                    self._marker = number
                    self.write(
                        item.children or [Block("text")], depth + 1, style or "List Paragraph"
                    )
            elif block.kind == "quote":
                self.write(block.children, depth + 1, "Quote")
            elif block.kind == "table":
                self._table(block)
            else:
                self._paragraph(block, depth, style)

    def _paragraph(self, block: Block, depth: int, style: str | None) -> None:
        own_style = f"Heading {block.number}" if block.number else style
        paragraph = self.document.add_paragraph(style=own_style)
        look = paragraph._p.get_or_add_pPr()
        if self._marker is not None:
            look.get_or_add_numPr().get_or_add_ilvl().val = 0
            look.get_or_add_numPr().get_or_add_numId().val = self._marker
            self._marker = None
        else:  # The schema fixes the order: borders and shading come before the indent.
            if block.kind == "rule" or style == "Quote":
                side = "bottom" if block.kind == "rule" else "left"
                _add(_add(look, "pBdr"), side, val="single", sz="8", space="6", color=LINE)
            if block.kind == "code":
                _add(look, "shd", val="clear", fill=SHADE)
            paragraph.paragraph_format.left_indent = Cm(0.75 * depth) if depth else None
        runs = block.runs
        if block.kind == "code":
            runs = [Run(block.runs[0].text, frozenset({"code"}))]
        self._runs(paragraph, runs, WIDTH - Cm(0.75 * min(depth, 8)))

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
        _add(_add(level, "pPr"), "ind", left=str(425 * (depth + 1)), hanging="425")
        return lists.add_num(id).numId

    def _table(self, block: Block) -> None:
        rows = [row.children for row in block.children]
        table = self.document.add_table(0, len(rows[0]), "Table Grid")
        sizes = []
        for column_cells in zip(*rows, strict=True):
            longest = max(sum(len(run.text) for run in cell.runs) for cell in column_cells)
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
                paragraph.alignment = _ALIGNMENTS.get(content.align)
                paragraph.paragraph_format.space_before = Pt(3)
                paragraph.paragraph_format.space_after = Pt(3)
                self._runs(paragraph, content.runs, width * 9 // 10, is_head)
                if is_head:
                    _add(cell._tc.get_or_add_tcPr(), "shd", val="clear", fill=SHADE)
        self.document.add_paragraph().paragraph_format.space_after = Pt(0)

    def _runs(self, paragraph: Any, runs: Sequence[Run], width: int, is_bold: bool = False) -> None:
        for run in runs:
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


def _add(parent: Any, tag: str, **attributes: str) -> Any:
    made = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): v for k, v in attributes.items()})
    parent.append(made)
    return made
