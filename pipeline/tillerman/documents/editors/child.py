"""The process that edits one document, and checks that the edit has lost nothing."""

import gc

from tillerman.core.errors import ConfigError
from tillerman.core.listing import listed
from tillerman.documents.comparing import features
from tillerman.documents.comparing.compare import compare
from tillerman.documents.comparison import Comparison
from tillerman.documents.editors.edited import Edited, TextEdit
from tillerman.documents.readers.kinds import START_BYTES, is_comparable, kind_of
from tillerman.documents.readers.reading import DAMAGED, TOO_LARGE, Unreadable
from tillerman.system.serving import Fields, serve


def main(arguments: list[str]) -> None:
    gc.set_threshold(200_000)  # By default it walks a large workbook's objects again and again.
    serve(_answer)


def _answer(request: Fields, data: bytes) -> tuple[Fields, bytes]:
    edited, comparison = checked_edit(data, request["name"], request["editor"], request["edit"])
    said = {"notes": edited.notes, "hints": edited.hints}
    return {**said, "comparison": comparison and comparison.to_json()}, edited.data


def checked_edit(
    data: bytes, name: str, editor: str, edit: Fields
) -> tuple[Edited, Comparison | None]:
    """Edit a file, and compare the result with it. Raises `ConfigError` if anything else went."""
    if kind_of(data[:START_BYTES], name) == "old office":
        raise ConfigError(f"{name} has a password, or is in an old format, so it cannot be edited.")
    try:
        edited = _edited(data, editor, edit)
        if not is_comparable(name):
            return edited, None
        comparison = compare(data, edited.data, name)
    except ConfigError:
        raise
    except Unreadable as error:
        raise ConfigError(f"{name} {error}.") from None
    except MemoryError:
        raise ConfigError(f"{name} {TOO_LARGE}.") from None
    except Exception as error:  # The parsers raise all sorts for a broken file.
        raise ConfigError(
            f"{name} {DAMAGED}, or is built in a way that cannot be edited."
        ) from error
    unasked = {key: count - edited.removed.get(key, 0) for key, count in comparison.lost.items()}
    lost = listed(features.phrases(unasked))
    if lost:
        raise ConfigError(f"That edit would also have cost {name} {lost}.")
    return edited, comparison


def _edited(data: bytes, editor: str, edit: Fields) -> Edited:
    """Each editor is imported only when it is needed, since their libraries are slow to load."""
    match editor:
        case "template":
            from tillerman.documents.editors.template import fill_template

            return fill_template(data, **edit)
        case "workbook":
            from tillerman.documents.workbooks.editing import edit_workbook

            return edit_workbook(data, edit["edits"])
        case "document":
            from tillerman.documents.editors.word import edit_word

            return edit_word(data, TextEdit(**edit))
        case "deck":
            from tillerman.documents.editors.slides import edit_slides

            return edit_slides(data, TextEdit(**edit))
    from tillerman.documents.editors.pdf_form import fill_form

    return fill_form(data, edit["fields"])
