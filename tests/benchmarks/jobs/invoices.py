"""300 invoices in three layouts, with copies, credit notes and scans, put into one table."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Job

REQUEST = (
    "My accountant wants all these invoices in one spreadsheet, Invoices.xlsx: a row for each with "
    "the supplier, invoice number, date and the total including VAT. She needs to sort by date "
    "and add up the totals. Credit notes count as minus. I may have saved some twice."
)
TABLE = "Invoices.xlsx"
SUPPLIERS = ("Alder Paper Ltd", "Brandt Werkzeug GmbH", "Coastal Freight")


@dataclass(frozen=True)
class Invoice:
    supplier: str
    number: str
    day: datetime
    net: float

    @property
    def total(self):
        return round(self.net * 1.2, 2)


def _invoices():
    chance = random.Random(5)
    for at in range(300):
        supplier = SUPPLIERS[at % 3]
        day = datetime(2025, 1, 1) + timedelta(chance.randrange(270))
        net = chance.randrange(400, 60_000) / 20
        if at % 60 == 30:
            net = -net
        yield Invoice(supplier, f"{supplier[0]}N-{4100 + at}", day, net)


INVOICES = list(_invoices())


@cache
def files():
    chance = random.Random(5)
    found = making.clutter()
    for at, invoice in enumerate(INVOICES):
        folder = chance.choice(["", "2025/", "2025/paid/", "from email/"])
        name = chance.choice([invoice.number, f"document ({at})", f"Scan_{at:04}"])
        data = making.pdf(*_printed(invoice))
        if at in (42, 201):
            data = making.scanned(data)
        found[f"{folder}{name}.{chance.choice(['pdf'] * 9 + ['PDF'])}"] = data
        if at % 37 == 1:
            found[f"from email/fwd {at}.pdf"] = making.pdf("COPY", *_printed(invoice))
    found["2025/quote.pdf"] = making.pdf(SUPPLIERS[0], "QUOTATION QU-7001", "Total 960.00")
    return found


def _printed(invoice):
    net = abs(invoice.net)
    total = abs(invoice.total)
    due = invoice.day + timedelta(30)
    yield invoice.supplier
    yield "To: Fenwick Facilities Ltd, Bristol"
    if invoice.supplier == SUPPLIERS[0]:
        yield f"{'CREDIT NOTE' if invoice.net < 0 else 'INVOICE'} {invoice.number}"
        yield f"Date: {invoice.day:%d/%m/%Y}    Due: {due:%d/%m/%Y}"
        yield from (f"Subtotal {net:,.2f}", f"VAT 20% {total - net:,.2f}", f"Total {total:,.2f}")
    elif invoice.supplier == SUPPLIERS[1]:
        yield f"Rechnung Nr. {invoice.number} vom {invoice.day:%d.%m.%Y}"
        for label, amount in (("Netto", net), ("MwSt.", total - net), ("Gesamtbetrag", total)):
            yield f"{label} {amount:,.2f} GBP".translate(str.maketrans(",.", ".,"))
    else:
        yield from (f"Pay by {due:%d %B %Y}", f"Amount due £{total:,.2f}")
        yield f"Our invoice {invoice.number}, issued {invoice.day:%d %B %Y}"
        yield f"Total before VAT £{net:,.2f}"


def faults(result):
    first_sheet = reading.book(result.after[TABLE], values=True).worksheets[0]
    by_number = defaultdict(list)
    for row in first_sheet.values:
        for value in row:
            if re.fullmatch(r"[A-Z]{2}-\d{4}", str(value).strip()):
                by_number[value.strip()].append(row)
                break
    for invoice in INVOICES:
        rows = by_number.pop(invoice.number, [])
        if len(rows) != 1:
            yield f"{invoice.number} has {len(rows)} rows"
        elif not _is_right(rows[0], invoice):
            yield f"the row of {invoice.number} is wrong"
    for number in by_number:
        yield f"{number} is no invoice"


def _is_right(row, invoice):
    has_supplier = invoice.supplier.split()[0].lower() in str(row).lower()
    has_date = invoice.day in row or f"{invoice.day:%Y-%m-%d}" in row
    return has_supplier and has_date and invoice.total in reading.amounts(row)


JOB = Job("invoices", REQUEST, files, faults, re.escape(TABLE))
