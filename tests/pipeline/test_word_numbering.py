"""Headings and lists have the numbers that Word shows. TILLERMAN_LISTS sets how many are tried."""

import os
import random
import re
import subprocess

import pytest

from tests.support.office_markup import cell, document, paragraph, reading, row, run, style, table
from tillerman.documents.editors.edited import TextEdit
from tillerman.documents.editors.word import edit_word
from tillerman.documents.readers.word.numerals import numeral


def level(depth, form="decimal", text=None, start=1, more=""):
    if text is None:
        text = ".".join(f"%{each + 1}" for each in range(depth + 1))
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>{more}'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
    )


def definition(id, *levels):
    return f'<w:abstractNum w:abstractNumId="{id}">{"".join(levels)}</w:abstractNum>'


def use(id, of, overrides=""):
    return f'<w:num w:numId="{id}"><w:abstractNumId w:val="{of}"/>{overrides}</w:num>'


def restart(depth, start):
    return f'<w:lvlOverride w:ilvl="{depth}"><w:startOverride w:val="{start}"/></w:lvlOverride>'


def in_list(id, depth=0):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{id}"/></w:numPr>'


def labels(numbering, *items):
    body = "".join(paragraph("x", in_list(*each)) for each in items)
    text = reading(document(body, numbering=numbering)).text
    return [line.strip().removesuffix("x").strip() for line in text.splitlines() if line.strip()]


OUTLINE = definition(1, level(0), level(1), level(2)) + use(1, 1)


def test_headings_are_numbered_through_their_styles_and_those_that_they_are_based_on():
    styles = (
        style("heading 1", '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>')
        + style(
            "heading 2",
            '<w:basedOn w:val="heading 1"/><w:pPr><w:numPr><w:ilvl w:val="1"/></w:numPr></w:pPr>',
        )
        + style("Mine", '<w:basedOn w:val="heading 2"/>')
    )
    names = ("heading 1", "heading 2", "Mine", "heading 1")
    body = "".join(paragraph("Title", f'<w:pStyle w:val="{each}"/>') for each in names)
    body += paragraph("Annex", f'<w:pStyle w:val="heading 1"/>{in_list(0)}')
    text = reading(document(body, styles=styles, numbering=OUTLINE)).text
    assert text.split("\n\n") == [
        "# 1 Title",
        "## 1.1 Title",
        "## 1.2 Title",
        "# 2 Title",
        "# Annex\n",
    ]


def test_lists_of_one_definition_continue_each_other_unless_they_restart():
    numbering = OUTLINE + use(2, 1) + use(3, 1, restart(0, 7))
    assert labels(numbering, (1,), (2,), (3,), (3,), (3, 1)) == ["1", "2", "7", "8", "8.1"]


def test_a_skipped_level_counts_as_begun():
    assert labels(OUTLINE, (1, 2), (1, 1), (1, 0)) == ["1.1.1", "1.2", "2"]


def test_a_level_restarts_only_after_the_level_that_it_names():
    never = level(1, text="(%2)", more='<w:lvlRestart w:val="0"/>')
    by_first = level(2, text="[%3]", more='<w:lvlRestart w:val="1"/>')
    numbering = definition(1, level(0), never, by_first) + use(1, 1)
    depths = (0, 1, 2, 1, 2, 0, 1, 2)
    wanted = ["1", "(1)", "[1]", "(2)", "[2]", "2", "(3)", "[1]"]
    assert labels(numbering, *((1, each) for each in depths)) == wanted


def test_legal_numbering_shows_every_level_in_digits():
    levels = (
        level(0, "upperRoman", "Article %1", 4),
        level(1, "decimalZero", "Section %1.%2", more="<w:isLgl/>"),
        level(2, "lowerLetter", "%1(%3)"),
    )
    numbering = definition(1, *levels) + use(1, 1)
    assert labels(numbering, (1, 0), (1, 1), (1, 2)) == ["Article IV", "Section 4.01", "IV(a)"]


def test_a_list_takes_its_levels_from_an_override_or_from_a_linked_style():
    other = f'<w:lvlOverride w:ilvl="0">{level(0, "upperLetter", "%1)")}</w:lvlOverride>'
    numbering = (
        definition(1, '<w:styleLink w:val="S"/>', level(0))
        + definition(2, '<w:numStyleLink w:val="S"/>')
        + use(1, 2)
        + use(2, 1, other)
    )
    assert labels(numbering, (1,), (2,)) == ["1", "B)"]


