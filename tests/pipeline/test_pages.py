"""Documents, decks and workbooks as pages: to look at, to read by number, and to keep as a PDF."""

import asyncio
import base64
import gzip
import io
import tempfile
import zipfile
from itertools import pairwise

import docx
import openpyxl
import PIL.Image
import pptx
import psutil
import pypdfium2
import pytest
import xlsxwriter
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn

from tests.support import samples, workbooks
from tests.support.folders import contents, fill
from tests.support.systems import bash
from tests.support.waiting import until
from tillerman.core.errors import ConfigError, ToolError
from tillerman.documents import viewing
from tillerman.documents.editors.parts import Parts
from tillerman.documents.pages import revisions
from tillerman.documents.pages.laying_out import Purpose, lay_out
from tillerman.documents.pages.layout import OVERLAP, Layout, Page, parts_of
from tillerman.documents.pages.libreoffice import LibreOffice
from tillerman.documents.pages.links import cut_links
from tillerman.documents.readers.reading import Unreadable
from tillerman.system import libreoffice, platforms
from tillerman.tools.files.paging import _described, numbers_of
from tillerman.tools.files.reading import read_file
from tillerman.tools.tool import ToolContext

VIEW = Purpose(is_print=False, shows_revisions=False)
MARKED = Purpose(is_print=False, shows_revisions=True)
PRINT = Purpose(is_print=True, shows_revisions=False)
RED = (255, 0, 0)


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def texts(pdf):
    return [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(pdf)]


def has_red(picture):
    colours = picture.convert("RGB").getcolors(1 << 22)
    return any(red > 240 and green < 20 and blue < 20 for _, (red, green, blue) in colours)


def drawn(pdf, index=0):
    return pypdfium2.PdfDocument(pdf)[index].render().to_pil()


def pdf_of(count):
    whole = pypdfium2.PdfDocument.new()
    for number in range(1, count + 1):
        whole.import_pages(pypdfium2.PdfDocument(samples.pdf(f"Words of page {number}.")))
    return saved(whole.save)


def contract():
    """Two pages, with a tracked change and a comment."""
    document = docx.Document()
    paragraph = document.add_paragraph("You may ")
    document.add_comment(paragraph.runs, "Between us")
    who = f'{nsdecls("w")} w:author="A" w:date="2026-01-01T00:00:00Z"'
    for change in (
        f'<w:del {who} w:id="8"><w:r><w:delText>never</w:delText></w:r></w:del>',
        f'<w:ins {who} w:id="9"><w:r><w:t>always</w:t></w:r></w:ins>',
    ):
        paragraph._p.append(parse_xml(change))
    document.add_page_break()
    document.add_paragraph("Signed")
    return saved(document.save)


def deck():
    made = pptx.Presentation()
    for title in ("First", "Spare", "Last"):
        made.slides.add_slide(made.slide_layouts[1]).shapes.title.text = title
    made.slides[1].element.set("show", "0")
    return saved(made.save)


