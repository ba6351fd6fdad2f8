"""Drawing the fields of a PDF form.

A form's own fonts have few letters, and a viewer shows a field by the picture that is stored with
it. So Typst sets the text, in any script, and its page becomes that picture.
"""

import io
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typst
from pypdf import PdfReader

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.pdf_update import Update
from tillerman.documents.readers.pdf_fields import (
    OFF,
    Field,
    Flag,
    Kind,
    as_text,
    box_of,
    entry,
    quoted,
)
from tillerman.documents.right_to_left import is_right_to_left
from tillerman.documents.writers.typesetting import BOXES, fonts, named, string, without_a_font

SMALLEST_TYPE = 6
USUAL_TYPE = 11.0
"""In points, for a field that leaves the size to the viewer."""
_SANS = f'({BOXES}, "Helvetica", "Arial", "Liberation Sans", "DejaVu Sans", "Libertinus Serif")'
_SERIF = f'({BOXES}, "Times New Roman", "Liberation Serif", "Libertinus Serif")'
_MONO = '("Courier New", "Liberation Mono", "DejaVu Sans Mono")'
_FONT = re.compile(r"(/\S+)\s+(\d*\.?\d+)\s+Tf")
_COLOUR = re.compile(r"((?:\d*\.?\d+\s+){1,4})(g|rg|k)\b")
_LOOK = """
#set page(margin: 0pt, fill: none)
#set text(top-edge: 0.75em, bottom-edge: -0.2em, ligatures: false, overhang: false)
#set par(leading: 0.2em)
// Each makes the type smaller until the text fits, and records whether it does.
#let fitted(largest, smallest, fits, draw) = context {
  let size = largest
  while size > smallest and not fits(size) { size = calc.max(size - 0.5pt, smallest) }
  [#metadata(fits(size)) <fits>]
  draw(size)
}
#let margin(length) = calc.min(2pt, length / 10)
#let one-line(w, h, largest, smallest, side, value) = fitted(largest, smallest,
  size => measure(text(size, value)).width <= w - 2 * margin(w),
  size => place(side + horizon, pad(x: margin(w), text(size, value))))
#let lines(w, h, largest, smallest, side, value) = {
  let room = w - 2 * margin(w)
  let words = value.matches(regex("[!-\\u{dff}]+")).map(found => found.text)
  fitted(largest, smallest,
    size => (measure(text(size, value), width: room).height <= h - margin(h)
      and words.all(word => measure(text(size, word)).width <= room)),
    size => place(top + left, dx: margin(w), dy: margin(h),
      block(width: room, align(side, text(size, value)))))
}
#let comb(w, h, largest, smallest, side, count, value) = fitted(largest, smallest,
  size => value.clusters().all(each => measure(text(size, each)).width <= w / count),
  size => place(side + horizon, stack(dir: text.dir, ..value.clusters().map(
    each => box(width: w / count, align(center, text(size, each)))))))
#let choices(w, h, largest, smallest, side, rows) = fitted(largest, smallest,
  size => rows.all(((value, chosen)) => not chosen or measure(text(size, value)).width <= w - 4pt),
  size => for (at, (value, chosen)) in rows.enumerate() {
    let row = (dy: 1pt + at * 1.2 * size)
    if chosen { place(top + left, dx: 1pt, ..row, rect(
      width: w - 2pt, height: 1.2 * size, fill: rgb("99C1DA"))) }
    let words = text(size, value)
    place(top + side, ..row, pad(x: 2pt, y: 0.12 * size, box(width: measure(words).width, words)))
  })
"""


@dataclass(frozen=True, slots=True)
class _Frame:
    """A widget's size as its text runs, and what it has of a background and a border."""

    width: float
    height: float
    turn: int
    drawing: str

    def picture(self, update: Update, content: bytes, resources: Any) -> Any:
        cos, sin = {90: (0, 1), 180: (-1, 0), 270: (0, -1)}.get(self.turn, (1, 0))
        entries = {
            "/Type": "/XObject",
            "/Subtype": "/Form",
            "/BBox": [0, 0, self.width, self.height],
            "/Matrix": [cos, sin, -sin, cos, 0, 0],
            "/Resources": resources,
        }
        return update.add_stream(entries, f"q {self.drawing} Q\n".encode() + content)


