"""Markdown becomes a deck, in our own design or in that of a user's deck."""

import io
import os
import random
import re
import zipfile

import pptx
import pytest
import rpptx
from pptx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE

from tests.support import samples
from tests.support.folders import fill
from tillerman.core.errors import ConfigError
from tillerman.documents.writers.deck.writer import write_deck

TALK = """# Third quarter
For the board

Notes: Welcome.

## News
- Up **4%**, see [the list](https://example.org/a?b=1&c=2) or [this](file:///etc/passwd)
  - *Rope* <b>led</b>
Notes: Not for the slide.
- Nor this

## Steps
3. Sign
   - by May
4. Pay

## Sales
| Region | Sum |
|---|---|
| North | 1,200 |
**Notes:** From the ledger.

---

## Trend
- Up
- Up again

![Sales by month](chart.png)

# Plans

## Code
```
Notes: is code here
    indented
```
"""
PICTURES = {"chart.png": samples.picture(600, 300)}
ROUNDS = int(os.environ.get("DECK_ROUNDS", 4))


def opened(data):
    return pptx.Presentation(io.BytesIO(data))


def saved(deck):
    file = io.BytesIO()
    deck.save(file)
    return file.getvalue()


def words_on(slide):
    return " ".join(slide.element.xpath(".//a:r/a:t/text()"))


def assert_fits(data):
    """Judged by another library's layout of the text, and by the shapes' own edges."""
    too_full = [
        each.name for each in rpptx.Presentation.from_bytes(data).text_layout() if each.overflow
    ]
    assert not [name for name in too_full if "Number" not in name]  # That box is the template's.
    deck = opened(data)
    for shape in (shape for slide in deck.slides for shape in slide.shapes):
        assert shape.left >= 0 and shape.left + shape.width <= deck.slide_width
        assert shape.top >= 0 and shape.top + shape.height <= deck.slide_height


def test_each_heading_is_a_slide_on_a_real_layout():
    data, notes = write_deck(TALK, PICTURES)
    deck = opened(data)
    assert notes == ["It has 7 slides."] and deck.slide_width * 9 == deck.slide_height * 16
    assert [(each.shapes.title.text, each.slide_layout.name) for each in deck.slides] == [
        ("Third quarter", "Title Slide"),
        ("News", "Title and Content"),
        ("Steps", "Title and Content"),
        ("Sales", "Title and Content"),
        ("Trend", "Two Content"),
        ("Plans", "Section Header"),
        ("Code", "Title and Content"),
    ]
    cover, news, steps, sales, trend, _, code = deck.slides
    assert cover.placeholders[1].text == "For the board"
    outer, inner = news.placeholders[1].text_frame.paragraphs
    assert [run.text for run in outer.runs if run.font.bold] == ["4%"]
    assert {run.hyperlink.address for run in outer.runs} == {None, "https://example.org/a?b=1&c=2"}
    assert (inner.level, inner.text, inner.runs[0].font.italic) == (1, "Rope <b>led</b>", True)
    assert steps.element.xpath(".//a:buAutoNum/@startAt") == ["3", "3"]
    assert sales.placeholders[1].table.cell(1, 1).text == "1,200"
    assert trend.element.xpath(".//p:pic//@descr") == ["Sales by month"]
    assert "Notes: is code here     indented" in words_on(code)
    for slide in deck.slides:
        assert all(each.text for each in slide.placeholders if each.has_text_frame)
    assert_fits(data)
    assert not rpptx.Presentation.from_bytes(data).validate()


def test_notes_stay_off_the_slides():
    slides = opened(write_deck(TALK, PICTURES)[0]).slides
    notes = [each.notes_slide.notes_text_frame.text for each in slides if each.has_notes_slide]
    assert notes == ["Welcome.", "Not for the slide.\n• Nor this", "From the ledger."]
    assert not re.search("Welcome|Not for|Nor this|ledger", " ".join(map(words_on, slides)))


def test_a_long_list_and_a_long_table_go_on_over_slides():
    items = "".join(f"{number}. Point\n" for number in range(1, 21))
    data, notes = write_deck(f"# A\n## B\n{items}\n## C\n|Head|\n|-|\n" + "|row|\n" * 20, {})
    _, first, second, *tables = opened(data).slides
    assert "“B” (slides 2–3), “C” (slides 4–5)" in notes[1] and first.shapes.title.text == "B (1/2)"
    assert set(second.element.xpath(".//a:buAutoNum/@startAt")) == {"11"}
    assert [words_on(each).count("Head") for each in tables] == [1, 1]


