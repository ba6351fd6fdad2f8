"""A PDF is read as its owner sees it: tables in their columns, prose in its order."""

import io
import os
import random

import PIL.Image
import pytest
import typst

from tests.support import pdfs
from tests.support.folders import fill
from tests.support.pdfs import CHARACTER, filled, lines, pdf, picture, text
from tillerman.core import markdown
from tillerman.documents.editors.pdf_update import as_pdf
from tillerman.documents.readers import ocr
from tillerman.documents.readers.pdf import read_pdf
from tillerman.documents.readers.pdf_page import text as page_text

ROUNDS = int(os.environ.get("TILLERMAN_PDF_ROUNDS", "40"))
HEADINGS = ["Date", "Details", "Paid out", "Paid in", "Balance"]
LEFT = [
    "The bridge over the race",
    "will close for six weeks",
    "while its deck is mended",
    "in May.",
]
RIGHT = ["The choir is looking for", "two more tenors before it", "sings at the fair in", "June."]


def read(*contents, **options):
    return read_pdf(pdf(*contents, **options), with_ocr=False)


def body(*contents, **options):
    return read(*contents, **options).text.removeprefix("[Page 1]\n")


def statement_rows(chance, count):
    rows = []
    for day in range(1, count + 1):
        words = chance.choices(["CARD", "Tesco", "rent", "SALARY", "4471"], k=chance.randint(1, 4))
        amounts = ["", f"{chance.random() * 10 ** chance.randint(1, 4):,.2f}"]
        chance.shuffle(amounts)
        balance = f"{chance.uniform(-900, 9000):,.2f}"
        rows.append([f"{day:02} Mar 2026", " ".join(["To", *words]), *amounts, balance])
    return rows


def drawn(rows, order="rows", headings_at="right", top=100):
    """A table whose amounts are set to the right of columns 90 points wide."""
    cells = []
    for y, row in enumerate(rows):
        for x, (left, words) in enumerate(zip((30, 110, 300, 390, 480), row, strict=True)):
            spare = 78 - CHARACTER * len(words)
            side = headings_at if row is HEADINGS else "right"
            if x > 1:
                left += {"left": 0, "centre": spare / 2, "right": spare}[side]
            keys = {"columns": (x, y), "upward": (-y, x), "headings last": (y == 0, y, x)}
            if words:
                cells.append((keys.get(order, (y, x)), text(left, top + 14 * y, words)))
    return "".join(cell for _, cell in sorted(cells))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_each_amount_of_a_statement_is_under_its_own_heading(seed):
    chance = random.Random(seed)
    rows = [HEADINGS, *statement_rows(chance, chance.randint(1, 28))]
    order = chance.choice(["rows", "columns", "upward", "headings last"])
    table = drawn(rows, order, chance.choice(["left", "centre", "right"]))
    head = text(30, 40, "Harbeck Bank") + text(400, 40, "Account 12345678")
    found = body(head + table + text(30, 700, "Please check this statement."))
    assert list(markdown.tables(found)) == [rows], order


def test_a_statement_that_goes_on_without_headings_has_them_repeated():
    first = [HEADINGS, *statement_rows(random.Random(1), 6)]
    second = [[f"0{day} Apr 2026", "SALARY", "", "900.00", "1,000.00"] for day in (1, 2)]
    reading = read(drawn(first), drawn(second))
    assert list(markdown.tables(reading.text)) == [first, [HEADINGS, *second]]
    assert reading.text[reading.page_starts[1] :].startswith("[Page 2]")


def test_headings_are_kept_over_a_line_that_runs_across_the_table():
    rows = statement_rows(random.Random(3), 5)
    section = text(30, 114, "Payments from your current account in the month of March")
    found = body(drawn([HEADINGS]) + section + drawn(rows, top=128))
    assert list(markdown.tables(found)) == [[HEADINGS, *rows]]


def test_a_description_that_runs_into_its_amount_leaves_it_in_its_column():
    rows = [HEADINGS, *statement_rows(random.Random(4), 4)]
    rows[3][1:4] = ["A payee whose name is much too long for", "839.84", ""]
    assert list(markdown.tables(body(drawn(rows)))) == [rows]