def workbook():
    """A red chart that print would cut, a hidden, an empty and a long sheet."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sales = book.add_worksheet("Sales")
        sales.write_column("A1", [1, 2, 3])
        sales.write_formula("A4", "=SUM(A1:A3)*111")  # It is saved with the value 0.
        chart = book.add_chart({"type": "column"})
        chart.add_series({"values": "=Sales!$A$1:$A$3", "fill": {"color": "#FF0000"}})
        sales.insert_chart("H2", chart)
        book.add_worksheet("Private").hide()
        book.add_worksheet("Empty")
        book.add_worksheet("Long").write_column("A1", range(1200))
        book.add_worksheet("Title").write("A1", "A title that runs on over several columns")
    return file.getvalue()


def open_document(body, files=()):
    spaces = {"office": "office", "text": "text", "draw": "drawing", "svg": "svg-compatible"}
    prefix = "urn:oasis:names:tc:opendocument:xmlns"
    declared = " ".join(f'xmlns:{short}="{prefix}:{name}:1.0"' for short, name in spaces.items())
    kind = "application/vnd.oasis.opendocument.text"
    files = dict(files) | {
        "content.xml": f'<office:document-content {declared} office:version="1.2" '
        'xmlns:xlink="http://www.w3.org/1999/xlink"><office:body>'
        f"<office:text>{body}</office:text></office:body></office:document-content>"
    }
    entry = '<manifest:file-entry manifest:full-path="{}" manifest:media-type="{}"/>'
    entries = entry.format("/", kind) + "".join(entry.format(name, "") for name in files)
    manifest = f'<manifest:manifest xmlns:manifest="{prefix}:manifest:1.0">{entries}'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", kind)
        archive.writestr("META-INF/manifest.xml", f"{manifest}</manifest:manifest>")
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.fixture(scope="module")
def office(soffice, tmp_path_factory):
    """One profile for the module, since making it takes as long as a conversion."""
    return LibreOffice(soffice, tmp_path_factory.mktemp("office"))


@pytest.fixture
def without_libreoffice(monkeypatch):
    monkeypatch.setattr(viewing, "find_libreoffice", lambda: "")


@pytest.fixture
def read(workspace):
    return lambda path, **more: read_file(ToolContext(workspace=workspace), path, **more)


@pytest.mark.parametrize(
    ("pages", "numbers"),
    [("3", [3]), (" 3 – 5", [3, 4, 5]), ("8-", [8, 9]), ("8-40", [8, 9]), ("1-1", [1])],
)
def test_pages_are_a_number_or_a_range(pages, numbers):
    assert list(numbers_of(pages, 9, "page")) == numbers


@pytest.mark.parametrize("pages", ["0", "5-3", "10", "10-", "1,3", "last", "-2", "9" * 5000])
def test_other_pages_are_refused(pages):
    with pytest.raises(ToolError, match=r"3-5|The last is 9"):
        numbers_of(pages, 9, "page")


def test_the_parts_of_a_large_sheet_cover_it_and_overlap():
    parts = parts_of(Layout(b"", "sheet", [Page(900, 5000)]), 1)
    assert parts[0].top == 0 and parts[-1].top + parts[-1].height == pytest.approx(1)
    for upper, lower in pairwise(parts):
        assert (upper.top + upper.height - lower.top) * 5000 >= OVERLAP


def test_a_long_pdf_is_viewed_a_few_pages_at_a_time(read, workspace):
    fill(workspace, {"a.pdf": pdf_of(8)})
    first = read("a.pdf", view=True)
    assert len(first.images) == 6 and "has 8 pages" in first.text and 'pages "7-8"' in first.text
    assert "LibreOffice" not in first.text
    rest = read("a.pdf", view=True, pages="7-8")
    assert [each.name for each in rest.images] == ["a.pdf, page 7", "a.pdf, page 8"]
    assert "go on" not in rest.text


async def test_some_pages_are_read_and_do_not_count_as_the_whole(worker, workspace):
    fill(workspace, {"a.pdf": pdf_of(4)})
    await worker.open(workspace, "auto")
    text = await worker.call("read_file", path="a.pdf", pages="2-3")
    assert [number for number in "1234" if f"Words of page {number}" in text] == ["2", "3"]
    assert "Pages 2–3 of 4" in text
    await worker.call("read_file", path="a.pdf", pages="1", view=True)
    assert worker.server.requests[-1].images == 1
    assert "have not read all" in await worker.call("write_file", path="a.pdf", content="New")


def test_a_model_that_cannot_see_is_told_so_and_gets_the_text(workspace):
    fill(workspace, {"a.pdf": pdf_of(4)})
    context = ToolContext(workspace=workspace, sees_images=False)
    text = read_file(context, "a.pdf", pages="2", view=True)
    assert "cannot be given pictures" in text and "page 2." in text and "page 3." not in text


def test_a_file_without_pages_says_so(read, workspace):
    fill(workspace, {"a.txt": "Hello"})
    assert read("a.txt", pages="2", view=True).startswith("Hello\n[This kind of file has no pages")


def test_a_file_that_cannot_be_divided_is_given_whole(read, workspace):
    fill(workspace, {"a.rtf": rb"{\rtf1 Hello}"})
    text = read("a.rtf", pages="2")
    assert text.startswith("Hello") and "all of the file" in text


def test_slides_and_sheets_are_read_by_number(read, workspace):
    fill(workspace, {"a.pptx": deck(), "a.xlsx": workbook()})
    slide = read("a.pptx", pages="3")
    assert "Last" in slide and "First" not in slide and "Slide 3 of 3" in slide
    sheet = read("a.xlsx", pages="1", formulas=True)
    assert "SUM(A1:A3)" in sheet and "A title" not in sheet and "Sheet 1 of 5" in sheet


def test_a_member_of_an_archive_is_viewed(read, workspace):
    with zipfile.ZipFile(workspace / "a.zip", "w") as archive:
        archive.writestr("in/b.pdf", pdf_of(2))
    assert len(read("a.zip/in/b.pdf", view=True).images) == 2


@pytest.mark.parametrize(
    ("taken", "words"),
    [(range(3), "all of its 3"), (range(1, 3), "parts 2–3 of its 3"), ([2], "part 3 of its 3")],
)
def test_the_parts_of_a_sheet_that_are_shown_are_named(taken, words):
    assert words in _described(Layout(b"", "sheet", [Page(500, 3000)]), 1, taken, [])


def test_a_sheet_is_seen_whole_with_its_chart(read, workspace, soffice, monkeypatch):
    fill(workspace, {"a.xlsx": workbook()})
    before = contents(workspace)
    seen = read("a.xlsx", view=True)
    assert has_red(PIL.Image.open(io.BytesIO(seen.images[0].data)))
    assert "Sheet 1: picture 1." in seen.text and "approximate" not in seen.text
    assert "Sheet 2 is hidden" in seen.text and "Sheet 3 is empty" in seen.text
    assert 'pages "4-5" and part 6' in seen.text and seen.text.count("goes on beyond") == 1
    asked = []
    ask = viewing.worker.ask
    monkeypatch.setattr(viewing.worker, "ask", lambda *all: asked.append(all[1]) or ask(*all))
    assert "Sheet 5: picture 2." in read("a.xlsx", view=True, pages="4-5", part=17).text
    assert ["parts" in request for request in asked] == [True]
    layout = viewing.laid_out(before["a.xlsx"], "a.xlsx")
    assert "666" in texts(layout.pdf)[0] and layout.is_recalculated
    assert 150 < layout.pages[4].width < 350
    assert contents(workspace) == before


def test_a_saved_value_is_shown_where_libreoffice_lacks_the_function(office):
    book = openpyxl.Workbook()
    book.calculation.fullCalcOnLoad = False
    book.active["A1"] = 4217
    parts = Parts(saved(book.save))
    sheet = "xl/worksheets/sheet1.xml"
    formula = b'<f t="array" ref="A1">_xlfn.NEWEST(1)</f><v>'
    parts.write(sheet, parts.read(sheet).replace(b"<v>", formula))
    (page,) = texts(lay_out(parts.saved(), "a.xlsx", PRINT, office).pdf)
    assert "4217" in page


@pytest.mark.parametrize("has_office", [True, False])
def test_tracked_changes_are_accepted_or_marked_and_comments_stay_out(request, has_office):
    office = request.getfixturevalue("office") if has_office else None
    clean = lay_out(contract(), "a.docx", PRINT, office)
    assert clean.has_revisions and clean.is_approximate is not has_office
    first, second = texts(clean.pdf)
    assert "may always" in first and "never" not in first and "Signed" in second
    assert not pypdfium2.raw.FPDFPage_GetAnnotCount(pypdfium2.PdfDocument(clean.pdf)[0])
    assert "never" in texts(lay_out(contract(), "a.docx", MARKED, office).pdf)[0]


def clauses():
    """A list with a reworded clause, a deleted one, an inserted one and a deleted row's."""
    document = docx.Document()
    who = f'{nsdecls("w")} w:author="A" w:id="1"'
    old = f"<w:del {who}><w:r><w:delText>Old</w:delText></w:r></w:del>"
    added = f"<w:ins {who}><w:r><w:t>New</w:t></w:r></w:ins>"
    for words, change, end in (("Pay", old, ""), ("", old, "del"), ("", added, "ins")):
        paragraph = document.add_paragraph(words, "List Number")._p
        paragraph.append(parse_xml(change))
        if end:
            paragraph.pPr.append(parse_xml(f"<w:rPr {nsdecls('w')}><w:{end} {who}/></w:rPr>"))
    (row,) = document.add_table(1, 1).rows
    row.cells[0].add_paragraph("Row", "List Number")
    row._tr.get_or_add_trPr().append(parse_xml(f"<w:del {who}/>"))
    document.add_paragraph("Law", "List Number")
    return saved(document.save)


