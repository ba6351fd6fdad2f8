"""Decks say where each slide starts, and OpenDocument files are read like Office's."""

import io
import zipfile

import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.support.office_markup import (
    add_shapes,
    deck,
    open_document,
    reading,
    saved,
    shape,
    zipped,
)
from tillerman.documents.readers.safety_net import HEADING


def slides_of(read):
    ends = [*read.page_starts[1:], None]
    return [read.text[a:b].split("\n\n")[:2] for a, b in zip(read.page_starts, ends, strict=True)]


def test_each_slide_has_its_number_and_its_start_whatever_its_text_says():
    made = deck(shape("[Slide 9]"), "", shape("Last"))
    made.slides[1]._element.set("show", "0")
    assert slides_of(reading(saved(made))) == [
        ["[Slide 1]", "[Slide 9]"],
        ["[Slide 2, hidden in the show]", ""],
        ["[Slide 3]", "Last\n"],
    ]


@pytest.mark.parametrize("number", [1, 2])
def test_a_damaged_slide_is_named_and_still_counts(number):
    with zipfile.ZipFile(io.BytesIO(saved(deck(shape("One"), shape("Two"))))) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    read = reading(zipped(members | {f"ppt/slides/slide{number}.xml": "broken"}))
    assert [each[0] for each in slides_of(read)] == ["[Slide 1]", "[Slide 2]"]
    assert f"slide {number}, which is damaged" in read.left_out


def test_a_template_without_slides_is_not_called_damaged():
    assert reading(saved(deck())).text == "(It has no slides.)"


def test_raised_text_notes_merged_cells_and_the_layouts_own_text_are_read():
    made = deck(shape("10"))
    slide = made.slides[0]
    raised = slide.shapes[0].text_frame.paragraphs[0].add_run()
    raised.text = "5"
    raised.font._element.set("baseline", "30000")
    slide.notes_slide.notes_text_frame.text = "Smile"
    table = slide.shapes.add_table(2, 2, 0, 0, 900, 900).table
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 0).text = "North"
    table.cell(1, 1).text = "7"
    add_shapes(slide.slide_layout, shape("Confidential"))
    text = reading(saved(made)).text
    for wanted in ("10⁵", "| ↑ | 7 |", "> [Speaker notes]\n>\n> Smile", "master]\nConfidential"):
        assert wanted in text
    assert HEADING not in text


def test_what_the_converter_drops_of_a_chart_is_added_with_its_slide():
    numbers = CategoryChartData()
    numbers.categories = ["May"]
    numbers.add_series("Sales", [3])
    made = deck("", "")
    chart = made.slides[1].shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 900, 900, numbers).chart
    chart.chart_title.text_frame.text = "Takings"
    chart.plots[0].series[0].points[0].data_label.text_frame.text = "Estimated"
    text = reading(saved(made)).text
    assert text.count("Takings") == 1
    assert text.endswith(f"[{HEADING}]\n- (slide 2, chart) Estimated")


def frame(text, attributes=""):
    box = f"<draw:text-box><text:p>{text}</text:p></draw:text-box>"
    return f"<draw:frame {attributes}>{box}</draw:frame>"


def test_an_opendocument_deck_has_its_slides_numbers_before_their_titles():
    first = frame("Body") + frame("Title", 'presentation:class="title"')
    first += f"<presentation:notes>{frame('Smile')}</presentation:notes>"
    pages = f"<draw:page>{first}</draw:page><draw:page>{frame('Two')}</draw:page>"
    read = reading(open_document("presentation", pages))
    assert slides_of(read) == [["[Slide 1]", "## Title"], ["[Slide 2]", "Two\n"]]
    assert "[Speaker notes]" in read.text


def test_an_opendocument_text_has_its_raised_text_and_what_the_converter_drops():
    styles = (
        '<style:style style:name="Up" style:family="text">'
        '<style:text-properties style:text-position="super 58%"/></style:style>'
    )
    body = '<text:p>10<text:span text:style-name="Up">5</text:span> m</text:p>'
    body += "<text:unheard-of><text:p>Lost<text:s/>words</text:p></text:unheard-of>"
    text = reading(open_document("text", body, styles)).text
    assert text == f"10⁵ m\n\n[{HEADING}]\n- Lost words"


def test_an_opendocument_texts_changes_are_accepted_or_shown():
    by = "<office:change-info><dc:creator>Ann</dc:creator></office:change-info>"
    body = (
        f'<text:tracked-changes><text:changed-region text:id="a"><text:deletion>{by}'
        "<text:p>sixty</text:p></text:deletion></text:changed-region>"
        f'<text:changed-region text:id="b"><text:insertion>{by}</text:insertion>'
        '</text:changed-region></text:tracked-changes><text:p>In <text:change text:change-id="a"/>'
        '<text:change-start text:change-id="b"/>ten<text:change-end text:change-id="b"/> days'
        "</text:p>"
    )
    data = open_document("text", body)
    assert reading(data).text.startswith("In ten days\n\n[Tracked changes]")
    shown = reading(data, revisions=True).text
    assert shown == "In [Deleted by Ann: sixty][Inserted by Ann: ten] days\n"


def test_an_opendocument_texts_comment_stays_out_of_its_sentence_and_its_boxes_have_states():
    forms = 'xmlns:f="urn:oasis:names:tc:opendocument:xmlns:form:1.0"'
    comment = "<dc:creator>Ann</dc:creator><text:p>Sure?</text:p>"
    body = (
        f'<office:forms {forms}><f:checkbox f:id="a" f:current-state="checked"/>'
        '<f:checkbox f:id="b" f:label="No"/></office:forms>'
        f"<text:p>Paid <office:annotation>{comment}</office:annotation>in full: "
        '<draw:control draw:control="a"/> Yes <draw:control draw:control="b"/></text:p>'
    )
    text = reading(open_document("text", body)).text
    assert text == "Paid in full: ☒ Yes ☐ No\n\n[Comments]\n- Sure?"
