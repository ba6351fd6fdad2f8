"""The rows of a transcript. They are values: an equal row needs no drawing again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Literal

from tillerman.core.messages import CallEnding, Document, Image, Source
from tillerman.core.records import Preview, Proposal
from tillerman.host.chats.drafts import Drafts
from tillerman.host.chats.pending import OpenForm
from tillerman_desktop.text.fragments import Fragment
from tillerman_desktop.text.pictures import PictureKind, Recipe
from tillerman_desktop.transcript.actions import Action

Style = Literal["reply", "user", "quiet", "output"]
Tone = Literal["", "info", "ask", "warning", "failure"]


@dataclass(frozen=True, slots=True)
class RowButton:
    """A button in a row. Without an action, it is only a label."""

    label: str
    action: Action | None = None
    icon: str = ""
    primary: bool = False
    owner: str = ""
    """What a screen reader says before the label, where several buttons have the same one."""
    is_quiet: bool = False


@dataclass(frozen=True, slots=True)
class Card:
    """An outline that is drawn round neighbouring rows, in the colour `ink`."""

    key: str
    depth: int
    ink: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    key: str
    message: str = ""
    depth: int = 0
    gap: int = 4
    """The space above the row, in pixels."""
    card: Card | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class TextRow(Row):
    part: str
    """The name of the text that the fragment belongs to."""
    fragment: Fragment
    style: Style
    cited: tuple[Source, ...] = ()
    """The sources whose labels are citations."""
    marked: tuple[tuple[int, int], ...] = ()
    """The parts of the fragment's source that are cited."""

    @property
    def block(self) -> str:
        """The name of the row's code block or wide table, if that scrolls sideways."""
        if self.fragment.kind == "code":
            scrolls = bool(self.fragment.widths)
        else:
            scrolls = self.fragment.least > 50
        if not scrolls:
            return ""
        return f"{self.part}@{self.fragment.block}"


@dataclass(frozen=True, slots=True, kw_only=True)
class CodeEdgeRow(Row):
    """An edge of a code block: its language and Copy above, or its scroll bar below."""

    block: str
    level: int
    language: str | None = None
    """The language on the upper edge, and None on the lower one."""
    characters: int = 0
    is_code: bool = True
    """False for the lower edge of a wide table."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CollapsibleRow(Row):
    """A one-line heading that opens to show the rows below it."""

    icon: str
    title: str
    detail: str = ""
    aside: str = ""
    is_open: bool = False
    cancels: str = ""
    tool: str = ""
    """The tool's name, if the row is a call."""
    seconds: float = 0
    ending: CallEnding | None = None
    """How the call has ended, if it has."""
    file: str = ""
    """The name of the file that the call is about, without its folders."""
    is_got_round: bool = False
    """True if the call has failed, and a later one has done its job."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ButtonRow(Row):
    """Buttons, with a remark. With a tone, it stands out as a notice."""

    text: str = ""
    buttons: tuple[RowButton, ...] = ()
    tone: Tone = ""
    right: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class IconsRow(ButtonRow):
    """The icons below a message. Unless they stay, they show only for the pointer or the focus."""

    stays: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class HeadingRow(Row):
    """The first row of an approval's card."""

    icon: tuple[str, str]
    """The icon's name and colour."""
    title: str
    subject: str
    asker: str = ""
    """The helper whose call it is, if any."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ProposalRow(Row):
    """What a call is about to make of a file."""

    proposal: Proposal
    as_it_will_look: bool
    """True to show the new file itself, and False to show what changes."""
    plain: str
    """The same in plain text, for when it cannot be drawn."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ApprovalRow(ButtonRow):
    """Buttons that answer approvals. Its text is the app's own, and never the model's."""

    icon: str = ""
    subject: str = ""
    """What the buttons are for, where the card is so long that its heading may be out of view."""
    is_waiting: bool = False
    """True for the call whose turn it is. Only that takes a reason for denying."""
    preview: Preview | None = None
    """What the buttons answer. With another preview, this is another question."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AnswerRow(Row):
    """A field for the answer to a helper's question, whose key is `question`."""

    question: str
    asker: str