@pytest.mark.parametrize("has_office", [True, False])
def test_marked_clauses_have_the_numbers_that_they_have_when_accepted(request, has_office):
    office = request.getfixturevalue("office") if has_office else None
    (page,) = texts(lay_out(clauses(), "a.docx", MARKED, office).pdf)
    lines = ["".join(line.split()) for line in page.splitlines()]
    assert lines == ["1.PayOld", "Old", "2.New", "Row", "3.Law"]


def test_what_was_deleted_is_struck_out_and_what_was_inserted_is_underlined():
    body = docx.Document(io.BytesIO(revisions.shown(clauses(), "docx"))).element
    assert body.xpath("//w:r[w:rPr/w:strike]/w:t/text()") == ["Old", "Old", "Row"]
    assert body.xpath("//w:r[w:rPr/w:u]/w:t/text()") == ["New"]
    assert not body.xpath("//w:ins | //w:del")


@pytest.mark.parametrize("has_office", [True, False])
def test_a_hidden_slide_keeps_its_number_and_is_not_printed(request, has_office):
    office = request.getfixturevalue("office") if has_office else None
    seen = lay_out(deck(), "a.pptx", VIEW, office)
    assert [page.is_hidden for page in seen.pages] == [False, True, False]
    printed = lay_out(deck(), "a.pptx", PRINT, office)
    assert [text.strip() for text in texts(printed.pdf)] == ["First", "Last"]


