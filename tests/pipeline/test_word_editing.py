"""Editing a DOCX in place. `redline` explains how the expected paragraphs are written."""

import pytest

from tests.support.editable import (
    SECTION,
    SHAPE,
    bold,
    bookmarked,
    control,
    document,
    faults,
    field,
    lease,
    link,
    p,
    redline,
    revised,
    run,
    table,
    unzipped,
    zipped,
)
from tillerman.core.errors import ConfigError
from tillerman.documents.comparing.compare import compare
from tillerman.documents.editors.edited import TextEdit
from tillerman.documents.editors.word import edit_word

BODY = "word/document.xml"


def edited(data, old, new, **options):
    result = edit_word(data, TextEdit(old, new, **options))
    assert not faults(result.data)
    for key, count in compare(data, result.data, "a.docx").lost.items():
        assert count <= result.removed.get(key, 0), key
    return result


def after(data, old, new, **options):
    return redline(edited(data, old, new, **options).data)


def new_in_lease(old, new, **options):
    """The paragraphs of the lease that the edit has changed or added."""
    before = redline(lease())
    return [each for each in after(lease(), old, new, **options) if each not in before]


def refusal(data, old, new, **options):
    with pytest.raises(ConfigError) as caught:
        edit_word(data, TextEdit(old, new, **options))
    return str(caught.value)


def changed_parts(before, result):
    old = unzipped(before)
    return {name for name, part in unzipped(result.data).items() if old.get(name) != part}


PAY = document(p("Pay with", "in ", bold("thirty"), " days of the Tenant’s\u00a0notice."))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("within thirty days", "in thirty working days", "Pay in *thirty* working days of"),
        ("within **thirty** days", "within **sixty** days", "Pay within *sixty* days of"),
        ("thirty** days", "sixty** weeks", "Pay within *sixty* weeks of"),
        ("within thirty", "within about thirty", "Pay within about *thirty* days of"),
        ("Pay within", "Pay **promptly** within", "Pay *promptly* within *thirty* days of"),
        ("days", "**days**", "Pay within *thirty* *days* of"),
        ("of the Tenant's notice", "from the Tenant's notice", "Pay within *thirty* days from"),
    ],
)
def test_only_the_words_that_differ_change(old, new, expected):
    assert after(PAY, old, new) == [f"{expected} the Tenant’s\u00a0notice."]


def test_a_tracked_change_is_in_whole_words_and_leaves_tracking_off():
    data = document(p("The Tenant shall pay 1,500.00 by the first Monday."))
    old = "The Tenant shall pay 1,500.00 by the first Monday."
    result = edited(data, old, "The Tenants shall pay 1,600.00 by the last Friday.", track=True)
    assert redline(result.data) == [
        "The [-Tenant-]{+Tenants+} shall pay [-1,500.00-]{+1,600.00+} by the "
        "[-first Monday-]{+last Friday+}."
    ]
    assert changed_parts(data, result) == {BODY}


def test_a_symbol_is_quoted_as_it_is_read():
    data = document(p('<w:r><w:sym w:font="Wingdings" w:char="F0A8"/></w:r>', " Tea"))
    result = edited(data, "☐ Tea", "☒ Tea")
    assert redline(result.data) == ["☒ Tea"] and b"w:sym" not in unzipped(result.data)[BODY]


def test_a_raised_digit_stays_raised():
    data = document(p("40 m", run("2", '<w:b/><w:vertAlign w:val="superscript"/>')))
    assert after(data, "40 m²", "45 m³") == after(data, "40 m2", "45 m3") == ["45 m*3*"]


@pytest.mark.parametrize(
    ("old", "part", "copies"),
    [
        ("Deposit paid", "document", 1),
        ("Bob Roy", "document", 1),
        ("house rules", "document", 1),
        ("both copies", "document", 2),
        ("for review", "header1", 1),
        ("this lease", "footer1", 1),
        ("[^1]: Working days", "footnotes", 1),
    ],
)
def test_text_is_found_wherever_it_is_and_other_parts_keep_their_bytes(old, part, copies):
    result = edited(lease(), old, "Zebra")
    assert changed_parts(lease(), result) == {f"word/{part}.xml"}
    assert "".join(redline(result.data, f"word/{part}.xml")).count("Zebra") == copies


