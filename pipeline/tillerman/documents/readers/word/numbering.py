"""The numbers that Word shows before headings and the items of lists, which it does not store."""

import re
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from tillerman.documents.readers.draft import W, number
from tillerman.documents.readers.symbol_fonts import BOXES, shown_in
from tillerman.documents.readers.word.markup import VAL, child, has_text, is_on, prepend, value
from tillerman.documents.readers.word.numerals import IN_ENGLISH, numeral
from tillerman.documents.readers.word.styles import Styles, nearest

LEVELS = 9
LONGEST_PATTERN = 255
"""Of a level's text, as in Word."""
_NUMBERED = "\ufdd0"
"""Starts a number, which takes the place of the converter's bullet. It is no character."""
_BULLET = re.compile(rf"(?:[-•] ){{0,9}}([*~`]{{0,6}}){_NUMBERED}")


@dataclass(frozen=True, slots=True)
class _Level:
    start: int
    form: str
    pattern: str
    """Such as "%1.%2", in which each level's number is put."""
    style: str | None
    restarts_below: int
    """An item of a level lower than this starts the count anew."""
    is_legal: bool
    """True if the numbers of all levels are shown in digits."""


@dataclass(slots=True)
class WordList:
    """What a paragraph's `numId` names."""

    levels: dict[int, _Level]
    counts: dict[int, int]
    """Each level's last number. Lists of one definition share it, and so continue each other."""
    restarts: dict[int, int] = field(default_factory=dict)
    """The number that a level takes at its first item in this list."""


class Numbering:
    def __init__(self, root: Any, styles: Styles) -> None:
        """Read the lists, then make them bullets: so the converter only nests their items."""
        self._styles = styles
        self._lists = lists_in(root)
        self.is_exact = True
        """False once a number was written in another way than Word's."""
        for level in root.iter(f"{W}lvl"):
            level[:] = [each for each in level if each.tag == f"{W}pStyle"]
            etree.SubElement(level, f"{W}numFmt", {VAL: "bullet"})

    def write_numbers(self, root: Any, uncounted: set[Any]) -> None:
        """Put each paragraph's number before its text."""
        if not self._lists:
            return
        for paragraph in list(root.iter(f"{W}p")):
            holders = [paragraph, *self._styles.chain(self._styles.id_of(paragraph))]
            reference = nearest(holders, "pPr", "numPr", "numId")
            if reference is None:
                continue
            items = self._lists.get(number(reference.get(VAL)))
            if items is None:
                continue
            depth = depth_in(holders, items)
            is_break = child(paragraph, "pPr", "sectPr") is not None and not has_text(paragraph)
            if depth not in items.levels or is_break:
                continue
            if paragraph in uncounted:
                prepend(paragraph, _NUMBERED)
                continue
            _count(items, depth)
            label = self._label(items, depth, holders)
            if label:
                prepend(paragraph, f"{_NUMBERED}{label} ")
            elif items.levels[depth].form != "bullet":
                prepend(paragraph, _NUMBERED)

    def _label(self, items: WordList, depth: int, holders: list[Any]) -> str:
        own = items.levels[depth]
        if own.form == "bullet":
            return own.pattern if own.pattern in BOXES else ""

        def written(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            if at > depth or at not in items.levels:
                return ""
            form = items.levels[at].form
            if own.is_legal and form not in ("decimalZero", "none"):
                form = "decimal"
            text = numeral(items.counts[at], form)
            if text is None or (form in IN_ENGLISH and not self._is_english(holders)):
                self.is_exact = False
                return str(items.counts[at])
            return text

        return re.sub("%([1-9])", written, own.pattern).strip()

    def _is_english(self, holders: list[Any]) -> bool:
        holders = [child(holders[0], "pPr"), *holders[1:], self._styles.defaults]
        languages = filter(None, (value(each, "rPr", "lang") for each in holders))
        return next(languages, "en").startswith("en")


def without_bullets(converted: str) -> str:
    """Remove the bullets that the converter has put before numbers."""
    return _BULLET.sub(r"\1", converted)


def depth_in(holders: list[Any], items: WordList) -> int:
    """A paragraph's level: its own, or that of its nearest style which has one."""
    by_style = {level.style: at for at, level in items.levels.items() if level.style}
    for holder in holders:
        if holder.get(f"{W}styleId") in by_style:
            return by_style[holder.get(f"{W}styleId")]
        depth = value(holder, "pPr", "numPr", "ilvl")
        if depth is not None:
            return int(number(depth))
    return 0


def _count(items: WordList, depth: int) -> None:
    for at, level in items.levels.items():
        if at < depth:  # A level that was skipped counts as begun.
            items.counts.setdefault(at, level.start)
        elif at > depth and depth < level.restarts_below:
            items.counts.pop(at, None)
    if depth in items.restarts:
        items.counts[depth] = items.restarts.pop(depth)
    elif depth in items.counts:
        items.counts[depth] += 1
    else:
        items.counts[depth] = items.levels[depth].start


def lists_in(root: Any) -> dict[float, WordList]:
    """The lists that a numbering part defines, by their ids."""
    definitions = list(root.iterchildren(f"{W}abstractNum"))
    by_style = {value(each, "styleLink"): each for each in definitions}
    by_style.pop(None, None)
    shared = {each: WordList(_levels(each), {}) for each in definitions}
    by_id = {}
    for each in definitions:
        linked = by_style.get(value(each, "numStyleLink"), each)
        by_id[number(each.get(f"{W}abstractNumId"))] = shared[linked]
    lists = {}
    for each in root.iterchildren(f"{W}num"):
        base = by_id.get(number(value(each, "abstractNumId"), -1))
        if base is None:
            continue
        items = WordList(dict(base.levels), base.counts)
        for override in each.iterchildren(f"{W}lvlOverride"):
            items.levels |= _levels(override)
            start = value(override, "startOverride")
            if start is not None:
                items.restarts[int(number(override.get(f"{W}ilvl")))] = int(number(start))
        lists[number(each.get(f"{W}numId"))] = items
    lists.pop(0, None)  # It stands for no list.
    return lists


def _levels(parent: Any) -> dict[int, _Level]:
    levels = {}
    for each in parent.iterchildren(f"{W}lvl"):
        depth = int(number(each.get(f"{W}ilvl")))
        form = value(each, "numFmt") or "decimal"
        if form == "custom":
            form = child(each, "numFmt").get(f"{W}format", form)
        pattern = (value(each, "lvlText") or "")[:LONGEST_PATTERN]
        fonts = child(each, "rPr", "rFonts")
        if form == "bullet" and fonts is not None:
            pattern = shown_in(fonts.get(f"{W}ascii", ""), pattern)
        if 0 <= depth < LEVELS:
            levels[depth] = _Level(
                start=int(number(value(each, "start"))),
                form=form,
                pattern=pattern,
                style=value(each, "pStyle"),
                restarts_below=int(number(value(each, "lvlRestart"), depth)),
                is_legal=is_on(child(each, "isLgl")),
            )
    return levels
