"""Blocks as a PDF, set by Typst. All text goes in as string values, so none of it is markup."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import typst

from tillerman.documents.writers.content import Block, Run, title_of

_LOOK = """
#set page(paper: "a4", margin: 2.5cm, numbering: "1")
#set text(size: 11pt, font: ((name: "DejaVu Sans Mono", covers: regex("[☐☑]")),
  "Libertinus Serif"))
#set par(leading: 0.7em, spacing: 1.15em)
#show heading: set text(fill: rgb("1F3A44"))
#show heading: set block(above: 1.4em, below: 0.8em)
#show heading.where(level: 1): set text(size: 20pt)
#show link: it => underline(text(fill: rgb("0B5CAD"), it))
#show raw.where(block: true): block.with(fill: luma(244), inset: 8pt, radius: 3pt, width: 100%)
#set table(stroke: 0.5pt + luma(200), inset: 6pt, fill: (x, y) => if y == 0 { luma(242) })
#show table.cell.where(y: 0): strong
#let quoted(body) = block(stroke: (left: 2pt + luma(200)), inset: (left: 10pt, y: 3pt), body)
#let fitted(path, alt) = box(layout(room => {
  let size = measure(image(path))
  let scale = calc.min(1, room.width / size.width, 14cm / size.height)
  image(path, width: size.width * scale, alt: alt)
}))
"""
_STYLES = {"bold": "strong", "italic": "emph", "struck": "strike", "raised": "super"}


def write_pdf(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:  # Typst can read nothing outside it.
        names = {source: f"{number}" for number, source in enumerate(pictures)}
        for source, name in names.items():
            Path(folder, name).write_bytes(pictures[source])
        title = f"#set document(title: {_string(title_of(blocks))})"
        main = Path(folder, "main.typ")
        main.write_text(f"{title}{_LOOK}#{_body(blocks, names)}", "utf-8")
        return typst.compile(str(main), root=folder, format="pdf")


def _string(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))


def _body(blocks: Sequence[Block], pictures: Mapping[str, str]) -> str:
    return "{{{}}}".format(
        "; parbreak();\n".join(_block(each, pictures) for each in blocks) or "[]"
    )


def _block(block: Block, pictures: Mapping[str, str]) -> str:
    match block.kind:
        case "heading":
            return f"heading(level: {block.number}, {_runs(block.runs, pictures)})"
        case "code":
            return f"raw(block: true, {_string(block.runs[0].text)})"
        case "rule":
            return "line(length: 100%, stroke: 0.5pt + luma(200))"
        case "quote":
            return f"quoted({_body(block.children, pictures)})"
        case "list":
            items = ", ".join(_body(item.children, pictures) for item in block.children)
            if block.number is None:
                return f"list({items})"
            return f"enum(start: {block.number}, {items})"
        case "table":
            head, *rows = (_row(row, pictures) for row in block.children)
            aligns = [cell.align for cell in block.children[0].children]
            look = f"columns: {len(aligns)}, align: ({', '.join(aligns)},)"
            size = 10 if len(aligns) < 8 else 7
            return f"text(size: {size}pt, table({look}, table.header({head}), {', '.join(rows)}))"
    return _runs(block.runs, pictures)


def _row(row: Block, pictures: Mapping[str, str]) -> str:
    return ", ".join(_runs(cell.runs, pictures) for cell in row.children)


def _runs(runs: Sequence[Run], pictures: Mapping[str, str]) -> str:
    def styled(run: Run) -> str:
        if run.picture in pictures:
            return f'fitted("{pictures[run.picture]}", {_string(run.text)})'
        function = "raw" if "code" in run.styles else "text"
        made = f"{function}({_string(run.text)})"
        for style in sorted(run.styles & _STYLES.keys()):
            made = f"{_STYLES[style]}({made})"
        if run.link:
            return f"link({_string(run.link)}, {made})"
        return made

    return "{{{}}}".format("; ".join(map(styled, runs)) or "[]")