def draw_texts(update: Update, fields: list[Field]) -> list[Field]:
    """Give text fields and lists the pictures of their values. Returns those that do not fit."""
    for field in fields:
        missing = without_a_font("".join(text for text, _ in _rows(field)))
        if missing:
            raise ConfigError(
                f"This computer has no font for {named(missing)}, so {quoted(field.name)} would "
                "show empty boxes. Write it in other letters, or ask the user to install a font."
            )
    places = [(field, widget, _frame(widget)) for field in fields for widget in field.widgets]
    places = [each for each in places if min(each[2].width, each[2].height) >= 1]
    if not places:
        return []
    source = _LOOK + "\n".join(_page(update, *place) for place in places)
    with tempfile.TemporaryDirectory() as folder:  # A query needs a file.
        main = Path(folder, "main.typ")
        main.write_text(source, "utf-8")
        made = typst.compile(str(main), root=folder, font_paths=fonts(), pdf_tags=False)
        answer = typst.query(str(main), "<fits>", "value", root=folder, font_paths=fonts())
    pages: Any = PdfReader(io.BytesIO(made)).pages
    fitting = json.loads(answer)
    for (_, widget, frame), page in zip(places, pages, strict=True):
        content = b"/Tx BMC q\n" + page["/Contents"].get_data() + b"\nQ EMC"
        picture = frame.picture(update, content, update.copy(page.raw_get("/Resources")))
        update.change(widget, {"/AP": {"/N": picture}})
    return [field for (field, _, _), fits in zip(places, fitting, strict=True) if not fits]


def draw_box(update: Update, widget: Any, state: str, is_round: bool) -> None:
    """Give a tick box or a radio button its two pictures, unless it has the one for `state`."""
    if hasattr(entry(entry(entry(widget, "/AP"), "/N"), state), "get_data"):
        return
    frame = _frame(widget)
    side = min(frame.width, frame.height)
    place = f"{side:.2f} 0 0 {side:.2f} {frame.width / 2:.2f} {frame.height / 2:.2f} cm 1 J"
    mark = "0.5 w 0 0 m 0 0 l S" if is_round else "0.12 w -0.3 0 m -0.1 -0.25 l 0.3 0.3 l S"
    on = frame.picture(update, f"{place} {mark}".encode(), {})
    update.change(widget, {"/AP": {"/N": {state: on, OFF: frame.picture(update, b"", {})}}})


def _rows(field: Field) -> list[tuple[str, bool]]:
    """The texts that a field shows, and for each whether it is the value."""
    choices = field.choices if field.kind is Kind.LIST else {}
    values = field.values
    if field.kind is Kind.LIST and Flag.DROP_DOWN not in field.flags:
        rows = [(text, value in values) for value, text in choices.items()]
        return rows[int(entry(field.nodes[0], "/TI") or 0) :]
    if Flag.PASSWORD in field.flags:
        return [("*" * len("".join(values)), True)]
    return [(choices.get(value, value), True) for value in values[:1]]


def rows_shown(update: Update, field: Field) -> int:
    """How many choices an open list shows at once."""
    if not field.widgets:
        return len(field.choices)
    _, size, _ = _style(update, field, field.widgets[0])
    return max(int(_frame(field.widgets[0]).height / (1.2 * size)), 1)