def random_talk(chance):
    """Markdown in which every word is numbered, and those words."""
    used = []

    def words(most):
        stems = chance.choices(["a", "with", "MAXIMUM", "Łęcka", "immeasurable"], k=most)
        new = [f"{stem}{len(used) + n}x" for n, stem in enumerate(stems[: chance.randint(1, most)])]
        used.extend(new)
        return " ".join(new)

    def lines(make, most):
        return "\n".join(make() for _ in range(chance.randint(1, most)))

    kinds = [
        lambda: words(chance.choice([20, 400])),
        lambda: lines(lambda: f"- **{words(9)}**\n  1. {words(20)}", 8),
        lambda: f"> {words(40)}",
        lambda: f"```\n{lines(lambda: words(12), 25)}\n```",
        lambda: "|a|b|\n|-|-|\n" + lines(lambda: f"|{words(3)}|{words(14)}|", 12),
        lambda: "![](chart.png)",
    ]
    blocks = []
    for _ in range(3):
        blocks.append(f"# {words(6)}")
        blocks += [chance.choice(kinds)() for _ in range(chance.randint(0, 3))]
    return "\n\n".join(blocks), used


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_no_word_is_lost_or_runs_off_a_slide(seed):
    markdown, words = random_talk(random.Random(seed))
    design = saved(pptx.Presentation()) if seed % 2 else None
    data, _ = write_deck(markdown, PICTURES, design)
    assert set(words) <= set(" ".join(map(words_on, opened(data).slides)).split())
    assert_fits(data)


@pytest.mark.parametrize(
    ("markdown", "reason"),
    [
        ("Just words", "needs headings"),
        ("# " + "word " * 900, "too long for a slide"),
        ("# A\n## B\n|a|b|\n|-|-|\n|x|" + "word " * 2000 + "|", "taller than a slide"),
        ("# A\n## B\n" + "|a" * 17 + "|\n" + "|-" * 17 + "|", "more than 16 columns"),
        ("# A\n" * 301, "300 slides at most"),
    ],
    ids=["headings", "title", "row", "columns", "slides"],
)
def test_what_cannot_fit_is_refused(markdown, reason):
    with pytest.raises(ConfigError, match=reason):
        write_deck(markdown, {})


def private_deck():
    """A deck with "Private" in all that is not its design, and a layout that links to a slide."""
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Private title"
    slide.notes_slide.notes_text_frame.text = "Private notes"
    slide.shapes.add_picture(io.BytesIO(samples.PNG), 0, 0)
    deck.core_properties.author = "Private person"
    deck.slide_layouts[0].part.relate_to(slide.part, RELATIONSHIP_TYPE.SLIDE)
    deck.slide_layouts[1].name = "Ours"
    return saved(deck)


def unpacked(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert len(set(archive.namelist())) == len(archive.namelist())
    return {name: archive.read(name) for name in archive.namelist()}


def test_a_template_gives_its_design_and_nothing_else():
    data, _ = write_deck("# A\n## B\n- c", {}, private_deck())
    assert [each.slide_layout.name for each in opened(data).slides] == ["Title Slide", "Ours"]
    files = unpacked(data)
    assert not [name for name, content in files.items() if b"Private" in content]
    assert not [name for name in files if re.search("media|thumbnail|notesSlide|printer", name)]


def test_a_template_without_fitting_layouts_gets_text_boxes():
    bare = pptx.Presentation()
    for layout in list(bare.slide_layouts):
        if layout.name != "Blank":
            bare.slide_layouts.remove(layout)
    data, notes = write_deck(TALK, PICTURES, saved(bare))
    assert "text boxes" in notes[-1] and "News Up  4%" in words_on(opened(data).slides[1])
    assert_fits(data)


def test_the_public_decks_serve_as_templates(shared_data):
    paths = sorted((shared_data / "office").glob("*.pptx"))
    assert paths
    for path in paths:
        data, notes = write_deck(TALK, PICTURES, path.read_bytes())
        assert notes == ["It has 7 slides."], path.name
        assert not [name for name in unpacked(data) if re.search("chart|comment|diagram", name)]
        assert_fits(data)


async def test_write_file_makes_a_deck_on_a_potx_and_undo_removes_it(worker, workspace):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in unpacked(private_deck()).items():
            usual = CONTENT_TYPE.PML_PRESENTATION_MAIN.encode()
            archive.writestr(name, content.replace(usual, CONTENT_TYPE.PML_TEMPLATE_MAIN.encode()))
    fill(workspace, PICTURES | {"brand.potx": file.getvalue(), "../outside.pptx": private_deck()})
    await worker.open(workspace)
    for path, template, reason in [
        ("a.pptx", "../outside.pptx", "outside the workspace"),
        ("a.pptx", "brand.pptx", "The nearest is brand.potx"),
        ("a.docx", "brand.potx", "Only a .pptx"),
        ("a.pptx", "chart.png", "not a .pptx or .potx"),
        ("a.pptx", "brand.potx", "Wrote a.pptx. It has 7 slides."),
    ]:
        assert not (workspace / path).exists()
        assert reason in await worker.call("write_file", path=path, content=TALK, template=template)
    assert opened((workspace / "a.pptx").read_bytes()).slides[1].slide_layout.name == "Ours"
    await worker.undo()
    assert not (workspace / "a.pptx").exists()


@pytest.mark.parametrize(("text", "rtl"), [("Excel הוא כלי טוב", "1"), ("שלום means peace", None)])
def test_a_paragraph_runs_the_way_that_most_of_its_words_do(text, rtl):
    data, _ = write_deck(f"# {text}", {})
    title = pptx.Presentation(io.BytesIO(data)).slides[0].shapes.title
    assert title.element.find(".//{*}pPr").get("rtl") == rtl
