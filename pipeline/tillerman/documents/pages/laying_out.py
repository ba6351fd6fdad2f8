"""A file as a PDF: by LibreOffice where that can, and else approximately."""

import io
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace

import pypdfium2

from tillerman.documents.editors.parts import Parts
from tillerman.documents.pages import approximate, links, revisions, sheets
from tillerman.documents.pages.layout import Layout, Page, Unit
from tillerman.documents.pages.libreoffice import LibreOffice, NotConverted
from tillerman.documents.readers.kinds import kind_of
from tillerman.documents.readers.reading import DAMAGED, ENCRYPTED, ENCRYPTED_STREAM, Unreadable
from tillerman.documents.workbooks.recalculation import with_current_values
from tillerman.system.files import size_label

MOST_PAGES = 3000
MOST_XML_BYTES = 40_000_000
MOST_UNPACKED_BYTES = 300_000_000
NO_PAGES = "has no pages: only a PDF, a document, a deck or a workbook has"
_UNITS: dict[str, Unit] = {
    "docx": "page",
    "odt": "page",
    "pptx": "slide",
    "odp": "slide",
    "xlsx": "sheet",
    "ods": "sheet",
}
_OLD_FORMAT = (
    "is in an older or binary format, which cannot be laid out without the risk of "
    "following its links. Ask for it to be saved as .docx, .xlsx or .pptx"
)


@dataclass(frozen=True, slots=True)
class Purpose:
    is_print: bool
    """True for a PDF to keep: sheets are on their print pages, and hidden slides are left out."""
    shows_revisions: bool


def lay_out(data: bytes, name: str, purpose: Purpose, office: LibreOffice | None) -> Layout:
    """Raises `Unreadable`, and whatever a library raises for a broken file."""
    if kind_of(data[:8192], name) == "pdf":
        return Layout(data, "page", _pages_of(data))
    kind = _office_kind(data, name)
    has_revisions = revisions.has_revisions(data, kind)
    parts = Parts(data)
    has_links = links.cut_links(parts)
    listed: list[Page] = []
    if _UNITS[kind] == "sheet":
        listed = sheets.sheets_of(parts, kind)
    elif kind == "pptx":
        listed = _choose_slides(parts, purpose)
    data = parts.saved(compresses=False)
    if has_revisions and purpose.shows_revisions:
        data = revisions.shown(data, kind)
    layout = None
    if office:
        with suppress(NotConverted):
            layout = _by_libreoffice(data, kind, purpose, office, listed)
    if layout is None:
        layout = _by_libraries(data, kind, purpose, listed, has_office=office is not None)
    if kind == "pptx" and len(listed) == len(layout.pages):
        pairs = zip(layout.pages, listed, strict=True)
        pages = [replace(page, is_hidden=slide.is_hidden) for page, slide in pairs]
        layout = replace(layout, pages=pages)
    return replace(layout, is_converted=True, has_revisions=has_revisions, has_links=has_links)


def _office_kind(data: bytes, name: str) -> str:
    import anydoc

    family = kind_of(data[:8192], name)
    if family in ("old office", "rtf"):
        raise Unreadable(ENCRYPTED if ENCRYPTED_STREAM in data else _OLD_FORMAT)
    if family == "package":
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(each.file_size for each in members) > MOST_UNPACKED_BYTES:
            raise Unreadable(f"unpacks to more than {size_label(MOST_UNPACKED_BYTES)}")
        if sum(each.file_size for each in members if each.filename.endswith("ml")) > MOST_XML_BYTES:
            raise Unreadable(
                f"is too large to lay out: it has over {size_label(MOST_XML_BYTES)} of text"
            )
        parts = Parts(data)
        if parts.is_encrypted:
            raise Unreadable(ENCRYPTED)
        if parts.is_binary_workbook:
            raise Unreadable(_OLD_FORMAT)
    kind = str(anydoc.format_from_bytes(data))
    if kind not in _UNITS:
        raise Unreadable(NO_PAGES)
    return kind


