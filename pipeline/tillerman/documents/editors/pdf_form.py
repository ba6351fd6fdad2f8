"""Filling in a PDF form, so that every viewer shows the values and the rest stays as it was."""

import io
import unicodedata
from difflib import get_close_matches
from typing import Any

import pypdfium2
from pypdf import PdfReader
from pypdf.constants import UserAccessPermissions
from pypdf.errors import FileNotDecryptedError, PyPdfError
from pypdf.generic import TextStringObject

from tillerman.core.errors import ConfigError
from tillerman.core.listing import first_few
from tillerman.documents.editors.edited import Edited
from tillerman.documents.editors.pdf_appearance import draw_box, draw_texts, rows_shown
from tillerman.documents.editors.pdf_update import DAMAGED, Update
from tillerman.documents.readers.pdf import printed_near_fields
from tillerman.documents.readers.pdf_fields import (
    OFF,
    Field,
    Flag,
    Kind,
    entry,
    fields_of,
    on_state,
    quoted,
    topmost,
)
from tillerman.documents.readers.pdf_labels import Label, printed_labels

MOST_NAMED = 60
LONGEST_VALUE = 20_000
_TICKED = {"true": True, "yes": True, "on": True, "ticked": True}
_TICKED |= {"false": False, "no": False, "off": False, "not ticked": False, "": False}
_MAY_FILL = UserAccessPermissions.FILL_FORM_FIELDS | UserAccessPermissions.ADD_OR_MODIFY


def fill_form(data: bytes, fields: dict[str, str | bool]) -> Edited:
    """Set all of the fields, or raise `ConfigError`. A list's several choices each have a line."""
    if not fields:
        raise ConfigError("No fields were given. Read the file for their names.")
    try:
        return _filled(data, fields)
    except ConfigError:
        raise
    except FileNotDecryptedError:
        raise ConfigError("The PDF is encrypted. Ask for a copy without the password.") from None
    except (PyPdfError, pypdfium2.PdfiumError, LookupError, ValueError, TypeError) as error:
        raise ConfigError(DAMAGED) from error


def _filled(data: bytes, wanted: dict[str, str | bool]) -> Edited:
    update = Update(data)
    fields = fields_of(update.document)
    form = entry(update.document.root_object, "/AcroForm")
    _check_form(update.document, form, fields)
    _check_names(list(wanted), fields)
    expected = {name: field.values for name, field in fields.items()}
    labels = printed_labels(update.document, fields.values(), printed_near_fields(data))
    notes = []
    for name, value in wanted.items():
        field = fields[name]
        before = field.shown()
        expected[name] = _to_store(field, value)
        _store(update, field, expected[name])
        notes.append(f"{_named(field, labels.get(field))}: {before} → {field.shown()}")
    _draw(update, form, fields, [fields[name] for name in wanted])
    if entry(form, "/XFA") is not None:
        update.change(form, {"/XFA": None})
        notes.append(
            "The form's second copy for Adobe's programs (XFA) is taken out, as they would show "
            "its old values. Any checks and sums that it makes stop working."
        )
    elif entry(form, "/CO"):
        notes.append(
            "The form works out some fields by itself, and this edit does not update those."
        )
    if form is None:  # Some viewers show no fields on a page that was copied out of its form.
        listed = {topmost(each.nodes[0]).indirect_reference: None for each in fields.values()}
        update.change(update.document.root_object, {"/AcroForm": {"/Fields": list(listed)}})
    result = update.written()
    _check_result(data, result, expected)
    return Edited(result, notes)


def _named(field: Field, printed: Label | None) -> str:
    """A field's name and label. The words by a radio button are only those of one choice."""
    name = quoted(field.name)
    if field.label:
        return f"{name} ({field.label})"
    if printed and field.kind is not Kind.RADIO:
        return f"{name} ({' '.join(printed.words.split()).removesuffix(':')})"
    return name


def _check_form(document: Any, form: Any, fields: dict[str, Field]) -> None:
    root = document.root_object
    is_dynamic = getattr(entry(root, "/NeedsRendering"), "value", False)
    if entry(form, "/XFA") is not None and (is_dynamic or not fields):
        raise ConfigError(
            "This is an XFA form, which only Adobe's programs can fill in. Give the user the "
            "values to type into Adobe Reader."
        )
    if not fields:
        raise ConfigError(
            "This PDF has no fields to fill in. Give the user the values, or write a new document."
        )
    is_signed = any(each.kind is Kind.SIGNATURE and each.values for each in fields.values())
    if is_signed or entry(entry(root, "/Perms"), "/DocMDP") is not None:
        raise ConfigError(
            "The form is signed, and a change could void the signature. Ask for an unsigned copy."
        )
    if document.is_encrypted and not document.user_access_permissions & _MAY_FILL:
        raise ConfigError("The PDF's author does not allow it to be filled in. Tell the user so.")


