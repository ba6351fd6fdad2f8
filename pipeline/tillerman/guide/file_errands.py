"""The errands that make, rename, move or delete a file. Where that is unclear, they ask."""

import re
from pathlib import PurePosixPath
from typing import NoReturn

from tillerman.guide.changes import CANNOT_DERIVE, REFERS, TOOLS, dictated, last_answer
from tillerman.guide.errand import Errand, Refusal
from tillerman.guide.targets import IT, one_file, several_files
from tillerman.guide.text_errands import FROM, remove_line
from tillerman.guide.wording import (
    FILE_NAME,
    FOLDER,
    QUOTED,
    cue,
    quoted_in,
    shared,
    words_of,
)

_SEVERAL = cue(r"(?:all|every|everything|each|both)\b(?! one of)|except|apart from|but not|keep")
_DELETING = "delete remove erase bin trash get rid throw away file"
_SPACED_NAME = re.compile(
    r"""\b(?:to|as|called|named) ["“]?((?:[\w-]+ ){1,3}[\w-]+\.[A-Za-z]\w+)"""
)
_NO_NAME = "be called named name file new just simply plain something like say rename change create"
_NEW_NAME = re.compile(r"""\b(?:to|as|called|named|in|zu|en|a) ["'“„]?([\w-]+)\W*$""")


async def rename(errand: Errand) -> NoReturn:
    text, listing = errand.text, errand.listing
    new = _spaced_name(text) or listing.unknown(text)[-1:] or listing.named(text)[1:]
    for missing in listing.unknown(text):
        if re.search(rf"{re.escape(missing)}\W? (?:to|as) \W?(?:{FILE_NAME.pattern})", text):
            raise Refusal(f"There is no file {missing} in this folder, so I did nothing.")
    path = PurePosixPath(one_file(errand, "rename", least=0.5, besides=new))
    if not new and re.search(r"\bren", text, re.I) and (word := _NEW_NAME.search(text)):
        new = [word[1] + path.suffix]
    if not new:
        errand.ask_user(f"What should {path} be called? Give the whole name, with its ending.")
    is_moved = re.search(r"\b(?:move|put|file it|under|into)\b", text, re.IGNORECASE)
    folder = listing.destination(text, str(path.parent)) if is_moved else None
    parent = path.parent if folder is None else PurePosixPath(folder)
    target = new[0] if "/" in new[0] else str(parent / new[0])
    _move(errand, {str(path): target}, f"I renamed {path} to {target}.")


async def move(errand: Errand) -> NoReturn:
    text, listing = errand.text, errand.listing
    whole = [name for name in listing.unknown(text) if "/" in name][-1:]
    paths = several_files(errand) or [one_file(errand, "move", least=0.5, besides=whole)]
    is_renamed = whole and PurePosixPath(whole[0]).name != PurePosixPath(paths[0]).name
    if is_renamed and not re.search(r"\bmove\b", text, re.IGNORECASE):
        raise Refusal(CANNOT_DERIVE)
    folder = listing.destination(text, paths[0].rpartition("/")[0])
    if folder is None and re.search(r"\bout of\b", text) and "/" in paths[0]:
        is_all = re.search(r"\bout of (?:the )?[\w/-]+(?: folder)?\W*$", text)
        folder = paths[0].rpartition("/")[0].rpartition("/")[0] if is_all else None
    if folder is None and not whole:
        found = await errand.fill(text, [TOOLS["move"]])
        folder = found[0].get("folder", "").strip("/") if found else ""
        is_said = folder and re.search(rf"\b{re.escape(folder)}\b(?!\.\w)", text)
        if not is_said or listing.described(folder, 0.5) == paths:
            errand.ask_user(f"Into which folder should {paths[0]} go?")
    if not whole and listing.unknown(text):
        await rename(errand)
    moves = {each: str(PurePosixPath(folder or "", each.rpartition("/")[2])) for each in paths}
    moves = {paths[0]: whole[0]} if whole else moves
    _move(errand, moves, "I moved " + ", ".join(f"{a} to {b}" for a, b in moves.items()) + ".")