def test_a_header_that_is_read_once_is_changed_in_each_copy():
    data = document(p("Text"), header1=p("Draft"), header2=p("Draft"))
    assert changed_parts(data, edited(data, "Draft", "Final")) == {
        "word/header1.xml",
        "word/header2.xml",
    }


def test_a_repeated_passage_is_refused_with_its_places_unless_all_are_meant():
    data = document(p("Ann’s car"), p("not Ann's car"), header1=p("Ann's car hire"))
    message = refusal(data, "Ann's car", "Ann's van")
    assert "3 times" in message and "- in a header: …Ann's car hire…" in message
    result = edited(data, "Ann's car", "Ann's van", all=True)
    assert redline(result.data) == ["Ann’s van", "not Ann's van"]
    assert result.notes == ["This changes the text in 3 places."]


def test_a_heading_is_not_confused_with_its_line_in_the_table_of_contents():
    result = edited(document(p(field("TOC", "Rent")), p("Rent", style="H1")), "Rent", "Fees")
    assert redline(result.data) == ["Rent", "H1: Fees"]
    assert "table of contents" in result.notes[0]


def test_a_miss_is_answered_with_the_text_that_is_there():
    message = refusal(lease(), "Rent is due within sixty days", "x")
    assert "\nRent is due within thirty days. Keep proof.\n" in message
    assert "| Item | Amount |" in refusal(lease(), "| Item | Price |", "x")
    assert "Read it again" in refusal(lease(), "zzz", "x")


def test_what_looks_like_markup_stays_text_where_the_document_has_it():
    data = document(p("# of *stars* | 5*3*2"))
    assert after(data, "# of *stars* |", "# of *moons* |") == ["# of *moons* | 5*3*2"]
    assert after(data, "5*3*2", "5*4*2") == ["# of *stars* | 5*4*2"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Duties", "Duties\n\nThese bind both.", ["Body: These bind both."]),
        ("at night", "at night\nshut the gate", ["1.1: shut the gate"]),
        ("at night", "at night\n3. Pets are banned.", ["1.0: Pets are banned."]),
        ("Keep proof.", "Keep proof.\n   (a) on paper", ["1.1: on paper"]),
        (
            "2. The Tenant's guests may not stay long here.",
            "2. **Bins.** Put them out.\n3. The Tenant's guests may not stay long here.",
            ["1.0: *Bins.* Put them out."],
        ),
        ("## Duties", "## Terms\n\nOne year.\n\n## Duties", ["H2: Terms", "Body: One year."]),
        ("at home.", "at home.\n\n# Annex\n\nA plan.", ["H1: Annex", "Body: A plan."]),
        ("at home.", "at home.\n1. First\n2. Second", ["1. First", "2. Second"]),
    ],
)
def test_a_new_paragraph_takes_a_fitting_format(old, new, expected):
    assert new_in_lease(old, new) == expected


def test_a_marker_that_the_document_would_not_make_is_typed():
    data = document(p("The number of cats", item=(2, 0)), table(["Count"]), p("End"))
    assert after(data, "number of", "# of")[0] == "2.0: The # of cats"
    assert after(data, "Count", "# of cats")[1] == "# of cats"
    assert after(data, "The number", "(a) The number")[0] == "2.0: (a) The number of cats"
    assert after(data, "of cats", "of cats\n1. Count them")[1] == "1. Count them"


def test_typed_numbers_and_empty_lines_are_kept_up():
    data = document(p("Auto", item=(1, 0)), p("1.\tOne"), p("2.\tTwo"))
    assert after(data, "2. Two", "2. New\n3. Two")[2:] == ["2. New", "3.\tTwo"]
    letter = document(p("Dear Ann,"), p(), p("Thanks."), p(), p("Bob"))
    assert after(letter, "Thanks.", "Thanks.\n\nCome.")[2:] == ["Thanks.", "", "Come.", "", "Bob"]
    assert after(letter, "Thanks.", "") == ["Dear Ann,", "", "Bob"]


