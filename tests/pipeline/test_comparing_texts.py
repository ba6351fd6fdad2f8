"""What a comparison says of two versions of a document or a deck."""

import io
import os
import random

import docx
import pptx
import pytest
from docx.shared import Cm, Pt
from PIL import Image

from tests.support.versions import between, patched, repacked, resaved, saved
from tillerman.documents.comparing.text_changes import changed_words
from tillerman.documents.comparison import Words

ROUNDS = int(os.environ.get("TILLERMAN_COMPARING_ROUNDS", "60"))
BODY = "word/document.xml"
SUBLET = "<w:r><w:t>The tenant may sublet.</w:t></w:r>"
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def picture(colour):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(file, "PNG")
    return file


def run(text, tag="t"):
    return f'<w:r><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'


def tracked(how, text):
    inner = run(text, "delText" if how == "del" else "t")
    return f'<w:{how} w:id="90" w:author="Ana">{inner}</w:{how}>'


@pytest.fixture(scope="module")
def lease():
    document = docx.Document()
    document.add_heading("Lease")
    rent = document.add_paragraph("The rent is ")
    rent.add_run("900.50 euros").bold = True
    rent.add_run(" a month.")
    document.add_paragraph("The tenant may sublet.")
    table = document.add_table(3, 2)
    table.cell(0, 0).text = "Deposit"
    document.add_picture(picture("red"))
    document.sections[0].header.paragraphs[0].text = "Draft of May"
    return saved(document)


def told(before, edit, suffix="docx"):
    return between(before, resaved(before, suffix, edit))


def test_changed_words_are_given_in_place(lease):
    comparison = between(lease, patched(lease, BODY, "900.50", "950.50"))
    assert comparison.paragraphs[0].words == (
        Words("same", "The rent is "),
        Words("removed", "900.50"),
        Words("added", "950.50"),
        Words("same", " euros a month."),
    )
    assert comparison.text().splitlines() == [
        "1 paragraph differs:",
        "  2nd paragraph from the top: The rent is [“900.50” → “950.50”] euros a month.",
        "Nothing else in this file has changed.",
    ]


def test_runs_that_are_split_otherwise_and_words_own_notes_are_no_change(lease):
    spelled = (
        '<w:r w:rsidR="00A1"><w:rPr><w:lang w:val="en-GB"/></w:rPr><w:t>The ten</w:t></w:r>'
        '<w:proofErr w:type="spellStart"/><w:bookmarkStart w:id="0" w:name="_GoBack"/>'
        f'<w:bookmarkEnd w:id="0"/>{run("ant may sublet.")}'
    )
    after = patched(patched(lease, BODY, SUBLET, spelled), BODY, "<w:b/>", '<w:b w:val="true"/>')
    assert between(lease, after).is_same


def test_a_space_that_word_would_drop_is_a_change(lease):
    after = patched(lease, BODY, ' xml:space="preserve">The rent', ">The rent")
    assert "is900" in between(lease, after).text().replace("[removed “ ”]", "")


def test_a_script_that_flattens_a_paragraph_is_found_out(lease):
    def edit(document):
        document.paragraphs[1].text = "The rent is 900.50 euros a week."

    comparison = told(lease, edit)
    assert comparison.paragraphs[0].is_reformatted
    assert not comparison.is_all


def test_paragraphs_are_added_and_removed_without_disturbing_the_others(lease):
    def edit(document):
        document.paragraphs[0].insert_paragraph_before("Between Ana and Bo")
        document.element.body.remove(document.paragraphs[3]._p)

    assert told(lease, edit).text().splitlines()[1:] == [
        "  1st paragraph from the top (added): Between Ana and Bo",
        "  3rd paragraph from the top (removed): The tenant may sublet.",
        "Nothing else in this file has changed.",
    ]


def test_changes_in_tables_and_headers_say_where_they_are(lease):
    def edit(document):
        document.tables[0].cell(0, 1).text = "1,800"
        document.tables[0].cell(2, 1).text = "None"
        document.sections[0].header.paragraphs[0].runs[0].text = "Draft of June"

    assert told(lease, edit).text().splitlines()[1:-1] == [
        "  Table 1, row 1, column 2: [added “1,800”]",
        "  Table 1, row 3, column 2: [added “None”]",
        "  Header: Draft of [“May” → “June”]",
    ]