def test_without_libreoffice_the_pictures_are_called_approximate(
    read, workspace, without_libreoffice
):
    fill(workspace, {"a.xlsx": workbook()})
    seen = read("a.xlsx", view=True, pages="1")
    assert "approximate" in seen.text and has_red(PIL.Image.open(io.BytesIO(seen.images[0].data)))


def test_without_libreoffice_a_sheet_too_large_to_draw_is_cut():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CA900"] = 1
    (sheet,) = lay_out(saved(book.save), "a.xlsx", VIEW, None).pages
    assert sheet.is_cut


def test_a_document_is_read_by_its_laid_out_pages(read, workspace, without_libreoffice):
    fill(workspace, {"a.docx": contract()})
    text = read("a.docx", pages="1")
    assert "may always" in text and "Signed" not in text and "Page 1 of 2" in text
    assert "shown as accepted" in text


def test_a_libreoffice_that_makes_nothing_is_passed_over(tmp_path):
    broken = LibreOffice(str(tmp_path / "missing"), tmp_path)
    assert lay_out(deck(), "a.pptx", VIEW, broken).is_approximate


@pytest.mark.parametrize(
    ("data", "purpose", "reason"),
    [
        (workbooks.xlsx(S=workbooks.Page([[1]] * 400)), PRINT, "needs LibreOffice"),
        (open_document("<text:p/>"), VIEW, "needs LibreOffice"),
        (rb"{\rtf1 Hello}", VIEW, "older or binary format"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), VIEW, "older or binary format"),
        (samples.pdf("a", password="b"), VIEW, "is encrypted"),
        (b"PK\5\6" + bytes(18), VIEW, "has no pages"),
    ],
    ids=["workbook", "odt", "rtf", "doc", "locked", "zip"],
)
def test_what_cannot_be_laid_out_is_refused_with_the_reason(data, purpose, reason):
    with pytest.raises(Unreadable, match=reason):
        lay_out(data, "a", purpose, None)


def test_without_libreoffice_a_workbooks_pdf_has_nothing_that_is_hidden():
    def drawn(shown, secret):
        sheet = (book := openpyxl.Workbook()).active
        for row in ([shown, secret, "end"], [secret], ["end"]):
            sheet.append(row)
        sheet.row_dimensions[2].hidden = True
        sheet.column_dimensions["B"].hidden = True
        book.create_sheet("Wages").sheet_state = "hidden"
        book.save(file := io.BytesIO())
        layout = lay_out(file.getvalue(), "a", PRINT, None)
        assert layout.is_approximate and len(layout.pages) == 1
        return pypdfium2.PdfDocument(layout.pdf)[0].render().to_pil().tobytes()

    assert drawn("=2+3", "Alpha") == drawn(5, "Omega") != drawn(6, "Omega")


def test_a_damaged_file_is_called_so(without_libreoffice):
    with pytest.raises(ConfigError, match=r"a\.docx is damaged"):
        viewing.laid_out(contract()[:2000], "a.docx")


@pytest.fixture
def elsewhere(tmp_path, server):
    """The addresses of a red picture outside the folder, and of one on our own server."""
    PIL.Image.new("RGB", (40, 40), RED).save(tmp_path / "red.png")
    return [(tmp_path / "red.png").as_uri(), f"{server.url}/red.png"]


@pytest.fixture
def knocks(server, monkeypatch):
    """The connections that the server gets."""
    found = []
    monkeypatch.setattr(server._server, "verify_request", lambda *who: bool(found.append(who)))
    return found


def test_a_document_pulls_in_no_linked_picture(office, elsewhere, knocks):
    document = docx.Document()
    for address in elsewhere:
        (picture,) = document.add_picture(io.BytesIO(samples.PNG))._inline.xpath(".//a:blip")
        picture.attrib.clear()
        picture.set(qn("r:link"), document.part.relate_to(address, RELATIONSHIP_TYPE.IMAGE, True))
    data = saved(document.save)
    unprepared = office.pdf(data, "docx", "page", {}, False)  # The profile holds by itself.
    assert not has_red(drawn(unprepared)) and not knocks
    parts = Parts(data)
    assert cut_links(parts) and b"red.png" not in parts.saved(compresses=False)