THREE = document(p("Title", style="H1"), p("One. Two."), p("Last", style="Body"))


@pytest.mark.parametrize(
    ("old", "new", "plain", "tracked"),
    [
        ("One. Two.", "", "H1: Title/Body: Last", "H1: Title/[-One. Two.-][-¶-]/Body: Last"),
        ("Last", "", "H1: Title/One. Two.", "H1: Title/One. Two.[-¶-]/[-Last-]"),
        (
            "One. Two.",
            "One.\n\nTwo.",
            "H1: Title/One./Two./Body: Last",
            "H1: Title/One.[- -]{+¶+}/Two./Body: Last",
        ),
        (
            "Two.\n\nLast",
            "Two. Last",
            "H1: Title/One. Two. Last",
            "H1: Title/One. Two.{+ +}[-¶-]/Last",
        ),
        (
            "Last",
            "Last\nMore",
            "H1: Title/One. Two./Body: Last/Body: More",
            "H1: Title/One. Two./Body: Last{+¶+}/Body: {+More+}",
        ),
        (
            "Title",
            "Title\nMore\n",
            "H1: Title/Body: More/One. Two./Body: Last",
            "H1: Title/Body: {+More+}{+¶+}/One. Two./Body: Last",
        ),
    ],
)
def test_line_ends_add_delete_split_and_join_paragraphs(old, new, plain, tracked):
    assert "/".join(after(THREE, old, new)) == plain
    assert "/".join(after(THREE, old, new, track=True)) == tracked


def test_the_lines_of_an_address_stay_one_paragraph():
    data = document(p("Ann\nMill Lane\nOld Town"))
    assert after(data, "Ann\nMill Lane", "Ann\nFlat 2\nMill Lane") == [
        "Ann\nFlat 2\nMill Lane\nOld Town"
    ]
    assert after(data, "Mill Lane\n", "") == ["Ann\nOld Town"]


def test_what_a_deleted_paragraph_anchors_is_kept():
    data = document(p("Gone", bookmarked(1, " now")), p("Shape", SHAPE), p("End", more=SECTION))
    result = edited(data, "Gone now\n\nShape\n\nEnd", "")
    assert redline(result.data) == ["■", ""]
    body = unzipped(result.data)[BODY]
    assert b"mark1" in body and body.count(b"<w:sectPr") == 2
    assert "stays" in result.notes[0] and not result.removed
    assert "section break" in refusal(document(p("a", more=SECTION), p("b")), "a\nb", "a b")


def test_a_paragraph_after_the_last_of_a_section_is_in_that_section():
    body = unzipped(edited(lease(), "ends now.", "ends now.\nReally.").data)[BODY]
    assert body.index(b"ends now") < body.index(b"<w:sectPr") < body.index(b"Really")


def test_a_footnote_goes_only_when_that_is_asked():
    assert new_in_lease("days. Keep proof.", "weeks") == ["1.0: Rent is due within *thirty* weeks^"]
    assert new_in_lease("days.[^1]", "days.[^1] Or else.") == [
        "1.0: Rent is due within *thirty* days.^ Or else. Keep proof."
    ]
    result = edited(lease(), "days.[^1] Keep", "days. Keep")
    assert result.removed == {"footnotes": 1} and not redline(result.data, "word/footnotes.xml")
    struck = edited(lease(), "days.[^1] Keep", "days. Keep", track=True)
    assert redline(struck.data, "word/footnotes.xml") == ["[-Working days only count.-][-¶-]"]
    assert "footnote" in refusal(lease(), "at home.", "at home.[^2]")


def test_links_and_fields_go_with_their_words_and_do_not_grow():
    old = "See [our house rules](https://example.org/) and clause 2(a) too."
    assert edited(lease(), old, "See nothing.").removed == {"links": 1, "fields": 1}
    assert after(document(p(link("Site"))), "Site", "Site, daily") == ["<Site>, daily"]
    assert "updates its fields" in edited(lease(), "clause 2(a)", "clause 3(a)").notes[0]
    assert "link" in refusal(lease(), old, old.replace("example.org", "example.com"))
    struck = unzipped(edited(lease(), "Printed last May", "Printed", track=True).data)[BODY]
    assert b">DATE</w:delInstrText>" in struck


