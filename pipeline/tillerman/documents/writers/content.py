"""Markdown as the blocks and runs of text that the writers of documents lay out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from markdown_it.token import Token

from tillerman.core import markdown

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TASKS = {"[ ] ": "☐ ", "[x] ": "☑ "}
_STYLES = {"strong": "bold", "em": "italic", "s": "struck"}


@dataclass(frozen=True, slots=True)
class Run:
    """Text in one style, where a line end is a break. With `picture`, it is the description."""

    text: str
    styles: frozenset[str] = frozenset()
    """Any of "bold", "italic", "struck", "code" and "raised"."""
    link: str = ""
    picture: str = ""


@dataclass(slots=True)
class Block:
    kind: Literal[
        "root", "text", "heading", "code", "rule", "quote", "list", "item", "table", "row"
    ]
    runs: list[Run] = field(default_factory=list)
    children: list["Block"] = field(default_factory=list)
    number: int | None = None
    """A heading's level, or an ordered list's start."""
    align: str = "left"


def blocks_of(text: str) -> list[Block]:
    open_blocks = [Block("root")]
    tokens = markdown.parse(_CONTROLS.sub("", text))
    for position, token in enumerate(tokens):
        inner = open_blocks[-1]
        before = tokens[position - 1]
        if token.nesting and token.tag in ("blockquote", "ul", "ol", "li", "table", "tr"):
            if token.nesting < 0:
                open_blocks.pop()
                continue
            open_blocks.append(_container(token))
            inner.children.append(open_blocks[-1])
        elif token.type == "inline":
            inner.children.append(_text(token, before, inner))
        elif token.type in ("fence", "code_block", "formula_block"):
            inner.children.append(Block("code", [Run(token.content.strip("\n"))]))
        elif token.type == "hr":
            inner.children.append(Block("rule"))
    return open_blocks[0].children


def pictures_of(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        yield from (run.picture for run in block.runs if run.picture)
        yield from pictures_of(block.children)


def plain(runs: Sequence[Run]) -> str:
    return "".join(run.text for run in runs)


def title_of(blocks: Sequence[Block]) -> str:
    first = next((block.runs for block in blocks if block.kind == "heading"), [])
    return plain(first)[:200]


def _container(token: Token) -> Block:
    if token.tag == "ul":
        return Block("list")
    if token.tag == "ol":
        return Block("list", number=int(token.attrs.get("start", 1)))
    kinds: dict[str, Literal["quote", "item", "table", "row"]] = {
        "li": "item",
        "tr": "row",
        "table": "table",
    }
    return Block(kinds.get(token.tag, "quote"))


def _text(inline: Token, opening: Token, parent: Block) -> Block:
    runs = []
    if parent.kind == "quote" and not parent.children:
        alert = markdown.take_alert(inline)
        if alert:
            runs.append(Run(f"{alert.title()}\n", frozenset({"bold"})))
    runs += _runs(inline.children or [], is_cell=parent.kind == "row")
    if parent.kind == "item" and runs:
        box = _TASKS.get(runs[0].text[:4].lower())
        if box:
            runs[0] = replace(runs[0], text=box + runs[0].text[4:])
    if opening.type == "heading_open":
        return Block("heading", runs, number=int(opening.tag[1]))
    return Block("text", runs, align=str(opening.attrs.get("style", "left")).rpartition(":")[2])


def _runs(tokens: Sequence[Token], is_cell: bool) -> Iterator[Run]:
    around = [Run("")]
    for token in tokens:
        run = around[-1]
        if token.nesting < 0:
            del around[max(len(around) - 1, 1) :]
        elif token.type == "link_open":
            address = str(token.attrs["href"])
            if not markdown.OPENABLE.match(address):
                address = ""
            around.append(replace(run, link=address))
        elif token.nesting:
            around.append(replace(run, styles=run.styles | {_STYLES[token.tag]}))
        elif token.type == "image":
            yield Run(token.content, picture=str(token.attrs["src"]))
        elif token.type in ("code_inline", "footnote"):
            style = "code" if token.type == "code_inline" else "raised"
            yield replace(run, text=token.content, styles=run.styles | {style})
        elif token.type.endswith("break"):
            yield replace(run, text="\n")
        else:
            text = token.markup if token.type == "formula" else token.content
            if is_cell:
                text = markdown.LINE_BREAK.sub("\n", text)
            yield replace(run, text=text)
