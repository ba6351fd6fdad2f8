"""A PDF form is read with all that is needed to fill it in, and filled in so that it shows."""

import io
import re

import pypdf
import pytest
from pypdf.constants import UserAccessPermissions

from tests.support import pdfs
from tests.support.pdfs import Form, shown
from tillerman import ConfigError
from tillerman.documents.editors import pdf_update
from tillerman.documents.editors.pdf_form import fill_form
from tillerman.documents.readers.pdf import read_pdf
from tillerman.documents.readers.pdf_fields import Flag

COUNTRIES = [["PL", "Polska"], ["GR", "Ελλάδα"]]


def claim(**entries):
    form = Form(pdfs.text(30, 35, "Surname:"), **entries)
    form.field("name", V="Old")
    form.field("story", height=50, Ff=int(Flag.MULTILINE), TU="What happened")
    form.field("code", width=120, Ff=int(Flag.COMB), MaxLen=4)
    form.field("office", Ff=int(Flag.READ_ONLY), V="North")
    form.buttons("agreed", ["/Ja"])
    form.buttons("pay", ["/0", "/1"], int(Flag.RADIO), Opt=["Cash", "Card"])
    form.field("country", "/Ch", Ff=int(Flag.DROP_DOWN), Opt=COUNTRIES)
    form.field("days", "/Ch", height=50, Ff=int(Flag.MULTIPLE), Opt=["Mon", "Tue", "Wed"])
    return form.field("signature", "/Sig")


def text_of(data):
    return read_pdf(data, with_ocr=False).text


def test_reading_gives_each_fields_name_label_kind_choices_and_value():
    assert text_of(claim().data()).partition("[Form fields]\n")[2].splitlines() == [
        '- "name" (text; after "Surname:"): "Old"',
        '- "story" (text; labelled "What happened"; several lines): empty',
        '- "code" (text; at most 4 characters): empty',
        '- "office" (text; read-only): "North"',
        '- "agreed" (tick box): not ticked',
        '- "pay" (radio buttons; choices "Cash", "Card"): empty',
        '- "country" (list; choices "Polska", "Ελλάδα"): empty',
        '- "days" (list; choices "Mon", "Tue", "Wed"; several choices, one on each line): empty',
        '- "signature" (signature): empty',
    ]


def test_a_title_above_the_first_field_is_not_taken_for_its_label():
    printed = pdfs.text(150, 13, "CLAIM") + pdfs.text(20, 34, "Surname") + pdfs.text(20, 64, "Town")
    data = Form(printed).field("Text4").field("Text1").data()
    assert '"Text4" (text; after "Surname")' in text_of(data)
    assert fill_form(data, {"Text4": "Ng"}).notes == ['"Text4" (Surname): empty → "Ng"']


def test_a_heading_in_the_margin_is_no_label_where_labels_are_above_their_fields():
    printed = pdfs.text(20, 34, "Part A") + pdfs.text(150, 18, "Surname", size=7)
    data = Form(printed + pdfs.text(150, 48, "Town", size=7)).field("a").field("b").data()
    assert '"a" (text; under "Surname")' in text_of(data)


def test_every_kind_of_field_is_filled_in_and_the_file_keeps_its_bytes():
    before = claim().data()
    values = {"name": "Łęcka", "story": "One\nTwo", "code": "AB12", "agreed": True}
    values |= {"pay": "Card", "country": "Ελλάδα", "days": "Mon\nWed"}
    edited = fill_form(before, values)
    assert edited.data.startswith(before)
    after = pypdf.PdfReader(io.BytesIO(edited.data), strict=True)
    assert after.metadata.title == "Claim"
    assert {name: field.get("/V") for name, field in after.get_fields().items()} == {
        "name": "Łęcka",
        "story": "One\rTwo",
        "code": "AB12",
        "office": "North",
        "agreed": "/Ja",
        "pay": "/1",
        "country": "GR",
        "days": ["Mon", "Wed"],
        "signature": None,
    }
    marks = [mark.get_object() for mark in after.pages[0].annotations]
    assert [mark["/AS"] for mark in marks if "/AS" in mark] == ["/Ja", "/Off", "/1"]
    assert edited.notes[:2] == [
        '"name" (Surname): "Old" → "Łęcka"',
        '"story" (What happened): empty → "One\\nTwo"',
    ]
    seen = text_of(shown(edited.data))
    assert "Łęcka\nOne\nTwo\nA  B  1  2\n" in seen and "Ελλάδα\nMon\nTue\nWed" in seen


def test_a_filled_form_can_be_changed_and_cleared():
    first = fill_form(claim().data(), {"name": "Ada", "agreed": "yes", "pay": "cash"})
    second = fill_form(first.data, {"name": "", "agreed": False, "pay": ""})
    assert second.notes == [
        '"name" (Surname): "Ada" → empty',
        '"agreed": ticked → not ticked',
        '"pay": "Cash" → empty',
    ]
    assert "Ada" not in text_of(shown(second.data))


