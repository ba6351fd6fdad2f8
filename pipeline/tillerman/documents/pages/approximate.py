"""Pages without LibreOffice, by libraries that may leave out shapes and charts without a word."""

import io
from collections.abc import Sequence
from dataclasses import replace

from tillerman.documents.pages.layout import Page

SHEET_SCALE = 1.5
WIDEST_SHEET = 3000
TALLEST_SHEET = 5500
"""In pixels. The library draws no picture of more than 16,777,216."""
MOST_PIXELS = 100_000_000
"""For all sheets together."""
_POINTS = 0.75 / SHEET_SCALE
"""For each pixel."""


def document_pdf(data: bytes, revisions: bool) -> bytes:
    import rdocx

    document = rdocx.Document.from_bytes(data)
    return bytes(document.to_pdf(revision_view="tracked" if revisions else "accepted"))


def deck_pdf(data: bytes) -> bytes:
    import rpptx

    return bytes(rpptx.Presentation.from_bytes(data).to_pdf())


def sheets_pdf(data: bytes, sheets: Sequence[Page]) -> tuple[bytes, list[Page]]:
    """A page for each sheet, with a picture of its top left part."""
    import betteroffice_xlsx
    import PIL.Image
    import pypdfium2

    workbook = betteroffice_xlsx.Workbook.open(data)
    document = pypdfium2.PdfDocument.new()
    tallest = min(TALLEST_SHEET, max(MOST_PIXELS // WIDEST_SHEET // len(sheets), 1000))
    pages = []
    for sheet in sheets:
        drawn = workbook.render_png(
            sheet.title, scale=SHEET_SCALE, max_width=WIDEST_SHEET, max_height=tallest
        )
        width = drawn.width * _POINTS
        height = drawn.height * _POINTS
        picture = pypdfium2.PdfImage.new(document)
        pixels = PIL.Image.open(io.BytesIO(drawn.bytes)).convert("RGB")
        picture.set_bitmap(pypdfium2.PdfBitmap.from_pil(pixels))
        picture.set_matrix(pypdfium2.PdfMatrix().scale(width, height))
        page = document.new_page(width, height)
        page.insert_obj(picture)
        page.gen_content()
        page.close()
        is_cut = drawn.width >= WIDEST_SHEET - 1 or drawn.height >= tallest - 1
        pages.append(replace(sheet, width=width, height=height, is_cut=is_cut))
    file = io.BytesIO()
    document.save(file)
    return file.getvalue(), pages
