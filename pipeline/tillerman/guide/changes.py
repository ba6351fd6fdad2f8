"""The errands that change a file. Where the file or the change is unclear, they ask."""

import re
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Any, NoReturn

from tillerman.guide import fields, lines
from tillerman.guide.errand import Errand, Refusal
from tillerman.guide.wording import (
    FILE_NAME,
    FOLDER,
    QUOTED,
    Change,
    cue,
    quoted_in,
    shared,
    words_of,
)
from tillerman.messages import ToolSpec
from tillerman.schemas import object_schema

Arguments = dict[str, Any]
MOST_OFFERED = 6
_IT = cue(r"(?:it|that|this|too|also|as well|there)\b")
_REFERS = cue(r"(?:its?|that(?! says)|this|the (?:total|sum|result|answer|number|figure|amount))\b")
_END = re.compile(r"the (?:end|bottom)\W*")
_ALL = cue(r"all\b|every|each\b|alle\b|tous\b|todos\b", "所有")
_SEVERAL = cue(r"(?:all|every|everything|each|both)\b(?! one of)|except|apart from|but not|keep")
_FROM = cue(r"(?:from|off|out of|in|on|aus|von|de|dans|del|da)\b", "从|中的|里的")
_HEADER = cue(r"header|heading|column\b.*\b(?:name|title)")
_PLACE = cue(r"(?:to|onto|in|into|on|under)\b(?!-)")
_ADDS = re.compile(
    r"\b(?:add|append|put|stick|pop|jot down) (?:(?:a|the) (?:line|item) (?:saying|that says) )?"
    r"(.+?) (?:to|onto|on|in|into|at)(?: the (?:end|bottom) of)? "
    r"((?:\S+ ){0,3}\S+)(?:,? please)?\W*$",
    re.IGNORECASE,
)
_NEW_NAME = re.compile(r"""\b(?:to|as|called|named|in|zu|en|a) ["'“„]?([\w-]+)\W*$""")


def _tool(name: str, description: str, **arguments: str) -> ToolSpec:
    return ToolSpec(name, description, object_schema(arguments))


