"""How one file's change is shown: in its own words, cells or pictures."""

import docx
import pptx
import pytest

from tests.support import samples, versions
from tests.support.waiting import until
from tillerman.documents.difference import difference
from tillerman.documents.editors.edited import TextEdit
from tillerman.documents.editors.word import edit_word
from tillerman_desktop.changes import ChangeView
from tillerman_desktop.ui.tasks import Tasks

NOTHING_ELSE = "Nothing else in this file has changed."


@pytest.fixture
def show(qt_loop, qapp, closing):
    tasks = Tasks(lambda text, _: pytest.fail(text))
    closing.push_async_callback(tasks.aclose)

    async def show(before, after, name, ending=NOTHING_ELSE, is_compact=False):
        view = ChangeView(tasks, is_compact)
        closing.callback(view.deleteLater)
        view.resize(520, 480)
        view.show()
        view.show_difference(difference(before, after, name), name, before, after)
        await until(lambda: ending in view.toPlainText(), 60)
        return view

    return show


def pieces(view):
    """Each stretch of text with its format."""
    block = view.document().begin()
    while block.isValid():
        text = block.text()
        for each in block.textFormats():
            yield text[each.start : each.start + each.length], each.format
        block = block.next()


def marked(view):
    """The words that are struck out, and those that are underlined."""
    struck = [text for text, form in pieces(view) if form.fontStrikeOut()]
    underlined = [text for text, form in pieces(view) if form.fontUnderline()]
    return struck, underlined


def pictures(view):
    return sum(form.isImageFormat() for _, form in pieces(view))


async def test_changed_words_are_marked_in_place_and_stay_text(show):
    before = samples.docx("The rent is 900 a month for <b>you</b>.")
    after = samples.docx("The rent is 950 a month for <b>you</b>.")
    view = await show(before, after, "lease.docx")
    assert marked(view) == (["900"], ["950"])
    assert "a month for <b>you</b>." in view.toPlainText()
    assert "“900” → “950”" in view.accessibleDescription()


async def test_a_paragraph_is_placed_by_its_heading_and_a_comment_is_not_counted(show):
    contract = docx.Document()
    contract.add_heading("2. Fees")
    contract.add_paragraph("The fee is 450 a month.")
    before = versions.saved(contract)
    after = edit_word(before, TextEdit("450", "495", track=True, comment="Agreed")).data
    view = await show(before, after, "contract.docx")
    assert view.toPlainText().splitlines() == [
        "1 paragraph differs",
        "Under “2. Fees” · as a tracked change",
        "The fee is 450 495 a month.",
        "Comments",
        "By Tillerman · added",
        "Agreed",
        NOTHING_ELSE,
    ]


async def test_a_grid_has_row_numbers_letters_and_headings_and_names_what_was_lost(show):
    before = versions.sales((10, 20, 30))
    after = versions.sales((10, 25, 30, 40), chart=False)
    view = await show(before, after, "sales.xlsx", "Lost: 1 chart.")
    cells = view.toPlainText().replace("\N{NO-BREAK SPACE}", " ").split("\n")
    assert {"A", "B", "Amount", "3", "20 → 25", "+ 5", "Month 4"} <= set(cells)
    assert NOTHING_ELSE not in view.toPlainText()


async def test_no_changed_cell_of_a_wide_sheet_is_off_to_the_side(show):
    headings = [f"Heading {number}" for number in range(30)]
    rows = [headings, list(range(30)), list(range(50, 80))]
    changed = [headings, [*range(29), 999], list(range(50, 80)), list(range(100, 130))]
    view = await show(versions.of_rows(rows), versions.of_rows(changed), "wide.xlsx")
    assert "29 → 999" in view.toPlainText()
    assert "Heading 29" in view.toPlainText()
    assert "129" in view.toPlainText()
    for width in range(480, 560, 7):
        view.resize(width, 480)
        assert view.horizontalScrollBar().maximum() == 0


async def test_each_edited_row_comes_once_and_the_totals_after_them(show):
    view = await show(versions.budget(120), versions.budget(145, 45), "budget.xlsx")
    lines = view.toPlainText().split("\n")
    assert lines.count("Parking") == 1 and "$45.00" in lines
    totals = lines.index("Figures that change as a result")
    assert lines.index("$120.00 → $145.00") < totals
    assert lines[totals + 1 : -1] == ["Balance (D2): $1,080 → $1,010", "Spent (G2): 46% → 50%"]


async def test_text_has_no_diff_marks(show):
    view = await show(b"Tea, 3\nGone\nMilk, 2\n", b"Tea, 4\nMilk, 2\nNew\n", "list.txt")
    assert marked(view) == (["3", "Gone"], ["4", "New"])
    assert not set("+-@") & set(view.toPlainText())


async def test_a_compact_view_is_short_and_never_claims_to_show_all(show):
    before = versions.of_rows([["Item", "Sum"], ["First", 1]])
    rows = [[f"Item {number}", number] for number in range(100)]
    after = versions.of_rows([["Item", "Sum"], ["First", 1], *rows])
    view = await show(before, after, "long.xlsx", "more changes", is_compact=True)
    assert view.has_more
    assert NOTHING_ELSE not in view.toPlainText()
    assert 100 < view.heightForWidth(500) < 600
    view = await show(before, after, "long.xlsx")
    assert "Item 99" in view.toPlainText()


async def test_pictures_and_pages_are_shown_before_and_after(show):
    view = await show(samples.picture(900, 600), samples.picture(300, 300), "a.png", "After")
    assert pictures(view) == 2
    view = await show(samples.pdf("One"), samples.pdf("Two"), "a.pdf", "Page 1")
    assert pictures(view) == 2
    await show(b"\0\1", b"\0\1\2", "a.bin", "cannot be compared")


@pytest.mark.slow
async def test_a_deck_shows_the_words_and_pictures_of_its_changed_slides(show):
    deck = pptx.Presentation()
    for title in ("Welcome", "Sales in May"):
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    before = versions.saved(deck)
    deck.slides[1].shapes.title.text = "Sales in June"
    view = await show(before, versions.saved(deck), "talk.pptx", "After")
    assert marked(view) == (["May"], ["June"])
    assert pictures(view) == 2
    assert "Welcome" not in view.toPlainText()


async def test_a_removed_column_is_not_shown_as_removed_rows(show):
    rows = [["Item", "Note", "Sum"], ["Tea", "green", 3], ["Milk", "fresh", 2]]
    fewer = [[item, amount] for item, _, amount in rows]
    view = await show(versions.of_rows(rows), versions.of_rows(fewer), "list.xlsx")
    assert marked(view) == (["Note", "green", "fresh"], [])
    assert "\N{MINUS SIGN}" not in view.toPlainText()