@dataclass(frozen=True, slots=True, kw_only=True)
class FormRow(Row):
    """A server's request for input: a form, or a page to open."""

    form: OpenForm
    """Holds the values, which each key changes at once and without drawing the row again."""
    problem: str


@dataclass(frozen=True, slots=True, kw_only=True)
class TickRow(Row):
    text: str
    is_ticked: bool
    action: Action


@dataclass(frozen=True, slots=True, kw_only=True)
class EditRow(Row):
    """The editor of a sent message."""

    drafts: Drafts
    """Holds the text, which each key changes at once and without drawing the row again."""
    attached: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class AttachmentRow(Row):
    part: Document | Image
    right: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class PictureRow(Row):
    """A diagram, an image or a page. If it is drawn from source text, a button shows that."""

    recipe: Recipe


@dataclass(frozen=True, slots=True, kw_only=True)
class FileRow(Row):
    """The card of a file that a turn has made or changed."""

    folder: str
    path: str
    version: object = None
    """A value that changes whenever the file may have changed."""


@dataclass(frozen=True, slots=True)
class Node:
    fold: str
    name: str
    after: tuple[int, ...]
    icon: str
    detail: str


@dataclass(frozen=True, slots=True, kw_only=True)
class GraphRow(Row):
    nodes: tuple[Node, ...]


def text_rows(
    part: str, message: str, depth: int, style: Style, fragments: Sequence[Fragment]
) -> list[Row]:
    rows: list[Row] = []
    text_row = partial(TextRow, message=message, depth=depth, part=part, style=style)
    drawn = {}
    if style == "reply":
        drawn = _drawn_blocks(fragments)
    for fragment in fragments:
        if fragment.kind == "code" and fragment.block in drawn:
            if fragment.first:
                key = f"{part}@{fragment.block}/picture"
                recipe = drawn[fragment.block]
                rows.append(
                    PictureRow(key=key, message=message, depth=depth, gap=10, recipe=recipe)
                )
            continue
        if fragment.kind == "prose" and not fragment.source.strip():
            continue
        gap = _gap_above(fragment, style, depth)
        row = text_row(key=f"{part}+{fragment.start}", gap=gap, fragment=fragment)
        block = row.block
        if not block:
            rows.append(row)
            continue
        edge = partial(CodeEdgeRow, message=message, depth=depth, block=block, level=fragment.level)
        if fragment.kind == "table":
            rows.append(row)
            if fragment.last:
                rows.append(edge(key=f"{block}$", gap=0, characters=fragment.least, is_code=False))
            continue
        if fragment.first:
            rows.append(edge(key=f"{block}^", gap=10, language=fragment.language))
        rows.append(replace(row, gap=0))
        if fragment.last:
            rows.append(edge(key=f"{block}$", gap=0, characters=fragment.widths[0]))
    return rows


def _gap_above(fragment: Fragment, style: Style, depth: int) -> int:
    if fragment.first and style == "user" and depth == 0:
        return 24
    if fragment.first:
        return 10
    if fragment.kind == "prose":
        return 2
    return 0


def _drawn_blocks(fragments: Sequence[Fragment]) -> dict[int, Recipe]:
    """The whole and closed code blocks that are Mermaid or SVG, by their offsets."""
    found = {}
    kinds = dict[str, PictureKind](mermaid="mermaid", svg="svg")
    drawable = (each for each in fragments if each.language.lower() in kinds)
    for block, group in groupby(drawable, lambda each: each.block):
        parts = list(group)
        first = parts[0]
        lines = []
        for each in parts:
            lines.append(each.body)
            if each.source.endswith("\n"):
                lines.append("\n")
        source = "".join(lines).strip()
        is_closed = parts[-1].source.rstrip().endswith(("```", "~~~"))
        if first.first and source and is_closed:
            found[block] = Recipe(kinds[first.language.lower()], source)
    return found


def estimated_height(row: Row) -> int:
    """Guess a row's height without laying it out. It is for the scroll bar and long cards."""
    if isinstance(row, TextRow):
        source = row.fragment.source
        return row.gap + 22 * (1 + source.count("\n") + len(source) // 140)
    if isinstance(row, PictureRow | ProposalRow):
        return row.gap + 300
    return row.gap + 30
