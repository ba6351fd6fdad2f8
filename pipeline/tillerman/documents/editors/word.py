"""Replacing a passage of a DOCX in place, for good or as a tracked change."""

from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.edited import Edited, Outcome, TextEdit
from tillerman.documents.editors.parts import Parts
from tillerman.documents.editors.text.editing import Target, edit_text, main_part
from tillerman.documents.editors.text.writer import children
from tillerman.documents.editors.word_xml.comments import Comments
from tillerman.documents.editors.word_xml.revisions import Revisions
from tillerman.documents.editors.word_xml.stories import stories_of, text_parts
from tillerman.documents.editors.word_xml.styles import Roles
from tillerman.documents.editors.word_xml.writer import WordWriter
from tillerman.documents.readers.package import attribute
from tillerman.documents.xml_names import OFF

_UNSEARCHED = "comments, charts, diagrams, equations and embedded files"
_ALLOWED = {"readOnly": "no changes", "comments": "only comments", "forms": "only filling in"}


def edit_word(data: bytes, edit: TextEdit) -> Edited:
    parts = Parts(data)
    notes, removed = change_word(parts, edit)
    return Edited(parts.saved(), notes, removed)


def change_word(parts: Parts, edit: TextEdit) -> Outcome:
    main = main_part(parts)
    settings = parts.xml(parts.part_of(main, "settings"))
    restriction = _restriction(settings)
    _check_allowed(settings, restriction, edit)
    switches = children(settings, "trackRevisions")
    is_tracking = any(attribute(each, "val") not in OFF for each in switches)
    follows_switch = is_tracking and not edit.is_filling
    tracks = edit.track or follows_switch or restriction == "trackedChanges"
    roots = text_parts(parts, main)
    roles = Roles(parts.draft)
    commented = [parts.xml(name) for name in parts.related(main, "comments").values()]
    revisions = Revisions([*roots, *commented], tracks)
    writer = WordWriter(roots, roles, revisions)
    if tracks and not edit.track and edit.old != edit.new:
        writer.notes.append("The document has Track Changes on, so this is a tracked change.")
    comments = Comments(parts, roles, revisions, edit.comment)
    stories = stories_of(roots, roles)
    target = Target(stories, roots, _UNSEARCHED, roles.style_ids, comments.attach)
    return edit_text(target, edit, writer)


def _restriction(settings: Any) -> str:
    """The kind of editing that a document is restricted to, or ""."""
    for each in children(settings, "documentProtection"):
        if attribute(each, "enforcement") not in ("", *OFF):
            return attribute(each, "edit")
    return ""


def _check_allowed(settings: Any, restriction: str, edit: TextEdit) -> None:
    for each in children(settings, "writeProtection"):
        if attribute(each, "hash") or attribute(each, "hashValue"):
            raise ConfigError(
                "Changing it takes a password. Ask the user for a copy that has none."
            )
    is_only_comment = restriction == "comments" and edit.old == edit.new
    if restriction in _ALLOWED and not is_only_comment:
        raise ConfigError(
            f"It is protected, and allows {_ALLOWED[restriction]}. Ask the user to stop that in "
            "Word, under Review, Restrict Editing."
        )
