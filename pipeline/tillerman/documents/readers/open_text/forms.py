"""The states of an ODT file's tick boxes and drop-down fields, which it does not store as text."""

from typing import Any

from tillerman.documents.readers.draft import number
from tillerman.documents.readers.open_text.markup import DRAW, PARAGRAPHS, TEXT
from tillerman.documents.readers.package import attribute


def write_states(content: Any) -> None:
    controls = content.iter("{*}checkbox", "{*}radio", "{*}text", "{*}textarea", "{*}combobox")
    states = {attribute(each, "id"): _of_control(each) for each in controls}
    for place in list(content.iter(f"{DRAW}control", "{*}fieldmark")):
        if place.tag == f"{DRAW}control":
            state = states.get(place.get(f"{DRAW}control"), "")
        else:
            state = _of_field(place)
        if state:
            is_inline = next(place.iterancestors(*PARAGRAPHS), None) is not None
            place.clear(keep_tail=True)
            place.tag = f"{TEXT}span" if is_inline else f"{TEXT}p"
            place.text = state


def _of_control(control: Any) -> str:
    if not control.tag.endswith(("}checkbox", "}radio")):
        return attribute(control, "current-value")
    state = attribute(control, "current-state") or attribute(control, "current-selected")
    box = "☒" if state in ("checked", "true") else "☐"
    return f"{box} {attribute(control, 'label')}".strip()


def _of_field(field: Any) -> str:
    """The state of a field that LibreOffice has kept from a Word document."""
    settings = [(attribute(each, "name"), attribute(each, "value")) for each in field]
    if attribute(field, "type").endswith("FORMCHECKBOX"):
        return "☒" if ("Checkbox_Checked", "true") in settings else "☐"
    entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
    chosen = int(number(dict(settings).get("Dropdown_Selected"), -1))
    return entries[chosen] if 0 <= chosen < len(entries) else ""
