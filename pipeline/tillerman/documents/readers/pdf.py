"""PDF: each page's text, with scanned pages read by OCR, and the form's values and comments."""

import io
from collections.abc import Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from tillerman.documents.readers import ocr
from tillerman.documents.readers.reading import DAMAGED, ENCRYPTED, Reading, Unreadable

MOST_PAGES = 3000
MOST_SCANS = 40
FEW_CHARACTERS = 200
"""A page with less text than this, and a picture over half of it, is a scan with a stamp."""
SCAN_PIXELS = 1800
_MARKS = {"/Text", "/FreeText", "/Highlight", "/Underline", "/StrikeOut", "/Squiggly", "/Caret"}
_MARKS |= {"/Square", "/Circle", "/Line", "/Polygon", "/PolyLine", "/Ink", "/Stamp"}


def read_pdf(data: bytes, with_ocr: bool) -> Reading:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(ENCRYPTED) from None
        raise Unreadable(DAMAGED) from None
    if len(document) > MOST_PAGES:
        raise Unreadable(f"has more than {MOST_PAGES:,} pages")
    texts = []
    unread = list[int]()
    pictures = 0
    scans = 0
    has_marks = False
    can_read_scans = with_ocr and ocr.is_installed()
    for number, page in enumerate(document, 1):
        text = _text(page)
        heading = f"Page {number}"
        shares = [_share(each, page) for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
        is_drawn = not text and raw.FPDFPage_CountObjects(page) > 0
        if not (is_drawn or (len(text) < FEW_CHARACTERS and sum(shares) > 0.5)):
            pictures += sum(0.01 < share < 0.9 for share in shares)
        elif can_read_scans and scans < MOST_SCANS:
            scans += 1
            drawn = page.render(scale=SCAN_PIXELS / max(page.get_size())).to_pil()
            text = ocr.text_of(drawn) or text
            heading = f"{heading}, {ocr.MARK}"
        else:
            unread.append(number)
        has_marks = has_marks or _has_marks(page)
        texts.append(f"[{heading}]\n{text or '(no text)'}")
        page.close()
    reading = Reading("\n\n".join(texts))
    if unread:
        if can_read_scans:
            why = f"OCR reads {MOST_SCANS} pages"
        elif with_ocr:
            why = ocr.how_to_get()
        else:
            why = "a scan"
        reading.left_out.append(f"the text of page {_ranges(unread)} ({why})")
    reading.count(pictures, "picture")
    reading.count(document.count_attachments(), "attached file")
    if has_marks or document.get_formtype():
        _add_form_and_comments(reading, data)
    return reading


def _text(page: Any) -> str:
    text = str(page.get_textpage().get_text_bounded()).replace("\r\n", "\n")
    return text.replace("\x02", "-").replace("\ufffe", "-").strip()  # A hyphen at a line's end.


def _share(picture: Any, page: Any) -> float:
    """The share of the page that a picture covers."""
    left, bottom, right, top = picture.get_bounds()
    width, height = page.get_size()
    return float((right - left) * (top - bottom) / (width * height or 1))


def _has_marks(page: Any) -> bool:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        mark = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(mark)
        raw.FPDFPage_CloseAnnot(mark)
        if kind != raw.FPDF_ANNOT_LINK:
            return True
    return False


def _add_form_and_comments(reading: Reading, data: bytes) -> None:
    from pypdf import PdfReader

    try:
        document = PdfReader(io.BytesIO(data))
        values = list(_values(document))
        comments = list(_comments(document))
        has_xfa = bool(document.xfa)
    except Exception:  # The pages have been read, by a parser that forgives more.
        reading.left_out.append("form values and comments, which are damaged")
        return
    reading.add("Form values", *values)
    reading.add("Comments", *comments)
    if has_xfa and not values:
        reading.left_out.append("the values of its XFA form")


def _values(document: Any) -> Iterator[str]:
    for name, field in (document.get_fields() or {}).items():
        value = field.get("/V")
        if field.get("/FT") == "/Btn":
            value = "not ticked" if value in (None, "/Off") else f"ticked ({value[1:]})"
        elif field.get("/FT") == "/Sig":
            value = value and "signed"
        elif hasattr(value, "get_data"):
            value = value.get_data().decode(errors="replace")
        if value:
            if isinstance(value, list):
                value = ", ".join(value)
            yield f"- {field.get('/TU') or name}: {value}"


def _comments(document: Any) -> Iterator[str]:
    for number, page in enumerate(document.pages, 1):
        for mark in (each.get_object() for each in page.annotations or ()):
            text = " ".join(str(mark.get("/Contents", "")).split())
            kind = mark.get("/Subtype")
            if kind == "/StrikeOut":
                text = f"(some text is struck out) {text}"
            if text and kind in _MARKS:
                where = f"Page {number}"
                if "/T" in mark:  # Its author.
                    where += ", " + str(mark["/T"])
                yield f"- {where}: {text}"


def _ranges(numbers: list[int]) -> str:
    """Write ascending numbers as ranges, such as "1–3, 7"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    spans = []
    for run in runs[:20]:
        if len(run) == 1:
            spans.append(f"{run[0]}")
        else:
            spans.append(f"{run[0]}–{run[-1]}")
    text = ", ".join(spans)
    if len(runs) > 20:
        text += " and more"
    return text
