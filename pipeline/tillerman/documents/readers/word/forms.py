"""What a Word document shows without storing it as text: form fields, symbols and WordArt."""

from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from tillerman.documents.readers.draft import W, number
from tillerman.documents.readers.package import attribute
from tillerman.documents.readers.stretches import described
from tillerman.documents.readers.symbol_fonts import BOXES, shown_in
from tillerman.documents.readers.word.markup import (
    VAL,
    child,
    has_text,
    is_on,
    new_run,
    new_text,
    value,
)

_FIELD_MARK = f"{W}fldChar"
_KIND = f"{W}fldCharType"


@dataclass(slots=True)
class _Field:
    """A field that has begun and not yet ended."""

    state: str
    """What a form field shows, unless it has text of its own."""
    is_in_instruction: bool
    shows: bool = False
    """True once its instruction is over, and its result begins."""
    instruction: list[Any] = field(default_factory=list)

    def drop_instruction(self) -> None:
        while self.instruction:
            self.instruction.pop().text = ""


def write_characters(root: Any) -> None:
    """Make text of the elements that stand for characters."""
    for each in list(root.iter(f"{W}sym", f"{W}noBreakHyphen")):
        text = _symbol(each) if each.tag == f"{W}sym" else "-"
        each.getparent().replace(each, new_text(text))
    for art in list(root.iter("{*}textpath")):
        picture = next(art.iterancestors(f"{W}pict"), None)
        if picture is not None and art.get("string"):
            picture.addprevious(new_text(f" {art.get('string')} "))
    for picture in root.iter("{*}docPr"):
        picture.set("descr", described(picture.get("descr", "")))
    for ruby in list(root.iter(f"{W}ruby")):
        base = "".join(each.text or "" for each in ruby.iterfind(f"{W}rubyBase//{W}t"))
        guide = "".join(each.text or "" for each in ruby.iterfind(f"{W}rt//{W}t"))
        ruby.getparent().replace(ruby, new_text(f"{base}({guide})"))


def write_fields(root: Any) -> None:
    """Give form fields their states as text, and drop the text inside fields' instructions."""
    marks = root.iter(_FIELD_MARK)
    for paragraph in dict.fromkeys(next(each.iterancestors(f"{W}p"), None) for each in marks):
        if paragraph is not None:
            _write_fields_of(paragraph)


def write_controls(root: Any) -> None:
    """Give content controls their states as text, then leave only their content."""
    for control in list(root.iter(f"{W}sdt")):
        content = child(control, "sdtContent")
        if content is None:
            continue
        box = control.find(f"{W}sdtPr/{{*}}checkbox")
        if box is not None:
            _write_box(content, box)
        elif not has_text(content):
            _add(content, _last_choice(control))
    etree.strip_elements(root, f"{W}sdtPr", f"{W}sdtEndPr", f"{W}customXmlPr")
    etree.strip_tags(root, f"{W}sdt", f"{W}sdtContent", f"{W}customXml")


def _symbol(element: Any) -> str:
    try:
        code = int(element.get(f"{W}char", ""), 16)
    except ValueError:
        return ""
    if not (0x20 <= code < 0xD800 or 0xE000 <= code < 0xFDD0):
        return ""
    return shown_in(element.get(f"{W}font", ""), chr(code))


def _write_fields_of(paragraph: Any) -> None:
    fields: list[_Field] = []
    for each in list(paragraph.iter(_FIELD_MARK, f"{W}t")):
        if next(each.iterancestors(f"{W}p")) is not paragraph:
            continue
        kind = each.get(_KIND)
        if kind == "begin":
            is_inner = bool(fields) and not fields[-1].shows
            fields.append(_Field(_state(child(each, "ffData")), is_inner))
        elif not fields:
            continue
        elif kind == "separate":
            fields[-1].shows = not fields[-1].is_in_instruction
            fields[-1].drop_instruction()
        elif kind == "end":
            ended = fields.pop()
            ended.drop_instruction()
            if ended.state and not ended.is_in_instruction:
                each.addnext(new_text(ended.state))
        elif not fields[-1].shows:
            fields[-1].instruction.append(each)
        elif has_text(each):
            fields[-1].state = ""


def _state(data: Any) -> str:
    box = child(data, "checkBox")
    if box is not None:
        ticked = child(box, "checked")
        if ticked is None:
            ticked = child(box, "default")
        return "☒" if is_on(ticked) else "☐"
    choices = child(data, "ddList")
    if choices is None:
        return ""
    entries = [each.get(VAL, "") for each in choices.iterchildren(f"{W}listEntry")]
    chosen = int(number(value(choices, "result") or value(choices, "default")))
    if not 0 <= chosen < len(entries):
        return ""
    return str(entries[chosen])


def _write_box(content: Any, box: Any) -> None:
    """Write a box's state, unless its content is a box already: that is what a person sees."""
    texts = list(content.iter(f"{W}t"))
    if any(each in (text.text or "") for text in texts for each in BOXES):
        return
    ticked = box.find("{*}checked")
    is_ticked = ticked is not None and attribute(ticked, "val") not in ("0", "false")
    state = "☒" if is_ticked else "☐"
    if texts and len(texts[0].text or "") <= 1:
        texts[0].text = state
    else:
        _add(content, state)


def _last_choice(control: Any) -> str:
    choices = child(control, "sdtPr", "dropDownList")
    if choices is None:
        choices = child(control, "sdtPr", "comboBox")
    if choices is None:
        return ""
    chosen = choices.get(f"{W}lastValue", "")
    names = {each.get(f"{W}value"): each.get(f"{W}displayText") for each in choices}
    return str(names.get(chosen) or chosen)


def _add(content: Any, text: str) -> None:
    if text:
        next(content.iter(f"{W}p"), content).append(new_run(text))
