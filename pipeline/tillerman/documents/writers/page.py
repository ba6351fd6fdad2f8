"""Blocks as one HTML file, which loads and runs nothing."""

import base64
from collections.abc import Mapping, Sequence
from html import escape

from tillerman.documents.writers.content import Block, Run, title_of
from tillerman.documents.writers.direction import runs_leftward

_HEAD = """<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 16px/1.6 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
body { overflow-wrap: break-word }
pre, th { background: #8882 }
pre { padding: .8em; border-radius: 6px; overflow-x: auto }
blockquote { margin-inline-start: 0; padding-inline-start: 1em }
blockquote { border-inline-start: 3px solid #8886 }
table { border-collapse: collapse; display: block; overflow-x: auto }
td, th { border: 1px solid #8886; padding: .3em .7em }
li > p { margin: .2em 0 }
[dir=rtl] > li > p { text-align: right }
img { max-width: 100% }
</style>
"""
_TAGS = {"bold": "strong", "italic": "em", "struck": "s", "code": "code", "raised": "sup"}


def write_page(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> bytes:
    def body(blocks: Sequence[Block], around: bool) -> str:
        return "\n".join(block(each, around) for each in blocks)

    def block(each: Block, around: bool) -> str:
        leftward = around if each.kind == "item" else runs_leftward(each, around)
        way = _direction(leftward, around)
        match each.kind:
            case "code":
                return f"<pre{way}>{escape(each.runs[0].text)}</pre>"
            case "rule":
                return "<hr>"
            case "list" if each.number is not None:
                return f'<ol start="{each.number}"{way}>{body(each.children, leftward)}</ol>'
            case "list" | "item" | "quote":
                tag = {"list": "ul", "item": "li", "quote": "blockquote"}[each.kind]
                return f"<{tag}{way}>{body(each.children, leftward)}</{tag}>"
            case "table":
                head, *rows = each.children
                cells = "".join(row(other, "td", leftward) for other in rows)
                return f"<table{way}>{row(head, 'th', leftward)}{cells}</table>"
        tag = f"h{each.number}" if each.kind == "heading" else "p"
        return f"<{tag}{way}>{''.join(map(run, each.runs))}</{tag}>"

    def row(each: Block, tag: str, leftward: bool) -> str:
        cells = []
        for cell in each.children:
            text = "".join(map(run, cell.runs))
            align = cell.align.replace("left", "right") if leftward else cell.align
            way = _direction(runs_leftward(cell), leftward)
            cells.append(f'<{tag} align="{align}"{way}>{text}</{tag}>')
        return f"<tr>{''.join(cells)}</tr>\n"

    def run(each: Run) -> str:
        if data := pictures.get(each.picture):
            kind = "png" if data.startswith(b"\x89PNG") else "jpeg"
            source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
            return f'<img alt="{escape(each.text)}" src="{source}">'
        made = escape(each.text).replace("\n", "<br>")
        for style in sorted(each.styles):
            made = f"<{_TAGS[style]}>{made}</{_TAGS[style]}>"
        if each.link:
            return f'<a href="{escape(each.link)}">{made}</a>'
        return made

    leftward = runs_leftward(Block("root", children=list(blocks)))
    head = f"{_HEAD}<title>{escape(title_of(blocks))}</title>"
    return f"{head}\n<body{_direction(leftward, False)}>\n{body(blocks, leftward)}\n".encode()


def _direction(leftward: bool, around: bool) -> str:
    """The attribute for an element whose direction differs from that around it."""
    if leftward == around:
        return ""
    return ' dir="rtl"' if leftward else ' dir="ltr"'
