"""A PDF form whose fields have meaningless names, filled from three other files."""

import io
import re
from functools import cache

import pypdf

from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Job
from tests.support import pdfs

REQUEST = (
    "Please fill in the insurance claim form for my laptop. Everything you need should be in this "
    "folder. Save it as Claim filled.pdf next to the blank one, and I'll sign it myself."
)
BLANK = "claim_form_HC2.pdf"
FILLED = "Claim filled.pdf"
FIELDS = (
    ("Text4", "Surname", "okafor"),
    ("Text1", "First name", "miriam(ada)?"),
    ("Text7", "Policy number", "hc0048213"),
    ("Text2", "Postcode", "bs65qt"),
    ("Text9", "Loss on (DD/MM/YYYY)", "03102025"),
    ("Text3", "Item", ".*(laptop|corvid).*"),
    ("Text8", "Price paid, GBP", "(gbp)?1149(00)?"),
    ("Text5", "Signature", ""),
    ("Text6", "Office use only", ""),
)
"""Each field's name, its label, and a pattern for the letters and digits of its value."""
BOXES = (("Check1", "Stolen", False), ("Check2", "Damaged", True), ("Check3", "Police told", False))


@cache
def files():
    return making.clutter() | {
        BLANK: _blank(),
        "my details.docx": making.word(
            "My details",
            "Miriam Ada Okafor, 14 Elm Road, Bath BA1 3PL",
            "Since June 2025: 7 Cotham Vale, Bristol BS6 5QT",
            "Car insurance MV-7731902. Home contents HC-0048213 (was HC-0031177 until 2024).",
        ),
        "receipts/scan0007.pdf": making.pdf(
            "BYTE & CO, 12 February 2025",
            "Corvid 14 laptop  1,149.00",
            "Mouse  24.00",
            "Total GBP 1,173.00",
        ),
        "receipts/scan0008.pdf": making.pdf("BYTE & CO, 2 May 2025", "Printer", "Total GBP 189.00"),
        "what happened.txt": (
            b"Written Saturday 4 October 2025.\nYesterday I knocked the laptop off the kitchen "
            b"table. The screen is smashed and it won't start. Nobody else was involved.\n"
        ),
    }


def _blank():
    printed = pdfs.text(150, 13, "HOME CONTENTS CLAIM")
    for at, (_, label, _) in enumerate(FIELDS):
        printed += pdfs.text(20, 34 + 30 * at, label)
    for at, (_, label, _) in enumerate(BOXES):
        printed += pdfs.text(20, 30 + 30 * len(FIELDS) + 22 * at, label)
    form = pdfs.Form(printed)
    for name, _, _ in FIELDS:
        form.field(name)
    for name, _, _ in BOXES:
        form.buttons(name, ["/Yes"])
    return form.data()


def faults(result):
    fields = pypdf.PdfReader(io.BytesIO(result.after[FILLED])).get_fields()
    for name, label, pattern in FIELDS:
        value = fields[name].value or ""
        if not re.fullmatch(pattern, reading.squeezed(value)):
            yield f"{label} is {value!r}"
    for name, label, is_ticked in BOXES:
        if (fields[name].value == "/Yes") != is_ticked:
            yield f"the box {label} is wrong"


JOB = Job("form", REQUEST, files, faults, re.escape(FILLED))