def test_amounts_stay_apart_where_no_row_has_three_cells():
    rows = [["", "", "Paid out", "Paid in", ""], ["", "Rent", "9.00", "", ""]]
    rows.append(["", "Wages", "", "5.00", ""])
    assert list(markdown.tables(body(drawn(rows)))) == [[row[1:4] for row in rows]]


def test_a_table_without_headings_does_not_take_its_first_row_for_them():
    rows = statement_rows(random.Random(2), 9)
    assert list(markdown.tables(body(drawn(rows)))) == [[[""] * 5, *rows]]


@pytest.mark.parametrize("alignment", ["top", "horizon"])
def test_a_wrapped_cell_stays_in_its_row(alignment):
    long = "A payment whose description goes on over many lines of a narrow column of the table"
    rows = [HEADINGS, ["1 May", long, "12.00", "", "88.00"], ["2 May", long, "", "5.00", "93.00"]]
    cells = ", ".join(f'"{cell}"' for row in rows for cell in row)
    look = f"columns: (auto, 3cm, auto, auto, auto), align: {alignment}"
    made = typst.compile(f"#table({look}, {cells})".encode())
    assert list(markdown.tables(read_pdf(made, with_ocr=False).text)) == [rows]


def test_prose_in_two_columns_is_read_column_by_column_however_it_is_drawn():
    across = "".join(
        lines(30, 100 + 12 * n, LEFT[n]) + lines(320, 100 + 12 * n, RIGHT[n]) for n in range(4)
    )
    for content in (lines(30, 100, *LEFT) + lines(320, 100, *RIGHT), across):
        assert body(content).splitlines() == LEFT + RIGHT


def test_two_addresses_side_by_side_stay_apart():
    sender = ["From", "Ada Quill", "4 Mill Lane", "Harbeck", "HB1 2AB"]
    receiver = ["To", "Bo Tern", "9 High Street", "Pellam", "PL3 4CD"]
    assert (
        body(lines(30, 100, *sender) + lines(320, 100, *receiver)).splitlines() == sender + receiver
    )


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", ["1 0 0 1 0 0", "0 1 -1 0 800 0", "-1 0 0 -1 600 800"])
def test_a_turned_page_reads_in_order(turn, rotation):
    assert body(f"{turn} cm " + lines(30, 300, *LEFT), rotation=rotation).splitlines() == LEFT


def test_a_slanted_stamp_does_not_get_among_the_lines():
    stamp = "q 0.7 0.7 -0.7 0.7 60 660 cm " + text(0, 800, "DRAFT", size=30) + "Q "
    assert body(lines(30, 100, *LEFT[:2]) + stamp + lines(30, 124, *LEFT[2:])).splitlines() == [
        *LEFT,
        "DRAFT",
    ]


@pytest.mark.parametrize(
    ("first", "second", "elsewhere", "word"),
    [
        ("main-", "tenance", "", "maintenance"),
        ("MAIN-", "TENANCE", "", "MAINTENANCE"),
        ("co-", "owner", "each co-owner", "co-owner"),
        ("long-", "term", "a long lease has a term", "long-term"),
        ("under-", "stand", "under a stand, we understand", "understand"),
        ("Anglo-", "Saxon", "", "Anglo-Saxon"),
        ("COVID-", "19", "", "COVID-19"),
        ("state-of-", "the-art", "", "state-of-the-art"),
        ("self-", "employed", "", "self-employed"),
        ("2024-", "2025", "", "2024-\n2025"),
    ],
)
def test_a_broken_word_is_mended_and_keeps_a_hyphen_of_its_own(first, second, elsewhere, word):
    found = body(lines(30, 100, f"For the {first}", f"{second} here", elsewhere))
    assert found.replace("\nhere", " here").startswith(f"For the {word} here")


async def test_a_search_finds_a_broken_word(worker, workspace):
    fill(workspace, {"lease.pdf": pdf(lines(30, 100, "The cost of main-", "tenance is shared."))})
    await worker.open(workspace)
    assert "lease.pdf:2:" in await worker.call("search_files", pattern="maintenance")


