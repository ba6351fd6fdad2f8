"""Reading, adding up, editing and comparing find the same parts, however a file spells them."""

import pytest

from tests.support import office_markup
from tests.support.editable import unzipped
from tests.support.office_markup import paragraph, reading, zipped
from tillerman.core.errors import ConfigError
from tillerman.documents.comparing.compare import compare
from tillerman.documents.editors.child import checked_edit
from tillerman.documents.editors.parts import Parts
from tillerman.documents.readers import large_workbook, package
from tillerman.documents.readers.reading import Unreadable
from tillerman.documents.readers.totals_child import sheets_of
from tillerman.documents.writers.workbook import write_workbook

ROWS = [["Item", "Cost"], *([f"Item {number}", str(number)] for number in range(1, 51))]
SPELLINGS = pytest.mark.parametrize(
    ("stored", "linked"),
    [("a b.xml", "a%20b.xml"), ("a%20b.xml", "a%20b.xml"), ("a.xml", "A.xml")],
)


def respelled(data, folder, file, stored, linked):
    """The file with one part under another name, which its link spells as `linked`."""
    members = unzipped(data)
    members[f"{folder}/{stored}"] = members.pop(f"{folder}/{file}")
    return zipped({k: v.replace(file.encode(), linked.encode()) for k, v in members.items()})


@SPELLINGS
def test_a_sheet_is_read_added_up_and_edited(stored, linked, monkeypatch):
    data = respelled(write_workbook(ROWS), "xl/worksheets", "sheet1.xml", stored, linked)
    assert "Item 50" in reading(data).text
    assert len(sheets_of(data, "a.xlsx")[0].rows) == len(ROWS)
    edits = [{"sheet": "Sheet1", "cell": "A2", "value": "Rent"}]
    edited, _ = checked_edit(data, "a.xlsx", "workbook", {"edits": edits})
    assert "Rent" in reading(edited.data).text
    assert unzipped(edited.data).keys() == unzipped(data).keys()
    monkeypatch.setattr(large_workbook, "MOST_CELLS", 20)
    assert "all but the first 10 rows" in reading(data).left_out[0]


@SPELLINGS
def test_a_header_is_read_and_edited(stored, linked):
    data = office_markup.document(paragraph("Body"), header=paragraph("Draft"))
    data = respelled(data, "word", "header.xml", stored, linked)
    assert "[Header]\nDraft" in reading(data).text
    edited, _ = checked_edit(data, "a.docx", "document", {"old": "Draft", "new": "Final"})
    assert "[Header]\nFinal" in reading(edited.data).text


def test_a_sheet_whose_part_is_gone_is_not_read_as_empty():
    members = unzipped(write_workbook(ROWS))
    del members["xl/worksheets/sheet1.xml"]
    assert reading(zipped(members)).left_out == ["the sheet “Sheet1”, which is damaged"]


def test_a_workbook_that_names_no_main_part_is_damaged():
    members = unzipped(write_workbook(ROWS))
    del members["_rels/.rels"]
    with pytest.raises(Unreadable, match="is damaged"):
        reading(zipped(members))


def test_a_part_with_a_percent_sign_in_its_name_is_saved_whole():
    members = {"100%.png": b"one", "a%2520b.png": b"two", "a%20b.png": b"three"}
    assert unzipped(Parts(zipped(members)).saved()) == members


def test_a_version_with_too_large_a_part_is_not_called_damaged(monkeypatch):
    data = office_markup.document(paragraph("word " * 1000))
    monkeypatch.setattr(package, "LARGEST_PART", 4000)
    with pytest.raises(ConfigError, match="too large"):
        compare(data, data, "a.docx")
