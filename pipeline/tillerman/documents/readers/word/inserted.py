"""Files inside a Word document that Word shows as part of its text, such as a body in HTML."""

from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.readers.draft import Draft, R, W
from tillerman.documents.readers.mail import ReadPart
from tillerman.documents.readers.package import key_of
from tillerman.documents.readers.reading import Reading, Unreadable
from tillerman.documents.readers.word.markup import new_paragraph

_SUFFIXES = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "message/rfc822": "mht",
    "multipart/related": "mht",
    "text/plain": "txt",
}


def read_inserted(draft: Draft, part: str, reading: Reading, read_part: ReadPart) -> None:
    """Put a stand-in for each such file's text in its place."""
    places = list(draft.xml(part).iter(f"{W}altChunk"))
    if not places:
        return
    names = draft.related(part, "aFChunk")
    types = _content_types(draft.xml("[Content_Types].xml"))
    texts: dict[str, str] = {}
    for place in places:
        name = key_of(names.get(place.get(f"{R}id"), ""))
        if name not in texts:
            suffix = name.rpartition(".")[2]
            suffix = _SUFFIXES.get(types.get(name) or types.get(suffix, ""), suffix)
            texts[name] = _text(draft, name, suffix, reading, read_part)
        text = texts[name]
        if next(place.iterancestors(f"{W}tc"), None) is not None:
            text = "<br>".join(filter(None, text.replace("|", "\\|").splitlines()))
        place.getparent().replace(place, new_paragraph(draft.stand_in(text)))


def _text(draft: Draft, name: str, suffix: str, reading: Reading, read_part: ReadPart) -> str:
    try:
        if name not in draft:
            raise Unreadable("is missing")
        if suffix == "xml":
            raise Unreadable("is of a kind that cannot be read")
        inner = read_part(draft.stored(name), f"it.{suffix}", "")
    except (Unreadable, ConfigError) as error:
        why = str(error).removeprefix(f"it.{suffix}").strip(" .")
        reading.left_out.append(f"a document inside it (it {why})")
        return ""
    reading.take_in(inner)
    return inner.text.strip().removeprefix("[Text]\n")


def _content_types(root: Any) -> dict[str, str]:
    """The types of parts, by a part's key or else by its suffix."""
    return {
        key_of(each.get("PartName") or each.get("Extension", "")): each.get("ContentType", "")
        for each in root
    }