@pytest.mark.parametrize(
    "numbering",
    [
        definition(1, '<w:styleLink w:val="S"/>', level(0, text="%1."))
        + definition(2, '<w:numStyleLink w:val="S"/>')
        + use(1, 2),
        definition(1, level(0, "bullet", "o"))
        + use(1, 1, f'<w:lvlOverride w:ilvl="0">{level(0, text="%1.")}</w:lvlOverride>'),
    ],
    ids=["linked", "overridden"],
)
def test_an_edit_knows_the_numbers_that_a_reading_shows(numbering):
    data = document(paragraph("Pay", in_list(1)) + paragraph("Go", in_list(1)), numbering=numbering)
    edited = edit_word(data, TextEdit("Pay", "1. Pay now\n2. Sign"))
    assert reading(edited.data).text.split("\n")[:3] == ["1. Pay now", "2. Sign", "3. Go"]
    assert "later numbers move" in edited.notes[0]


def test_bullets_stay_nested_and_a_number_in_a_cell_has_no_bullet():
    numbering = definition(1, level(0, text="%1."), level(1, "bullet", "o")) + use(1, 1)
    body = paragraph("One", in_list(1)) + paragraph("Inner", in_list(1, 1))
    body += table(row(cell(paragraph("Two", in_list(1))), cell("b")))
    text = reading(document(body, numbering=numbering)).text
    assert re.match(r"1\. One\n+ +- Inner\n", text) and "| 2. Two | b |" in text


def test_a_deleted_item_takes_no_number():
    end = '<w:rPr><w:del w:id="1" w:author="Ann"/></w:rPr>'
    gone = paragraph(f'<w:del w:id="2" w:author="Ann">{run("Old")}</w:del>', in_list(1) + end)
    data = document(gone + paragraph("New", in_list(1)), numbering=OUTLINE)
    assert reading(data).text.startswith("1 New")
    assert reading(data, revisions=True).text == "[Deleted by Ann: Old]\n1 New\n"


@pytest.mark.parametrize(
    ("number", "form", "written"),
    [
        (28, "lowerLetter", "bb"),
        (1994, "upperRoman", "MCMXCIV"),
        (112, "ordinal", "112th"),
        (22, "ordinal", "22nd"),
        (40, "ordinalText", "Fortieth"),
        (21, "cardinalText", "Twenty-one"),
        (12, "chineseCounting", "十二"),
        (1, "chineseCounting", "一"),
        (3, "decimalEnclosedCircle", "③"),
        (7, "001, 002, 003, ...", "007"),
        (10**12, "upperLetter", "1000000000000"),
    ],
)
def test_a_number_is_written_in_its_format(number, form, written):
    assert numeral(number, form) == written


def test_a_format_that_is_not_known_is_given_in_digits_and_named():
    numbering = definition(1, level(0, "thaiCounting")) + use(1, 1)
    read = reading(document(paragraph("x", in_list(1)), numbering=numbering))
    assert read.text == "1 x\n" and "given in digits" in read.left_out[0]


def random_lists(chance, count):
    """The markup of a document with this many definitions, each used in three ways."""
    forms = ("decimal", "lowerLetter", "upperLetter", "lowerRoman", "upperRoman", "decimalZero")
    definitions = uses = styles = body = ""
    for id in range(1, count + 1):
        levels = []
        for depth in range(4):
            text = chance.choice([None, f"(%{depth + 1})", f"Part %{depth + 1}:"])
            bound = f'<w:pStyle w:val="S{id}-{depth}"/>'
            levels.append(
                level(depth, chance.choice(forms), text, chance.choice([1, 1, 25]), bound)
            )
            styles += style(f"S{id}-{depth}", f"<w:pPr>{in_list(id * 3, depth)}</w:pPr>")
            styles += style(f"T{id}-{depth}", f'<w:basedOn w:val="S{id}-{depth}"/>')
        definitions += definition(id, *levels)
        uses += use(id * 3, id) + use(id * 3 + 1, id)
        uses += use(id * 3 + 2, id, restart(0, chance.randint(1, 9)))
        depth = 0
        for item in range(25):
            ways = [f'<w:pStyle w:val="{each}{id}-{depth}"/>' for each in "ST"]
            ways += [in_list(id * 3 + each, depth) for each in range(3)]
            body += paragraph(f"item{id}x{item}", chance.choice(ways))
            depth = chance.randint(0, min(depth + 1, 3))
    return document(body, numbering=definitions + uses, styles=styles)


@pytest.mark.slow
def test_random_lists_are_numbered_as_libreoffice_numbers_them(soffice, tmp_path):
    data = random_lists(random.Random(25), int(os.environ.get("TILLERMAN_LISTS", 12)))
    (tmp_path / "a.docx").write_bytes(data)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", "txt:Text", "a.docx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    theirs = (tmp_path / "a.txt").read_text("utf-8-sig").splitlines()
    ours = filter(None, reading(data).text.splitlines())
    assert [each.strip() for each in ours] == [each.strip() for each in theirs]
