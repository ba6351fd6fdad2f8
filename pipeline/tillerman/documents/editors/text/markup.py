"""A passage as a model writes it, in the Markdown that it has read, as lines of plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from tillerman.core.errors import ConfigError
from tillerman.core.markdown import LINE_BREAK
from tillerman.documents.editors.text.story import BREAK, CELL, NOTES

BOLD = 1
ITALIC = 2
BULLET = "-"
NO_NEW_SLIDE = "An edit cannot add a slide or a title. Add lines to the text that a slide has."
_EMPHASES = (
    (re.compile(r"\*\*\*(?=[^\s*])(.+?)(?<=[^\s*])\*\*\*"), BOLD | ITALIC),
    (re.compile(r"\*\*(?=[^\s*]|\*\w)(.+?)(?<=\S)\*\*(?!\*)"), BOLD),
    (re.compile(r"(?<![\w*])\*(?=[^\s*])([^*]+)(?<=\S)\*(?![\w*])"), ITALIC),
)
_LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(<?((?:#|\w+:)(?:[^()\s]|\([^()\s]*\))*)\)")
_NOTE = re.compile(r"\[\^\w{1,8}\]")
_DECORATIONS = tuple(
    re.compile(pattern)
    for pattern in (
        r"\[(?:Deleted|Moved away) by [^:\]]+: [^\]]*\]()",
        r"\[(?:Inserted|Moved here) by [^:\]]+: ([^\]]*)\]",
        r"^(?:> )?\[(?:Header|Footer|Speaker notes)\]$()",
        r"[\^_]\(([^()]*)\)",
        r"^\[\^\w{1,8}\]: *()",
        r"^(?:> ?)+()",
        r'<a id="[^"]*"></a>()',
        r"\[Hidden text: (.*?)\]",
        r"~~()",
        r"`([^`]+)`",
        r"(?:(?<=\| )|(?<=<br>))• ()",
    )
)
"""What a reading adds to the text. Each is taken out of `new` only if `old` has it too."""
_STARS = re.compile(r"\*+()")
_ARROWS = re.compile(r"(?<=\| )[←↑](?= \|)()")
_SLIDE = re.compile(r"\[Slide (\d{1,5})(?:, [^\]]+)?\]")
_RULE = re.compile(r"\|(?: *:?-{3,}:? *\|)+")
_BAR = re.compile(r" *(?<!\\)\| *")
_HEADING = re.compile(r"(#{1,6}) +")
_SURE_MARKER = re.compile(
    r"(?:\d{1,3}[.)]|\(?(?:[a-z]|[ivx]{1,5})\)|\(\w{1,3}\)|[a-z]\.) +"
    r"|\d{1,3}(?:\.\d{1,3})+\.? +(?=[\[“\"]*[A-ZÀ-Þ])|[-*+•] +"
)
_ANY_MARKER = re.compile(
    r"(?:[A-Z§]\w* )?(?:\d{1,3}(?:\.\d{1,3})*[.):]?|(?:[A-Z]|[IVXivx]{1,6})[.)]) +"
)


@dataclass(frozen=True, slots=True)
class Words:
    """Text with the emphasis of each character."""

    text: str = ""
    emphasis: bytes = b""

    @staticmethod
    def plain(text: str) -> "Words":
        return Words(text, bytes(len(text)))

    def __getitem__(self, part: slice) -> "Words":
        return Words(self.text[part], self.emphasis[part])

    def __add__(self, other: "Words") -> "Words":
        return Words(self.text + other.text, self.emphasis + other.emphasis)

    def stretches(self) -> Iterator[tuple[str, int]]:
        """Each stretch of one emphasis."""
        for emphasis, pairs in groupby(zip(self.text, self.emphasis, strict=True), lambda x: x[1]):
            yield "".join(letter for letter, _ in pairs), emphasis

    def split(self, separator: str) -> list["Words"]:
        parts = []
        start = 0
        for text in self.text.split(separator):
            parts.append(self[start : start + len(text)])
            start += len(text) + len(separator)
        return parts

    def joined(self, parts: list["Words"]) -> "Words":
        text = self.text.join(part.text for part in parts)
        return Words(text, self.emphasis.join(part.emphasis for part in parts))

    def unwrapped(self, pattern: re.Pattern[str], emphasis: int = 0) -> "Words":
        """These words with each match cut down to its first group, which gains `emphasis`."""
        parts = []
        done = 0
        for found in pattern.finditer(self.text):
            inner = self[found.start(1) : found.end(1)]
            gained = bytes(each | emphasis for each in inner.emphasis)
            parts += [self[done : found.start()], Words(inner.text, gained)]
            done = found.end()
        return Words().joined([*parts, self[done:]])


@dataclass(frozen=True, slots=True)
class Line:
    words: Words
    heading: int = 0
    marker: str = ""
    """The bullet or number before the words, with its space. A document may make that itself."""
    indent: int = 0

    @property
    def text(self) -> str:
        return self.words.text

    @property
    def is_row(self) -> bool:
        return CELL in self.text

    @property
    def kind(self) -> tuple[int, str, int]:
        """What lines have in common that are the same kind of paragraph."""
        if not self.marker:
            return self.heading, "", 0
        return self.heading, shape_of(self.marker), self.indent

    def typed(self) -> "Line":
        """This line with its marker as part of its text."""
        return replace(self, words=Words.plain(self.marker) + self.words, marker="")


def shape_of(marker: str) -> str:
    """What a list's markers share: "0.0" for "2.13", "(a)" for "(c)", and "-" for bullets."""
    label = marker.strip().lstrip("-*+• ")
    if not label:
        return BULLET
    label = re.sub(r"\b(?:[a-z]|[ivx]+)\b", "a", label)
    label = re.sub(r"\b(?:[A-Z]|[IVX]+)\b", "A", label)
    return re.sub(r"\d+", "0", label)