def test_a_tracked_change_is_told_as_one_and_is_lost_by_accepting_it(lease):
    revised = patched(
        lease, BODY, SUBLET, run("The tenant may ") + tracked("ins", "not ") + run("sublet.")
    )
    comparison = between(lease, revised)
    assert (
        "3rd paragraph from the top (tracked): The tenant may [added “not ”]sublet."
        in comparison.text()
    )
    assert (comparison.gained, comparison.is_all) == ({"tracked changes": 1}, True)
    accepted = patched(lease, BODY, "may sublet", "may not sublet")
    assert between(revised, accepted).text() == "Lost: 1 tracked change."


def test_a_new_word_need_not_share_the_tracked_formatting_of_its_neighbours(lease):
    marked = '<w:r><w:rPr><w:rPrChange w:id="9" w:author="Ana"/></w:rPr><w:t>Pets</w:t></w:r>'
    before = patched(lease, BODY, SUBLET, marked)
    assert between(before, patched(lease, BODY, SUBLET, marked + run(" too"))).is_all


def test_an_untracked_change_beside_a_tracked_one_is_not_called_tracked(lease):
    after = patched(lease, BODY, SUBLET, run("The owner may ") + tracked("del", "sublet."))
    assert not between(lease, after).paragraphs[0].is_tracked


def test_a_paragraph_that_is_struck_out_is_removed(lease):
    mark = '<w:pPr><w:rPr><w:del w:id="91" w:author="Ana"/></w:rPr></w:pPr>'
    after = patched(lease, BODY, SUBLET, mark + tracked("del", "The tenant may sublet."))
    [paragraph] = between(lease, after).paragraphs
    assert (paragraph.change, paragraph.is_tracked) == ("removed", True)


def test_tracked_changes_that_a_program_joins_are_not_lost(lease):
    apart = patched(lease, BODY, SUBLET, tracked("ins", "No ") + tracked("ins", "pets."))
    assert between(apart, patched(lease, BODY, SUBLET, tracked("ins", "No pets."))).is_same


def test_a_new_comment_is_given_with_its_author(lease):
    def edit(document):
        document.add_comment(document.paragraphs[2].runs, "Is that wise?", author="Bo")

    assert told(lease, edit).text().splitlines() == [
        "Comments:",
        "  Comment by Bo (added): Is that wise?",
        "Nothing else in this file has changed.",
    ]


def test_footnotes_and_text_boxes_are_compared_and_can_be_lost(lease):
    box = f"<w:txbxContent><w:p>{run('Sign here')}</w:p></w:txbxContent>"
    more = f'<w:r><w:footnoteReference w:id="7"/></w:r><w:r><w:pict>{box}</w:pict></w:r>'
    link = '<Relationship Id="n" Type="http://x/footnotes" Target="notes.xml"/></Relationships>'
    note = f'<w:footnote w:id="7"><w:p>{run("See clause 4")}</w:p></w:footnote>'
    notes = f'<w:footnotes xmlns:w="{WORD}">{note}</w:footnotes>'
    before = patched(lease, "document.xml.rels", "</Relationships>", link)
    before = repacked(
        patched(before, BODY, SUBLET, SUBLET + more), added=[("word/notes.xml", notes)]
    )
    after = patched(patched(before, "notes.xml", "clause 4", "clause 5"), BODY, "here", "below")
    assert between(before, after).text().splitlines()[1:] == [
        "  Text box: Sign [“here” → “below”]",
        "  Footnote 1: See clause [“4” → “5”]",
        "Nothing else in this file has changed.",
    ]
    assert between(before, lease).losses == "1 text box and 1 footnote"


DOCUMENT_EDITS = {
    "page layout": lambda document: setattr(document.sections[0], "left_margin", Cm(1)),
    "styles": lambda document: setattr(document.styles["Normal"].font, "size", Pt(20)),
    "pictures": lambda document: setattr(document.inline_shapes[0], "width", Cm(9)),
    "formatted differently": lambda document: setattr(document.tables[0], "style", "Table Grid"),
    "(formatted differently): Lease": lambda document: setattr(
        document.paragraphs[0], "alignment", 1
    ),
}


