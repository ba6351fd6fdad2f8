"""A Word document reads as Word shows it, and whatever the converter drops is added."""

import io
import zipfile

import pytest

from tests.support import samples
from tests.support.office_markup import (
    cell,
    document,
    paragraph,
    reading,
    row,
    run,
    style,
    table,
    zipped,
)
from tillerman.documents import loading
from tillerman.documents.readers import reworded
from tillerman.documents.readers.safety_net import HEADING

RAISED = '<w:vertAlign w:val="superscript"/>'
LOWERED = '<w:vertAlign w:val="subscript"/>'


def text_of(body, revisions=False, **parts):
    return reading(document(body, **parts), revisions=revisions).text.strip()


def mark(kind, inner=""):
    return f'<w:r><w:fldChar w:fldCharType="{kind}">{inner}</w:fldChar></w:r>'


def form_field(name, data, result=""):
    start = mark("begin", f"<w:ffData>{data}</w:ffData>")
    return f"{start}<w:r><w:instrText>{name}</w:instrText></w:r>{result}{mark('end')}"


def control(content, properties=""):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def change(kind, text, author="Ann"):
    content = run(text).replace("w:t ", "w:delText ").replace("w:t>", "w:delText>")
    return f'<w:{kind} w:author="{author}">{content if kind == "del" else run(text)}</w:{kind}>'


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (run("10") + run("5", RAISED), "10⁵"),
        (run("10") + run("−", RAISED) + run("12 ", RAISED + "<w:noProof/>") + run("m"), "10⁻¹² m"),
        (run("H") + run("2", LOWERED) + run("O"), "H₂O"),
        (run("2") + run("0.5", RAISED) + run(" C") + run("dry", LOWERED), "2^(0.5) C_(dry)"),
        (run("1") + run("st", RAISED) + run(" Acme") + run("®", RAISED), "1st Acme®"),
        (run("10") + run("5", '<w:position w:val="8"/>'), "10⁵"),
        (run("Lined ") + run("up", '<w:position w:val="-6"/>'), "Lined up"),
        (run("Small print 12", RAISED), "Small print 12"),
        (run("m") + run("3", '<w:rStyle w:val="Up"/>'), "m³"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 μg"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/><w:t>5</w:t></w:r>', "≥5"),
        ("<w:r><w:t>3</w:t><w:noBreakHyphen/><w:t>4</w:t></w:r>", "3-4"),
    ],
)
def test_what_only_formatting_says_is_in_the_text(runs, text):
    styles = style("Up", f"<w:rPr>{RAISED}</w:rPr>", "character")
    assert text_of(paragraph(runs), styles=styles) == text


ENTRIES = '<w:listEntry w:val="Red"/><w:listEntry w:val="Blue"/>'
TICKED = '<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>'


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (form_field("FORMCHECKBOX", '<w:checkBox><w:default w:val="0"/></w:checkBox>'), "☐"),
        (form_field("FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/></w:checkBox>'), "☒"),
        (
            form_field("FORMCHECKBOX", "<w:checkBox><w:checked/></w:checkBox>", mark("separate")),
            "☒",
        ),
        (
            form_field(
                "FORMCHECKBOX", '<w:checkBox><w:default/><w:checked w:val="0"/></w:checkBox>'
            ),
            "☐",
        ),
        (
            form_field("FORMDROPDOWN", f'<w:ddList><w:result w:val="1"/>{ENTRIES}</w:ddList>'),
            "Blue",
        ),
        (
            form_field(
                "FORMDROPDOWN", f"<w:ddList>{ENTRIES}</w:ddList>", mark("separate") + run("Red")
            ),
            "Red",
        ),
        (form_field("IF", "", run("secret") + mark("separate") + run("shown")), "shown"),
        (form_field("XE", "", run("entry")), ""),
        (control(run("☒"), TICKED), "☒"),
        (control(run("x"), TICKED.replace('"1"', '"0"')), "☐"),
        (control(run("þ", '<w:rFonts w:ascii="Wingdings"/>'), TICKED), "☒"),
        (
            control(
                "",
                '<w:dropDownList w:lastValue="b">'
                '<w:listItem w:displayText="Blue" w:value="b"/></w:dropDownList>',
            ),
            "Blue",
        ),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', "☑"),
        ('<w:r><w:sym w:font="Wingdings 2" w:char="00A3"/></w:r>', "☐"),
        (run("\uf0a8", '<w:rFonts w:ascii="Wingdings"/>'), "☐"),
        ('<w:r><w:sym w:font="Webdings" w:char="F021"/></w:r>', "[sign 33 of the font Webdings]"),
    ],
)
def test_a_forms_state_is_in_the_text(content, text):
    assert text_of(paragraph(content + run(" Yes"))) == f"{text} Yes".strip()