def _page(update: Update, field: Field, widget: Any, frame: _Frame) -> str:
    font, size, colour = _style(update, field, widget)
    size = min(size, frame.height)
    rows = _rows(field)
    value = rows[0][0] if rows else ""
    leftward = is_right_to_left(value)
    alignment = entry(widget, "/Q") or field.entries.get("/Q")
    side = {1: "center", 2: "right"}.get(int(alignment or 0), "right" if leftward else "left")
    width = f"{frame.width:.2f}pt"
    height = f"{frame.height:.2f}pt"
    common = f"{width}, {height}, {size:.2f}pt, {min(size, SMALLEST_TYPE):.2f}pt, {side}"
    if field.kind is Kind.LIST and Flag.DROP_DOWN not in field.flags:
        visible = rows[: int(frame.height / SMALLEST_TYPE) + 1]
        listed = "".join(f"({string(text)}, {json.dumps(chosen)}), " for text, chosen in visible)
        body = f"choices({common}, ({listed}))"
    elif Flag.MULTILINE in field.flags:
        body = f"lines({common}, {string(value)})"
    elif Flag.COMB in field.flags and field.longest:
        common = common.replace("center", "left")  # Which keeps each character in a cell.
        body = f"comb({common}, {field.longest}, {string(value)})"
    else:
        body = f"one-line({common}, {string(value)})"
    look = f"font: {font}, fill: {colour}, dir: {'rtl' if leftward else 'ltr'}"
    return f"#page(width: {width}, height: {height}, {{set text({look}); {body}}})"


def _style(update: Update, field: Field, widget: Any) -> tuple[str, float, str]:
    """The fonts, size and colour that come nearest to the field's own, for Typst."""
    style = as_text(entry(widget, "/DA") or field.entries.get("/DA"))
    found = _FONT.search(style)
    name = found[1] if found else ""
    size = float(found[2]) if found else 0
    own_fonts = entry(entry(entry(update.document.root_object, "/AcroForm"), "/DR"), "/Font")
    name = as_text(entry(entry(own_fonts, name), "/BaseFont")) or name
    font = _SANS
    if "Cour" in name or "Mono" in name:
        font = _MONO
    elif "Times" in name or "TiRo" in name or "Serif" in name:
        font = _SERIF
    colour = "black"
    painted = _COLOUR.search(_FONT.sub("", style))
    if painted:
        shares = [min(float(each), 1) for each in painted[1].split()]
        function = {1: "luma", 3: "rgb", 4: "cmyk"}.get(len(shares))
        if function:
            colour = f"{function}({', '.join(f'{share:.1%}' for share in shares)})"
    return font, size or USUAL_TYPE, colour


def _frame(widget: Any) -> _Frame:
    left, bottom, right, top = box_of(widget)
    look = entry(widget, "/MK")
    turn = int(entry(look, "/R") or 0) % 360
    width = right - left
    height = top - bottom
    if turn in (90, 270):
        width, height = height, width
    drawing = ""
    background = _paint(entry(look, "/BG"))
    if background:
        drawing += f"{background} 0 0 {width:.2f} {height:.2f} re f "
    border = _paint(entry(look, "/BC")).upper()
    line = entry(entry(widget, "/BS"), "/W")
    line = 1.0 if line is None else float(line)
    if border and line:
        half = line / 2
        path = f"{half:.2f} {half:.2f} {width - line:.2f} {height - line:.2f} re"
        shape = entry(entry(widget, "/BS"), "/S")
        if shape == "/U":
            path = f"0 {half:.2f} m {width:.2f} {half:.2f} l"
        dashes = "[3] 0 d " if shape == "/D" else ""
        drawing += f"{border} {line:.2f} w {dashes}{path} {_dividers(widget, width, height)}S"
    return _Frame(width, height, turn, drawing)


def _dividers(widget: Any, width: float, height: float) -> str:
    """The path of the lines between the cells of a field that has one for each character."""
    nodes = [widget, entry(widget, "/Parent")]
    flags = next(filter(None, (entry(node, "/Ff") for node in nodes)), 0)
    count = next(filter(None, (entry(node, "/MaxLen") for node in nodes)), 0)
    if not int(flags) & Flag.COMB or count > width:
        return ""
    places = [width * number / count for number in range(1, int(count))]
    return "".join(f"{x:.2f} 0 m {x:.2f} {height:.2f} l " for x in places)


def _paint(colour: Any) -> str:
    """The operator that fills with a colour given as an array, or "" if there is none."""
    operator = {1: "g", 3: "rg", 4: "k"}.get(len(colour or ()))
    if not operator:
        return ""
    return " ".join([*(f"{float(each.get_object()):.3f}" for each in colour), operator])
