"""Everyday files are read as their owners see them, or what is left out is named."""

import asyncio
import gzip
import io
import json
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
import pypdf
import pytest

from tests.support import samples
from tests.support.folders import fill
from tests.support.script import Raw, call, refusal
from tests.support.systems import IS_WINDOWS, IS_WINE
from tests.support.waiting import children_with, until
from tests.support.web import Web
from tillerman import ConfigError, Image, Pipeline, Text, ToolContext, ToolError, builtin_tools
from tillerman.documents import loading
from tillerman.documents.readers import ocr
from tillerman.documents.readers.pdf import read_pdf
from tillerman.documents.readers.reading import Unreadable
from tillerman.system import spawn, worker
from tillerman.tools.files.reading import read_file
from tillerman.tools.web.fetching import fetch_tool


def saved(save, *arguments, **options):
    save(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def with_part(data, name, change):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    return zipped(members | {name: change(members[name])})


def receipt(form="PNG"):
    draw = PIL.ImageDraw.Draw(picture := PIL.Image.new("RGB", (900, 500), "white"))
    for place, words in {
        (40, 40): "Green tea",
        (700, 42): "4.20",
        (40, 140): "TOTAL",
        (700, 138): "9.75",
    }.items():
        draw.text(place, words, "black", PIL.ImageFont.load_default(44))
    return saved(picture.save, form)


def readers():
    return children_with("readers.child")


def test_the_everyday_files_are_read_rightly(shared_data):
    folder, wrong = shared_data / "files", {}
    context = ToolContext(workspace=folder, sees_images=False)
    for name, wanted in json.loads((folder / "expected.json").read_text("utf-8")).items():
        attached = loading.load(folder / name)
        texts = [read_file(context, name)]
        texts += [] if isinstance(attached, Image) else [attached.text]
        for text in (" ".join(each.split()) for each in texts):
            faults = [each for each in wanted["has"] if " ".join(each.split()) not in text]
            if faults := faults + [each for each in wanted["lacks"] if each in text]:
                wrong[name] = faults
    assert not wrong


def test_a_letters_margins_and_comments_are_added_and_its_picture_is_named():
    letter = docx.Document()
    letter.add_comment(letter.add_paragraph("The fee is 48.").runs, "It is 50.", author="Clerk")
    letter.sections[0].different_first_page_header_footer = True
    letter.sections[0].first_page_header.add_table(1, 1, 914400).cell(0, 0).text = "Ref 77"
    letter.add_picture(io.BytesIO(samples.PNG))
    read = loading.parse(saved(letter.save), "no suffix")
    assert "[Header]\nRef 77" in read.text and "- Clerk on “The fee is 48.”: It is 50." in read.text
    assert read.left_out == "1 picture" and read.text.endswith("[Left out: 1 picture.]")


def test_what_a_workbook_hides_or_has_not_calculated_is_named():
    sheet = (book := openpyxl.Workbook()).active
    for line in (["a", "b"], [1, 2], [3, "=MYMACRO(A2)"]):
        sheet.append(line)
    sheet["A1"].comment = openpyxl.comments.Comment("In euros", "Clerk")
    sheet.row_dimensions[2].hidden = True
    book.create_sheet("Wages").sheet_state = "veryHidden"
    read = loading.parse(saved(book.save), "a.xlsx")
    assert "- Sheet, A1: In euros" in read.text
    assert read.left_out.split("; ") == [
        "hidden rows of “Sheet”",
        "the values of formulas of “Sheet” (1), which were not saved",
        "the hidden sheet “Wages”",
    ]


def test_a_scanned_page_among_typed_ones_is_read_and_marked():
    whole = pypdf.PdfWriter()
    for data in (samples.pdf("Typed one"), receipt("PDF"), samples.pdf("Typed three")):
        whole.append(io.BytesIO(data))
    text = loading.parse(data := saved(whole.write), "a.pdf").text
    assert (
        "[Page 2, read by OCR" in text and "Green tea  4.20\nTOTAL  9.75\n\n[Page 3]\nTyped" in text
    )
    assert loading.parse(data, "a.pdf", ocr=False).left_out == "the text of page 2 (a scan)"


def test_mail_is_read_with_its_attachments():
    mail, inner = EmailMessage(), EmailMessage()
    mail["Subject"], inner["Subject"] = "Grüße", "Earlier"
    inner.set_content("堃 says hello", charset="gbk")
    mail.set_content("Open this in a browser")
    mail.add_alternative("<p>See the <b>offer</b></p>", subtype="html")
    for name, data in {"offer.docx": samples.docx("Forty chairs"), "a.bin": b"\0\1\2" * 9}.items():
        mail.add_attachment(data, "application", "octet-stream", filename=name)
    mail.add_attachment(inner)
    read = loading.parse(mail.as_bytes().replace(b'"gbk"', b'"gb2312"'), "saved")
    wanted = (
        "Subject: Grüße",
        "See the **offer**",
        "[Attachment: offer.docx]\nForty",
        "堃 says hello",
    )
    assert all(each in read.text for each in wanted) and "browser" not in read.text
    assert read.left_out.startswith("the attachment a.bin (it is not text")


def test_an_archive_is_listed_and_its_members_are_read_on_request(workspace):
    members = {"in/é.docx": samples.docx("Inside"), "../up": "x", "huge": bytes(50_000_001)}
    fill(workspace, {"a.zip": zipped(members | {".env": "hidden"})})
    context = ToolContext(workspace=workspace)
    assert "in/é.docx (" in read_file(context, "a.zip") and "Inside" not in read_file(
        context, "a.zip"
    )
    assert read_file(context, "a.zip/in/é.docx").strip() == "Inside"
    assert builtin_tools()["read_file"].preview(context, path="a.zip/.env").sensitive
    for path, why in {"a.zip/huge": "larger than 50 MB", "a.zip/none": "has no file none"}.items():
        with pytest.raises(ConfigError, match=why):
            read_file(context, path)


def test_a_page_is_converted_and_its_source_can_be_read(workspace):
    fill(
        workspace,
        {"a.HTML": (source := '<meta charset="latin1"><h1>Caf\xe9</h1>').encode("latin1")},
    )
    context = ToolContext(workspace=workspace)
    assert read_file(context, "a.HTML").startswith("# Café\n[This is converted")
    assert read_file(context, "a.HTML", source=True) == source


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (samples.pdf("x", "password"), "is encrypted"),
        (b"%PDF-1.7\nnothing", "is damaged"),
        (samples.docx("x")[:2000], "is damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        (zipped({"mimetype": "x", "META-INF/manifest.xml": "<encryption-data/>"}), "is encrypted"),
        (samples.PNG[:40], "is damaged"),
    ],
    ids=range(6),
)
def test_an_encrypted_or_damaged_file_says_which(data, why):
    with pytest.raises(ConfigError, match=f"^a {why}"):
        loading.parse(data, "a")


