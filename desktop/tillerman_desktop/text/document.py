"""Writes a fragment into a Qt document. No markup is involved, so text cannot turn into any."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markdown_it.token import Token
from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QFont,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextLength,
    QTextList,
    QTextListFormat,
    QTextTableCellFormat,
    QTextTableFormat,
)

from tillerman.core import markdown
from tillerman_desktop.text.fragments import GHOST, Fragment
from tillerman_desktop.text.inline import READING, InlineWriter
from tillerman_desktop.text.source_map import SourceMap
from tillerman_desktop.text.typesetter import Typesetter
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.words import tr

_HEADINGS = {"h1": 1.45, "h2": 1.25, "h3": 1.1}
_ALIGNMENTS = {
    "text-align:center": Qt.AlignmentFlag.AlignHCenter,
    "text-align:right": Qt.AlignmentFlag.AlignRight,
}
_TASKS = {
    "[ ] ": QTextBlockFormat.MarkerType.Unchecked,
    "[x] ": QTextBlockFormat.MarkerType.Checked,
}


def indent_width() -> int:
    return theme.scaled(30)


@dataclass(slots=True)
class _List:
    ordered: bool
    number: int
    made: QTextList | None = None
    item_begins: bool = False


class Writer(InlineWriter):
    """Writes a fragment into a document. `map` leads from positions in that back to the source."""

    def __init__(
        self,
        document: QTextDocument,
        fragment: Fragment,
        typesetter: Typesetter,
        ink: str,
        ratio: float,
        labels: Collection[str] = (),
        links_files: bool = False,
    ) -> None:
        start = 0
        if fragment.kind == "code" and fragment.widths and fragment.first:
            start = fragment.source.find("\n") + 1  # After the opening fence.
        source_map = SourceMap(document, fragment.source, start)
        super().__init__(document, source_map, typesetter, ink, ratio, labels, links_files)
        self._source = fragment.source
        self._added_lines = fragment.before.count("\n")
        """How many lines were put in front to reopen a list. A GHOST counts only in those."""
        self._lists: list[_List] = []
        self._fresh = True
        document.clear()
        document.setDocumentMargin(0)
        document.setIndentWidth(indent_width())
        is_code = fragment.kind == "code"
        if is_code:
            document.setDefaultFont(theme.font(0.95, mono=True))
        else:
            document.setDefaultFont(theme.font(READING))
        self._cursor = QTextCursor(document)
        self._cursor.beginEditBlock()
        if is_code:
            self._block(0, 3)
            # Colouring each state of a stream would keep a child process busy.
            self._code(fragment.body, "" if fragment.is_unfinished else fragment.language)
        elif fragment.kind == "plain":
            self._block(0)
            self._text(fragment.body, self._format())
        elif fragment.kind == "table":
            tokens = markdown.parse(fragment.before + fragment.body + fragment.after)
            self._table(tokens, fragment.first, fragment.widths)
        else:
            self._blocks(markdown.parse(fragment.before + fragment.source + fragment.after))
        self._cursor.endEditBlock()

    def _item_begins(self) -> bool:
        """True if the next block is the first of a list item."""
        return bool(self._lists) and self._lists[-1].item_begins

    def _block(self, gap: int, leading: int = 6) -> None:
        block = QTextBlockFormat()
        heights = QTextBlockFormat.LineHeightTypes
        block.setLineHeight(theme.scaled(leading), heights.LineDistanceHeight.value)
        block.setLeftMargin(16 * self._quotes)
        block.setProperty(QTextFormat.Property.BlockQuoteLevel, self._quotes)
        item_begins = self._item_begins()
        block.setIndent(0 if item_begins else len(self._lists))
        if self._fresh:
            block.setTopMargin(0)
            self._cursor.setBlockFormat(block)
        else:
            block.setTopMargin(theme.scaled(gap))
            self._cursor.insertBlock(block)
        self._cursor.setBlockCharFormat(self._format())
        self._fresh = False
        if item_begins:
            self._add_to_list(self._lists[-1])

    def _add_to_list(self, items: _List) -> None:
        items.item_begins = False
        if items.made:
            items.made.add(self._cursor.block())
            return
        format = QTextListFormat()
        if items.ordered:
            format.setStyle(QTextListFormat.Style.ListDecimal)
        elif len(self._lists) % 2:
            format.setStyle(QTextListFormat.Style.ListDisc)
        else:
            format.setStyle(QTextListFormat.Style.ListCircle)
        format.setIndent(len(self._lists))
        format.setStart(items.number)
        items.made = self._cursor.createList(format)

    def _blocks(self, tokens: Sequence[Token]) -> None:
        position = 0
        while position < len(tokens):
            token = tokens[position]
            position += 1
            match token.type:
                case "bullet_list_open" | "ordered_list_open":
                    self._lists.append(_List(token.tag == "ol", int(token.attrs.get("start", 1))))
                case "bullet_list_close" | "ordered_list_close":
                    self._lists.pop()
                case "list_item_open":
                    self._lists[-1].item_begins = True
                case "list_item_close" if self._lists[-1].item_begins:
                    self._block(2)
                case "blockquote_open" | "blockquote_close":
                    self._quotes += token.nesting
                case "inline":
                    self._paragraph(tokens[position - 2], token, tokens[position - 3].type)
                case "fence" | "code_block":
                    self._block(8, 3)
                    self._code(token.content.rstrip("\n").replace("\n", "\u2028"), "")
                case "formula_block":
                    self._block(8)
                    self._align(Qt.AlignmentFlag.AlignHCenter)
                    self._formula(token, self._format())
                case "hr":
                    self._block(8)
                    rule = QTextBlockFormat()
                    width = QTextLength(QTextLength.Type.PercentageLength, 100)
                    rule.setProperty(QTextFormat.Property.BlockTrailingHorizontalRulerWidth, width)
                    rule.setBackground(theme.colour("line"))
                    self._cursor.mergeBlockFormat(rule)
                case "table_open":
                    end = [each.type for each in tokens].index("table_close", position)
                    self._table(tokens[position:end], True, ())
                    position = end

    def _align(self, alignment: Qt.AlignmentFlag) -> None:
        block = QTextBlockFormat()
        block.setAlignment(alignment)
        self._cursor.mergeBlockFormat(block)

    def _paragraph(self, opening: Token, inline: Token, after: str) -> None:
        alert = ""
        if after == "blockquote_open":
            alert = markdown.take_alert(inline)
        children = inline.children or []
        is_added = (inline.map or [0])[0] < self._added_lines
        if self._lists and is_added:
            ghost = re.fullmatch(rf"{GHOST}(\d+)", inline.content)
            if ghost:
                self._lists[-1].item_begins = False
                self._lists[-1].number = int(ghost[1]) + 1
                return
        format = self._format()
        heading = opening.type == "heading_open"
        task = None
        gap = 8
        if self._item_begins():
            task = _TASKS.get(inline.content[:4].lower())
            gap = 2
        if heading:
            gap = 16
        self._block(gap)
        if task:
            children[0].content = children[0].content[4:]
            block = QTextBlockFormat()
            block.setMarker(task)
            self._cursor.mergeBlockFormat(block)
        if heading:
            format.setFont(theme.font(READING * _HEADINGS.get(opening.tag, 1), bold=True))
        if alert:
            title, ink = _alerts()[alert]
            titled = self._format(ink)
            titled.setFontWeight(QFont.Weight.DemiBold)
            if children:
                title += "\u2028"
            self._cursor.insertText(title, titled)
        if children and children[0].type == "footnote" and children[0].block:
            format = self._format("muted")
            format.setFont(theme.font())
        self._inline(children, format)

    def _table(self, tokens: Sequence[Token], header: bool, widths: Sequence[int]) -> None:
        rows: list[list[tuple[Token, Token]]] = []
        for before, token in pairwise(tokens):
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline" and before.tag in ("td", "th"):
                rows[-1].append((before, token))
        if not header:
            rows = rows[1:]
        if not rows:
            self._text(self._source.strip(), self._format())
            return
        format = QTextTableFormat()
        share = QTextLength.Type.PercentageLength
        format.setBorder(0)
        format.setBorderCollapse(True)
        format.setCellPadding(theme.scaled(7))
        format.setWidth(QTextLength(share, 100))
        columns = [QTextLength(share, 100 * width / sum(widths)) for width in widths]
        format.setColumnWidthConstraints(columns)
        table = self._cursor.insertTable(len(rows), len(rows[0]), format)
        ruled = QTextTableCellFormat()
        ruled.setBottomBorder(1)
        ruled.setBottomBorderStyle(QTextTableFormat.BorderStyle.BorderStyle_Solid)
        ruled.setBottomBorderBrush(theme.colour("line"))
        text = self._format()
        for y, cells in enumerate(rows):
            for x, (opening, inline) in enumerate(cells):
                table.cellAt(y, x).setFormat(ruled)
                self._cursor = table.cellAt(y, x).firstCursorPosition()
                if alignment := _ALIGNMENTS.get(str(opening.attrs.get("style"))):
                    self._align(alignment)
                if opening.tag == "th":
                    text.setFontWeight(QFont.Weight.DemiBold)
                else:
                    text.setFontWeight(QFont.Weight.Normal)
                self._inline(inline.children or [], text, is_cell=True)
        self._cursor.movePosition(QTextCursor.MoveOperation.End)
        # A table always has an empty block after it, which would show as a gap.
        flat = QTextBlockFormat()
        flat.setLineHeight(0, QTextBlockFormat.LineHeightTypes.FixedHeight.value)
        self._cursor.setBlockFormat(flat)
        self._fresh = True


def _alerts() -> dict[str, tuple[str, str]]:
    """The title and the ink of each kind of GitHub's alerts."""
    return {
        "note": (tr("Note"), "accent"),
        "tip": (tr("Tip"), "good"),
        "important": (tr("Important"), "keyword"),
        "warning": (tr("Warning"), "number"),
        "caution": (tr("Caution"), "danger"),
    }
