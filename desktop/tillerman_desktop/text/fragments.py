"""Cutting a message into fragments of bounded size that can each be rendered alone.

A cut depends only on whole lines, so a streamed text is cut exactly as the finished one is.
"""

import re
from dataclasses import dataclass, replace
from typing import Literal

from tillerman.core.markdown import MOST_COLUMNS

Kind = Literal["prose", "table", "code", "plain"]
PARAGRAPHS = 700
"""Prose of this many characters ends at the next blank line."""
CHARACTERS = 2000
LINES = 32
GHOST = "\u2060\u2060"
"""Stands for the part of a list item that an earlier fragment has shown."""

_ITEM = re.compile(r"( *)(?:([-+*])|(\d{1,9})([.)])) {1,4}(?=\S)")
_FENCE = re.compile(r"( *(?:(?:[-+*]|\d{1,9}[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)")
_RULER = re.compile(r" *\|? *:?-+:? *(?:\| *:?-+:? *)*\|?\s*$")
_DEFINITION = re.compile(r"^\[(?!\^)[^\]\n]{1,100}\]: +\S{1,500}$", re.MULTILINE)
_NEW_BLOCK = re.compile(r" *(?:[-+*>]|#{1,6}|\d{1,9}[.)]) (?! *\|)| *(?:```|~~~)")
_QUOTED_FENCE = re.compile(r"( *>[ >]*)(`{3,}(?=[^`]*$)|~{3,})")
_CODE_SPAN = re.compile(r"(?<!`)`[^`\n]+`(?!`)")
_CELLS = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True, slots=True)
class Fragment:
    kind: Kind
    start: int
    source: str
    """The fragment's exact part of the message, so that the sources add up to the whole."""
    body: str = ""
    """For code: what is shown, without the fences and their indentation."""
    before: str = ""
    """Markdown that reopens the list or the table that it continues."""
    after: str = ""
    """The message's link definitions."""
    first: bool = True
    last: bool = True
    """Whether it begins and ends its block. Prose is `first` after a blank line."""
    block: int = 0
    """The offset at which the fragment's code block starts."""
    language: str = ""
    level: int = 0
    """How many lists the fragment is nested in."""
    widths: tuple[int, ...] = ()
    """The widths in characters of a table's columns, or of the longest line of code so far."""
    least: int = 0
    """The width in characters that a table needs for no word to break."""
    is_unfinished: bool = False
    """True for code in which the text ends before the closing fence, as while it streams."""


@dataclass(frozen=True, slots=True)
class _Item:
    indent: int
    content: int
    sign: str
    number: int | None


@dataclass(frozen=True, slots=True)
class _State:
    """The splitter's state between fragments: all that earlier text means for the next one."""

    start: int = 0
    items: tuple[_Item, ...] = ()
    spaced: bool = True
    fence: str = ""
    margin: int = 0
    quoted: str = ""
    """The fence of a code block in a quotation, if one is open."""
    open: Fragment | None = None
    """The fragment before, if its block goes on."""


class Splitter:
    """Splits text as it arrives. With `kind` plain or code, it is one block, and not Markdown."""

    def __init__(self, kind: Kind = "prose", language: str = "") -> None:
        self._kind = kind
        self._language = language
        self._done: list[Fragment] = []
        self._state = _State()
        self._rest: list[str] = []
        self._all: list[Fragment] | None = []

    def feed(self, text: str) -> None:
        self._rest.append(text)
        self._all = None

    def fragments(self) -> list[Fragment]:
        """Return all fragments so far. Only the unsettled end of the text is read again."""
        if self._all is None:
            text = "".join(self._rest)
            state = self._state
            base = self._state.start
            unsettled: list[Fragment] = []
            while state.start - base < len(text):
                fragment, state, seen = self._cut(_Lines(text, state.start - base), state)
                if seen < len(text) and not unsettled:
                    self._done.append(fragment)
                    self._state = state
                else:
                    unsettled.append(fragment)
            self._rest = [text[self._state.start - base :]]
            self._all = self._done + unsettled
        return self._all

    def _cut(self, lines: "_Lines", state: _State) -> tuple[Fragment, _State, int]:
        if self._kind != "prose":
            fragment, state = _verbatim(lines, state, self._kind, self._language)
        elif state.fence or _opens_fence(lines.peek(), state.items):
            fragment, state = _code(lines, state)
        elif state.open or _opens_table(lines):
            fragment, state = _table(lines, state)
        else:
            fragment, state = _prose(lines, state)
        return fragment, replace(state, start=state.start + len(fragment.source)), lines.seen


