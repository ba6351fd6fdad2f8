"""The places that search hits give, and scans that stay searchable."""

import io
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import pytest
from docx.oxml import OxmlElement

from tests.pipeline.test_readers import receipt
from tests.support.folders import fill
from tillerman import ToolContext
from tillerman.documents import kept_scans, loading
from tillerman.documents.kept_scans import KeptScans
from tillerman.host.chats.manager import ChatManager
from tillerman.tools.files.reading import read_file
from tillerman.tools.files.searching import search_files


def mark(paragraph, text):
    run = paragraph.add_run(text)
    run._r.insert(0, OxmlElement("w:lastRenderedPageBreak"))


def lease(stated=5, by_word=True):
    """Five pages: a break within a paragraph, an explicit one, one at a row, and a section's."""
    document = docx.Document()
    document.add_heading("Money")
    document.add_paragraph("The rent is due")
    mark(document.add_paragraph("The deposit is "), "returned")
    document.add_page_break()
    mark(document.add_paragraph(), "Pets are welcome")
    table = document.add_table(2, 2)
    table.cell(0, 0).text = "Item"
    for cell in table.rows[1].cells:
        mark(cell.paragraphs[0], "Keys")
    document.add_section()
    document.add_paragraph("Signed")
    plain = io.BytesIO()
    document.save(plain)
    file = io.BytesIO()
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"<Pages>1", b"<Pages>%d" % stated))
            archive.getinfo(name).flag_bits |= 6 if by_word else 0
    return file.getvalue()


async def test_a_word_hit_gives_the_saved_page_and_read_file_agrees(workspace):
    fill(workspace, {"a.docx": lease()})
    context = ToolContext(workspace=workspace)
    pages = {"rent": "page 1", "deposit": "pages 1–2", "Pets": "page 3", "Keys": "page 4"}
    for word, place in (pages | {"Signed": "page 5"}).items():
        assert f"[{place}, under “Money”]" in await search_files(context, word)
        assert word in read_file(context, "a.docx", pages=place[-1])
    assert "rent" not in read_file(context, "a.docx", pages="2")


@pytest.mark.parametrize("doubt", [{"stated": 6}, {"by_word": False}])
async def test_pages_that_may_be_stale_are_withheld(workspace, doubt):
    fill(workspace, {"a.docx": lease(**doubt)})
    assert "[under “Money”] Pets" in await search_files(ToolContext(workspace=workspace), "Pets")


async def test_both_searches_give_the_sheet_slide_and_page(worker, workspace):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    book.create_sheet("Costs")["B7"] = "Pets"
    book.active = 1
    book.save(workspace / "b.xlsx")
    fill(workspace, {"a.docx": lease()})
    await worker.open(workspace, "auto")
    await worker.call("write_file", path="c.pptx", content="# Lease\n\n## Rules\n\nPets\n")
    assert "[sheet 2 “Costs”, row 7]" in await worker.call("search_files", pattern="Pets")
    found = await worker.call("search_documents", query="Pets")
    assert all(each in found for each in ("a.docx, page 3", "b.xlsx, sheet 2", "c.pptx, slide 2"))


@pytest.mark.slow
async def test_scans_stay_searchable_until_their_chat_is_deleted(worker, workspace):
    loading._cache.clear()
    fill(workspace, {"a.pdf": receipt("PDF"), "b.png": receipt()})
    await worker.open(workspace, "auto")
    assert "documents with scans (1), images (1)" in await worker.call(
        "search_files", pattern="tea"
    )
    await worker.call("read_file", path="a.pdf")
    await worker.call("python", code="from tillerman_files import *; read_text('b.png')")
    loading._cache.clear()
    found = await worker.call("search_files", pattern="green tea")
    assert "a.pdf:2: [page 1] Green tea" in found and "b.png:2: Green tea" in found
    assert "Not searched" not in found
    indexes = worker.host.paths.indexes
    assert len(list(indexes.rglob(".scan-*"))) == 2
    await ChatManager(worker.host, {}, lambda: None).delete(worker.chat.scope)
    assert not list(indexes.rglob(".scan-*"))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), [("PDF", "a.pdf"), ("JPEG", "photo.jpg")])
async def test_a_scan_that_came_by_mail_is_searched_once_it_is_read(worker, workspace, kind, name):
    loading._cache.clear()
    mail = EmailMessage()
    mail.set_content("From the copier.")
    mail.add_attachment(receipt(kind), "application", "octet-stream", filename=name)
    fill(workspace, {"a.eml": mail.as_bytes()})
    await worker.open(workspace, "auto")
    assert "documents with scans (1)" in await worker.call("search_files", pattern="tea")
    await worker.call("read_file", path="a.eml")
    loading._cache.clear()
    assert "Green tea" in await worker.call("search_files", pattern="tea")


def test_kept_scans_are_bounded_and_damaged_ones_count_as_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(kept_scans, "MOST_BYTES", 10_000)
    for data in (b"1", b"22", b"333"):
        KeptScans(tmp_path / "chat").add(kept_scans._name(data), b'{"text": 1}')
    assert len(list(tmp_path.rglob(".scan-*"))) == 2
    assert not any(map(KeptScans(tmp_path / "other").find, (b"1", b"22", b"333")))
