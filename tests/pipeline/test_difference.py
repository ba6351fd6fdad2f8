"""Each kind of file is compared in the form that suits it."""

import random

import pytest

from tillerman.documents.difference import MOST_LINES, Lines, Pictures, Sizes, difference

PNG = b"\x89PNG\r\n\x1a\n"


def test_text_has_its_changed_words_in_place_with_a_few_lines_around():
    old = [f"line {number}" for number in range(1, 21)]
    new = [*old[:4], "line five", *old[5:15], *old[16:], "Regards"]
    found = difference("\n".join(old).encode(), "\n".join(new).encode(), "a.txt")
    assert [[line.old_number for line in each] for each in found.passages] == [
        [3, 4, 5, 6, 7],
        [14, 15, 16, 17, 18, 19, 20, 0],
    ]
    assert (found.added, found.removed) == (2, 2)
    assert found.text().splitlines() == [
        "Line 5: line [“5” → “five”]",
        "Line 16 (removed): line 16",
        "Line 20 (added): Regards",
    ]


def test_the_lines_of_random_edits_lead_from_one_version_to_the_other():
    chance = random.Random(1)
    for _ in range(300):
        old, new = (chance.choices(["a b", "a c", "d", ""], k=chance.randrange(15)) for _ in "12")
        data = ["".join(f"{line}\n" for line in each).encode() for each in (old, new)]
        lines = [line for each in difference(*data, "a").passages for line in each]
        assert all(old[line.old_number - 1] == line.old for line in lines if line.old_number)
        changed = [line for line in lines if line.change != "same"]
        gone = {line.old_number for line in changed}
        rebuilt = [text for number, text in enumerate(old, 1) if number not in gone]
        for line in (each for each in changed if each.new_number):
            rebuilt.insert(line.new_number - 1, line.new)
        assert rebuilt == new


def test_a_long_text_is_cut_and_says_so():
    found = difference(None, b"row\n" * 50_000, "new.csv")
    assert (found.added, len(found.passages[0])) == (50_000, MOST_LINES)
    assert found.text(200).endswith("Not all changes are listed.") and len(found.text(200)) <= 200


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (b"a\n", b"a\r\n", Lines(other=("line ends",))),
        (b"a\n", "a\n".encode("utf-8-sig"), Lines(other=("encoding",))),
        (PNG, PNG + b"2", Pictures("picture", PNG, PNG + b"2")),
        (b"%PDF-1.7", None, Pictures("pdf", b"%PDF-1.7", None)),
        (b"\0\1\2", b"\0", Sizes(3, 1)),
        (None, b"PK\3\4", Sizes(None, 4)),
    ],
)
def test_what_has_no_changed_words(before, after, expected):
    assert difference(before, after, "file") == expected


def test_a_damaged_document_gives_its_sizes_and_the_reason():
    found = difference(b"one", b"other", "a.docx")
    assert (found.before, found.after) == (3, 5) and "a.docx" in found.why