def typed_shape(text: str) -> str:
    """The shape of the bullet or number that is typed at the start of this text, or ""."""
    marker = _SURE_MARKER.match(text.replace("\t", " "))
    if not marker:
        return ""
    return shape_of(marker[0])


def split_lines(passage: str) -> list[str]:
    """The lines that have text. Only those at the passage's two ends keep their outer spaces."""
    lines = passage.split("\n")
    lines[:-1] = [line.rstrip(" ") for line in lines[:-1]]
    if len(lines) == 1:
        return list(filter(None, lines))
    return [line for line in lines if line.strip()]


def literal_lines(passage: str) -> list[Line]:
    return [Line(Words.plain(line)) for line in split_lines(passage)]


class Markdown:
    """Reads both wordings of an edit, by the markup that the old one has."""

    def __init__(self, old: str, is_thorough: bool = False) -> None:
        """`is_thorough` also takes lone stars, and the arrows of merged cells, for markup."""
        lines = split_lines(old)
        decorations = (*_DECORATIONS, _ARROWS) if is_thorough else _DECORATIONS
        self._decorations = [each for each in decorations if any(map(each.search, lines))]
        self._drops_stars = is_thorough and any(self._has_lone_stars(line) for line in lines)
        self._has_bars = bool(_BAR.search(old))
        self._addresses = {found[2] for found in _LINK.finditer(old)}
        self._notes: dict[str, str] = {}
        self._slides = {int(found[1]) for found in map(_SLIDE.fullmatch, lines) if found}
        """The slides whose headings the old wording has."""
        first = _SLIDE.fullmatch(next(iter(lines), ""))
        self.slide = int(first[1]) if first else 0
        """The slide under whose heading the old wording starts, or 0."""

    @staticmethod
    def _has_lone_stars(line: str) -> bool:
        return "*" in _emphasised(Words.plain(line)).text

    def lines(self, passage: str, old: list[Line] | None = None) -> list[Line]:
        """With `old`, a doubtful marker such as "A." counts only if one of those has its like."""
        lines: list[Line] = []
        for text in split_lines(passage):
            slide = _SLIDE.fullmatch(text)
            if slide and int(slide[1]) not in self._slides:
                raise ConfigError(NO_NEW_SLIDE)
            if _RULE.fullmatch(text.strip()):
                # A table that has no row of headings is read with an empty one.
                if lines and not lines[-1].text.strip(CELL):
                    lines.pop()
            elif not slide:
                lines.append(self._line(text, old))
        return [line for line in lines if line.text]

    def _line(self, text: str, old: list[Line] | None) -> Line:
        words = Words.plain(text)
        for decoration in self._decorations:
            words = words.unwrapped(decoration)
        words = self._words(words.text)
        indent = len(words.text) - len(words.text.lstrip(" "))
        start = indent
        level = 0
        heading = _HEADING.match(words.text, start)
        if heading:
            level = len(heading[1])
            start = heading.end()
        marker = _marker(words.text[start:], level, old)
        if level or marker:
            words = words[start + len(marker) :]
        return Line(words, level, marker, indent)

    def _words(self, text: str) -> Words:
        for link in _LINK.finditer(text):
            if link[2] not in self._addresses:
                raise ConfigError(
                    "An edit cannot add a link or change where one leads. Write the address as "
                    "plain text, or tell the user."
                )
        if self._has_bars or re.fullmatch(r" *\|.*\| *", text):
            text = _BAR.sub(CELL, text).replace("\\|", "|")
        text = _NOTE.sub(self._note, LINE_BREAK.sub(BREAK, text))
        words = _emphasised(Words.plain(text).unwrapped(_LINK))
        if self._drops_stars:
            return words.unwrapped(_STARS)
        return words

    def _note(self, label: re.Match[str]) -> str:
        return self._notes.setdefault(label[0], NOTES[len(self._notes) % len(NOTES)])


def _emphasised(words: Words) -> Words:
    for pattern, emphasis in _EMPHASES:
        words = words.unwrapped(pattern, emphasis)
    return words


def _marker(text: str, heading: int, old: list[Line] | None) -> str:
    found = _ANY_MARKER.match(text)
    if found and old is not None:
        known = {line.kind[:2] for line in old}
        if (heading, shape_of(found[0])) not in known:
            found = None
    found = found or _SURE_MARKER.match(text)
    if found and found.end() < len(text):
        return found[0]
    return ""
