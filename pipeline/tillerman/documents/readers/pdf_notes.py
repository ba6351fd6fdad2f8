"""What a PDF holds beside its pages' text: the fields of its form, and comments."""

import io
from collections.abc import Iterator
from typing import Any

from pypdf import PdfReader

from tillerman.documents.readers.pdf_fields import (
    Field,
    Flag,
    Kind,
    entry,
    fields_of,
    marks_of,
    on_state,
    quoted,
)
from tillerman.documents.readers.pdf_labels import labels_near, printed_labels
from tillerman.documents.readers.pdf_page.phrases import Phrase
from tillerman.documents.readers.reading import Reading

_MARKS = {"/Text", "/FreeText", "/Highlight", "/Underline", "/StrikeOut", "/Squiggly", "/Caret"}
_MARKS |= {"/Square", "/Circle", "/Line", "/Polygon", "/PolyLine", "/Ink", "/Stamp"}
_TRAITS = {
    Flag.MULTILINE: "several lines",
    Flag.MULTIPLE: "several choices, one on each line",
    Flag.EDITABLE: "or any text",
    Flag.REQUIRED: "required",
    Flag.READ_ONLY: "read-only",
}


def add_form_and_comments(reading: Reading, data: bytes, printed: dict[int, list[Phrase]]) -> None:
    """`printed` has the upright text of the pages with fields, by their numbers."""
    try:
        document = PdfReader(io.BytesIO(data))
        fields = list(fields_of(document).values())
        lines = list(_fields(document, fields, printed))
        comments = list(_comments(document))
        has_xfa = entry(entry(document.root_object, "/AcroForm"), "/XFA") is not None
    except Exception:  # The pages have been read, by a parser that forgives more.
        reading.left_out.append("form values and comments, which are damaged")
        return
    reading.add("Form fields", *lines)
    reading.add("Comments", *comments)
    if has_xfa and not any(each.values for each in fields):
        reading.left_out.append("any values of its XFA form")


def _fields(document: Any, fields: list[Field], printed: dict[int, list[Phrase]]) -> Iterator[str]:
    pages = {id(mark): number for number, mark in marks_of(document)}
    labels = printed_labels(document, fields, printed)
    for field in fields:
        if field.kind is Kind.BUTTON:
            continue
        details = [str(field.kind)]
        page = pages.get(id(field.widgets[0]), 0) if field.widgets else 0
        if page and len(document.pages) > 1:
            details.append(f"page {page}")
        if field.label:
            details.append(f"labelled {quoted(field.label)}")
        phrases = printed.get(page, [])
        if field.kind is Kind.RADIO:
            details.append(f"choices {_buttons(field, phrases)}")
        elif field in labels and not field.label:
            details.append(labels[field].shown())
        if field.kind is Kind.LIST:
            details.append(f"choices {field.choices_shown()}")
        if field.longest:
            details.append(f"at most {field.longest} characters")
        details += [words for flag, words in _TRAITS.items() if flag in field.flags]
        yield f"- {quoted(field.name)} ({'; '.join(details)}): {field.shown()}"


def _buttons(field: Field, phrases: list[Phrase]) -> str:
    """The choices of radio buttons, which are often mere numbers, with the words beside each."""
    choices = field.choices
    buttons = []
    for widget in field.widgets:
        if on_state(widget) in choices:
            name = quoted(choices[on_state(widget)])
            nearest = labels_near(field, widget, phrases)[:1]
            words = [each.shown() for each in nearest if quoted(each.words) != name]
            buttons.append(" ".join([name, *words]))
    return ", ".join(buttons)


def _comments(document: Any) -> Iterator[str]:
    for number, mark in marks_of(document):
        text = " ".join(str(mark.get("/Contents", "")).split())
        kind = mark.get("/Subtype")
        if kind == "/StrikeOut":
            text = f"(some text is struck out) {text}"
        if text and kind in _MARKS:
            where = f"Page {number}"
            if "/T" in mark:  # Its author.
                where += ", " + str(mark["/T"])
            yield f"- {where}: {text}"
