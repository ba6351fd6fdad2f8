"""Editing the text of a PPTX in place."""

import pytest

from tests.support.editable import deck, faults, redline, unzipped, zipped
from tillerman.core.errors import ConfigError
from tillerman.documents.editors.edited import TextEdit
from tillerman.documents.editors.slides import edit_slides

FIRST = "ppt/slides/slide1.xml"
SECOND = "ppt/slides/slide2.xml"
NOTES = "ppt/notesSlides/notesSlide1.xml"


def after(old, new, part=FIRST, **options):
    data = edit_slides(deck(), TextEdit(old, new, **options)).data
    before = unzipped(deck())
    assert [name for name, each in unzipped(data).items() if each != before[name]] == [part]
    assert not faults(data)
    return redline(data, part)


def with_xml(part, old, new):
    parts = unzipped(deck())
    assert old in parts[part]
    return zipped(parts | {part: parts[part].replace(old, new)})


def test_words_change_across_runs_and_keep_their_format():
    assert after("rose by **twelve** percent", "fell by **two** points")[1] == (
        "Sales fell by *two* points in all"
    )


def test_groups_tables_and_notes_are_edited():
    assert after("full report today", "short report now", SECOND)[-1] == (
        "Read <the short report> now"
    )
    assert after("| East coast |  |", "| East coast | 40 |\n| West | 25 |", SECOND)[3:7] == [
        *("East coast", "40", "West", "25")
    ]
    assert after("| East coast |  |", "", SECOND)[1:-1] == ["Region", "Target"]
    assert "Thank everyone" in after(
        "> [Speaker notes]\n>\n> Thank the team", "> Thank everyone", NOTES
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "up north",
            "up north\nAnd east",
            ["1: Mostly up north", "1: And east", "Costs stayed flat"],
        ),
        (
            "- Costs stayed flat",
            "- Costs stayed flat\n  - Bar rent\n- Hire",
            ["1: Mostly up north", "Costs stayed flat", "1: Bar rent", "Hire"],
        ),
        ("  - Mostly up north\n", "", ["Costs stayed flat"]),
        ("stayed flat", "stayed\nflat", ["1: Mostly up north", "Costs stayed", "flat"]),
        ("north\n- Costs", "north. Costs", ["1: Mostly up north. Costs stayed flat"]),
    ],
)
def test_bullets_are_added_deleted_split_and_joined(old, new, expected):
    assert after(old, new)[2:] == expected


def test_a_bullet_after_a_title_goes_into_the_text_below():
    data = edit_slides(deck(), TextEdit("## Plan for spring", "## Plan for spring\n\n- New")).data
    slide = unzipped(data)[FIRST]
    assert slide.index(b"Content Placeholder") < slide.index(b">New<") < slide.index(b"Sales")


def test_a_slides_heading_says_which_match_is_meant():
    with pytest.raises(ConfigError, match=r"(?s)on slide 1.*on slide 2"):
        edit_slides(deck(), TextEdit("Plan for", "Aims for"))
    assert after("[Slide 2]\n\n## Plan", "[Slide 2]\n\n## Aims", SECOND)[0] == "Aims for summer"


def test_a_link_that_goes_is_reported():
    assert edit_slides(deck(), TextEdit("the full report ", "")).removed == {"links": 1}
    assert not edit_slides(deck(), TextEdit("full ", "")).removed


def test_an_animation_follows_its_paragraph():
    target = b'<p:spTgt spid="3"><p:txEl><p:pRg st="2" end="2"/></p:txEl></p:spTgt>'
    data = with_xml(FIRST, b"</p:sld>", b"<p:timing>%s</p:timing></p:sld>" % target)
    shorter = edit_slides(data, TextEdit("Mostly up north", "")).data
    assert b'<p:pRg st="1" end="1"/>' in unzipped(shorter)[FIRST]
    with pytest.raises(ConfigError, match="animation"):
        edit_slides(data, TextEdit("Costs stayed flat", ""))


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (TextEdit("spring", "May", track=True), "only in a DOCX"),
        (TextEdit("flat", "flat\n\n## Next"), "cannot add a slide"),
        (TextEdit("flat", "flat\n\n[Slide 3]\n\nNext"), "cannot add a slide"),
        (TextEdit("spring\nSales", "spring Sales"), "different shapes"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(edit, reason):
    with pytest.raises(ConfigError, match=reason):
        edit_slides(deck(), edit)


def test_a_deck_with_a_password_for_changes_is_refused():
    end = b"</p:presentation>"
    data = with_xml("ppt/presentation.xml", end, b"<p:modifyVerifier/>" + end)
    with pytest.raises(ConfigError, match="password"):
        edit_slides(data, TextEdit("spring", "May"))
