"""The Markdown parser: CommonMark without HTML, with tables and formulas."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

# Between single dollars, the rule that keeps "from $5 to $9" text: no space just inside
# them, and no digit or name after the second, as in $HOME/$USER.
_FORMULA = re.compile(
    r"\$\$(?P<a>.+?)\$\$|\\\[(?P<b>.+?)\\\]|\\\((?P<c>.+?)\\\)"
    r"|\$(?![\s$])(?P<d>(?:\\.|[^\\$\n`])+)(?<!\s)\$(?![A-Za-z0-9_{])",
    re.DOTALL,
)
_SHOWN = ("text", "text_special", "code_inline")
_CLOSERS = {"$$": "$$", "\\[": "\\]"}
_CJK = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")


def parse(text: str) -> list[Token]:
    return _parser().parse(text)


def visible(text: str) -> str:
    """Return the text without its Markdown markup."""
    pieces = []
    for block in parse(text):
        inline = (
            each.content if each.type in _SHOWN else "\n" * each.type.endswith("break")
            for each in block.children or ()
        )
        pieces.append("".join(inline) if block.children else block.content)
    return "\n".join(pieces)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    # Unjoined, an escape or an entity stays a token of its own, which can be found in the source.
    parser.enable(["table", "strikethrough"]).disable("text_join")
    parser.inline.ruler.before("escape", "formula", _formula)
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.block.ruler.before("fence", "formula", _formula_block, {"alt": ["paragraph"]})
    return parser


def _formula(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    if (match := _FORMULA.match(state.src, state.pos, state.posMax)) is None:
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.markup = match[match.lastgroup or 0], match[0]
        token.block = match.lastgroup in ("a", "b")
    state.pos = match.end()
    return True


def _formula_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a display formula. Its lines are not Markdown: a lone = underlines no heading."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    if (closer := _CLOSERS.get(line[:2])) is None:
        return False
    for last in range(start, min(end, start + 100)):
        text = state.getLines(start, last + 1, state.blkIndent, False).strip()
        if (at := text.find(closer, 2)) >= 0:
            if at != len(text) - 2:
                return False
            if not silent:
                token = state.push("formula_block", "", 0)
                token.content, token.markup, token.block = text[2:-2], text, True
                state.line = last + 1
            return True
    return False


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Parse emphasis, also in **重要：**请: CJK text lacks the space that CommonMark wants."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and _CJK.search(before + after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True