def _choose_slides(parts: Parts, purpose: Purpose) -> list[Page]:
    """Drop hidden slides for print. Otherwise show them, so that the slides keep their numbers."""
    names = parts.related(parts.main, "slide")
    slides = []
    for entry in parts.xml(parts.main).findall("{*}sldIdLst/{*}sldId"):
        slide = parts.xml(next((names[id] for id in entry.values() if id in names), ""))
        is_hidden = slide.get("show") in ("0", "false")
        if is_hidden and purpose.is_print:
            entry.getparent().remove(entry)
        else:
            slide.attrib.pop("show", None)
            slides.append(Page(0, 0, is_hidden=is_hidden))
    if not slides:
        raise Unreadable("has no slides to show")
    return slides


def _by_libreoffice(
    data: bytes, kind: str, purpose: Purpose, office: LibreOffice, listed: list[Page]
) -> Layout:
    unit = _UNITS[kind]
    if not purpose.shows_revisions and revisions.has_revisions(data, kind):
        data = revisions.accepted(data, kind)
    recalculates = False
    if kind == "xlsx":
        parts = Parts(data)
        recalculates = sheets.asks_to_be_calculated(parts)
        if not recalculates:
            sheets.keep_values(parts)
        if not purpose.is_print:
            sheets.widen(parts)
        data = parts.saved(compresses=False)
    are_sheets = unit == "sheet" and not purpose.is_print
    options = {
        "ExportFormFields": False,
        "ExportHiddenSlides": not purpose.is_print,
        "ExportNotes": False,  # Comments are not for whoever is sent the PDF.
        "SinglePageSheets": are_sheets,
        "UseTaggedPDF": purpose.is_print and unit != "sheet",
    }
    pdf = office.pdf(data, kind, unit, options, recalculates)
    pages = _pages_of(pdf)
    if are_sheets and len(pages) != len(listed):  # Then pages cannot be told by sheet.
        raise NotConverted
    if are_sheets:
        pdf, pages = sheets.measured(pdf, listed)
    elif unit == "sheet":
        unit = "page"
    return Layout(pdf, unit, pages, is_recalculated=recalculates)


def _by_libraries(
    data: bytes, kind: str, purpose: Purpose, listed: list[Page], has_office: bool
) -> Layout:
    if kind == "docx":
        pdf = approximate.document_pdf(data, purpose.shows_revisions)
    elif kind == "pptx":
        pdf = approximate.deck_pdf(data)
    elif kind == "xlsx" and not purpose.is_print:
        pdf, pages = approximate.sheets_pdf(data, listed)
        return Layout(pdf, "sheet", pages, is_approximate=True)
    elif kind == "xlsx":
        pdf = _printed_sheets(data, listed)
        return Layout(pdf, "page", _pages_of(pdf), is_approximate=True)
    elif has_office:
        raise Unreadable("could not be laid out by LibreOffice. It may be damaged")
    else:
        raise Unreadable("needs LibreOffice for this, which is free but is not installed")
    return Layout(pdf, _UNITS[kind], _pages_of(pdf), is_approximate=True)


def _printed_sheets(data: bytes, listed: list[Page]) -> bytes:
    """A page for each visible sheet. A PDF to keep must not lack any of a sheet's cells."""
    visible = [sheet for sheet in listed if not sheet.is_hidden]
    pdf, pages = approximate.sheets_pdf(with_current_values(data), visible)
    if any(page.is_cut for page in pages):
        raise Unreadable("has a sheet too large for one page, and needs LibreOffice to be a PDF")
    return pdf


def _pages_of(pdf: bytes) -> list[Page]:
    try:
        document = pypdfium2.PdfDocument(pdf)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (
            pypdfium2.raw.FPDF_ERR_PASSWORD,
            pypdfium2.raw.FPDF_ERR_SECURITY,
        )
        raise Unreadable(ENCRYPTED if is_locked else DAMAGED) from None
    if len(document) > MOST_PAGES:
        raise Unreadable(f"has more than {MOST_PAGES:,} pages")
    return [Page(*document.get_page_size(index)) for index in range(len(document))]