def test_an_open_document_pulls_in_no_file(office, elsewhere, knocks, tmp_path):
    (tmp_path / "outside.txt").write_text("Outside")
    pictures = "".join(f'<image width="40" height="40" x:href="{each}"/>' for each in elsewhere)
    svg = (
        (
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" '
            f'width="40" height="40">{pictures}</svg>'
        )
        .replace("x:href", "xlink:href")
        .replace("xmlns:x=", "xmlns:xlink=")
    )
    packed = base64.b64encode(gzip.compress(svg.encode())).decode()
    frames = [f'<draw:image xlink:href="{each}"/>' for each in (*elsewhere, "Pictures/a.svg")]
    frames.append(f"<draw:image><office:binary-data>{packed}</office:binary-data></draw:image>")
    body = "".join(
        f'<text:p><draw:frame svg:width="2cm" svg:height="2cm">{each}</draw:frame></text:p>'
        for each in frames
    )
    source = f'<text:section-source xlink:href="{(tmp_path / "outside.txt").as_uri()}"/>'
    body += f'<text:section text:name="s">{source}<text:p>Saved</text:p></text:section>'
    layout = lay_out(open_document(body, {"Pictures/a.svg": svg}), "a.odt", VIEW, office)
    assert not has_red(drawn(layout.pdf)) and not knocks and layout.has_links
    assert "Saved" in texts(layout.pdf)[0] and "Outside" not in texts(layout.pdf)[0]


@bash
async def test_stop_ends_libreoffice_and_leaves_no_files(worker, workspace, tmp_path, monkeypatch):
    program = tmp_path / "soffice"
    program.write_text(
        f"#!/bin/sh\necho $$ > {tmp_path}/new\nmv {tmp_path}/new {tmp_path}/id\nsleep 99"
    )
    program.chmod(0o700)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(viewing, "find_libreoffice", lambda: str(program))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    fill(workspace, {"a.pptx": deck()})
    await worker.open(workspace)
    turn = asyncio.create_task(worker.call("read_file", path="a.pptx", view=True))
    await until((tmp_path / "id").exists, 60)
    await worker.chat.stop_everything()
    await turn
    await until(lambda: not psutil.pid_exists(int((tmp_path / "id").read_text())))
    await until(lambda: not list((tmp_path / "scratch").iterdir()))
    assert list(contents(workspace)) == ["a.pptx"]


def test_libreoffice_is_found_where_its_installer_puts_it(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    monkeypatch.setattr(platforms, "LIBREOFFICE_PLACES", ["$PLACE/LibreOffice*/soffice"])
    monkeypatch.setenv("PLACE", str(tmp_path))
    assert not libreoffice.find_libreoffice()
    fill(tmp_path, {"LibreOffice 7/soffice": ""})
    assert tmp_path.joinpath("LibreOffice 7/soffice").samefile(libreoffice.find_libreoffice())


async def test_saving_as_a_pdf_asks_and_is_undone(worker, workspace, without_libreoffice):
    fill(workspace, {"a.docx": contract()})
    before = contents(workspace)
    await worker.open(workspace)
    result = await worker.call("save_as_pdf", path="a.docx", to="out/a.pdf")
    for told in (result, worker.asked[0].preview.body):
        assert "2 pages" in told and "approximate" in told and "accepted" in told
    assert "Signed" in texts((workspace / "out/a.pdf").read_bytes())[1]
    await worker.undo()
    assert contents(workspace) == before


async def test_saving_as_a_pdf_replaces_no_unread_file(worker, workspace, without_libreoffice):
    fill(workspace, {"a.docx": contract(), "old.pdf": pdf_of(1), "a.txt": "a", ".env": deck()})
    before = contents(workspace)
    await worker.open(workspace, "auto")
    for path, to, reason in [
        ("a.docx", "old.pdf", "have not read all"),
        ("a.docx", "a.docx", "does not end in .pdf"),
        ("a.docx", "../a.pdf", "outside the workspace"),
        ("old.pdf", "b.pdf", "a PDF already"),
        ("a.txt", "b.pdf", "give Markdown to write_file"),
        (".env", "b.pdf", "holds secrets"),
        ("b.docx", "b.pdf", "There is no file"),
    ]:
        assert reason in await worker.call("save_as_pdf", path=path, to=to)
    assert contents(workspace) == before
    for _ in range(2):  # What it has made itself, it may replace.
        assert "Wrote b.pdf" in await worker.call("save_as_pdf", path="a.docx", to="b.pdf")