def split(text: str, kind: Kind = "prose", language: str = "") -> list[Fragment]:
    """Split a finished text into fragments."""
    splitter = Splitter(kind, language)
    splitter.feed(text)
    fragments = splitter.fragments()
    if kind != "prose" or "]: " not in text:
        return fragments
    definitions = _DEFINITION.findall(text)[:50]
    if not definitions:
        return fragments
    after = "\n\n" + "\n".join(definitions)
    return [replace(each, after=after) if "]" in each.source else each for each in fragments]


class _Lines:
    """Reads lines, of which an overlong one counts as several. `seen` is how far it has looked."""

    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self._start = start
        self.at = self.seen = start
        self.count = 0

    def peek(self, skip: int = 0) -> str:
        text = self._text
        start = self.at + skip
        end = text.find("\n", start, start + CHARACTERS) + 1
        self.seen = max(self.seen, end or start + CHARACTERS)
        if not end and len(text) >= start + CHARACTERS:
            end = text.rfind(" ", start + CHARACTERS // 2, start + CHARACTERS) + 1
        return text[start : end or start + CHARACTERS]

    def take(self, line: str) -> None:
        self.at += len(line)
        self.count += 1

    @property
    def taken(self) -> str:
        return self._text[self._start : self.at]

    @property
    def size(self) -> int:
        return self.at - self._start

    @property
    def full(self) -> bool:
        cut_mid_line = self.size >= CHARACTERS // 2 and self._text[self.at - 1] != "\n"
        return cut_mid_line or self.count >= LINES or self.size >= CHARACTERS


def _verbatim(lines: _Lines, state: _State, kind: Kind, language: str) -> tuple[Fragment, _State]:
    line = lines.peek()
    while line and not lines.full:
        lines.take(line)
        line = lines.peek()
    body = lines.taken.removesuffix("\n")
    fragment = Fragment(kind, state.start, lines.taken, body, language=language)
    return replace(fragment, first=not state.start, last=not line), state


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _content_indent(items: tuple[_Item, ...]) -> int:
    """The column at which the text of the innermost open list item starts."""
    if not items:
        return 0
    return items[-1].content


def _opens_fence(line: str, items: tuple[_Item, ...]) -> bool:
    return bool(_FENCE.match(line)) and _indent(line) < 4 + _content_indent(items)


def _opens_table(lines: _Lines) -> bool:
    header = lines.peek()
    if (
        not 0 < header.count("|") <= MOST_COLUMNS + 1
        or header.lstrip().startswith(">")
        or _ITEM.match(header)
    ):
        return False
    ruler = lines.peek(len(header))
    return "|" in ruler and bool(_RULER.match(ruler)) and len(_cells(ruler)) == len(_cells(header))


def _is_row(line: str) -> bool:
    return "|" in line and not _NEW_BLOCK.match(line)


def _escape_row(row: str) -> str:
    """Escape a table row, or a bar in code would cut a cell, and a bullet would end the table."""
    row = _CODE_SPAN.sub(lambda span: _CELLS.sub(r"\\|", span[0]), row)
    if row.startswith("|"):
        return row
    return f"|{row}"


def _cells(line: str) -> list[str]:
    return _CELLS.split(_escape_row(line.strip()).removeprefix("|").removesuffix("|"))


def _open_items(items: tuple[_Item, ...], line: str, lazy: bool = False) -> tuple[_Item, ...]:
    """Return the list items that are open after this line."""
    indent = _indent(line)
    match = _ITEM.match(line)
    if match is None and (lazy or not items):
        return items
    kept = tuple(item for item in items if item.content <= indent)
    if match is None or len(kept) > 8 or indent >= 4 + _content_indent(kept):
        return kept
    sign = match[2] or match[4]
    number = int(match[3]) if match[3] else None
    if len(items) > len(kept):
        sibling = items[len(kept)]
        if sibling.sign == sign:
            number = None if sibling.number is None else sibling.number + 1
    return (*kept, _Item(indent, match.end(), sign, number))


def _code(lines: _Lines, state: _State) -> tuple[Fragment, _State]:
    earlier = state.open
    if earlier is None:
        line = lines.peek()
        opening = _FENCE.match(line)
        assert opening
        lines.take(line)
        items = _open_items(state.items, line)
        state = replace(state, items=items, fence=opening[2], margin=len(opening[1]))
        earlier = Fragment("code", 0, "", block=state.start, language=opening[3][:30], widths=(0,))
    shown = list[str]()
    closed = False
    left = False
    while line := lines.peek():
        sign = line.strip()
        indent = _indent(line)
        is_fence = sign.startswith(state.fence) and not sign.strip(sign[0])
        closed = is_fence and indent < state.margin + 4
        # Models often indent code less than its list item, so only the next item ends it.
        is_item = bool(state.items and _ITEM.match(line))
        left = is_item and indent < min(state.items[-1].content, state.margin)
        if closed or left or (lines.full and shown):
            break
        lines.take(line)
        shown.append(line[min(indent, state.margin) :].rstrip("\r\n"))
    if closed:
        lines.take(line)
    fragment = replace(
        earlier,
        start=state.start,
        source=lines.taken,
        body="\n".join(shown),
        first=state.open is None,
        last=closed or left or not line,
        is_unfinished=not (closed or left or line),
        level=len(state.items),
        widths=(max([*earlier.widths, *(len(each.expandtabs(4)) for each in shown)]),),
    )
    if closed or left:
        return fragment, _State(state.start, state.items)
    return fragment, replace(state, open=fragment)


def _table(lines: _Lines, state: _State) -> tuple[Fragment, _State]:
    rows: list[str] = []
    if state.open:
        items = state.items
        head = 0
    else:
        items = _open_items(state.items, lines.peek())
        head = 2  # The header and the ruler.
    while True:
        goes_on = len(rows) < head or _is_row(lines.peek())
        if not goes_on or (lines.full and len(rows) > 2):
            break
        line = lines.peek()
        lines.take(line)
        rows.append(_escape_row(line.lstrip(" ")))
    if earlier := state.open:
        before = earlier.before or "".join(earlier.body.splitlines(keepends=True)[:2])
        fragment = replace(earlier, first=False, before=before)
    else:
        widths, least = _measure_table([rows[0], *rows[2:]])
        fragment = Fragment("table", 0, "", block=state.start, level=len(items), least=least)
        if goes_on:  # Each part of a long table needs the same columns.
            fragment = replace(fragment, widths=widths)
    body = "".join(rows)
    fragment = replace(fragment, start=state.start, source=lines.taken, body=body, last=not goes_on)
    if fragment.last:
        return fragment, _State(state.start, items)
    return fragment, _State(state.start, items, open=fragment)


def _measure_table(rows: list[str]) -> tuple[tuple[int, ...], int]:
    """Return the width of each column, and the least total width at which no word breaks."""
    cells = [_cells(row) for row in rows]
    widths = []
    least = 0
    for at in range(len(cells[0])):
        column = [row[at] for row in cells if at < len(row)]
        longest_cell = max(map(len, column))
        longest_word = max(map(len, " ".join(column).split()), default=0)
        widths.append(min(longest_cell, 60) + 4)
        least += min(longest_word, 20) + 4
    return tuple(widths), least


def _prose(lines: _Lines, state: _State) -> tuple[Fragment, _State]:
    items = state.items
    blank = state.spaced
    written = False
    in_formula = False
    quoted = state.quoted
    while line := lines.peek():
        if lines.size >= 2 * CHARACTERS:
            break
        sign = line.strip()
        if sign:
            if lines.size and (_opens_fence(line, items) or _opens_table(lines)):
                break
            if written and not in_formula and (lines.full or (blank and lines.size >= PARAGRAPHS)):
                break
            if fence := _QUOTED_FENCE.match(line):
                quoted = "" if quoted else fence[0]
            if sign.count("$$") % 2 or sign in ("\\[", "\\]"):
                in_formula = not in_formula
            items = _open_items(items, line, not blank and sign[0] != "#")
            written = True
        lines.take(line)
        blank = not sign
        if not sign.startswith(">"):
            quoted = ""
    before = _reopened(state.items)
    if state.quoted:
        before += f"{state.quoted}\n"
    fragment = Fragment("prose", state.start, lines.taken, before=before, first=state.spaced)
    return fragment, _State(state.start, items, spaced=blank, quoted=quoted)


def _reopened(items: tuple[_Item, ...]) -> str:
    lines = []
    for item in items:
        # A number that has outgrown its marker is carried by the ghost, so the indent stays true.
        marker = item.sign if item.number is None else f"1{item.sign}"
        opening = (" " * item.indent + marker).ljust(item.content)
        lines.append(f"{opening}{GHOST}{item.number or 0}\n\n")
    return "".join(lines)
