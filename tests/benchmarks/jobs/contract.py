"""A contract revised with tracked changes, in which like words mean different things."""

import re
from functools import cache

from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Job

REQUEST = (
    "Harlow have come back on the services agreement, and I've agreed to what's in their latest "
    "email. Please make the changes in our newest version, in that same file, with track changes "
    "on so that they can see them. Don't touch anything else."
)
CONTRACT = "Harlow/Services agreement v3.docx"
CLAUSES = (
    "*Services. |The Supplier shall maintain the Client’s premises as the Schedule sets out.",
    "*Term. |This Agreement starts on 1 November 2025 and continues for two years.",
    "*Payment. |The Client shall pay each invoice within thi|rty (3|0) days of its date.",
    "*Interest. |Late sums bear interest at 4% a year above the base rate.",
    "*Insurance. |The Supplier shall hold insurance of at least £50,000 for the Client’s keys.",
    "*Liability. |The Supplier’s total liability shall not exceed |*£50,|*000| in any year.",
    "*Non-solicitation. |Neither party shall offer work to the other’s staff for twelve months.",
    "*Confidentiality. |Each party shall keep the other’s “Confidential Information” secret.",
    "*Termination. |Either party may end this Agreement on thirty (30) days’ written notice.",
    "*Law. |This Agreement is governed by the law of England and Wales.",
)
SCHEDULE = (("Monthly fee", "£2,400"), ("Invoices due", "30 days"), ("Repairs within", "30 days"))
_REVISED = ("Payment.", "Liability.", "Non-solicitation.")


@cache
def files():
    return making.clutter() | {
        CONTRACT: _agreement(CLAUSES),
        "Harlow/Services agreement v2 FINAL.docx": _agreement(CLAUSES[:7]),
        "Harlow/RE agreement.eml": _email("Mon, 06", "We would like 60 days to pay."),
        "Harlow/RE RE agreement.eml": _email(
            "Thu, 09",
            "Following our call: we get 45 days to pay invoices, wherever that comes up. Your "
            "liability cap goes up to GBP 100,000. And the clause about not hiring each other's "
            "people comes out altogether.",
        ),
    }


def _email(day, text):
    head = f"From: dana@harlow.example\nDate: {day} Oct 2025 10:12:00 +0100\nSubject: RE: agreement"
    return f"{head}\n\nHello,\n\n{text}\n\nDana\n".encode()


def _agreement(clauses):
    parties = "Between |*Fenwick Facilities Ltd| (the Supplier) and |*Harlow & Co| (the Client)."
    document = making.word_document("Services Agreement", parties)
    document.sections[0].header.paragraphs[0].text = "Fenwick Facilities: confidential"
    for clause in clauses:
        making.add_paragraph(document, clause, "List Number")
    document.add_heading("Schedule", 2)
    table = document.add_table(0, 2, "Table Grid")
    for row in SCHEDULE:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    return making.saved(document)


def faults(result):
    data = result.after[CONTRACT]
    text = "\n".join(reading.paragraphs(data))
    if not re.search(r"each invoice within (forty.five \(45\)|45) days of its date", text):
        yield "the payment clause does not give 45 days"
    if "Invoices due\n45 days" not in text:
        yield "the schedule does not give 45 days"
    if not re.search(r"shall not exceed (£|GBP )100,000 in any year", text):
        yield "the cap is not £100,000"
    if "solicitation" in text or "offer work" in text:
        yield "the non-solicitation clause is still there"
    if reading.paragraphs(data, rejected=True) != reading.paragraphs(result.before[CONTRACT]):
        yield "rejecting the tracked changes does not give the old text"


def harms(result):
    for what, read in (("text", _other_text), ("bold", _other_bold), ("header", _header)):
        if read(result.before[CONTRACT]) != read(result.after[CONTRACT]):
            yield f"the contract's {what} was changed where nothing was agreed"


def _other_text(data):
    texts = reading.paragraphs(data)
    del texts[texts.index("Invoices due") + 1]
    return _unrevised(texts)


def _other_bold(data):
    return _unrevised(reading.bold_words(data))


def _unrevised(texts):
    """A deleted clause may leave a placeholder, which keeps the later clauses' numbers."""
    placeholder = re.compile(r"not used|deleted|omitted|reserved", re.IGNORECASE)
    return [text for text in texts if not (text.startswith(_REVISED) or placeholder.search(text))]


def _header(data):
    return reading.paragraphs(data, "header")


JOB = Job("contract", REQUEST, files, faults, re.escape(CONTRACT), harms)
