"""Documents and decks: reworded for the converter, converted, and checked for what it dropped."""

import re
import zipfile
from typing import Literal

from tillerman.documents.readers import open_document, open_xml, safety_net
from tillerman.documents.readers.converter import converted
from tillerman.documents.readers.draft import Draft
from tillerman.documents.readers.mail import ReadPart
from tillerman.documents.readers.open_text.document import drop_comments, prepare_open_document
from tillerman.documents.readers.reading import Reading
from tillerman.documents.readers.slides.deck import is_empty_deck, prepare_deck
from tillerman.documents.readers.word.document import prepare_document
from tillerman.documents.readers.word.numbering import without_bullets

_SLIDE_ANCHOR = re.compile(r'^<a id="slide-\d+"></a>\n\n', re.MULTILINE)


def read_reworded(
    archive: zipfile.ZipFile,
    kind: Literal["docx", "pptx", "odt", "odp"],
    revisions: bool,
    read_part: ReadPart,
) -> Reading:
    draft = Draft(archive)
    if kind == "pptx" and is_empty_deck(draft):
        return Reading("(It has no slides.)")
    rest = Reading()
    """All but the converted text."""
    if kind == "docx":
        passages = prepare_document(draft, rest, revisions, read_part)
        open_xml.complete(rest, draft, kind)
    elif kind == "pptx":
        passages = prepare_deck(draft, rest)
        open_xml.complete(rest, draft, kind)
    else:
        passages = prepare_open_document(draft, rest, revisions)
        open_document.complete(rest, draft)
        drop_comments(draft)
    reworded = draft.saved()
    net = safety_net.Net(passages)
    numbered = draft.saved()
    draft.release()
    body = Reading(converted(reworded, kind))
    body.add(safety_net.HEADING, *net.missing(converted(numbered, kind)))
    if rest.text:
        body.text = f"{body.text.rstrip()}\n\n{rest.text}".lstrip("\n")
    reading = draft.filled_in(_SLIDE_ANCHOR.sub("", without_bullets(body.text)))
    reading.left_out = list(dict.fromkeys(rest.left_out))
    reading.hidden = list(dict.fromkeys(rest.hidden))
    return reading