@pytest.mark.parametrize("value", ["Щукина Ελένη", "שרה כהן 12", '#panic("x") \\ (a) $b$ // c'])
def test_a_value_shows_as_it_is_even_where_viewers_were_to_draw_it(value):
    form = claim(NeedAppearances=True)
    after = fill_form(form.data(), {"name": value, "country": "GR"}).data
    assert not pypdf.PdfReader(io.BytesIO(after)).root_object["/AcroForm"]["/NeedAppearances"].value
    seen = text_of(shown(after)).partition("[Form fields]")[0]
    assert value in seen and "North" in seen


def test_long_text_is_wrapped_and_made_smaller_to_stay_in_its_box():
    story = "The bag was lost between the two airports and never came back. " * 4
    seen = text_of(shown(fill_form(claim().data(), {"story": story}).data))
    assert story.strip() in " ".join(seen.split())


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"surname": "A"}, 'no field "surname". Its fields are "name", "story"'),
        ({"office": "South"}, "read-only"),
        ({"code": "ABCDE"}, "takes 4 characters, not 5"),
        ({"name": "W" * 90}, "does not fit"),
        ({"story": "word " * 400}, "does not fit"),
        ({"name": "One\nTwo"}, "only one line"),
        ({"name": True}, "text field"),
        ({"name": "A\U0010fffd"}, "no font for \U0010fffd (U+10FFFD)"),
        ({"agreed": "perhaps"}, "true or false"),
        ({"pay": "Cheque"}, 'takes "Cash", "Card"'),
        ({"pay": True}, 'one of "Cash", "Card"'),
        ({"country": "France"}, 'takes "Polska", "Ελλάδα"'),
        ({"signature": "Ada"}, "left to the user"),
        ({}, "No fields were given"),
    ],
)
def test_a_wrong_value_is_refused_with_the_reason(values, reason):
    with pytest.raises(ConfigError, match=re.escape(reason)):
        fill_form(claim().data(), values)


def locked(password="", **options):
    form = claim()
    form.writer.encrypt(password, "owner", algorithm="AES-128", **options)
    return form.data()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: claim().field("signed", "/Sig", V={"/Type": "/Sig"}).data(), "is signed"),
        (lambda: Form(XFA=[]).data(), "XFA form"),
        (lambda: pdfs.pdf(""), "no fields"),
        (lambda: locked("secret"), "encrypted"),
        (lambda: locked(permissions_flag=UserAccessPermissions.PRINT), "does not allow"),
        (lambda: b"%PDF-1.7 torn", "damaged"),
    ],
)
def test_a_form_that_cannot_be_filled_in_is_refused_with_the_reason(make, reason):
    with pytest.raises(ConfigError, match=reason):
        fill_form(make(), {"name": "Ada"})


def test_a_form_with_restrictions_that_allow_filling_keeps_them():
    after = fill_form(locked(), {"name": "Łęcka"}).data
    assert pypdf.PdfReader(io.BytesIO(after)).is_encrypted
    assert "Łęcka" in text_of(shown(after)).partition("[Form fields]")[0]


def test_the_xfa_copy_that_would_show_old_values_is_taken_out_and_that_is_said():
    edited = fill_form(claim(XFA=[]).data(), {"name": "Ada"})
    assert "/XFA" not in pypdf.PdfReader(io.BytesIO(edited.data)).root_object["/AcroForm"]
    assert "XFA" in edited.notes[-1]


def test_a_file_whose_table_of_objects_is_a_stream_goes_on_in_that_form():
    writer = pypdf.PdfWriter(io.BytesIO(claim().data()), incremental=True)
    writer.add_metadata({"/Author": "Bo"})
    before = pdfs.written(writer)
    after = fill_form(before, {"name": "Ada"}).data
    assert b"/XRef" in after[len(before) :] and '"Surname:"): "Ada"' in text_of(after)


def test_fields_that_only_the_page_lists_are_read_and_filled_in():
    form = claim()
    del form.writer.root_object["/AcroForm"]
    assert "Ada" in text_of(shown(fill_form(form.data(), {"name": "Ada"}).data)).split("[Form")[0]


def test_a_result_that_does_not_read_back_is_refused(monkeypatch):
    before = claim().data()
    monkeypatch.setattr(pdf_update.Update, "written", lambda self: before)
    with pytest.raises(ConfigError, match="did not read back"):
        fill_form(before, {"name": "Ada"})


def test_a_public_form_is_filled_in(shared_data):
    before = (shared_data / "files/claim-form.pdf").read_bytes()
    seen = text_of(shown(fill_form(before, {"claimant": "Łęcka"}).data)).partition("[Form")[0]
    assert "Łęcka" in seen and "LG-558-2031" in seen and "Tallowfield" not in seen