TOOLS: dict[Change, ToolSpec] = {
    "edit": _tool(
        "edit_file",
        "Change, set, update or correct text in an existing file.",
        path="The file",
        old="The text to replace",
        new="The new text",
    ),
    "append": _tool(
        "append_file",
        "Add a line to the end of a file or list.",
        path="The file",
        content="The text to add",
    ),
    "create": _tool(
        "create_file",
        "Create a new file or document.",
        path="The name of the new file",
        content="The text of the file",
    ),
    "rename": _tool("rename_file", "Rename a file.", path="The file", new_name="The new name"),
    "move": _tool("move_file", "Move a file into a folder.", path="The file", folder="The folder"),
    "delete": _tool("delete_file", "Delete or remove a file.", path="The file"),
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
            return _is_object(errand) and (has_place or "/" in "".join(unknown))
        case "edit" | "append":  # Not "Fix the grammar: we was there."
            return bool(named or unknown) or not re.search(r"\b(?:this|following)\b.*:\s", text)
    return True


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
    if is_elsewhere and _is_object(errand) and re.search(FOLDER, text, re.IGNORECASE):
        return "move"
    has_value = re.search(r"(?:\b(?:to|now|auf|à|a|jetzt)|=|->) \D?\d|\d.* (?:now|not \d)", text)
    return "edit" if has_value else None


async def rename(errand: Errand) -> NoReturn:
    text, listing = errand.text, errand.listing
    new = listing.unknown(text)[-1:] or listing.named(text)[1:]
    path = PurePosixPath(_one_file(errand, "rename", least=0.5, besides=new))
    if not new and re.search(r"\bren", text, re.I) and (word := _NEW_NAME.search(text)):
        new = [word[1] + path.suffix]
    if not new:
        errand.ask_user(f"What should {path} be called? Give the whole name, with its ending.")
    target = new[0] if "/" in new[0] else str(path.with_name(new[0]))
    _move(errand, {str(path): target}, f"I renamed {path} to {target}.")


async def move(errand: Errand) -> NoReturn:
    text, listing = errand.text, errand.listing
    whole = [name for name in listing.unknown(text) if "/" in name][-1:]
    paths = _several(errand) or [_one_file(errand, "move", least=0.5, besides=whole)]
    folder = listing.destination(text, paths[0].rpartition("/")[0])
    if folder is None and not whole:
        found = await errand.fill(text, [TOOLS["move"]])
        folder = found[0].get("folder", "").strip("/") if found else ""
        if not folder or not re.search(rf"\b{re.escape(folder)}\b(?!\.\w)", text):
            errand.ask_user(f"Into which folder should {paths[0]} go?")
    moves = {each: str(PurePosixPath(folder or "", each.rpartition("/")[2])) for each in paths}
    moves = {paths[0]: whole[0]} if whole else moves
    _move(errand, moves, "I moved " + ", ".join(f"{a} to {b}" for a, b in moves.items()) + ".")


async def delete(errand: Errand) -> NoReturn:
    if paths := _several(errand):
        errand.progress.errands[1:1] = [f"Delete {each}" for each in paths[1:]]
    path = paths[0] if paths else _one_file(errand, "delete", least=0.6, may_recall=False)
    if _is_within(errand.text, path):
        await _remove_line(errand, path)
    is_needed = any(_IT.search(QUOTED.sub("", each)) for each in errand.progress.errands[1:])
    if is_needed or re.search(r"\b(?:take|cross|strike)\b", errand.text, re.IGNORECASE):
        raise Refusal(f"I am not sure that {path} is to be deleted, so I did nothing.")
    if _SEVERAL.search(errand.text):
        errand.ask_user("Which file should I delete? Name just that one.")
    errand.progress.file = ""
    errand.finish(f"I deleted {path}.", "delete_file", path=path)


async def create(errand: Errand) -> NoReturn:
    text, listing, said = errand.text, errand.listing, errand.progress.said
    if listing.named(text) and not said:
        raise Refusal("I cannot make one file from another with this model, so I did nothing.")
    if not (names := listing.unknown(text)):
        errand.ask_user("What should the new file be called? Give the whole name, with its ending.")
    place = re.search(
        rf"\b(?:in|into|under|inside) [^:.]*{FOLDER}|\b(?:in|inside|under) [\w/-]+", text, re.I
    )
    folder = listing.destination(place[0]) if place and "/" not in names[0] else ""
    path = errand.progress.file = str(PurePosixPath(folder or "", names[0]))
    if errand.progress.answer and _REFERS.search(text) and not quoted_in(text):
        content = _last_answer(errand)
    else:
        found = await errand.fill(text, [TOOLS["create"]])
        content = "\n".join(dict.fromkeys(each.get("content", "") for each in found))
        content = _dictated(text) or content
    errand.finish(f"I made {path}.", "write_file", path=path, content=f"{content}\n".lstrip())


async def append(errand: Errand) -> NoReturn:
    text = errand.text
    is_answer = bool(errand.progress.answer and _REFERS.search(text)) and not quoted_in(text)
    if not (added := _last_answer(errand) if is_answer else _dictated(text) or _between(errand)):
        found = await errand.fill(text, [TOOLS["append"]])
        written = dict.fromkeys(each.get("content", "") for each in found)
        added = "\n".join(_as_typed(each, text) for each in written)
    path = _one_file(errand, "add to", without=added)
    before = errand.output("read_file", path=path)
    rows = before.strip().split("\n")
    if path.lower().endswith(".csv"):
        if not all(fields.fits(rows, each) for each in added.rstrip(".").split("\n")):
            added = await _new_row(errand, path, rows)
        added = added.rstrip(".")
    elif not is_answer and not _is_what_was_said(added, text, path):
        errand.ask_user(f"What should I add to {path}? Put it in quotation marks.")
    elif path.lower().endswith(".json"):
        raise Refusal(f"A line at its end would break {path}, so I did nothing.")
    elif fields.has_name_of(rows, added) and not re.search(r"\b(?:add|append|end)\b", text, re.I):
        await edit(errand)
    content = "\n".join(lines.like_the_last(before, each) for each in added.split("\n"))
    if content.casefold() in before.casefold().split("\n"):
        raise Refusal(f"{path} has “{added}” already, so I did nothing.")
    errand.finish(f"I added “{added}” to {path}.", "append_file", path=path, content=content)


async def edit(errand: Errand) -> NoReturn:
    text = errand.text
    path = _one_file(errand, "change", may_search=True)
    content = errand.output("read_file", path=path)
    rows, pair = content.split("\n"), lines.replacement(content, text)
    is_table = path.lower().endswith(".csv")
    is_literal = pair and not is_table and _is_value(pair[0], rows)
    if not is_literal and (found := fields.changed_line(rows, is_table, text)):
        _change_line(errand, path, rows, *found)
    if not (pair or lines.has_new_value(text, content)):
        for call in (await errand.fill(text, [TOOLS["edit"]]))[:1]:
            pair = lines.confirmed(content, text, call.get("old", ""), call.get("new", ""))
    if pair and _ALL.search(text) and content.count(pair[0]) > 1:
        done = f"I replaced every “{pair[0]}” in {path} by “{pair[1]}”."
        errand.finish(done, "edit_file", path=path, old=pair[0], new=pair[1], all=True)
    meant = lines.lines_meant(rows, text, PurePosixPath(path).stem)
    if pair and not any(pair[0] in rows[at] for at in meant):
        meant = [at for at, row in enumerate(rows) if pair[0] in row]
    if len(meant) == 1 and not (is_table and meant == [0] and not _HEADER.search(text)):
        line = rows[meant[0]]
        new = lines.with_new_value(line, rows[0], text)
        if not new and pair and pair[1]:
            new = lines.with_replacement(line, *pair)
        if (new := new or await _rewritten(errand, line)) and new != line:
            _change_line(errand, path, rows, meant[0], new)
    errand.ask_user(f"Which words in {path} should I replace, and by what? Quote both.")


def _is_value(words: str, rows: list[str]) -> bool:
    """Whether these words stand somewhere other than in a setting's name."""
    return any(lines.with_replacement(row, words, "") != row for row in rows)


def _change_line(errand: Errand, path: str, rows: list[str], at: int, new: str) -> NoReturn:
    done = f"I changed “{rows[at].strip()}” to “{new.strip()}” in {path}."
    _replace_line(errand, path, rows, at, [new], done)


async def _new_row(errand: Errand, path: str, rows: list[str]) -> str:
    columns = {name.strip(): f"The {name.strip()}" for name in rows[0].split(",")}
    tool = ToolSpec("add_row", "Add a row to the table.", object_schema(columns))
    calls = await errand.fill(FILE_NAME.sub("the table", errand.text), [tool])
    if not (calls and (row := fields.row_of(rows, calls[0], errand.text))):
        errand.ask_user(f"What should the row in {path} be? Quote it, with {rows[0]}.")
    return row


async def _rewritten(errand: Errand, line: str) -> str | None:
    request = FILE_NAME.sub("the text", errand.text)
    prompt = f"Line: {line}\n\nChange: {request}\n\nWrite the updated line and nothing else."
    written = (await errand.write(prompt)).partition("\n")[0]
    if new := lines.checked(line, re.sub(r"^(?:Updated )?[Ll]ine: ", "", written), errand.text):
        return new
    tool = _tool("replace_line", "Replace the line.", new_line="The whole updated line")
    found = await errand.fill(f"The file has this line:\n{line}\n\n{request}", [tool])
    return lines.checked(line, found[0].get("new_line", ""), errand.text) if found else None


async def _remove_line(errand: Errand, path: str) -> NoReturn:
    rows = errand.output("read_file", path=path).split("\n")
    if len(meant := lines.lines_meant(rows, _FROM.split(errand.text)[0])) != 1:
        errand.ask_user(f"Which line of {path} should I remove? Quote it.")
    done = f"I removed “{rows[meant[0]].strip()}” from {path}."
    _replace_line(errand, path, rows, meant[0], [], done)


def _replace_line(
    errand: Errand, path: str, rows: list[str], at: int, new: list[str], done: str
) -> NoReturn:
    """The lines around it are quoted too, as far as is needed to tell it from others."""
    whole, reach = "\n".join(rows), 0 if new else 1
    while True:
        before, after = rows[max(at - reach, 0) : at], rows[at + 1 : at + 1 + reach]
        if whole.count(old := "\n".join([*before, rows[at], *after])) == 1:
            errand.finish(
                done, "edit_file", path=path, old=old, new="\n".join(before + new + after)
            )
        reach += 1


def _is_object(errand: Errand) -> bool:
    """Whether a file is mentioned before the place, unlike in "Put eggs in the shopping list"."""
    *first, _ = parts = _PLACE.split(errand.text)
    text = " ".join(first or parts)
    return bool(errand.listing.mentioned(text) or (errand.progress.file and _IT.search(text)))


def _is_within(text: str, path: str) -> bool:
    """Whether something is to go from the file, which comes only after a word such as "from"."""
    first, *rest = _FROM.split(text, maxsplit=1)
    own = words_of(PurePosixPath(path).stem)
    is_part = re.search(r"\b(?:line|row|entry|word|item|zeile|ligne|línea|riga)s?\b|行", text, re.I)
    return bool(is_part or (rest and not shared(own, words_of(first))) or "的" in text)


def _last_answer(errand: Errand) -> str:
    asides = r" \[S\d+\]$| (?:in|from) the (?:\w+ )?context|^(?:Based on|According to)[^,]*, "
    return re.sub(asides, "", errand.progress.answer)


def _is_what_was_said(added: str, text: str, path: str) -> bool:
    """Whether a line is in the user's words, and leaves out none of the message's numbers."""
    words, said = words_of(added), words_of(FILE_NAME.sub(" ", text))
    is_quoted = added in quoted_in(text)
    left_out = [] if is_quoted else list(filter(str.isdigit, said - words - words_of(path)))
    return bool(words) and len(shared(words, said)) >= 0.75 * len(words) and not left_out


def _between(errand: Errand) -> str:
    """What stands between the verb and the file, as in "Add green tea to the shopping list"."""
    found = _ADDS.search(errand.text)
    is_place = found and (errand.listing.mentioned(found[2]) or _END.fullmatch(found[2]))
    if not (found and is_place) or FILE_NAME.search(found[1]):
        return ""
    is_about = re.match(r"(?:it|that|this|them|these|an?|another|one|the)\b", found[1])
    return "" if is_about else found[1]


def _as_typed(written: str, text: str) -> str:
    """What the model has written, in the message's own letters if it is there."""
    found = re.search(rf"(?<![A-Za-z]){re.escape(written)}[a-z]*", text, re.IGNORECASE)
    return found[0] if found and written else written


def _dictated(text: str) -> str:
    """The words that the message quotes, or gives after a colon."""
    if len(quoted := [each for each in quoted_in(text) if not FILE_NAME.search(each)]) == 1:
        return quoted[0]
    first, _, rest = re.sub(r"：", ": ", text).partition(": ")
    is_list = re.search(r"per line|each on|own line|column|header|bullet", text)
    return "" if is_list or FILE_NAME.search(rest) or len(first.split()) < 3 else rest.strip()


def _several(errand: Errand) -> list[str]:
    """The files, if the message names several, each by a name of its own, in one list."""
    paths = errand.listing.named(errand.text)
    names = "|".join(re.escape(each.rpartition("/")[2]) for each in paths)
    joints = re.findall(
        rf"(?:{names})\W{{0,3}}(?:,|and|und|et|y|和)\W{{1,3}}\S*?(?={names})", errand.text
    )
    return paths if len(paths) > 1 and len(joints) == len(paths) - 1 else []


def _one_file(
    errand: Errand,
    verb: str,
    least: float = 0,
    besides: list[str] | None = None,
    without: str = "",
    may_search: bool = False,
    may_recall: bool = True,
) -> str:
    """The file that is meant. `besides` are names, and `without` is text, that do not say which."""
    text, listing, last = errand.text.replace(without, ""), errand.listing, errand.progress.file
    found = [each for each in listing.named(text) if each not in (besides or ())]
    if not found and (missing := [e for e in listing.unknown(text) if e not in (besides or ())]):
        near = get_close_matches(missing[0], listing.files, 1, 0.75)
        hint = "".join(f" Did you mean {each}?" for each in near)
        raise Refusal(f"There is no file {missing[0]} in this folder, so I did nothing.{hint}")
    is_it = errand.progress.said and not errand.progress.answer and _IT.search(text)
    found = found or [last] * bool(is_it and last) or listing.described(text, least)
    if len(found) > 1 and len(last_named := listing.described(_PLACE.split(text)[-1], least)) == 1:
        found = [each for each in found if each in last_named] or found
    is_same = errand.progress.said or _IT.search(text)
    if not found and may_recall and last in listing.files and is_same:
        found = [last]
    if len(found) != 1 and may_search and errand.can("search_documents"):
        hits = [each.path for each in errand.result("search_documents", query=text).sources]
        found = [each for each in hits if each in found or not found][:1] or found
    if len(found) != 1:
        choices = f" There are {', '.join(found[:MOST_OFFERED])}." * bool(found)
        errand.ask_user(f"Which file should I {verb}?{choices}")
    errand.progress.file = found[0]
    return found[0]


def _move(errand: Errand, moves: dict[str, str], done: str) -> NoReturn:
    errand.progress.file = next(iter(moves.values()))
    errand.finish(done, "move_files", moves=[{"from": a, "to": b} for a, b in moves.items()])


ERRANDS = {
    "rename": rename,
    "move": move,
    "delete": delete,
    "create": create,
    "append": append,
    "edit": edit,
}