def test_rows_and_cells_in_content_controls_keep_their_places():
    rows = row(cell("a"), cell("b")) + control(control(row(control(cell("c")), cell("d"))))
    assert text_of(table(rows)) == "| a | b |\n| --- | --- |\n| c | d |"


def test_merged_cells_keep_their_columns_and_differ_from_empty_ones():
    wide = '<w:gridSpan w:val="2"/>'
    text = text_of(
        table(
            row(cell("North", wide + '<w:vMerge w:val="restart"/>'), cell("1")),
            row(cell("", wide + "<w:vMerge/>"), cell("2")),
            row(cell(""), cell("3"), properties='<w:gridBefore w:val="1"/>'),
            row(cell("Sum", '<w:hMerge w:val="restart"/>'), cell("", "<w:hMerge/>"), cell("6")),
        )
    )
    lines = [each for each in text.splitlines() if any(map(str.isdigit, each))]
    assert lines == ["| North | ← | 1 |", "| ↑ | ↑ | 2 |", "|  |  | 3 |", "| Sum | ← | 6 |"]
    assert "[Merged cells]" in text


MHT = (
    'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
    "Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
    "<p>Gr=C3=BCn</p>\n--b--\n"
)
CHUNK = '<w:altChunk r:id="aFChunk"/>'


@pytest.mark.parametrize(
    "inserted",
    [
        ("c.dat", "text/html", "<meta charset=utf-8><p>Grün</p>"),
        ("c.mht", "message/rfc822", MHT),
        ("c.rtf", "application/rtf", r"{\rtf1\ansi Gr\'fcn\par}"),
        ("c.txt", "text/plain", "Grün"),
        ("c.docx", "application/octet-stream", document(paragraph("Grün"))),
    ],
    ids=lambda each: each[0],
)
def test_a_body_that_is_kept_as_another_file_is_read_in_its_place(inserted):
    read = reading(document(paragraph("Before") + CHUNK + paragraph("After"), inserted=inserted))
    assert read.text == "Before\n\nGrün\n\nAfter\n" and not read.left_out


def test_an_inner_file_that_cannot_be_read_or_is_too_deep_is_named():
    data = document(paragraph("Core"))
    for _ in range(5):
        data = document(CHUNK, inserted=("c.docx", "application/octet-stream", data))
    assert reading(data).left_out == ["a document inside it (it is inside too many other files)"]
    assert reading(document(CHUNK)).left_out == ["a document inside it (it is missing)"]


REVISED = (
    paragraph(run("May ") + change("ins", "no") + change("ins", "t ") + run("sublet."))
    + paragraph(
        change("del", "Sixty", "Bob") + run(" days"), '<w:rPr><w:del w:author="Bob"/></w:rPr>'
    )
    + paragraph(" at most.")
    + table(
        row(cell("Kept"), cell("1")),
        row(cell("Gone"), cell("2"), properties='<w:del w:author="Bob"/>'),
    )
)


def test_tracked_changes_read_as_accepted_and_the_model_is_told_how_to_see_them():
    read = loading.parse(document(REVISED, header=paragraph(change("del", "Draft"))), "a")
    assert read.text.startswith("May not sublet.\n\ndays at most.")
    assert not any(each in read.text for each in ("Sixty", "Gone", "Draft"))
    assert "revisions: true" in read.text and "revisions" not in read.left_out


