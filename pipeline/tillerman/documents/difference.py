"""What differs between two versions of any file, in the form that suits its kind. It blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tillerman.core.errors import ConfigError
from tillerman.documents.comparing import wording
from tillerman.documents.comparing.matching import equal_pairs, gaps
from tillerman.documents.comparing.room import shortened
from tillerman.documents.comparison import Change, Comparison, Words
from tillerman.documents.images import is_image
from tillerman.documents.readers.kinds import is_comparable
from tillerman.documents.versions import compared
from tillerman.system.cancellation import CancellationToken
from tillerman.system.decoding import TextFile, decode_text
from tillerman.system.files import size_label

LARGEST_TEXT = 5_000_000
MOST_LINES = 2000
LONGEST_LINE = 2000
CONTEXT = 2
"""The unchanged lines that are given on each side of a change."""
LEAST_KEPT = 0.3
"""A line counts as changed, and not as replaced, if this share of its characters has stayed."""


@dataclass(frozen=True, slots=True)
class Line:
    """A line of text. Its numbers count from 1, and are 0 in the version that lacks it."""

    change: Change | Literal["same"]
    old_number: int
    new_number: int
    words: tuple[Words, ...]

    @property
    def old(self) -> str:
        return "".join(each.text for each in self.words if each.kind != "added")

    @property
    def new(self) -> str:
        return "".join(each.text for each in self.words if each.kind != "removed")


@dataclass(frozen=True, slots=True)
class Lines:
    """The changed lines of a text, in passages with a few unchanged lines around them."""

    passages: tuple[tuple[Line, ...], ...] = ()
    added: int = 0
    removed: int = 0
    """The counts are whole, and a changed line is in both."""
    is_cut: bool = False
    other: tuple[Literal["line ends", "encoding"], ...] = ()
    """What differs beside the words."""

    def text(self, limit: int = 4000) -> str:
        said = [each for passage in self.passages for line in passage for each in _said(line)]
        if self.other:
            said.append(f"There are changes to the file's {' and '.join(self.other)}.")
        whole = "\n".join(said) or wording.SAME
        if len(whole) > limit or self.is_cut:
            room = max(limit - len(wording.NOT_ALL) - 1, 0)
            whole = f"{whole[:room]}\n{wording.NOT_ALL}"
        return whole[:limit]


@dataclass(frozen=True, slots=True)
class Sizes:
    """All that is known: the bytes before and after. None where there was no file."""

    before: int | None
    after: int | None
    why: str = ""
    """Why the versions of an Office file could not be compared, as a sentence."""

    def text(self, limit: int = 4000) -> str:
        sizes = [size_label(size) for size in (self.before, self.after) if size is not None]
        return f"{' → '.join(sizes)}. {self.why}".strip()[:limit]


@dataclass(frozen=True, slots=True)
class Pictures:
    """Two pictures or two PDFs, as their files, to show side by side. None where there was none."""

    kind: Literal["picture", "pdf"]
    before: bytes | None
    after: bytes | None

    def text(self, limit: int = 4000) -> str:
        return _sizes(self.before, self.after).text(limit)


Difference = Comparison | Lines | Pictures | Sizes
"""Each has `text(limit)`, which says it in plain lines."""


def difference(
    before: bytes | None, after: bytes | None, name: str, token: CancellationToken | None = None
) -> Difference:
    """Compare two versions, where None stands for no file. It raises only `Cancelled`.

    A new or deleted Office file has nothing to be compared with, and gives `Sizes`.
    """
    present = [each for each in (before, after) if each is not None]
    if is_comparable(name) and before and after:
        try:
            return compared(before, after, name, token)
        except ConfigError as error:
            return _sizes(before, after, str(error))
    if present and all(map(is_image, present)):
        return Pictures("picture", before, after)
    if present and all(each.startswith(b"%PDF-") for each in present):
        return Pictures("pdf", before, after)
    if any(len(each) > LARGEST_TEXT or each.startswith(b"PK\3\4") for each in present):
        return _sizes(before, after)
    try:
        old = decode_text(before or b"", name)
        new = decode_text(after or b"", name)
    except ConfigError:
        return _sizes(before, after)
    return _lines(old, new)


def _sizes(before: bytes | None, after: bytes | None, why: str = "") -> Sizes:
    old = None if before is None else len(before)
    new = None if after is None else len(after)
    return Sizes(old, new, why)


def _lines(before: TextFile, after: TextFile) -> Lines:
    old = _split(before.text)
    new = _split(after.text)
    differing = list(gaps(equal_pairs(old, new), len(old), len(new)))
    passages: list[list[Line]] = []
    is_cut = False
    for count, (line, opens_passage) in enumerate(_with_context(old, new, differing)):
        if count == MOST_LINES:
            is_cut = True
            break
        if opens_passage:
            passages.append([])
        passages[-1].append(line)
    other: list[Literal["line ends", "encoding"]] = []
    if old and new:
        has_other_ends = ("\r" in before.text) != ("\r" in after.text)
        if has_other_ends or (old == new and before.text != after.text):
            other.append("line ends")
        is_recoded = before.encoding != after.encoding and not before.text.isascii()
        if before.mark != after.mark or (is_recoded and not after.text.isascii()):
            other.append("encoding")
    added = sum(len(news) for _, news in differing)
    removed = sum(len(olds) for olds, _ in differing)
    return Lines(tuple(map(tuple, passages)), added, removed, is_cut, tuple(other))


def _split(text: str) -> list[str]:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def _with_context(
    old: Sequence[str], new: Sequence[str], differing: Sequence[tuple[range, range]]
) -> Iterator[tuple[Line, bool]]:
    """Yield each line to show, and whether lines were left out before it."""
    shown_to = -1
    for index, (olds, news) in enumerate(differing):
        start = max(olds.start - CONTEXT, shown_to, 0)
        following = differing[index + 1][0].start if index + 1 < len(differing) else len(old)
        end = min(olds.stop + CONTEXT, following)
        parts = (
            _unchanged(old, range(start, olds.start), news.start - olds.start),
            _replaced(old, new, olds, news),
            _unchanged(old, range(olds.stop, end), news.stop - olds.stop),
        )
        opens_passage = start > shown_to
        for part in parts:
            for line in part:
                yield line, opens_passage
                opens_passage = False
        shown_to = end


def _unchanged(old: Sequence[str], positions: range, shift: int) -> Iterator[Line]:
    for i in positions:
        yield Line("same", i + 1, i + shift + 1, (_fitted(Words("same", old[i])),))


def _replaced(old: Sequence[str], new: Sequence[str], olds: range, news: range) -> Iterator[Line]:
    """Lines that stand in each other's place are changed ones, for as long as they are alike."""
    paired = 0
    for i, j in zip(olds, news, strict=False):
        words = _words_if_alike(old[i], new[j])
        if not words:
            break
        yield Line("changed", i + 1, j + 1, words)
        paired += 1
    for i in olds[paired:]:
        yield Line("removed", i + 1, 0, (_fitted(Words("removed", old[i])),))
    for j in news[paired:]:
        yield Line("added", 0, j + 1, (_fitted(Words("added", new[j])),))


def _words_if_alike(old: str, new: str) -> tuple[Words, ...]:
    from tillerman.documents.comparing.text_changes import changed_words  # It imports lxml.

    longer = max(len(old), len(new))
    if longer > 10 * LONGEST_LINE:
        return ()
    words = changed_words(old, new)
    kept = sum(len(each.text) for each in words if each.kind == "same")
    if kept < LEAST_KEPT * longer:
        return ()
    return tuple(map(_fitted, words))


def _fitted(words: Words) -> Words:
    return Words(words.kind, shortened(words.text, LONGEST_LINE))


def _said(line: Line) -> list[str]:
    if line.change == "changed":
        return [f"Line {line.new_number}: {wording.changed_words(line.words)}"]
    if line.change == "added":
        return [f"Line {line.new_number} (added): {line.new}"]
    if line.change == "removed":
        return [f"Line {line.old_number} (removed): {line.old}"]
    return []