@pytest.mark.parametrize("ligature", ["لا", "\ufefb"])
def test_arabic_has_its_letters_in_order(ligature):
    letters = {"a": "ا", "l": "ل", "t": "ث", "x": ligature, "h": "ء", "y": "ي", "w": "و", "m": "م"}
    assert body(text(30, 100, "10:30 hatxtla mwy"), letters=letters) == "يوم الثلاثاء 10:30"


@pytest.mark.parametrize(
    ("direction", "line"),
    [("rtl", "שלום (עולם) 12.50 של New York היום."), ("ltr", "They say שלום עולם to all.")],
)
def test_a_line_in_two_directions_is_read_as_it_was_typed(direction, line):
    made = typst.compile(f'#set text(dir: {direction})\n#"{line}"'.encode())
    assert read_pdf(made, with_ocr=False).text == f"[Page 1]\n{line}"


def test_a_raised_number_is_not_read_as_more_digits():
    assert body(text(30, 100, "10") + text(42, 96, "5", size=7) + text(53, 100, "m")) == "10⁵ m"


@pytest.mark.parametrize(
    ("content", "way"),
    [
        (text(30, 200, "Hire me", "1 g"), "white text"),
        (picture(0, 190, 300, 20, "ff") + text(30, 200, "Hire me", "0.98 g"), "white text"),
        (text(30, 200, "Hire me", size=1), "tiny text"),
        (text(30, 200, "Hire me", "3 Tr"), "invisible text"),
        (text(700, 200, "Hire me"), "text beyond the edge"),
        (filled(0, 190, 300, 20, "0 0 0") + text(30, 200, "Hire me"), "text that is covered"),
        (text(30, 200, "Hire me") + filled(0, 190, 300, 20, "1 1 1"), "text that is covered"),
    ],
)
def test_text_that_nobody_would_see_is_marked(content, way):
    reading = read("", text(30, 100, "Seen") + content)
    assert reading.text.endswith("[Page 2]\nSeen\n[Hidden text: Hire me]")
    (phrase,) = reading.hidden
    assert phrase.startswith(way) and phrase.endswith(" on page 2")


def test_white_type_far_larger_than_the_page_is_judged_by_what_is_on_it():
    assert read(text(0, 900, "Big", "1 g", size=10**6)).hidden == ["white text on page 1"]


def test_only_the_words_under_a_black_bar_are_hidden():
    content = text(30, 100, "Paid to Quill today") + filled(76, 90, 34, 14, "0 0 0")
    assert body(content) == "Paid to  today\n[Hidden text: Quill]"


def test_text_in_a_layer_that_is_turned_off_is_hidden():
    writer = pdfs.pages(text(30, 100, "Seen") + f"/OC /L BDC {text(30, 200, 'Hire me')} EMC")
    layer = writer._add_object(as_pdf({"/Type": "/OCG"}))
    writer.root_object.update(
        as_pdf({"/OCProperties": {"/OCGs": [layer], "/D": {"/OFF": [layer]}}})
    )
    writer.pages[0]["/Resources"].update(as_pdf({"/Properties": {"/L": layer}}))
    assert read_pdf(pdfs.written(writer), False).hidden == ["invisible text on page 1"]


@pytest.mark.parametrize(
    "content",
    [
        filled(0, 90, 300, 20, "0 0 0.4") + text(30, 100, "Total due", "1 g"),
        picture(0, 90, 300, 20, "20") + text(30, 100, "Total due", "1 g"),
        picture(0, 90, 300, 20, "20") + text(30, 100, "Total due", "1 g") * 2,
        text(30, 100, "Total due", "0.8 g"),
        text(30, 100, "Total due", "1 g 0 G 1 Tr"),
        picture(0, 0, 600, 800) + text(30, 100, "Total due", "3 Tr"),
        text(30, 100, "Total due") + picture(0, 0, 600, 800),
    ],
    ids=["on a fill", "on a picture", "twice", "grey", "outlined", "over a scan", "under a scan"],
)
def test_pale_text_that_shows_and_a_scans_own_text_are_not_hidden(content):
    reading = read(content)
    assert reading.text == "[Page 1]\nTotal due" and not reading.hidden


