"""Writes a fragment into a Qt document. No markup is involved, so text cannot turn into any."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markdown_it.token import Token
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QFont,
    QFontInfo,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextImageFormat,
    QTextLength,
    QTextList,
    QTextListFormat,
    QTextTableCellFormat,
    QTextTableFormat,
)

from tillerman.core import citations, markdown
from tillerman_desktop.text.file_links import path_in_folder
from tillerman_desktop.text.fragments import GHOST, Fragment
from tillerman_desktop.text.source_map import SourceMap
from tillerman_desktop.text.typesetter import Typesetter
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.words import tr

READING = 1.1
"""The font size of messages, relative to that of the controls."""
CITATION = "source:"
"""The prefix that turns a source's label into the target of its link."""
FILE = "folder:"
"""The prefix of a link's target that is a path in the chat's folder."""
_HEADINGS = {"h1": 1.45, "h2": 1.25, "h3": 1.1}
_OPENABLE = re.compile(r"(?:https?://|mailto:)\S", re.IGNORECASE)
_ADDRESS = re.compile(r"""(https?://[!#-;=?-~]*[\w/=#])""", re.ASCII)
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


class Writer:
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
        self._links_files = links_files
        self._labels = labels
        self._document = document
        self._source = fragment.source
        self._typesetter = typesetter
        self._ink = ink
        self._ratio = ratio
        start = 0
        if fragment.kind == "code" and fragment.widths and fragment.first:
            start = fragment.source.find("\n") + 1  # After the opening fence.
        self.map = SourceMap(document, fragment.source, start)
        self._added_lines = fragment.before.count("\n")
        """How many lines were put in front to reopen a list. A GHOST counts only in those."""
        self._lists: list[_List] = []
        self._quotes = 0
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
            self._code(fragment.body, fragment.language)
        elif fragment.kind == "plain":
            self._block(0)
            self._text(fragment.body, self._format())
        elif fragment.kind == "table":
            tokens = markdown.parse(fragment.before + fragment.body + fragment.after)
            self._table(tokens, fragment.first, fragment.widths)
        else:
            self._blocks(markdown.parse(fragment.before + fragment.source + fragment.after))
        self._cursor.endEditBlock()

    def _format(self, token: str = "") -> QTextCharFormat:
        if not token:
            token = "muted" if self._quotes else self._ink
        made = QTextCharFormat()
        made.setForeground(theme.colour(token))
        return made

    def _text(self, text: str, format: QTextCharFormat) -> None:
        self.map.add(self._cursor.position(), text)
        self._cursor.insertText(text, format)

    def _prose(self, text: str, format: QTextCharFormat) -> None:
        """Write text, in which the label of a source becomes a link to it."""
        at = 0
        if self._labels:
            for label in citations.labels_in(text):
                if label[0] in self._labels:
                    self._text(text[at : label.start()], format)
                    self._text(label[0], _citation(format, label[0]))
                    at = label.end()
        self._text(text[at:], format)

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

    def _inline(
        self, tokens: Sequence[Token], outer: QTextCharFormat, is_cell: bool = False
    ) -> None:
        formats = [outer]
        for token in tokens:
            format = QTextCharFormat(formats[-1])
            match token.type:
                case "text" if is_cell:
                    for number, line in enumerate(markdown.LINE_BREAK.split(token.content)):
                        if number:
                            self._cursor.insertText("\u2028", format)
                        self._line(line, format)
                case "text":
                    self._line(token.content, format)
                case "footnote" if token.content in self._labels:
                    self._prose(f"[{token.content}]", format)
                case "footnote":
                    format.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignSuperScript)
                    format.setForeground(theme.colour("accent"))
                    self._text(token.content, format)
                case "text_special":
                    self.map.add(self._cursor.position(), token.markup, whole=True)
                    self._cursor.insertText(token.content, format)
                case "softbreak" | "hardbreak":
                    self._cursor.insertText("\u2028", format)
                case "code_inline":
                    inherit = QTextCharFormat.FontPropertiesInheritanceBehavior
                    format.setFont(theme.font(mono=True), inherit.FontPropertiesSpecifiedOnly)
                    format.setBackground(theme.colour("bubble"))
                    self._text(token.content, format)
                case "formula":
                    self._formula(token, format)
                case "image":
                    name = tr("[Image: {}]").format(token.content or token.attrs["src"])
                    self._cursor.insertText(name, self._link(format, str(token.attrs["src"])))
                case "strong_open":
                    format.setFontWeight(QFont.Weight.DemiBold)
                case "em_open":
                    format.setFontItalic(True)
                case "s_open":
                    format.setFontStrikeOut(True)
                case "link_open":
                    format = self._link(format, str(token.attrs["href"]))
            if token.nesting > 0:
                formats.append(format)
            elif token.nesting < 0 and len(formats) > 1:
                formats.pop()

    def _link(self, format: QTextCharFormat, address: str) -> QTextCharFormat:
        if _OPENABLE.match(address):
            return _linked(format, address)
        path = path_in_folder(address)
        if path and self._links_files:
            return _linked(format, FILE + path)
        return format

    def _line(self, line: str, format: QTextCharFormat) -> None:
        """Write a line of prose, in which a bare web address becomes a link."""
        for position, piece in enumerate(_ADDRESS.split(line)):
            is_address = position % 2 == 1
            if is_address and not format.isAnchor():
                self._prose(piece, _linked(format, piece))
            else:
                self._prose(piece, format)

    def _code(self, code: str, language: str) -> None:
        formats: dict[str, QTextCharFormat] = {}
        for text, token in self._typesetter.colours(code, language):
            if token not in formats:
                formats[token] = self._format(token)
                formats[token].setFont(theme.font(0.95, mono=True))
            for line in text.splitlines(keepends=True):
                self._text(line, formats[token])

    def _formula(self, token: Token, format: QTextCharFormat) -> None:
        size = round(QFontInfo(theme.font(READING)).pixelSize() * 1.15)
        ink = format.foreground().color().name()
        image = self._typesetter.formula(token.content, token.block, size, ink, self._ratio)
        if image is None:
            self._text(token.markup, format)
            return
        picture = QTextImageFormat()
        name = f"formula:{self._cursor.position()}"
        self._document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
        picture.setName(name)
        picture.setWidth(image.width() / self._ratio)
        picture.setMaximumWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
        picture.setProperty(QTextFormat.Property.ImageAltText, token.content)
        picture.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        self.map.add(self._cursor.position(), token.markup, whole=True)
        self._cursor.insertImage(picture)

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


def _linked(format: QTextCharFormat, address: str) -> QTextCharFormat:
    link = QTextCharFormat(format)
    link.setAnchor(True)
    link.setAnchorHref(address)
    link.setForeground(theme.colour("accent"))
    link.setFontUnderline(True)
    return link


def _citation(format: QTextCharFormat, label: str) -> QTextCharFormat:
    link = QTextCharFormat(format)
    link.setAnchor(True)
    link.setAnchorHref(CITATION + label)
    link.setForeground(theme.colour("accent"))
    link.setBackground(theme.colour("soft"))
    link.setFontWeight(QFont.Weight.DemiBold)
    return link
