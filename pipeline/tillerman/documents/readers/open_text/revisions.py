"""An ODT file's tracked changes, shown in place with their authors."""

from typing import Any

from tillerman.documents.readers.draft import remove
from tillerman.documents.readers.open_text.markup import PARAGRAPHS, TEXT, pieces_of
from tillerman.documents.readers.package import one_line
from tillerman.documents.readers.reading import Reading, note_accepted_changes

_VERBS = {f"{TEXT}insertion": "Inserted", f"{TEXT}deletion": "Deleted"}


def settle_changes(content: Any, reading: Reading, shows_changes: bool) -> None:
    """Show the changes, or say that they are read as accepted. Then drop their list."""
    changes = {}
    for change in content.iter(*_VERBS):
        changes[change.getparent().get(f"{TEXT}id")] = change
    if shows_changes:
        for mark in list(content.iter(f"{TEXT}change", f"{TEXT}change-start", f"{TEXT}change-end")):
            change = changes.get(mark.get(f"{TEXT}change-id"))
            if change is not None:
                _show(mark, change)
        formats = sum(1 for _ in content.iter(f"{TEXT}format-change"))
        reading.count(formats, "tracked change of formatting", "tracked changes of formatting")
    elif changes:
        note_accepted_changes(reading)
    for each in list(content.iter(f"{TEXT}tracked-changes")):
        remove(each)


def _show(mark: Any, change: Any) -> None:
    author = one_line([change.findtext(".//{*}creator")]) or "someone"
    text = f"[{_VERBS[change.tag]} by {author}: "
    if mark.tag == f"{TEXT}change-end":
        text = "]"
    elif mark.tag == f"{TEXT}change":
        lines = map(pieces_of, change.iter(*PARAGRAPHS))
        text += "¶".join("".join(each.text if each else " " for each in line) for line in lines)
        text += "]"
        change[1:] = []  # Each deletion is shown once, however many marks name it.
    is_inline = next(mark.iterancestors(*PARAGRAPHS), None) is not None
    mark.tag = f"{TEXT}span" if is_inline else f"{TEXT}p"
    mark.text = text
