"""An edit of a document or a deck, from its passage to the changed XML."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError
from tillerman.documents.comparing.census import features_in
from tillerman.documents.editors.edited import Outcome, TextEdit
from tillerman.documents.editors.parts import Parts
from tillerman.documents.editors.text.applying import apply, cut
from tillerman.documents.editors.text.finding import Match, find
from tillerman.documents.editors.text.markup import Words
from tillerman.documents.editors.text.planning import Planner
from tillerman.documents.editors.text.steps import (
    Emphasis,
    NewParagraphs,
    NewRows,
    Remark,
    Replacement,
    Step,
)
from tillerman.documents.editors.text.story import CELL, NOTES, Story
from tillerman.documents.editors.text.writer import Writer

MOST_CHARACTERS = 50_000
MOST_LINES = 500
_LINE_END = re.compile("\r\n?|\u2029")
_UNWRITABLE = re.compile("[\x00-\x08\x0c\x0e-\x1f\ufdd0-\ufdef\ufffe\uffff]")
_GONE_WITH_THEIR_TEXT = ("headers", "footers", "speaker notes")
_NO_CHANGE = (
    "That edit would change nothing: the words are the same. An edit cannot remove formatting, "
    "change automatic numbers or add empty lines."
)


@dataclass(frozen=True, slots=True)
class Target:
    """What the editing needs to know of a file of one format."""

    stories: list[Story]
    roots: list[Any]
    """The parts that the stories are in."""
    unsearched: str
    """Names the text that is in no story."""
    styles: Mapping[str, str] | None = None
    comment: Callable[[list[Any]], None] | None = None
    """Attaches the edit's comment to the stretch from the first of these elements to the last."""


def main_part(parts: Parts) -> str:
    """The name of a file's main part. A signed file is refused."""
    if any(name.startswith("_xmlsignatures/sig") for name in parts.names()):
        raise ConfigError(
            "It has a digital signature, which any change would break. Ask the user for a copy "
            "that is not signed."
        )
    for name in parts.related("", "custom-properties").values():
        for each in parts.xml(name):
            if each.get("name") == "_MarkAsFinal" and each.findtext("{*}bool") in ("true", "1"):
                raise ConfigError(
                    "It is marked as final. Ask the user to choose Edit Anyway in it, and to save."
                )
    return parts.main


def edit_text(target: Target, edit: TextEdit, writer: Writer) -> Outcome:
    edit = _checked(edit)
    matches = find(target.stories, edit, target.unsearched, writer.notes)
    before = _features(target)
    for story, group in groupby(matches, lambda match: match.story):
        found = list(group)
        _edit_story(story, found, target, edit, writer)
        for twin in story.twins:
            if twin.text == story.text:
                _edit_story(twin, [replace(x, story=twin) for x in found], target, edit, writer)
            else:
                writer.notes.append("A copy that only old programs show keeps the old words.")
    if len(matches) > 1:
        writer.notes.insert(0, f"This changes the text in {len(matches):,} places.")
    fewer = before - _features(target)
    # A link that only loses some of its words is not gone.
    removed = writer.discarded & fewer
    removed.update({key: fewer[key] for key in _GONE_WITH_THEIR_TEXT if fewer[key]})
    return Outcome(list(dict.fromkeys(writer.notes)), dict(removed))


def _checked(edit: TextEdit) -> TextEdit:
    """The edit with one kind of line end, if a document can hold its text."""
    old, new, comment = (
        _LINE_END.sub("\n", well_formed(text)) for text in (edit.old, edit.new, edit.comment)
    )
    for text in (old, new, comment):
        unwritable = _UNWRITABLE.search(text)
        if unwritable:
            raise ConfigError(f"A document cannot hold the character {unwritable[0]!a}.")
        if len(text) > MOST_CHARACTERS or len(re.findall(r"[^\n]+", text)) > MOST_LINES:
            raise ConfigError(
                f"One edit takes at most {MOST_CHARACTERS:,} characters and {MOST_LINES} lines. "
                "Make several."
            )
    return replace(edit, old=old, new=new, comment=comment.strip())


def _features(target: Target) -> Counter[str]:
    return sum(map(features_in, target.roots), Counter())


def _edit_story(
    story: Story, matches: list[Match], target: Target, edit: TextEdit, writer: Writer
) -> None:
    plans = [list(Planner(match, edit, target.styles).steps()) for match in matches]
    steps = [step for plan in plans for step in plan]
    remarks = [step.text for step in steps if isinstance(step, Remark)]
    writer.notes += remarks
    if len(steps) == len(remarks) and not edit.comment:
        raise ConfigError(_NO_CHANGE)
    for words in _new_words(steps):
        if set(words.text) & set(NOTES):
            raise ConfigError(
                "An edit cannot add or move a footnote. Keep its mark between the same words, or "
                "change the words before and after it in separate edits."
            )
        if CELL in words.text:
            raise ConfigError("An edit cannot make a new table, or add a column to one.")
    if not (edit.comment and target.comment):
        apply(story, steps, writer)
        return
    if not story.takes_comments:
        raise ConfigError(f"Word allows no comment {story.place}. Attach it to the body's text.")
    for match, plan in zip(matches, plans, strict=True):
        if not _only_adds(plan):
            cut(story, match.place.start, writer)
            cut(story, match.place.end, writer)
            pieces = story.between(match.place.start, match.place.end)
            target.comment([piece.element for piece in pieces if piece.is_text])
    made = apply(story, steps, writer)
    for plan in filter(_only_adds, plans):
        added = [element for step in plan for element in made.get(id(step), [])]
        target.comment([text for each in added for text in each.iterfind(".//{*}r/{*}t")])


def _only_adds(plan: list[Step]) -> bool:
    """True if a comment is about new paragraphs or rows, since no words that stay are changed."""
    adds = any(isinstance(step, NewParagraphs | NewRows) for step in plan)
    return adds and not any(isinstance(step, Replacement | Emphasis) for step in plan)


def _new_words(steps: list[Step]) -> Iterator[Words]:
    for step in steps:
        if isinstance(step, Replacement):
            yield step.words
        elif isinstance(step, NewParagraphs):
            yield from (words for words, _ in step.paragraphs)
        elif isinstance(step, NewRows):
            yield from (words for row in step.rows for words in row)