GRID = document(table(["Item", "Cost"], [p(bold("Rent")), "500"], ["Gas", ""]), p("After"))


def test_a_table_is_edited_by_its_markdown():
    assert after(GRID, "| **Rent** | 500 |\n| Gas |  |", "| **Rent** | 550 |\n| Gas | 40 |") == [
        *("Item", "Cost", "*Rent*", "550", "Gas", "40", "After")
    ]
    head = "| Item | Cost |\n| --- | --- |"
    assert after(GRID, head, f"{head}\n| Fee | 9<br>net |")[2:5] == ["*Fee*", "9", "net"]
    assert after(GRID, "| Rent | 500 |\n", "") == ["Item", "Cost", "Gas", "", "After"]
    assert after(GRID, "500", "")[2:5] == ["*Rent*", "", "Gas"]
    assert after(GRID, "| Gas |  |", "| Gas |  |\n\nNote")[-2:] == ["Note", "After"]
    struck = edited(GRID, "| Rent | 500 |", "", track=True).data
    assert b"<w:trPr><w:del " in unzipped(struck)[BODY]


def test_a_form_is_filled_in_by_its_rows():
    blank = field("FORMTEXT", "\u2002" * 5)
    data = document(table([p("Name") + p(), p(blank)]), p())
    result = edited(data, "| Name |  |", "| Name (full) | Ann |")
    assert redline(result.data)[:3] == ["Name (full)", "", "Ann"]
    body = unzipped(result.data)[BODY]
    assert body.index(b'"separate"') < body.index(b">Ann<") < body.index(b'"end"')


def test_formatting_that_is_not_removed_is_told_of():
    assert "still are" in edited(PAY, "**thirty** days", "thirty weeks").notes[0]
    assert "change nothing" in refusal(PAY, "**thirty**", "thirty")


