"""The design of a deck that has no template: python-pptx's own, made 16:9 and restyled."""

from typing import Any

import pptx
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn

from tillerman.documents.editors.parts import serialised
from tillerman.documents.writers.deck.frames import EMU, Box, element, fill, kind_of

WIDTH = 960
HEIGHT = 540
FONT = "Arial"
"""Every system has it, or a font with the same widths."""
COLOURS = {
    "dk1": "263238",
    "lt1": "FFFFFF",
    "dk2": "17323D",
    "lt2": "EEF3F4",
    "accent1": "14808C",
    "accent2": "E39B3B",
    "accent3": "4F6D9A",
    "accent4": "6B9E5B",
    "accent5": "B5533C",
    "accent6": "7A6A9B",
    "hlink": "0B6FA4",
    "folHlink": "7A6A9B",
}
_MASTER = {
    "title": Box(56, 26, 848, 76),
    "body": Box(56, 126, 848, 366),
    "dt": Box(660, 500, 160, 24),
    "ftr": Box(56, 500, 590, 24),
    "sldNum": Box(834, 500, 70, 24),
}
_LAYOUTS = {
    "title": (Box(88, 110, 784, 170), Box(88, 312, 784, 150)),
    "secHead": (Box(88, 150, 784, 130), Box(88, 312, 784, 110)),
    "obj": (),
    "twoObj": (_MASTER["title"], Box(56, 126, 380, 366), Box(456, 126, 448, 366)),
    "titleOnly": (),
    "blank": (),
}
"""The layouts that are kept, with the places of their first placeholders if not the master's."""
_BODY_SIZES = (24, 20, 18, 18, 18, 18, 18, 18, 18)


def default_deck() -> Any:
    deck: Any = pptx.Presentation()
    deck.slide_width = WIDTH * EMU
    deck.slide_height = HEIGHT * EMU
    del deck.element.sldSz.attrib["type"]
    _style_theme(deck.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME))
    _style_master(deck.slide_master)
    for layout in list(deck.slide_layouts):
        if layout.element.get("type") in _LAYOUTS:
            _style_layout(layout)
        else:
            deck.slide_layouts.remove(layout)
    return deck


def _style_theme(part: Any) -> None:
    theme = parse_xml(part.blob)
    for name, colour in COLOURS.items():
        theme.find(f".//{{*}}clrScheme/{{*}}{name}")[:] = [element("a:srgbClr", val=colour)]
    for font in theme.iterfind(".//{*}fontScheme/*/{*}latin"):
        font.set("typeface", FONT)
    for effects in theme.iterfind(".//{*}effectStyle"):  # Shapes that are added later stay flat.
        effects[:] = [element("a:effectLst")]
    part.blob = serialised(theme)


def _style_master(master: Any) -> None:
    for shape in master.placeholders:
        _place(shape, _MASTER[kind_of(shape)])
        if kind_of(shape) == "title":
            shape.element.txBody.bodyPr.set("anchor", "b")
    (title,) = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")
    title.set("algn", "l")
    letters = title.find(qn("a:defRPr"))
    letters.attrib.update({"sz": "3000", "b": "1"})
    letters[0] = fill("tx2")
    for depth, level in enumerate(master.element.xpath("p:txStyles/p:bodyStyle/*")):
        level.set("marL", str(24 * (depth + 1) * EMU))
        level.set("indent", str(-24 * EMU))
        level[0] = element("a:spcBef", element("a:spcPts", val=500 if depth else 1200))
        level.insert(1, element("a:buClr", element("a:schemeClr", val="accent1")))
        level.find(qn("a:buChar")).set("char", "•–"[depth % 2])
        level.find(qn("a:defRPr")).set("sz", str(100 * _BODY_SIZES[depth]))
    _add_bar(master, Box(63.2, 106, 56, 3), "accent1")


def _style_layout(layout: Any) -> None:
    kind = layout.element.get("type")
    shapes = list(layout.placeholders)
    for shape, box in zip(shapes, _LAYOUTS[kind], strict=False):
        _place(shape, box)
        shape.element.txBody.find(qn("a:lstStyle"))[:] = []
    if kind in ("title", "secHead", "blank"):
        layout.element.set("showMasterSp", "0")
    if kind == "title":
        _style_cover(layout, "tx2", "bg1", 44, "accent2")
    elif kind == "secHead":
        _style_cover(layout, "bg2", "tx2", 38, "accent1")


def _style_cover(layout: Any, ground: str, ink: str, size: int, accent: str) -> None:
    background = element("p:bgPr", fill(ground), element("a:effectLst"))
    layout.element.cSld.insert(0, element("p:bg", background))
    title, below = list(layout.placeholders)[:2]
    for shape, points, anchor in ((title, size, "b"), (below, 22, "t")):
        letters = element("a:defRPr", fill(ink), sz=100 * points)
        level = element("a:lvl1pPr", element("a:buNone"), letters, marL=0, indent=0)
        shape.element.txBody.find(qn("a:lstStyle")).append(level)
        shape.element.txBody.bodyPr.set("anchor", anchor)
    _add_bar(layout, Box(95.2, 293, 84, 4), accent)


def _place(shape: Any, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = box.emu


def _add_bar(page: Any, box: Box, colour: str) -> None:
    tree = page.element.cSld.spTree
    bar = tree.add_autoshape(tree.max_shape_id + 1, "Accent", "rect", *box.emu)
    bar.remove(bar.find(qn("p:style")))
    bar.spPr.extend([fill(colour), element("a:ln", element("a:noFill"))])
