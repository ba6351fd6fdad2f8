"""Making the files of the jobs' folders."""

import io
import textwrap

import docx
import openpyxl
import pypdfium2

from tests.support import pdfs

FIRST_NAMES = ("Amara", "Ben", "Chloé", "Dmitri", "Elena", "Farid", "Grace", "Hugo", "Inès", "Jon")
LAST_NAMES = ("Okafor", "Müller", "Lindqvist", "Patel", "Moreau", "Kowalski", "Tanaka", "Reyes")
LINES_ON_A_PAGE = 56


def people(chance, count):
    names = [f"{first} {last}" for first in FIRST_NAMES for last in LAST_NAMES]
    return chance.sample(names, count)


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def add_paragraph(document, text, style=None):
    """`|` splits the text into runs, as editing in Word does. A run that starts with * is bold."""
    paragraph = document.add_paragraph(style=style)
    for piece in text.split("|"):
        run = paragraph.add_run(piece.removeprefix("*"))
        if piece.startswith("*"):
            run.bold = True
    return paragraph


def word_document(title, *paragraphs):
    document = docx.Document()
    document.add_heading(title, 1)
    for text in paragraphs:
        add_paragraph(document, text)
    return document


def word(title, *paragraphs):
    return saved(word_document(title, *paragraphs))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for column in "ABCDEF":
            sheet.column_dimensions[column].width = 22
    return saved(book)


def pdf(*paragraphs):
    lines = [line for text in paragraphs for line in textwrap.wrap(text, 80) or [""]]
    starts = range(0, len(lines), LINES_ON_A_PAGE)
    return pdfs.pdf(*(pdfs.lines(50, 60, *lines[at : at + LINES_ON_A_PAGE]) for at in starts))


def scanned(data):
    """The PDF as grey pictures of its pages, with no text."""
    document = pypdfium2.PdfDocument(data)
    first, *rest = (page.render(scale=2.5).to_pil().convert("L") for page in document)
    document.close()
    file = io.BytesIO()
    first.save(file, "PDF", resolution=180, save_all=True, append_images=rest)
    return file.getvalue()


def clutter():
    """What lies about in any folder."""
    return {
        ".DS_Store": b"\0\0\0\1Bud1" + bytes(64),
        "to do.txt": b"ring the dentist\r\nprinter ink\r\nask Sam about Friday\r\n",
        "Old/parking permit 2022.pdf": pdf("Resident's parking permit", "Zone C, until 31/12/2022"),
    }