@pytest.mark.parametrize("said", DOCUMENT_EDITS)
def test_a_change_that_is_not_of_words_is_told_too(lease, said):
    comparison = told(lease, DOCUMENT_EDITS[said])
    assert said in comparison.text()
    assert not comparison.is_all


def test_a_picture_that_is_exchanged_under_the_same_xml_is_found(lease):
    def change(name, content):
        return picture("blue").getvalue() if name.endswith(".png") else content

    assert between(lease, repacked(lease, change)).other == ("pictures",)


def test_a_long_paragraph_is_given_around_its_change(lease):
    before = patched(lease, BODY, "may sublet", "may " + "very " * 2000 + "well sublet")
    comparison = between(before, patched(before, BODY, "well", "soon"))
    assert sum(len(words.text) for words in comparison.paragraphs[0].words) < 700
    assert comparison.is_all


def test_a_script_without_spaces_changes_by_the_character():
    assert [each.text for each in changed_words("租金是九百", "租金是八百")] == [
        "租金是",
        "九",
        "八",
        "百",
    ]


def test_the_words_that_are_told_spell_both_versions():
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        old = chance.choices(["a", "bb", " ", " ", "1.5", ",", "é"], k=chance.choice([5, 50, 900]))
        new = [chance.choice([each] * 9 + ["", "x ", each * 2]) for each in old]
        words = changed_words("".join(old), "".join(new))
        assert "".join(each.text for each in words if each.kind != "added") == "".join(old)
        assert "".join(each.text for each in words if each.kind != "removed") == "".join(new)


@pytest.fixture(scope="module")
def deck():
    made = pptx.Presentation()
    for title in ("Plan", "Costs", "Risks", "Thanks"):
        slide = made.slides.add_slide(made.slide_layouts[1])
        slide.shapes.title.text = title
        slide.placeholders[1].text = f"About the {title.lower()} of 2026"
    made.slides[1].notes_slide.notes_text_frame.text = "Speak slowly"
    made.slides[1].shapes.add_picture(picture("red"), 0, 0)
    return saved(made)


def test_a_slides_words_and_notes_are_compared(deck):
    after = patched(patched(deck, "slide2.xml", "2026", "2027"), "notesSlide1.xml", "slowly", "up")
    assert between(deck, after).text().splitlines() == [
        "Slide 2 (Costs): changed",
        "  2nd paragraph from the top: About the costs of [“2026” → “2027”]",
        "  Notes: Speak [“slowly” → “up”]",
        "Nothing else in this file has changed.",
    ]


def test_slides_are_added_moved_and_removed(deck):
    def edit(made):
        made.slides.add_slide(made.slide_layouts[5]).shapes.title.text = "Questions"
        entries = made.slides._sldIdLst
        entries.remove(entries[1])  # Scripts do this, and leave the slide's part in the file.
        entries.insert(0, entries[2])

    comparison = told(deck, edit, "pptx")
    assert [(each.title, each.change, each.is_moved) for each in comparison.slides] == [
        ("Thanks", "changed", True),
        ("Costs", "removed", False),
        ("Questions", "added", False),
    ]
    assert comparison.losses == "1 picture and the speaker notes of 1 slide"


def test_a_shape_that_is_moved_and_a_slide_that_is_hidden_are_told(deck):
    def edit(made):
        made.slides[1].shapes[2].left = Cm(3)
        made.slides[2].element.set("show", "0")

    comparison = told(deck, edit, "pptx")
    assert [each.other for each in comparison.slides] == [("pictures",), ("settings",)]


def test_animations_and_transitions_can_be_lost(deck):
    more = (
        "<p:transition><p:fade/></p:transition>"
        '<p:timing><p:tnLst><p:par><p:cTn presetClass="entr"/></p:par></p:tnLst></p:timing></p:sld>'
    )
    before = patched(deck, "slide1.xml", "</p:sld>", more)
    assert between(before, deck).losses == "1 animation and 1 slide transition"
