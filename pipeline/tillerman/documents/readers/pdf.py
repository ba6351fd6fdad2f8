"""PDF: each page's text, with scanned pages read by OCR, and the form's fields and comments."""

from collections import defaultdict
from typing import Any

import pypdfium2
from pypdfium2 import raw

from tillerman.core.listing import first_few
from tillerman.documents.readers import ocr
from tillerman.documents.readers.pdf_page.hyphens import Hyphens
from tillerman.documents.readers.pdf_page.layout import Layout
from tillerman.documents.readers.pdf_page.phrases import Phrase
from tillerman.documents.readers.pdf_page.text import PageText, text_of
from tillerman.documents.readers.reading import (
    DAMAGED,
    ENCRYPTED,
    Reading,
    Unreadable,
    marked_hidden,
)

MOST_PAGES = 3000
MOST_SCANS = 40
FEW_CHARACTERS = 200
"""A page with less text than this, and a picture over half of it, is a scan with a stamp."""
SCAN_PIXELS = 1800
MOST_RANGES = 20
NO_LETTERS = "its font does not say which letters it draws"


def read_pdf(data: bytes, with_ocr: bool) -> Reading:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(ENCRYPTED) from None
        raise Unreadable(DAMAGED) from None
    if len(document) > MOST_PAGES:
        raise Unreadable(f"has more than {MOST_PAGES:,} pages")
    pages = _Pages(with_ocr)
    for number, page in enumerate(document, 1):
        pages.add(number, page)
        page.close()
    reading = pages.reading()
    reading.count(document.count_attachments(), "attached file")
    if pages.with_marks or document.get_formtype():
        from tillerman.documents.readers.pdf_notes import add_form_and_comments

        add_form_and_comments(reading, data, pages.with_marks)
    return reading


def printed_near_fields(data: bytes) -> dict[int, list[Phrase]]:
    """The upright text of the pages that have fields or comments, by their numbers."""
    layout = Layout()
    printed = {}
    with pypdfium2.PdfDocument(data) as document:
        for number, page in enumerate(document, 1):
            if _has_marks(page):
                printed[number] = text_of(page, layout).upright
            page.close()
    return printed


class _Pages:
    """Collects the pages' text, and the numbers of the pages that have each shortcoming."""

    def __init__(self, with_ocr: bool) -> None:
        self.with_marks: dict[int, list[Phrase]] = {}
        """The upright text of the pages that have fields or comments."""
        self._with_ocr = with_ocr
        self._layout = Layout()
        self._texts: list[str] = []
        self._pictures = 0
        self._scans = 0
        self._has_unread = False
        self._left_out: dict[tuple[str, str], list[int]] = defaultdict(list)
        """By what is left out, and why."""
        self._hidden: dict[str, list[int]] = defaultdict(list)

    def add(self, number: int, page: Any) -> None:
        found = text_of(page, self._layout)
        heading = f"Page {number}"
        text = found.seen
        if not _needs_ocr(found, page):
            self._pictures += sum(0.01 < share < 0.9 for share in found.picture_shares)
            if found.has_unknown:
                self._left_out["some characters", NO_LETTERS].append(number)
        elif self._with_ocr and ocr.is_installed() and self._scans < MOST_SCANS:
            self._scans += 1
            scan = ocr.scan(page.render(scale=SCAN_PIXELS / max(page.get_size())).to_pil())
            text = scan.text or text
            heading = f"{heading}, {ocr.MARK}"
            if scan.is_partial:
                self._left_out["much of the text", ocr.OTHER_SCRIPT].append(number)
        else:
            self._has_unread = True
            self._left_out["the text", self._why_unread(found)].append(number)
        lines = [f"[{heading}]", text or "(no text)"]
        if found.hidden:
            lines.append(marked_hidden(found.hidden))
        for way in sorted(found.ways_hidden):
            self._hidden[way].append(number)
        self._texts.append("\n".join(lines))
        if _has_marks(page):
            self.with_marks[number] = found.upright

    def reading(self) -> Reading:
        hyphens = Hyphens(self._texts)
        texts = [hyphens.mended(text) for text in self._texts]
        reading = Reading("\n\n".join(texts), has_scans=self._scans > 0)
        reading.has_unread_scans = self._has_unread
        start = 0
        for text in texts:
            reading.page_starts.append(start)
            start += len(text) + len("\n\n")
        for (what, why), numbers in self._left_out.items():
            reading.left_out.append(f"{what} of page {_ranges(numbers)} ({why})")
        for way, numbers in self._hidden.items():
            reading.hidden.append(f"{way} on page {_ranges(numbers)}")
        reading.count(self._pictures, "picture")
        return reading

    def _why_unread(self, found: PageText) -> str:
        if found.is_garbled:
            return NO_LETTERS
        if not self._with_ocr:
            return "a scan"
        if ocr.is_installed():
            return f"OCR reads {MOST_SCANS} pages"
        return ocr.how_to_get()


def _needs_ocr(found: PageText, page: Any) -> bool:
    is_drawn = not (found.seen or found.hidden) and raw.FPDFPage_CountObjects(page) > 0
    is_scan = len(found.seen) < FEW_CHARACTERS and sum(found.picture_shares) > 0.5
    return is_drawn or is_scan or found.is_garbled


def _has_marks(page: Any) -> bool:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        mark = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(mark)
        raw.FPDFPage_CloseAnnot(mark)
        if kind != raw.FPDF_ANNOT_LINK:
            return True
    return False


def _ranges(numbers: list[int]) -> str:
    """Write ascending numbers as ranges, such as "1–3, 7"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    spans = []
    for run in runs:
        if len(run) == 1:
            spans.append(f"{run[0]}")
        else:
            spans.append(f"{run[0]}–{run[-1]}")
    return first_few(spans, MOST_RANGES)
