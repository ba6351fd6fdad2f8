"""Reading results for the checks, with none of Tillerman's own readers."""

import io
import re
import zipfile

import openpyxl
import pptx
from lxml import etree

_WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_ACCEPTED = ".//w:t[not(ancestor::w:del or ancestor::w:moveFrom)]"
_REJECTED = "(.//w:t | .//w:delText)[not(ancestor::w:ins or ancestor::w:moveTo)]"
_BOLD = ".//w:r[w:rPr/w:b[not(@w:val='0' or @w:val='false')]]/w:t"


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def paragraphs(data, part="document", rejected=False):
    """A Word file's paragraphs, with its tracked changes accepted unless `rejected`."""
    return _texts(data, part, _REJECTED if rejected else _ACCEPTED)


def bold_words(data):
    return _texts(data, "document", _BOLD)


def _texts(data, part, path):
    found = []
    for name, markup in members(data).items():
        if re.fullmatch(rf"word/{part}\d*\.xml", name):
            for paragraph in etree.fromstring(markup).iterfind(".//w:p", _WORD):
                pieces = paragraph.xpath(f"{path}/text()", namespaces=_WORD)
                found.append(" ".join("".join(pieces).split()))
    return [text for text in found if text]


def book(data, values=False):
    return openpyxl.load_workbook(io.BytesIO(data), data_only=values)


def rows(data):
    """The saved values of each row of every sheet, without the empty cells."""
    every_row = (row for sheet in book(data, values=True) for row in sheet.values)
    return [[value for value in row if value is not None] for row in every_row]


def amounts(row):
    """The cells that hold numbers, to the penny."""
    return {round(value, 2) for value in row if isinstance(value, int | float)}


def slides(data):
    """The text of each slide, with a line for each paragraph and each row of a table."""
    deck = pptx.Presentation(io.BytesIO(data))
    return ["\n".join(_lines(slide.shapes)) for slide in deck.slides]


def _lines(shapes):
    for shape in shapes:
        if shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield from (" | ".join(cell.text for cell in row.cells) for row in shape.table.rows)
        else:
            yield from _lines(getattr(shape, "shapes", ()))


def numbers(text):
    """The numbers in English text, with or without commas between the thousands."""
    found = re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)
    return {float(each.replace(",", "")) for each in found}


def squeezed(text):
    """Only the letters and digits, in lower case."""
    return re.sub(r"\W", "", str(text).casefold())