@pytest.mark.parametrize("megabytes", [30, 100])
def test_a_document_that_swells_is_refused(megabytes):
    filler = b"<w:p><w:r><w:t>a</w:t></w:r></w:p>" * (megabytes * 30_000)
    grow = lambda xml: xml.replace(b"<w:body>", b"<w:body>" + filler)  # noqa: E731
    with pytest.raises(ConfigError, match=r"too large|unpacks to more"):
        loading.parse(with_part(samples.docx("x"), "word/document.xml", grow), "a")


async def test_stop_ends_the_reader(server, pipeline, workspace):
    scans = PIL.Image.open(io.BytesIO(receipt()))
    fill(workspace, {"a.pdf": saved(scans.save, "PDF", save_all=True, append_images=[scans] * 39)})
    server.script(call("read_file", path="a.pdf"))
    handle = pipeline(builtin_tools()["read_file"]).start("Go", workspace=workspace)
    await until(lambda: len(readers()) == 2)
    handle.stop()
    assert (await handle).status == "cancelled"
    await until(lambda: not readers(), 5)


def test_a_document_is_converted_once(workspace, monkeypatch):
    fill(workspace, {"a.docx": samples.docx("\n".join(f"Line {n}" for n in range(99)))})
    context = ToolContext(workspace=workspace, page_size=200)
    assert "To go on" in read_file(context, "a.docx")
    monkeypatch.setattr(loading.worker, "ask", None)
    assert "Line 98" in read_file(context, "a.docx", line=90)


@pytest.mark.parametrize("refuses", [False, True])
async def test_a_model_that_cannot_see_or_refuses_gets_the_images_text(server, hosted, refuses):
    agent = Pipeline(hosted("deepseek", "m" if refuses else "deepseek-v4-pro"))
    server.script(*[refusal(400, "Invalid image.")] * refuses)
    for message in ([Image("image/png", receipt(), "till.png"), Text("Total?")], "Again"):
        assert (await agent.run(message)).text == "Fine." and not server.requests[-1].images
        assert "till.png" in (text := server.requests[-1].text) and "OCR" in text and "9.75" in text


async def fetch(body, path="/", **headers):
    with Web(
        {"/": Raw(body=body, headers={k.replace("_", "-"): v for k, v in headers.items()})}
    ) as web:
        return await fetch_tool(allow_private=True).handler(ToolContext(), url=web.url + path)


