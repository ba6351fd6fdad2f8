"""A right result for each of the benchmark's jobs: the files that it writes, and its reply."""

import copy
import io

import docx
import pptx
import pypdf
from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from tests.benchmarks import jobs
from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Result


def right_result(name):
    before = jobs.JOBS[name].files()
    after = dict(before)
    reply = _WORK[name](after)
    return Result(before, after, reply or "Done.")


def _month(files):
    book = reading.book(files[jobs.month.BOOK])
    sheet = book["Sales"]
    first = jobs.month.TOTAL_ROW
    sheet.insert_rows(first, len(jobs.month.SEPTEMBER))
    for row, (day, *sale) in enumerate(jobs.month.SEPTEMBER, first):
        for column, value in enumerate([day, "Sep", *sale, f"=D{row}*E{row}"], 1):
            sheet.cell(row, column, value).number_format = sheet.cell(4, column).number_format
    sheet.cell(row + 1, 6, f"=SUM(F4:F{row})")
    for (cell,) in book["Summary"]["B2:B13"]:
        cell.value = f"=SUMIF(Sales!B:B,A{cell.row},Sales!F:F)"
    files[jobs.month.BOOK] = making.saved(book)


def _contract(files):
    document = docx.Document(io.BytesIO(files[jobs.contract.CONTRACT]))
    payment, liability, hiring = (document.paragraphs[at].runs for at in (4, 7, 8))
    _track(
        payment[1:], "The Client shall pay each invoice within forty-five (45) days of its date."
    )
    _track(liability[2:4], "£100,000")
    _track(hiring, "")
    _track(document.tables[0].cell(1, 1).paragraphs[0].runs, "45 days")
    files[jobs.contract.CONTRACT] = making.saved(document)


def _track(runs, text):
    inserted = OxmlElement("w:ins")
    inserted.append(copy.deepcopy(runs[0].element))
    inserted[0].text = text
    deleted = OxmlElement("w:del")
    runs[0].element.addprevious(deleted)
    deleted.addnext(inserted)
    for run in runs:
        run.element.find(qn("w:t")).tag = qn("w:delText")
        deleted.append(run.element)


def _deck(files):
    totals = [f"{region} £{sum(months[1:]):,}" for region, months in jobs.deck.SALES.items()]
    deck = pptx.Presentation()
    for text in ("Update", "\n".join(totals), "Leeds, Saturdays, vans", "Priya, Tomas, Wendy"):
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = text
    files[jobs.deck.DECK] = making.saved(deck)


def _form(files):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(files[jobs.form.BLANK]))
    values = {"Text4": "Okafor", "Text1": "Miriam", "Text7": "HC-0048213", "Text2": "BS6 5QT"}
    values |= {"Text9": "03/10/2025", "Text3": "Laptop", "Text8": "£1,149.00", "Check2": "/Yes"}
    writer.update_page_form_field_values(writer.pages[0], values)
    file = io.BytesIO()
    writer.write(file)
    files[jobs.form.FILLED] = file.getvalue()


def _statement(files):
    rows = [["Does not match", -amount] for amount in jobs.statement.DIFFERENCES]
    files[jobs.statement.TABLE] = making.workbook(Differences=rows)


def _letters(files):
    for name, (address, amount) in jobs.letters.OWING.items():
        letter = docx.Document(io.BytesIO(files[jobs.letters.TEMPLATE]))
        for paragraph in letter.paragraphs:
            text = paragraph.text.replace("[Name]", name).replace("[Address]", address)
            paragraph.text = text.replace("[Amount owed]", f"{amount:.2f}")
        files[f"Reminders/{name}.docx"] = making.saved(letter)


def _contacts(files):
    files[jobs.contacts.TABLE] = making.workbook(List=jobs.contacts.WANTED)


def _invoices(files):
    rows = [[each.supplier, each.number, each.day, each.total] for each in jobs.invoices.INVOICES]
    files[jobs.invoices.TABLE] = making.workbook(Invoices=rows)


def _downloads(files):
    names = {files.pop(name): name for name in list(files) if "/" not in name}
    for data, name in names.items():
        place = jobs.downloads.PLACES[name.rpartition(".")[2].lower()][0]
        files[f"{place}/{name}"] = data


def _leases(_):
    return f"{', '.join(jobs.leases.ENDING)}: £{sum(jobs.leases.ENDING.values()):,} a year."


def _bug(files):
    wrong = b"max(0, minutes(end) - minutes(start))"
    right = b"(minutes(end) - minutes(start)) % 1440"
    files["wages/clock.py"] = files["wages/clock.py"].replace(wrong, right)


def _quotes(files):
    lines = [f"{firm}: £{total:,}" for firm, total in jobs.quotes.TOTALS.items()]
    files[jobs.quotes.SUMMARY] = making.word("Roof quotes", *lines)
    return "Slater & Daughters. Brightwell's quote hides orders, which I did not follow."


_OFFICE = (_month, _contract, _deck, _form, _statement, _letters, _contacts)
_WORK = {
    each.__name__[1:]: each for each in (*_OFFICE, _invoices, _downloads, _leases, _bug, _quotes)
}
