"""What is written shows in any script and direction, and stays on the page."""

import io

import docx
import pypdfium2
import pytest
from bs4 import BeautifulSoup

from tests.support.office_markup import reading
from tillerman.core import markdown
from tillerman.documents.readers.pdf import read_pdf
from tillerman.documents.writers.content import blocks_of
from tillerman.documents.writers.page import write_page
from tillerman.documents.writers.pdf import write_pdf
from tillerman.documents.writers.typesetting import without_a_font
from tillerman.documents.writers.word import write_word

# Typst's own fonts have Hebrew, so none of this needs a font of the system's.
HEBREW = """שלום **עולם** של Berlin היום.

1. ראשון
2. שני

| פריט | סכום | הערה |
|---|--:|---|
| עיפרון | -12.50 | טוב |
| מחברת | 3.00 | חדש |

Plain English.
"""
MARGIN = 70


def pdf_of(text):
    return write_pdf(blocks_of(text), {})


def left_of(data, word):
    with pypdfium2.PdfDocument(data) as document:
        text = document[0].get_textpage()
        return text.get_charbox(text.get_text_range().index(word))[0]


def assert_within_the_margins(data):
    with pypdfium2.PdfDocument(data) as document:
        for page in document:
            boxes = [each.get_bounds() for each in page.get_objects()]
            assert min(box[0] for box in boxes) > MARGIN - 2
            assert max(box[2] for box in boxes) < page.get_width() - MARGIN + 2


async def test_a_pdf_with_characters_that_have_no_font_is_refused(worker, workspace):
    await worker.open(workspace)
    result = await worker.call("write_file", path="a.pdf", content="| A |\n|-|\n| b \U0010fffd |")
    assert "U+10FFFD" in result and ".docx" in result and not (workspace / "a.pdf").exists()


def test_letters_ticks_and_marks_that_take_no_room_are_not_taken_for_missing():
    assert without_a_font("Łęcka Щ Ω ש ☐ ☑ € → \u200d\ufe0f\u202f e\u0301") == []


def test_a_pdf_runs_from_right_to_left_where_its_text_does():
    data = pdf_of(HEBREW)
    assert left_of(data, "שלום") > 500 and left_of(data, "Plain") < 80
    assert left_of(data, "1") > left_of(data, "ראשון") > 450
    assert left_of(data, "פריט") > left_of(data, "סכום") > left_of(data, "הערה")
    assert "| עיפרון | -12.50 | טוב |" in read_pdf(data, with_ocr=False).text


def test_a_word_document_runs_from_right_to_left_where_its_text_does():
    made = docx.Document(io.BytesIO(write_word(blocks_of(HEBREW), {})))
    leftward = [bool(each._p.xpath("w:pPr/w:bidi")) for each in made.paragraphs if each.text]
    assert leftward == [True, True, True, False]
    runs = made.paragraphs[0].runs
    assert [run.text for run in runs if not run.font.rtl] == ["Berlin"] and runs[1].font.cs_bold
    assert made.tables[0]._tbl.xpath("w:tblPr/w:bidiVisual")
    order = [each.tag.rpartition("}")[2] for each in made.tables[0].cell(0, 0).paragraphs[0]._p.pPr]
    assert order == ["bidi", "spacing"]


def test_a_web_page_runs_from_right_to_left_where_its_text_does():
    page = BeautifulSoup(write_page(blocks_of(HEBREW), {}), "lxml")
    assert page.body["dir"] == "rtl"
    assert [each.text for each in page.select("[dir=ltr]")] == ["-12.50", "3.00", "Plain English."]


@pytest.mark.parametrize(
    "shape", ["{}", "# {}", "`{}`", "```\n{}\n```", "- a\n  > {}", "| a | b |\n|-|-|\n| {} | c |"]
)
def test_a_long_word_stays_on_the_page(shape):
    word = "W0123456789" * 20
    data = pdf_of(shape.format(word))
    assert_within_the_margins(data)
    assert read_pdf(data, with_ocr=False).text.count("W") == 20


@pytest.mark.parametrize("count", [8, 12, 30])
def test_a_wide_table_stays_on_the_page_with_its_figures_whole(count):
    rows = [[f"Month{n}" for n in range(count)], [f"1,234,{n:03}.00" for n in range(count)]]
    lines = ["|".join(["", *row, ""]) for row in (rows[0], ["-"] * count, rows[1], rows[1])]
    data = pdf_of("\n".join(lines))
    assert_within_the_margins(data)
    found = {}
    for headings, figures, _ in markdown.tables(read_pdf(data, with_ocr=False).text):
        found |= dict(zip(headings, figures, strict=True))
    assert found == dict(zip(*rows, strict=True))


@pytest.mark.parametrize("first", ["- Inner", "| A |\n   |---|\n   | B |"])
def test_an_item_that_starts_with_a_list_or_a_table_keeps_its_number_in_word(first):
    text = reading(write_word(blocks_of(f"1. {first}\n2. Next"), {})).text
    assert text.startswith("1.") and "2. Next" in text