@pytest.mark.parametrize(
    ("kind", "text", "encoding"),
    [
        ("text/plain; charset=gbk", "价格", "gbk"),
        ("text/html; charset=gb2312", "堃", "gbk"),
        ("text/csv; charset=ISO-8859-1", "5 €", "cp1252"),
        ("application/json; charset=Shift_JIS", "①", "cp932"),
        ("text/plain; charset=nonsense", "é", "utf-8"),
        ("text/plain; charset=latin1", "é", "utf-8-sig"),
    ],
)
async def test_a_declared_charset_is_read_as_browsers_do(kind, text, encoding):
    assert await fetch(text.encode(encoding), Content_Type=kind) == text


async def test_a_fetched_file_is_read_as_any_other_within_its_size():
    data = gzip.compress(zipped({"a.docx": samples.docx("Inside")}))
    assert (await fetch(data, "/#a.docx", Content_Encoding="gzip")).strip() == "Inside"
    bomb = await asyncio.to_thread(lambda: gzip.compress(gzip.compress(bytes(50_000_000))))
    with pytest.raises(ToolError, match="larger than 10 MB"):
        await fetch(bomb, Content_Encoding="gzip, gzip")


def test_a_documents_own_punctuation_is_not_escaped():
    text = r"1. a_b *c* [d] C:\e <f> costs $5 or $6 # `g`"
    assert loading.parse(samples.docx(text), "a").text.strip() == text


def test_rtf_is_read_with_changes_accepted_and_with_its_margins_and_comments():
    data = (
        rb"{\rtf1\ansi{\header\pard Ref 77\par}"
        rb"\pard Pay in {\deleted\b sixty\'e9}{\revised ten} days"
        rb"\deleted  or never\deleted0 .{\*\annotation\pard Agreed}\par}"
    )
    read = loading.parse(data, "a.doc")
    assert all(
        each in read.text for each in ("[Header] Ref 77", "Pay in ten days.", "[Comment: Agreed]")
    )
    assert "sixty" not in read.text and "tracked changes" in read.left_out


def test_hidden_text_is_marked():
    letter = docx.Document()
    letter.add_paragraph("Seen. ").add_run("Unseen.").font.hidden = True
    read = loading.parse(saved(letter.save), "a")
    assert read.text.startswith("Seen. [Hidden text: Unseen.]")
    assert read.hidden == "text that is set to be hidden"


def test_of_a_large_workbook_the_first_rows_are_read():
    (book := openpyxl.Workbook()).active.append(["first"])
    book.create_sheet("Small").append(["whole"])
    rows = b"".join(
        b'<row r="%d">%s</row>' % (n, b"<c><v>1</v></c>" * 10) for n in range(2, 200_000)
    )
    grow = lambda xml: xml.replace(b"</sheetData>", rows + b"</sheetData>")  # noqa: E731
    read = loading.parse(with_part(saved(book.save), "xl/worksheets/sheet1.xml", grow), "a")
    assert "first" in read.text and "whole" in read.text and read.text.count("\n") > 20_000
    assert read.left_out.startswith("all but the first") and "rows of “Sheet”" in read.left_out


@pytest.mark.parametrize("missing", ["supervisor", "child"])
def test_a_file_is_not_called_damaged_when_no_process_can_be_started(monkeypatch, missing):
    def command(module, usual=spawn.helper_command):
        return ["no-such-program"] if module.endswith(missing) else usual(module)

    loading._cache.clear()
    monkeypatch.setattr(spawn, "helper_command", command)
    with pytest.raises(ConfigError, match=r"^a.rtf needs a helper process that the system could"):
        loading.parse(rb"{\rtf1 Hello}", "a.rtf")


def test_a_diagram_has_its_labels():
    font = "Arial" if IS_WINDOWS and not IS_WINE else "DejaVu Sans"

    def drawn(label):
        request = {"kind": "mermaid", "width": 800, "is_dark": False, "font": font}
        source = f"flowchart LR\n  A[{label}]".encode()
        return worker.ask("tillerman.documents.readers.drawing", request, source, None, 60)[1]

    assert drawn("on") != drawn("no")


@pytest.mark.parametrize("end", ["\r", "\r\n", "  \n"])
def test_mail_is_read_whatever_its_line_ends(end):
    lines = [
        "MIME-Version: 1.0",
        "Content-Transfer-Encoding: quoted-printable",
        "",
        "Gr=C3=BC=",
        "n",
    ]
    data = "\n".join(lines[:3]).replace("\n", end.strip(" ")) + end.strip(" ") + end.join(lines[3:])
    assert loading.parse(data.encode(), "a").text == "[Text]\nGrün"


def test_without_ocr_a_scan_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    command = "pip install 'rapidocr~=3.10' onnxruntime"
    if IS_WINDOWS:  # Nothing is quoted, and the command may be uv's.
        command = " rapidocr~=3.10 onnxruntime"
    assert command in read_pdf(receipt("PDF"), with_ocr=True).left_out[0]
    with pytest.raises(Unreadable, match=command):
        ocr.read_picture(receipt(), "receipt.png", with_ocr=True)
