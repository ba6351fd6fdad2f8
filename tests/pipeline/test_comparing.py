"""What all comparisons share: the count of losses, damaged files, and the child."""

import importlib.util
import io
import random

import pytest
from lxml import etree

from tests.support.versions import between, of_rows, patched, repacked, resaved, sales
from tillerman.core.errors import ConfigError
from tillerman.documents import versions
from tillerman.documents.comparing import features
from tillerman.documents.comparing.census import features_in
from tillerman.documents.comparing.compare import compare, held, losses
from tillerman.documents.versions import Loss
from tillerman.system.cancellation import CancellationToken, Cancelled

SAME_AS_THE_JUDGES = {
    **{key: key for key in features.KEYS},
    "saved values": "formulas with saved values",
    "pivot tables": "pivots",
    "merged cells": "merged ranges",
    "links": "hyperlinks",
    "embedded files": "objects",
}
COUNTED_OTHERWISE = (
    "shapes",  # The judge counts a text box as a shape too,
    "conditional formats",  # a data bar twice,
    "protections",  # and a protection that is switched off.
    "rich text",
    "spilling formulas",
    "printer settings",
    "custom data",
    "other parts",
)


@pytest.fixture(scope="module")
def public(shared_data):
    files = sorted((shared_data / "office").glob("*.???[xm]"))
    assert len(files) == 40
    return files


@pytest.fixture(scope="module")
def judge(shared_data):
    path = shared_data.parent / "tools" / "office_inventory.py"
    spec = importlib.util.spec_from_file_location("office_inventory", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def respelled(name, content):
    """The same XML in other bytes, so that no part is passed over as equal."""
    if not name.endswith((".xml", ".rels")):
        return content
    return etree.tostring(etree.fromstring(content), method="c14n")


def test_public_files_are_the_same_as_their_copies_in_other_bytes(public):
    for path in public:
        data = path.read_bytes()
        assert compare(data, repacked(data), path.name).is_same, path.name
        comparison = compare(data, repacked(data, respelled), path.name)
        assert comparison.is_same, (path.name, comparison.text())


def test_what_the_usual_libraries_lose_of_public_files_is_what_the_judge_finds(public, judge):
    keys = [key for key in features.KEYS if key not in COUNTED_OTHERWISE]
    for path in public:
        after = resaved(path.read_bytes(), path.suffix[1:])
        comparison = between(path.read_bytes(), after)
        judged = judge.inventory(path) - judge.inventory(io.BytesIO(after))
        wanted = {key: judged[SAME_AS_THE_JUDGES[key]] for key in keys}
        assert {key: comparison.lost.get(key, 0) for key in keys} == wanted, path.name
        assert comparison.lost.get("shapes", 0) == judged["shapes"] - judged["text boxes"]
        assert not any(sheet.typed or sheet.results or sheet.bands for sheet in comparison.sheets)
        assert comparison.kind == "workbook" or comparison.is_same, path.name


def test_a_part_of_an_unknown_kind_is_missed_when_it_goes():
    link = '<Relationship Id="n" Type="http://x/gadget" Target="gadget.bin"/></Relationships>'
    linked = patched(sales(), "workbook.xml.rels", "</Relationships>", link)
    before = repacked(linked, added=[("xl/gadget.bin", b"1")])
    assert between(before, sales()).losses == "1 part of another kind"
    assert between(before, repacked(linked, added=[("xl/gadget.bin", b"2")])).other == (
        "other parts",
    )


def test_a_part_that_is_still_referred_to_but_has_gone_is_lost():
    after = repacked(
        sales(), lambda name, content: None if name.endswith("chart1.xml") else content
    )
    assert between(sales(), after).lost == {"other parts": 1}


def test_a_drawing_that_its_sheet_no_longer_names_is_lost():
    after = patched(sales(), "sheet1.xml", '<drawing r:id="rId1"/>', "")
    assert between(sales(), after).losses == "1 chart and 1 text box"


def test_a_part_that_nothing_refers_to_is_no_loss():
    assert between(repacked(sales(), added=[("xl/stray.xml", b"<a/>")]), sales()).is_same


def test_an_editor_can_count_what_it_takes_away():
    paragraph = etree.fromstring(
        '<p xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
        "<hyperlink><r><footnoteReference/></r></hyperlink><ins/></p>"
    )
    assert features_in(paragraph) == {"links": 1, "footnotes": 1, "tracked changes": 1}


@pytest.mark.parametrize(
    "damaged",
    [b"", b"a,b\n1,2\n", sales()[:2000], patched(sales(), "sheet1.xml", "</sheetData>", "")],
    ids=["empty", "text", "cut off", "unclosed"],
)
def test_the_damaged_version_is_named(damaged):
    with pytest.raises(ConfigError, match=r"The newer version of a\.xlsx is damaged"):
        compare(sales(), damaged, "a.xlsx")
    with pytest.raises(ConfigError, match=r"The older version of a\.xlsx is damaged"):
        losses(damaged, sales(), "a.xlsx")


def test_a_file_with_any_piece_cut_out_is_compared_or_refused():
    before = sales()
    outcomes = set()
    for seed in range(150):
        chance = random.Random(seed)

        def cut(name, content, chance=chance):
            if chance.random() > 0.1:
                return content
            start = chance.randrange(len(content))
            return content[:start] + content[start + chance.choice([1, 2, 30]) :]

        try:
            outcomes.add(compare(before, repacked(before, cut), "a.xlsx").is_same)
        except ConfigError:
            outcomes.add("refused")
    assert outcomes == {True, False, "refused"}


def test_the_child_gives_the_same_comparison():
    after = sales((10, 25, 30))
    assert versions.compared(sales(), after, "a.xlsx") == compare(sales(), after, "a.xlsx")


def test_the_child_can_be_stopped():
    token = CancellationToken()
    token.cancel()
    with pytest.raises(Cancelled):
        versions.compared(sales(), sales(), "a.xlsx", token)


def test_what_replacing_a_file_would_lose_is_named():
    assert versions.would_lose(sales(), "a.xlsx") == (
        "1 more sheet, 1 chart, 1 text box, 1 sparkline, 1 drop-down list or entry rule, "
        "1 conditional format, 1 named range and 5 formulas"
    )
    assert held(of_rows([["a", 1]]), "a.xlsx") == {"sheets": 1}
    assert versions.would_lose(b"damaged", "a.xlsx") == ""
    assert versions.would_lose(b"%PDF-", "a.pdf") == ""


def test_one_child_finds_the_losses_of_many_files(monkeypatch):
    pairs = [(sales(), sales(chart=False)), (sales(), b"text"), (b"text", sales())]
    assert versions.losses(pairs) == [Loss({"charts": 1}), Loss(is_damaged=True), Loss()]
    monkeypatch.setattr(versions, "CHECKING_SECONDS", 0)
    assert [loss.is_checked for loss in versions.losses(pairs)] == [True, False, False]
