"""Runs of text as the content of a slide's paragraph."""

import copy
from collections.abc import Sequence
from typing import Any

from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn

from tillerman.documents.right_to_left import is_right_to_left
from tillerman.documents.writers.content import Run, plain
from tillerman.documents.writers.deck.frames import element

CODE_FONT = "Courier New"
_STYLES = {
    "bold": ("b", "1"),
    "italic": ("i", "1"),
    "struck": ("strike", "sngStrike"),
    "raised": ("baseline", "30000"),
}


def styled(runs: Sequence[Run], style: str) -> list[Run]:
    return [Run(run.text, run.styles | {style}, run.link) for run in runs]


def unspaced(alignment: str) -> Any:
    """An `a:pPr` for code or a cell, which a template's own spacing would make too tall."""
    lines = element("a:lnSpc", element("a:spcPct", val=100_000))
    around = [element(tag, element("a:spcPts", val=0)) for tag in ("a:spcBef", "a:spcAft")]
    return element("a:pPr", lines, *around, algn=alignment)


def paragraph_of(
    runs: Sequence[Run], look: Any, slide: Any, size: float = 0, colour: Any = None
) -> Any:
    """An `a:p` with `look` as its `a:pPr`. Without `size` and `colour` it inherits them."""

    def letters(tag: str) -> Any:
        made = element(tag)
        if size:
            made.set("sz", str(max(round(size * 100), 100)))
        if colour is not None:
            made.append(copy.deepcopy(colour))
        return made

    if is_right_to_left(plain(runs)):
        look.set("rtl", "1")
        look.set("algn", look.get("algn", "r"))
    paragraph = element("a:p", look)
    for run in runs:
        for position, line in enumerate(run.text.split("\n")):
            if position:
                paragraph.append(element("a:br", letters("a:rPr")))
            if line:
                text = element("a:t")
                text.text = line
                paragraph.append(element("a:r", _style(letters("a:rPr"), run, slide), text))
    paragraph.append(letters("a:endParaRPr"))
    return paragraph


def _style(letters: Any, run: Run, slide: Any) -> Any:
    for style in sorted(run.styles & _STYLES.keys()):
        letters.set(*_STYLES[style])
    if "code" in run.styles:
        letters.append(element("a:latin", typeface=CODE_FONT))
    if run.link:
        id = slide.part.relate_to(run.link, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        link = element("a:hlinkClick")
        link.set(qn("r:id"), id)
        letters.append(link)
    return letters