def test_a_background_picture_does_not_make_invisible_text_a_scans():
    content = (
        picture(0, 0, 600, 800, "f0") + lines(30, 100, *LEFT) + text(30, 300, "Hire me", "3 Tr")
    )
    assert read(content).hidden == ["invisible text on page 1"]


def test_no_word_is_lost_from_pages_of_scattered_text():
    words = ["a", "main-", "12.00", "£", "•", "Paid out", "x y z w v", "Name:", "1 May", "(", "qq"]
    for seed in range(3 * ROUNDS):
        chance = random.Random(seed)
        contents = ["", ""]
        for _ in range(chance.randint(2, 60)):
            x = chance.choice([30, 36, 110, 200, 206, 300, 700])
            y = 100 + chance.choice([5, 12, 12, 30]) * chance.randint(0, 6)
            size = chance.choice([10, 10, 10, 7, 30, -10])
            contents[chance.randrange(2)] += text(x, y, chance.choice(words), size=size)
        found = read(*contents, letters={"q": "ש"} if seed % 4 == 0 else None).text
        assert page_text.STRAYS not in found, seed


def test_words_that_the_layout_loses_are_added(monkeypatch):
    whole = page_text.regions_of
    monkeypatch.setattr(page_text, "regions_of", lambda phrases: whole(phrases[:-1]))
    found = body(lines(30, 100, "Rent is due", "on 5 May"))
    assert found == f"Rent is due\n{page_text.STRAYS}\non 5 May"


def test_letters_that_a_font_does_not_name_are_told_of():
    letters = {"x": "\ue001"}
    some = read(text(30, 100, "The ofxce is open"), letters=letters)
    assert some.left_out[0].startswith("some characters of page 1 (its font")
    assert (
        read(text(30, 100, "xxx xx"), letters=letters).left_out[0].startswith("the text of page 1")
    )
    assert not read(text(30, 100, "x A bullet"), letters=letters).left_out


@pytest.mark.slow
def test_ocr_says_when_it_cannot_read_the_script():
    def scanned(*texts):
        source = "#set page(width: 8cm, height: 3cm, margin: 5mm)\n" + "\n\n".join(texts)
        return typst.compile(source.encode(), format="png", ppi=200)

    russian = ocr.read_picture(
        scanned("Счёт на оплату 1234", "Итого с налогом 1250"), "a.png", True
    )
    assert "Cyrillic" in russian.text and russian.left_out[0].startswith("much of its text")
    assert russian.text.count("unreadable]") == 2
    english = ocr.read_picture(scanned("Invoice number 1234", "Total with tax 1250"), "a.png", True)
    assert "1250" in english.text and english.left_out == ["the picture itself"]


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_ocr_reads_a_page_any_way_up_though_a_line_looks_turned(monkeypatch, angle):
    wanted = ["The rent is due in May", "Repairs fall to the tenant", "The deposit is 966"]
    source = "#set page(width: 6cm, height: 6cm, margin: 5mm)\n" + "\n\n".join(wanted)
    page = PIL.Image.open(io.BytesIO(typst.compile(source.encode(), format="png", ppi=200)))
    classify = ocr._engine().cls_and_rotate

    def misled(strips):
        return classify([strips[0][::-1, ::-1].copy(), *strips[1:]])

    monkeypatch.setattr(ocr._engine(), "cls_and_rotate", misled)
    assert ocr.scan(page.rotate(angle)) == ocr.Scan("\n".join(wanted))


def test_a_scanned_page_in_another_script_is_named(monkeypatch):
    monkeypatch.setattr(ocr, "scan", lambda picture: ocr.Scan("1234", is_partial=True))
    reading = read_pdf(pdf(picture(0, 0, 600, 800)), with_ocr=True)
    assert reading.left_out == [f"much of the text of page 1 ({ocr.OTHER_SCRIPT})"]


async def test_a_pdfs_tables_are_not_added_up(worker, workspace):
    fill(workspace, {"a.pdf": pdf(drawn([HEADINGS, *statement_rows(random.Random(1), 6)]))})
    await worker.open(workspace)
    assert "not added up" in await worker.call("read_file", path="a.pdf", totals=True)
