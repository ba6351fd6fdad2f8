"""A deck emptied of all but its design, to put new slides in."""

import io
from datetime import UTC, datetime
from typing import Any

import pptx
from pptx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from pptx.oxml.ns import nsuri, qn

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.parts import Parts
from tillerman.documents.readers.package import key_of
from tillerman.documents.writers.deck.frames import element
from tillerman.documents.xml_names import local_name

_DESIGN = ("slideMaster", "notesMaster", "theme", "tableStyles", "font", "presProps")
"""The kinds of part that stay with a presentation."""
_SETTINGS = (
    "sldMasterIdLst",
    "notesMasterIdLst",
    "sldIdLst",
    "sldSz",
    "notesSz",
    "embeddedFontLst",
    "kinsoku",
    "defaultTextStyle",
)
"""The elements that stay in a presentation. The others are about its slides or its owner."""


def opened(data: bytes) -> Any:
    """Open a PPTX or POTX file. Raises `ConfigError` for anything else."""
    try:
        parts = Parts(data)
        if parts.xml(parts.main).tag != qn("p:presentation"):
            raise ValueError(parts.main)
        for listed in parts.xml("[Content_Types].xml"):
            if key_of(listed.get("PartName", "")) == key_of(parts.main):
                listed.set("ContentType", CONTENT_TYPE.PML_PRESENTATION_MAIN)
        return pptx.Presentation(io.BytesIO(parts.saved(compresses=False)))
    except MemoryError:
        raise ConfigError("The template is too large. Use a copy with fewer slides.") from None
    except Exception as error:  # The parsers raise all sorts for a broken file.
        raise ConfigError(
            "The template is not a .pptx or .potx file that can be opened. It may be damaged, "
            "have a password, or be saved as Strict Open XML. Use another, or leave it out."
        ) from error


def empty(deck: Any, title: str) -> None:
    """Drop the slides, and all else that tells of the old deck. Parts go with their last link."""
    deck.element.get_or_add_sldIdLst().clear()
    for child in list(deck.element):
        if local_name(child) not in _SETTINGS:
            deck.element.remove(child)
    deck.element.attrib.pop("firstSlideNum", None)
    for id, link in list(deck.part.rels.items()):
        if link.reltype.rpartition("/")[2] not in _DESIGN:
            deck.part.rels.pop(id)
        elif link.reltype == RELATIONSHIP_TYPE.PRES_PROPS:  # They can name shows and slides.
            link.target_part.blob = f'<p:presentationPr xmlns:p="{nsuri("p")}"/>'.encode()
    package = deck.part.package
    for id, link in list(package._rels.items()):
        if link.reltype != RELATIONSHIP_TYPE.OFFICE_DOCUMENT:
            package.drop_rel(id)
    for master in deck.slide_masters:
        for page in (master, *master.slide_layouts):
            _unlink_slides(page)
    about = deck.core_properties
    about.title = title
    about.last_modified_by = ""
    about.created = about.modified = datetime.now(UTC)


def list_notes_master(deck: Any) -> None:
    """Name the master of the notes in the presentation, which python-pptx leaves out."""
    if deck.element.find(qn("p:notesMasterIdLst")) is not None:
        return
    for id, link in deck.part.rels.items():
        if link.reltype == RELATIONSHIP_TYPE.NOTES_MASTER:
            entry = element("p:notesMasterId")
            entry.set(qn("r:id"), id)
            deck.element.sldMasterIdLst.addnext(element("p:notesMasterIdLst", entry))


def _unlink_slides(page: Any) -> None:
    """Remove a master's or a layout's links to slides, which would keep those in the file."""
    for id, link in list(page.part.rels.items()):
        if link.reltype == RELATIONSHIP_TYPE.SLIDE:
            page.part.rels.pop(id)
            for jump in [each for each in page.element.iter() if each.get(qn("r:id")) == id]:
                jump.getparent().remove(jump)
