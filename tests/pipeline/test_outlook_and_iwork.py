"""Outlook's messages are read like other mail, and Apple's documents are named as such."""

import io
import zipfile

import pytest

from tests.support import pdfs
from tests.support.folders import fill
from tests.support.outlook import EMBEDDED, item, msg
from tillerman import ConfigError
from tillerman.documents import loading
from tillerman.documents.readers.any_file import Options, read
from tillerman.documents.readers.reading import Unreadable

CLASS = 0x001A001F
SUBJECT = 0x0037001F
BODY = 0x1000001F
HTML = 0x10130102
NAME = 0x3001001F
FILE_NAME = 0x3707001F
FILE = 0x37010102
CODE_PAGE = 0x3FFD0003


def reading_of(data):
    return read(data, "a.msg", Options(ocr=False))


def offer():
    own = {CLASS: "IPM.Note", SUBJECT: "Grüße", BODY: "Plain", 0x3FDE0003: 1252}
    own |= {0x0C1A001F: "Quill, Ada", 0x0C1F001F: "ada@example.org", 0x00390040: 134 * 10**15}
    own[HTML] = "<p>The <b>café</b> offer</p>".encode("cp1252")
    recipients = [
        item({NAME: "Bo", 0x39FE001F: "bo@example.org", 0x0C150003: 1}),
        item({NAME: "Cy", 0x3003001F: "/O=FIRM/CN=CY", 0x0C150003: 2}),
    ]
    quote = pdfs.pdf(pdfs.text(30, 100, "Total 42") + pdfs.text(30, 200, "Hire me", "1 g"))
    earlier = item({SUBJECT: "Earlier", BODY: "First word"}, EMBEDDED)
    attachments = [
        item({FILE_NAME: "quote.pdf", FILE: quote}),
        item({NAME: "Earlier", 0x3701000D: earlier}),
        item({FILE_NAME: "logo.png", FILE: b"x", 0x370E001F: "image/png", 0x3712001F: "id"}),
        item({FILE_NAME: "torn.pdf", FILE: b"%PDF-1.7" + bytes(5000)}),
        item({FILE_NAME: "shared.docx"}),
    ]
    return msg(own, recipients, attachments)


def test_a_message_is_read_with_its_attachments():
    reading = reading_of(offer())
    assert reading.text.startswith(
        "From: Quill, Ada <ada@example.org>\nTo: Bo <bo@example.org>\nCc: Cy\n"
        "Date: Mon, 18 Aug 2025 14:13:20 +0000\nSubject: Grüße\n\n[Text]\nThe **café** offer\n\n"
        "[Attachment: quote.pdf]\n[Page 1]\nTotal 42"
    )
    assert reading.text.endswith("[Attachment: Earlier]\nSubject: Earlier\n\n[Text]\nFirst word")
    assert reading.hidden == ["in quote.pdf, white text on page 1"]
    assert reading.left_out == [
        "the small picture logo.png",
        "the attachment torn.pdf (it is damaged)",
        "the attachment shared.docx (it is a link or an embedded object, and no file)",
    ]


@pytest.mark.parametrize(
    ("code_page", "encoding"), [(1251, "cp1251"), (20127, "utf-8"), (99999, "utf-8"), (0, "cp1251")]
)
def test_an_old_message_is_decoded_whatever_code_page_it_declares(code_page, encoding):
    words = "Счёт за воду придёт в понедельник, оплатите его до конца месяца"
    data = msg({CODE_PAGE: code_page, 0x1000001E: words.encode(encoding) + b"\0"})
    assert reading_of(data).text == f"[Text]\n{words}"


def test_what_cannot_be_read_of_a_message_is_named():
    meeting = reading_of(msg({CLASS: "IPM.Appointment", SUBJECT: "Lunch", 0x10090102: b"LZFu"}))
    assert "rich text" in meeting.left_out[0] and "appointment" in meeting.left_out[1]
    with pytest.raises(Unreadable, match="is encrypted"):
        reading_of(msg({CLASS: "IPM.Note.SMIME"}))
    with pytest.raises(Unreadable, match="is damaged"):
        reading_of(offer()[:700])


async def test_a_message_is_searched_and_its_tables_are_not_added_up(worker, workspace):
    fill(workspace, {"offer.msg": offer()})
    await worker.open(workspace)
    assert "Total 42" in await worker.call("search_files", pattern="Total")
    assert "is mail" in await worker.call("read_file", path="offer.msg", totals=True)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Letter.pages", "Pages, choose File > Export To > Word"),
        ("Budget.NUMBERS", "Numbers, choose File > Export To > Excel"),
        ("Talk.key", "Keynote, choose File > Export To > PowerPoint"),
    ],
)
def test_apples_documents_say_how_to_export_them(name, advice, tmp_path):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("Index/Document.iwa", b"\0")
    with pytest.raises(Unreadable, match=advice):
        read(file.getvalue(), name, Options())
    (tmp_path / name).mkdir()
    with pytest.raises(ConfigError, match=advice):
        loading.load(tmp_path / name)


async def test_the_model_is_told_of_a_document_that_is_a_folder(worker, workspace):
    fill(workspace, {"Letter.pages/Index.zip": b"PK"})
    await worker.open(workspace)
    assert "Apple's Pages" in await worker.call("read_file", path="Letter.pages")
