"""PDFs and PDF forms, made operator by operator as the many programs that write them do."""

import io

import pypdf
import pypdfium2
from pypdf.generic import StreamObject, TextStringObject

from tillerman.documents.editors.pdf_update import as_pdf

CHARACTER = 6
"""The width of each character of `text`, which is in Courier at 10 points."""


def text(x, y, words, before="", size=10, font="F"):
    """Draw words with their baseline `y` points below the top of the page."""
    words = words.replace("(", "\\(").replace(")", "\\)")
    return f"q BT /{font} {size} Tf {before} {x} {800 - y} Td ({words}) Tj ET Q\n"


def lines(x, y, *texts):
    return "".join(text(x, y + 12 * at, words) for at, words in enumerate(texts))


def filled(x, y, width, height, colour):
    return f"q {colour} rg {x} {800 - y - height} {width} {height} re f Q\n"


def picture(x, y, width, height, shade="80"):
    place = f"{width} 0 0 {height} {x} {800 - y - height} cm"
    return f"q {place} BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID {shade}> EI Q\n"


def stream(writer, content, **entries):
    made = StreamObject()
    made.update(as_pdf({f"/{key}": value for key, value in entries.items()}))
    made.set_data(content.encode("cp1252"))
    return writer._add_object(made)


def written(writer):
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def pages(*contents, rotation=0, letters=None):
    """A writer with pages of 600 by 800 points. `letters` says what some codes of font F mean."""
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Courier"}
    font["/Encoding"] = "/WinAnsiEncoding"
    if letters:
        pairs = [f"<{ord(k):02x}> <{v.encode('utf-16-be').hex()}>" for k, v in letters.items()]
        table = f"{len(pairs)} beginbfchar\n{' '.join(pairs)}\nendbfchar"
        font["/ToUnicode"] = stream(writer, f"begincmap\n{table}\nendcmap")
    for content in contents:
        page = writer.add_blank_page(600, 800)
        entries = {"/Resources": {"/Font": {"/F": font}}, "/Contents": stream(writer, content)}
        page.update(as_pdf(entries | {"/Rotate": rotation}))
    return writer


def pdf(*contents, **options):
    return written(pages(*contents, **options))


class Form:
    """A page to which fields are added, each below the last."""

    def __init__(self, printed="", **entries):
        self.writer = pages(printed)
        self.writer.add_metadata({"/Title": "Claim"})
        self._top = 780
        form = {"/Fields": [], "/DA": TextStringObject("/Helv 0 Tf 0 g")}
        self.form = as_pdf(form | {f"/{key}": value for key, value in entries.items()})
        self.writer.root_object.update(as_pdf({"/AcroForm": self.form}))
        self.writer.pages[0].update(as_pdf({"/Annots": []}))

    def field(self, name, kind="/Tx", width=200, height=20, **entries):
        entries = {"/T": TextStringObject(name), "/FT": kind} | _entries(entries)
        self.form["/Fields"].append(self._widget(width, height, entries))
        return self

    def buttons(self, name, states, flags=0, **entries):
        """A tick box, or with several states radio buttons."""
        entries = {"/T": TextStringObject(name), "/FT": "/Btn", "/Ff": flags} | _entries(entries)
        parent = as_pdf(entries | {"/Kids": []})
        reference = self.writer._add_object(parent)
        for state in states:
            on = stream(self.writer, "2 2 8 8 re f", Subtype="/Form", BBox=[0, 0, 12, 12])
            own = {"/Parent": reference, "/AS": "/Off", "/AP": {"/N": {state: on}}}
            parent["/Kids"].append(self._widget(12, 12, own))
        self.form["/Fields"].append(reference)
        return self

    def _widget(self, width, height, entries):
        box = [150, self._top - height, 150 + width, self._top]
        self._top -= height + 10
        own = {"/Type": "/Annot", "/Subtype": "/Widget", "/F": 4, "/Rect": box}
        reference = self.writer._add_object(as_pdf(own | entries))
        self.writer.pages[0]["/Annots"].append(reference)
        return reference

    def data(self):
        return written(self.writer)


def _entries(entries):
    return {f"/{key}": _value(value) for key, value in entries.items()}


def _value(value):
    if isinstance(value, list):
        return [_value(each) for each in value]
    if isinstance(value, str) and not value.startswith("/"):
        return TextStringObject(value)
    return value


def shown(data):
    """The file with its fields' pictures printed on the page, as a viewer shows them."""
    document = pypdfium2.PdfDocument(data)
    document.init_forms()
    document[0].flatten()
    file = io.BytesIO()
    document.save(file)
    document.close()
    return file.getvalue()