def _check_names(names: list[str], fields: dict[str, Field]) -> None:
    unknown = [name for name in names if name not in fields]
    if not unknown:
        return
    real = [name for name, field in fields.items() if field.kind is not Kind.BUTTON]
    if len(real) > MOST_NAMED:
        nearest = get_close_matches(unknown[0], real, MOST_NAMED // 4, cutoff=0)
        known = f"Of its {len(real):,} fields, the nearest are {', '.join(map(quoted, nearest))}"
    else:
        known = f"Its fields are {', '.join(map(quoted, real))}"
    listed = first_few(list(map(quoted, unknown)), MOST_NAMED)
    raise ConfigError(f"The form has no field {listed}. {known}.")


def _to_store(field: Field, value: str | bool) -> list[str]:
    """What the field is to hold, in the terms of `Field.values`."""
    name = quoted(field.name)
    if field.kind in (Kind.SIGNATURE, Kind.BUTTON):
        raise ConfigError(f"{name} is a {field.kind}, which is left to the user. Leave it out.")
    if Flag.READ_ONLY in field.flags:
        raise ConfigError(f"{name} is read-only. Leave it out.")
    if field.kind is Kind.BOX:
        state = next(iter(field.choices), "/Yes")
        is_ticked = str(value) in field.choices.values() or _TICKED.get(str(value).lower())
        if is_ticked is None:
            raise ConfigError(f"{name} is a tick box. Give true or false.")
        return [state] if is_ticked else []
    if field.kind is Kind.TEXT:
        if isinstance(value, bool):
            raise ConfigError(f"{name} is a text field. Give it text, not true or false.")
        return _text(field, value)
    if isinstance(value, bool):
        raise ConfigError(f"{name} takes one of {field.choices_shown()}, not true or false.")
    given = [value]
    if field.kind is Kind.LIST and Flag.MULTIPLE in field.flags:
        given = value.splitlines()
    stored = [stored for each in given if each for stored in _choice(field, each)]
    return list(dict.fromkeys(stored))


def _text(field: Field, value: str) -> list[str]:
    name = quoted(field.name)
    value = unicodedata.normalize("NFC", value.replace("\r\n", "\n").replace("\r", "\n"))
    if Flag.PASSWORD in field.flags:
        raise ConfigError(f"{name} is for a password, which must not be saved. Leave it out.")
    if "\n" in value and Flag.MULTILINE not in field.flags:
        raise ConfigError(f"{name} has only one line. Give its text without line ends.")
    if any(unicodedata.category(each) in ("Cc", "Cs") for each in value.replace("\n", "")):
        raise ConfigError(f"The text for {name} has a tab or a control character. Leave that out.")
    longest = min(field.longest or LONGEST_VALUE, LONGEST_VALUE)
    if len(value) > longest:
        raise ConfigError(f"{name} takes {longest:,} characters, not {len(value):,}. Shorten it.")
    return [value] if value else []


def _choice(field: Field, given: str) -> list[str]:
    choices = field.choices
    found = [value for value, shown in choices.items() if shown == given]
    if not found and given in choices:
        found = [given]
    if not found and Flag.EDITABLE in field.flags:
        return _text(field, given)
    if not found:  # Lists often pad their choices with spaces.
        plain = given.strip().casefold()
        found = [value for value, shown in choices.items() if shown.strip().casefold() == plain]
    if not found:
        raise ConfigError(
            f"{quoted(given)} is no choice of {quoted(field.name)}, which takes "
            f"{field.choices_shown()}."
        )
    return list(filter(None, found[:1]))


def _store(update: Update, field: Field, values: list[str]) -> None:
    entries: dict[str, Any]
    if field.kind in (Kind.BOX, Kind.RADIO):
        state = values[0] if values else OFF
        entries = {"/V": state}
        for widget in field.widgets:
            is_on = bool(values) and (field.kind is Kind.BOX or on_state(widget) == state)
            if is_on:
                draw_box(update, widget, state, field.kind is Kind.RADIO)
            update.change(widget, {"/AS": state if is_on else OFF})
    else:
        texts = [TextStringObject(value.replace("\n", "\r")) for value in values or [""]]
        # /RV is the old value with its styles, which a viewer would prefer.
        entries = {"/V": texts if len(texts) > 1 else texts[0], "/RV": None, "/I": None}
        chosen = [at for at, value in enumerate(field.choices) if value in values]
        if chosen and Flag.DROP_DOWN not in field.flags:
            is_in_view = chosen[-1] < rows_shown(update, field)
            entries |= {"/I": chosen, "/TI": 0 if is_in_view else chosen[0]}
    for node in field.nodes:
        update.change(node, entries)
    for widget in field.widgets:
        if "/V" in widget:
            update.change(widget, {"/V": entries["/V"]})
    field.entries["/V"] = field.nodes[0]["/V"]


def _draw(update: Update, form: Any, fields: dict[str, Field], changed: list[Field]) -> None:
    drawn = [field for field in changed if field.kind in (Kind.TEXT, Kind.LIST)]
    others = []
    viewers_draw = getattr(entry(form, "/NeedAppearances"), "value", False)
    if viewers_draw and not all(field.shown().isascii() for field in drawn):
        # They would use the form's own font, which lacks most letters. So all is drawn here.
        update.change(form, {"/NeedAppearances": False})
        for field in fields.values():
            if field.kind in (Kind.BOX, Kind.RADIO):
                for widget in field.widgets:
                    draw_box(update, widget, on_state(widget) or "/Yes", field.kind is Kind.RADIO)
            elif field.kind in (Kind.TEXT, Kind.LIST) and field not in drawn:
                others.append(field)
    for field in draw_texts(update, drawn + others):
        if field in drawn and field.kind is Kind.TEXT:
            raise ConfigError(
                f"The text for {quoted(field.name)} does not fit in its box, even in small type. "
                "Shorten it."
            )


def _check_result(before: bytes, after: bytes, expected: dict[str, list[str]]) -> None:
    """Read the result afresh, and have a second parser follow the update too."""
    found = fields_of(PdfReader(io.BytesIO(after)))
    has_values = {name: field.values for name, field in found.items()} == expected
    with pypdfium2.PdfDocument(before) as old, pypdfium2.PdfDocument(after) as new:
        is_sound = pypdfium2.raw.FPDF_DocumentHasValidCrossReferenceTable
        is_whole = len(old) == len(new) and (is_sound(new) or not is_sound(old))
    if not (has_values and is_whole):
        raise ConfigError("The filled form did not read back as it should, so it was not changed.")