def test_merged_cells_are_quoted_as_they_are_read():
    wide = '<w:tcPr><w:gridSpan w:val="2"/></w:tcPr>' + p("Sum")
    data = document(table(["a", "b", "c"], [wide, "7"]), p())
    assert after(data, "| Sum | ← | 7 |", "| Sum | ← | 8 |")[3:5] == ["Sum", "8"]
    assert "merged" in refusal(data, "| Sum | ← | 7 |", "| Sum | x | 7 |")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("| Gas |  |", "| Gas | 1 | 2 |", "columns"),
        ("| Gas |  |", "| Gas |  |\n| Oil |", "2 cells"),
        ("After", "After\n\n| a | b |", "new table"),
        ("| Rent |", "", "all of it"),
        ("After", "After", "change nothing"),
        ("After", "a\x00b", "cannot hold"),
        ("After", "a\n" * 501, "at most"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(old, new, reason):
    assert reason in refusal(GRID, old, new)


REVISED = document(
    p("may ", revised("ins", 1, "not ever sublet"), revised("del", 2, " it"), " now")
)


def test_changes_within_and_across_those_of_others_keep_their_authors():
    assert after(REVISED, "not ever sublet", "not once sublet", track=True) == [
        "may {+Ann:not [-ever-]+}{+once+}{+Ann: sublet+}[-Ann: it-] now"
    ]
    assert after(REVISED, "ever sublet now", "ever", track=True) == [
        "may {+Ann:not ever[- sublet-]+}[-Ann: it-][- now-]"
    ]
    assert after(REVISED, "ever", "once") == ["may {+Ann:not +}once{+Ann: sublet+}[-Ann: it-] now"]
    assert edited(REVISED, "not ever sublet ", "").removed == {"tracked changes": 1}


def test_a_passage_may_be_quoted_with_its_revisions_shown():
    old = "may [Inserted by Ann: not ever sublet][Deleted by Ann:  it] now"
    assert after(REVISED, old, old.replace("now", "yet"))[0].endswith("[-Ann: it-] yet")


def test_our_own_insertion_is_taken_back_without_a_trace():
    added = edited(THREE, "Title", "Title\nMore words", track=True).data
    assert after(added, "More words", "", track=True) == redline(THREE)


@pytest.mark.parametrize(
    "settings",
    ["<w:trackRevisions/>", '<w:documentProtection w:edit="trackedChanges" w:enforcement="1"/>'],
)
def test_a_document_that_tracks_changes_has_ours_tracked(settings):
    result = edited(document(p("Old"), settings=settings), "Old", "New")
    assert redline(result.data) == ["[-Old-]{+New+}"] and "Track Changes" in result.notes[0]


def test_a_comment_is_attached_to_the_passage_or_to_what_is_added():
    result = edited(PAY, "thirty days", "sixty days", track=True, comment="Why <so>?\nAsk.")
    assert "within «[-*thirty*-]{+*sixty*+} days» of" in redline(result.data)[0]
    assert redline(result.data, "word/comments.xml") == ["Why <so>?", "Ask."]
    assert b"/word/comments.xml" in unzipped(result.data)["[Content_Types].xml"]
    assert new_in_lease("at home", "at home", comment="Where?") == ["Signed «at home»."]
    assert new_in_lease("at home.", "at home.\nWitness", comment="Needed") == ["«Witness»"]
    assert "no comment in a header" in refusal(lease(), "Draft", "Draft", comment="x")


def test_a_content_control_agrees_with_its_new_text():
    properties = '<w:showingPlcHdr/><w:dataBinding w:xpath="/a" w:storeItemID="{1}"/><w:text/>'
    data = document(
        control(properties, p(run("[Name]", '<w:rStyle w:val="PlaceholderText"/>'))), p()
    )
    result = edited(data, "[Name]", "Ann\nOwner")
    body = unzipped(result.data)[BODY]
    assert not any(x in body for x in (b"showingPlcHdr", b"dataBinding", b"PlaceholderText"))
    assert body.index(b"</w:sdt>") < body.index(b"Owner") and "properties" in result.notes[0]
    choices = (
        '<w:dropDownList><w:listItem w:value="Yes"/><w:listItem w:value="No"/></w:dropDownList>'
    )
    assert after(document(p(control(choices, "Yes"))), "Yes", "No") == ["(No)"]
    assert "Yes; No" in refusal(document(p(control(choices, "Yes"))), "Yes", "Maybe")
    locked = document(p(control('<w:lock w:val="sdtContentLocked"/>', "Fixed")))
    assert "locked" in refusal(locked, "Fixed", "Loose")


def test_both_kinds_of_box_can_be_ticked():
    modern = control('<w14:checkbox><w14:checked w14:val="0"/></w14:checkbox>', "☐")
    old = field("FORMCHECKBOX", "", "<w:ffData><w:checkBox><w:sizeAuto/></w:checkBox></w:ffData>")
    data = document(p(modern, " Tea ", old, " Milk"))
    body = unzipped(edited(data, "☐ Tea ☐ Milk", "☒ Tea ☒ Milk").data)[BODY]
    assert b'<w14:checked w14:val="1"/>' in body and b'<w:checked w:val="1"/>' in body
    assert "tick box" in refusal(data, "☐ Milk", "X Milk")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ('<w:documentProtection w:edit="readOnly" w:enforcement="1"/>', "no changes"),
        ('<w:documentProtection w:edit="forms" w:enforcement="true"/>', "only filling in"),
        ('<w:documentProtection w:edit="comments" w:enforcement="1"/>', "only comments"),
        ('<w:writeProtection w:hash="AAAA"/>', "password"),
    ],
)
def test_a_protected_document_is_refused(settings, reason):
    assert reason in refusal(document(p("Old"), settings=settings), "Old", "New")


def test_protection_allows_what_it_says_and_a_signature_nothing():
    protection = '<w:documentProtection w:edit="comments" w:enforcement="%s"/>'
    assert after(document(p("Old"), settings=protection % 0), "Old", "New") == ["New"]
    assert after(document(p("Old"), settings=protection % 1), "Old", "Old", comment="?") == [
        "«Old»"
    ]
    signed = zipped(unzipped(PAY) | {"_xmlsignatures/sig1.xml": "<Signature/>"})
    assert "signature" in refusal(signed, "Pay", "Owe")
