"""The kinds of change to a file, and whether a message has what one needs."""

import re
from pathlib import PurePosixPath

from tillerman.core.messages import ToolSpec
from tillerman.core.schemas import object_schema
from tillerman.guide.errand import Errand, Refusal
from tillerman.guide.questions import UNSURE
from tillerman.guide.targets import is_object
from tillerman.guide.wording import (
    FILE_NAME,
    FOLDER,
    QUOTED,
    Change,
    cue,
    quoted_in,
)

CANNOT_DERIVE = "I cannot make one file from another with this model, so I did nothing."
REFERS = cue(r"(?:its?|that(?! says)|this|the (?:total|sum|result|answer|number|figure|amount))\b")
_REWORDS = cue(r"(?:telling|saying|asking|reminding|mention\w*)\b")
_COPIES = cue(
    r"(?:make|keep|save|put|leave|take) an? (?:\w+ )?copy|(?:copy|duplicate) (?:it|the|_)"
)
_TAKES_FROM = cue(r"whichever|whatever|(?:dig|get|take|pull|fetch|grab) .*\b(?:out of|from)\b")


def tool_spec(name: str, description: str, **arguments: str) -> ToolSpec:
    return ToolSpec(name, description, object_schema(arguments))


TOOLS: dict[Change, ToolSpec] = {
    "edit": tool_spec(
        "edit_file",
        "Change, set, update or correct text in an existing file.",
        path="The file",
        old="The text to replace",
        new="The new text",
    ),
    "append": tool_spec(
        "append_file",
        "Add a line to the end of a file or list.",
        path="The file",
        content="The text to add",
    ),
    "create": tool_spec(
        "create_file",
        "Create a new file or document.",
        path="The name of the new file",
        content="The text of the file",
    ),
    "rename": tool_spec("rename_file", "Rename a file.", path="The file", new_name="The new name"),
    "move": tool_spec(
        "move_file", "Move a file into a folder.", path="The file", folder="The folder"
    ),
    "delete": tool_spec("delete_file", "Delete or remove a file.", path="The file"),
}


def is_possible(errand: Errand, change: Change) -> bool:
    """Whether the message has what such a change needs, whatever its verb."""
    text, listing = errand.text, errand.listing
    named, unknown = listing.named(text), listing.unknown(text)
    match change:
        case "create":
            is_file = re.search(r"\b(?:file|document|datei|fichier|archivo)\b", text, re.I)
            return bool(unknown or (is_file and not named and not re.search(FOLDER, text)))
        case "move":
            has_place = listing.destination(text) is not None or bool(re.search(FOLDER, text))
            return is_object(errand) and (has_place or "/" in "".join(unknown))
        case "edit" | "append":  # Not "Fix the grammar: we was there."
            return bool(named or unknown) or not re.search(r"\b(?:this|following)\b.*:\s", text)
    return True


def refuse_what_is_beyond(errand: Errand, change: Change) -> None:
    """Refuse a copy, or text from another file, which would otherwise be taken for less."""
    bare = FILE_NAME.sub("_", QUOTED.sub("_", errand.text))
    takes_from = change == "append" and not errand.progress.answer and _TAKES_FROM.search(bare)
    if _COPIES.search(bare) or (takes_from and not dictated(errand.text)):
        raise Refusal(CANNOT_DERIVE)


def implied(errand: Errand) -> Change | None:
    """The change that a message without a known verb implies, by the names and values in it."""
    text, listing = errand.text, errand.listing
    unknown, paths = listing.unknown(text), listing.named(text) or listing.described(text, 0.5)
    if len(paths) != 1 or re.search(
        r"\b(?:cop(?:y|ies)|duplicate|back ?up|compare|summar)", text, re.I
    ):
        return None
    path = PurePosixPath(paths[0])
    if unknown:
        return "rename" if PurePosixPath(unknown[-1]).suffix == path.suffix else None
    folder = listing.destination(text, paths[0].rpartition("/")[0])
    is_elsewhere = folder is not None and PurePosixPath(folder) != path.parent
    if is_elsewhere and is_object(errand) and re.search(FOLDER, text, re.IGNORECASE):
        return "move"
    has_value = re.search(r"(?:\b(?:to|now|auf|à|a|jetzt)|=|->) \D?\d|\d.* (?:now|not \d)", text)
    return "edit" if has_value else None


def last_answer(errand: Errand) -> str:
    if errand.progress.answer.startswith(UNSURE) or _REWORDS.search(errand.text):
        raise Refusal("I am not sure what to write, so I changed nothing. Quote the words.")
    asides = r" \[S\d+\]$| (?:in|from) the (?:\w+ )?context|^(?:Based on|According to)[^,]*, "
    return re.sub(asides, "", errand.progress.answer)


def dictated(text: str) -> str:
    """The words that the message quotes, or gives after a colon."""
    if len(quoted := [each for each in quoted_in(text) if not FILE_NAME.search(each)]) == 1:
        return quoted[0]
    first, _, rest = re.sub(r"：", ": ", text).partition(": ")
    is_list = re.search(r"per line|each on|own line|column|header|bullet", text)
    return "" if is_list or FILE_NAME.search(rest) or len(first.split()) < 3 else rest.strip()