def test_tracked_changes_show_in_place_with_their_authors_on_request():
    data = document(REVISED, header=paragraph(change("del", "Draft")))
    read = loading.parse(data, "a", revisions=True)
    for wanted in (
        "May [Inserted by Ann: not ]sublet.",
        "[Deleted by Bob: Sixty] days[Deleted by Bob: ¶]",
        "| [Deleted by Bob: this row] Gone | 2 |",
        "[Header]\n[Deleted by Ann: Draft]",
    ):
        assert wanted in read.text
    assert not read.left_out


def test_a_footnote_goes_with_its_deleted_reference():
    reference = '<w:del w:author="A"><w:r><w:footnoteReference w:id="2"/></w:r></w:del>'
    notes = f'<w:footnote w:id="2">{paragraph("Stale")}</w:footnote>'
    assert "Stale" not in text_of(paragraph(run("Text") + reference), footnotes=notes)


def test_a_pictures_description_does_not_pass_for_text_on_the_page():
    picture = '<w:r><w:drawing><wp:inline><wp:docPr descr="A [cat]"/></wp:inline></w:drawing></w:r>'
    assert text_of(paragraph(picture)) == "[Picture: A (cat)]"


def test_a_watermark_is_read():
    art = '<w:r><w:pict><v:shape><v:textpath string="DRAFT"/></v:shape></w:pict></w:r>'
    assert text_of(paragraph("Text"), header=paragraph(art)).endswith("[Header]\nDRAFT")


def test_a_dropped_word_is_found_although_it_also_stands_elsewhere():
    dropped = f"<w:unheardOf>{run('not ')}</w:unheardOf>"
    body = paragraph("It may not sublet.") + paragraph(run("He may ") + dropped + run("sublet."))
    assert text_of(body).endswith(f"He may sublet.\n\n[{HEADING}]\n- He may not sublet.")


def test_all_is_added_if_the_converter_gives_nothing(monkeypatch):
    monkeypatch.setattr(reworded, "converted", lambda data, kind: "")
    body = paragraph("<w:r><w:t>One</w:t><w:tab/><w:t>two</w:t></w:r>") + table(row(cell("3")))
    assert text_of(body) == f"[{HEADING}]\n- One two\n- 3"


def test_markup_equations_and_text_that_is_stored_twice_raise_no_alarm():
    box = f"<w:pict><v:shape><v:textbox><w:txbxContent>{paragraph('Box')}</w:txbxContent>"
    box += "</v:textbox></v:shape></w:pict>"
    twice = f'<mc:Choice Requires="wps">{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>'
    maths = "<m:r><m:t>α≤2</m:t></m:r>"
    maths += "<m:func><m:fName><m:r><m:t>sin</m:t></m:r></m:fName>"
    maths += "<m:e><m:r><m:t>x</m:t></m:r></m:e></m:func>"
    body = paragraph(
        run("a*b", "<w:b/>")
        + run("c_d | $e$ 漢字")
        + f"<m:oMath>{maths}</m:oMath><w:r><mc:AlternateContent>{twice}</mc:AlternateContent></w:r>"
    )
    text = text_of(body)
    assert HEADING not in text and text.count("Box") == 1


def test_the_strict_format_is_read_alike():
    with zipfile.ZipFile(io.BytesIO(document(paragraph(run("10") + run("5", RAISED))))) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    members["word/document.xml"] = members["word/document.xml"].replace(
        b"schemas.openxmlformats.org/wordprocessingml/2006", b"purl.oclc.org/ooxml/wordprocessingml"
    )
    assert reading(zipped(members)).text == "10⁵\n"


def test_a_plain_document_gets_no_additions():
    assert reading(samples.docx("Plain")).text == "Plain\n"


def test_the_public_files_raise_no_alarm(shared_data):
    files = [*shared_data.glob("*/*.docx"), *shared_data.glob("*/*.pptx")]
    readings = {each.name: reading(each.read_bytes()) for each in files}
    assert len(readings) > 20
    assert not [name for name, read in readings.items() if HEADING in read.text or read.hidden]
    assert readings["form_footnotes.docx"].text.count("☐") > 20
