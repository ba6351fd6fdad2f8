"""Preparing each part of a Word document that has text."""

from collections.abc import Iterator
from typing import Any

from tillerman.documents.readers.draft import Draft, W
from tillerman.documents.readers.mail import ReadPart
from tillerman.documents.readers.merged_cells import explain_arrows
from tillerman.documents.readers.reading import Reading, note_accepted_changes
from tillerman.documents.readers.safety_net import Passage, drawn_passages, passages_in
from tillerman.documents.readers.theme import Theme
from tillerman.documents.readers.visibility import phrases
from tillerman.documents.readers.word import forms, revisions, tables
from tillerman.documents.readers.word.grounds import Surfaces
from tillerman.documents.readers.word.inserted import read_inserted
from tillerman.documents.readers.word.looks import Looks
from tillerman.documents.readers.word.numbering import Numbering
from tillerman.documents.readers.word.styles import Styles


def prepare_document(
    draft: Draft, reading: Reading, shows_changes: bool, read_part: ReadPart
) -> Iterator[Passage]:
    """Reword the draft, and return the text that the converter should give of it."""
    main = draft.main or "word/document.xml"
    notes = list(draft.related(main, "footnotes", "endnotes").values())
    margins = list(dict.fromkeys(draft.related(main, "header", "footer").values()))
    comments = list(draft.related(main, "comments").values())
    parts = list(dict.fromkeys([main, *notes, *margins, *comments]))
    roots = [draft.xml(each) for each in parts]
    for root in roots:
        forms.write_characters(root)
    uncounted = _settle_changes(roots, reading, shows_changes)
    for name in notes:
        _drop_unused_notes(draft.xml(name), roots[0])
    styles = Styles(draft.xml(draft.part_of(main, "styles")))
    theme = Theme(draft.xml(draft.part_of(main, "theme")))
    numbering = Numbering(draft.xml(draft.part_of(main, "numbering")), styles)
    for root in roots:
        forms.write_fields(root)
        forms.write_controls(root)
    looks = Looks(styles, Surfaces(roots[0], list(map(draft.xml, margins)), styles, theme))
    hidden = []
    has_arrows = False
    for name, root in zip(parts, roots, strict=True):
        cells = tables.covered_cells(root)
        covered = {paragraph for cell in cells for paragraph in cell.iter(f"{W}p")}
        hidden += looks.spell_out(root, covered)
        read_inserted(draft, name, reading, read_part)
        if name == main or name in notes:
            numbering.write_numbers(root, uncounted | covered)
            has_arrows |= tables.split_merged(root, cells)
    reading.hidden += phrases(hidden)
    if has_arrows:
        explain_arrows(reading)
    if not numbering.is_exact:
        reading.left_out.append("the way some list numbers are written (they are given in digits)")
    controls = sum(1 for _ in roots[0].iter(f"{W}control"))
    reading.count(controls, "ActiveX control with its value", "ActiveX controls with their values")
    return _passages(draft, main, notes, margins)


def _settle_changes(roots: list[Any], reading: Reading, shows_changes: bool) -> set[Any]:
    """Accept or show the tracked changes. Returns the deleted paragraphs that are still there."""
    changed = [root for root in roots if revisions.has_changes(root)]
    deleted = set()
    if shows_changes:
        for root in changed:
            deleted |= revisions.show(root)
        formats = sum(map(revisions.count_format_changes, roots))
        reading.count(formats, "tracked change of formatting", "tracked changes of formatting")
    elif changed:
        for root in changed:
            revisions.accept(root)
        note_accepted_changes(reading)
    return deleted


def _drop_unused_notes(notes: Any, body: Any) -> None:
    """Drop the footnotes or endnotes that nothing refers to, which Word does not show."""
    kind = notes.tag.removesuffix("s")
    used = {each.get(f"{W}id") for each in body.iter(f"{kind}Reference")}
    notes[:] = [each for each in notes if each.get(f"{W}id") in used]


def _passages(draft: Draft, main: str, notes: list[str], margins: list[str]) -> Iterator[Passage]:
    yield from passages_in(draft.xml(main), "")
    for name in notes:
        yield from passages_in(draft.xml(name), "note")
    done: set[str] = set()
    for name in (main, *notes, *margins):
        yield from drawn_passages(draft, name, "", done)