async def delete(errand: Errand) -> NoReturn:
    if paths := several_files(errand):
        errand.progress.errands[1:1] = [f"Delete {each}" for each in paths[1:]]
    path = paths[0] if paths else one_file(errand, "delete", least=0.6, may_recall=False)
    if _is_within(errand, path):
        await remove_line(errand, path)
    if _fits_a_line(errand, path):
        raise Refusal(f"Do you mean all of {path}, or a line of it? Ask again, and say which.")
    is_needed = any(IT.search(QUOTED.sub("", each)) for each in errand.progress.errands[1:])
    if is_needed or re.search(r"\b(?:take|cross|strike)\b", errand.text, re.IGNORECASE):
        raise Refusal(f"I am not sure that {path} is to be deleted, so I did nothing.")
    if _SEVERAL.search(errand.text):
        errand.ask_user("Which file should I delete? Name just that one.")
    errand.progress.file = ""
    errand.finish(f"I deleted {path}.", "delete_file", path=path)


async def create(errand: Errand) -> NoReturn:
    text, listing, said = errand.text, errand.listing, errand.progress.said
    if listing.named(text) and not said:
        raise Refusal(CANNOT_DERIVE)
    if not (names := _spaced_name(text) or listing.unknown(text)):
        errand.ask_user("What should the new file be called? Give the whole name, with its ending.")
    places = re.findall(
        rf"\b(?:in|into|under|inside) [^:.]*{FOLDER}|\b(?:in|inside|under) [\w/-]+", text, re.I
    )
    folder = next(filter(None, map(listing.destination, places)), "") * ("/" not in names[0])
    path = errand.progress.file = str(PurePosixPath(folder, names[0]))
    if errand.progress.answer and REFERS.search(text) and not quoted_in(text):
        content = last_answer(errand)
    else:
        found = await errand.fill(text, [TOOLS["create"]])
        content = "\n".join(dict.fromkeys(each.get("content", "") for each in found))
        content, own = dictated(text) or content, words_of(content)
        is_invented = len(shared(own, words_of(text))) < 0.75 * len(own) or not own - words_of(path)
        if is_invented and not dictated(text) and (listing.described(text, 0.5) or said) and own:
            raise Refusal(CANNOT_DERIVE)
    errand.finish(f"I made {path}.", "write_file", path=path, content=f"{content}\n".lstrip())


def _spaced_name(text: str) -> list[str]:
    """A new name with spaces and no quotes, as in "to Price list.csv"."""
    found = _SPACED_NAME.search(text)
    words = found[1].rpartition(".")[0].split() if found else []
    is_name = all(words_of(each) - words_of(_NO_NAME) for each in words[:-1])
    return [found[1]] if found and is_name else []


def _is_within(errand: Errand, path: str) -> bool:
    """Whether something is to go from the file, which comes only after a word such as "from"."""
    first, *rest = FROM.split(text := errand.text, maxsplit=1)
    is_part = re.search(r"\b(?:line|row|entry|word|item|zeile|ligne|línea|riga)s?\b|行", text, re.I)
    is_first = shared(words_of(PurePosixPath(path).stem), words_of(first))
    is_after = rest and (path in errand.listing.named(rest[0]) or not is_first)
    return bool(is_part or is_after or "的" in text)


def _fits_a_line(errand: Errand, path: str) -> bool:
    """Whether the words that do not name the file stand in one of its lines."""
    clause = re.split(r",|\. | - |\b(?:because|since|as|now that)\b", errand.text)[0]
    others = words_of(FILE_NAME.sub(" ", clause)) - words_of(f"{path} {_DELETING}")
    if not (others and path.lower().endswith((".txt", ".md", ".csv"))):
        return False
    rows = errand.result("read_file", path=path).results[0].content.strip().split("\n")
    return len(rows) > 1 and any(shared(others, words_of(row)) == others for row in rows[1:])


def _move(errand: Errand, moves: dict[str, str], done: str) -> NoReturn:
    errand.progress.file = next(iter(moves.values()))
    errand.finish(done, "move_files", moves=[{"from": a, "to": b} for a, b in moves.items()])
