"""The errands that change a file's text. Where the file or the change is unclear, they ask."""

import re
from pathlib import PurePosixPath
from typing import NoReturn

from tillerman.core.markdown import literal
from tillerman.core.messages import ToolSpec
from tillerman.core.schemas import object_schema
from tillerman.guide import fields, lines
from tillerman.guide.changes import REFERS, TOOLS, dictated, last_answer, tool_spec
from tillerman.guide.errand import Errand, Refusal
from tillerman.guide.targets import MOST_OFFERED, one_file
from tillerman.guide.wording import (
    FILE_NAME,
    QUOTED,
    clauses_in,
    cue,
    quoted_in,
    shared,
    words_of,
)
from tillerman.system.threads import in_thread

_APPENDS = cue(
    r"add|append|jot|log\b|note|record|tack|end\b|bottom|foot|list\b|line|row|entry|item"
)
_END = re.compile(r"the (?:end|bottom)\W*")
_ALL = cue(r"all\b|every|each\b|alle\b|tous\b|todos\b", "所有")
FROM = cue(r"(?:from|off|out of|in|on|aus|von|de|dans|del|da)\b", "从|中的|里的")
_BY_AN_AMOUNT = cue(
    r"(?:up|down) (?:by )?\D?\d|(?:rais|increas|reduc|lower|cut|decreas|drop|bump).* by \D?\d"
    r"|\d\S*(?: \w+)? (?:more|less|fewer|higher|lower|dearer|cheaper)\b|(?:double|halve) the\b"
)
_TO_A_VALUE = cue(r"(?:to|now) \D?\d")
_NO_PLAIN_TEXT = ".xlsx", ".xls", ".ods", ".docx", ".doc", ".odt", ".pptx", ".pdf"
_ELSEWHERE = cue(r"(?:to|at|on) the (?:very )?(?:top|start|beginning) of|as the first")
_TICKS = cue(r"(?:tick|check)\w*\b.*\boff\b|tick\b|as (?:done|complete|finished)")
_EVERY = cue(r"(?:all|every(?:one|body|thing)?|each|both|any(?:one|thing))\b")
_ENGLISH_VERB = cue(r"remov|delet|take|cross|strike|get rid")
_HEADER = cue(r"header|heading|column\b.*\b(?:name|title)")
_ADDS = re.compile(
    r"\b(?:add|append|put|stick|pop|jot down) (?:(?:a|the) (?:line|item) (?:saying|that says) )?"
    r"(.+?) (?:to|onto|on|in|into|at)(?: the (?:end|bottom) of)? "
    r"((?:\S+ ){0,3}\S+)(?:,? please)?\W*$",
    re.IGNORECASE,
)


async def append(errand: Errand) -> NoReturn:
    text = errand.text
    is_answer = bool(errand.progress.answer and REFERS.search(text)) and not quoted_in(text)
    if not (added := last_answer(errand) if is_answer else dictated(text) or _between(errand)):
        if re.search(r"\bput\b", text, re.IGNORECASE) and not _APPENDS.search(text):
            errand.ask_user("What should I add, and to which file? Put it in quotation marks.")
        found = await errand.fill(text, [TOOLS["append"]])
        written = dict.fromkeys(each.get("content", "") for each in found)
        added = "\n".join(_as_typed(each, text) for each in written)
    if not dictated(text) and re.search(r"(?:^| )(?:to|at) the (?:end|bottom) of ", added):
        errand.ask_user("What should I add, and to which file? Put it in quotation marks.")
    path = one_file(errand, "add to", without=added)
    before = _text_of(errand, path)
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
    place = FILE_NAME.sub(" ", text.replace(added, " "))
    last = lines.end_of_section(rows, place)
    above = before if last is None else "\n".join(rows[: last + 1])
    content = "\n".join(lines.like_the_last(above, each) for each in added.split("\n"))
    if content.casefold() in before.casefold().split("\n"):
        raise Refusal(f"{path} has “{added}” already, so I did nothing.")
    if _ELSEWHERE.search(place) or fields.is_given_a_name(rows, place, path):
        raise Refusal(f"I can add only to the end of {path} or of a section, so I did nothing.")
    if last is not None:
        done = f"I added “{added}” to that section of {path}."
        _replace_lines(errand, path, rows, range(last, last + 1), [rows[last], content], done)
    done = f"I added “{added}” to the end of {path}."
    errand.finish(done, "append_file", path=path, content=content)


async def edit(errand: Errand) -> NoReturn:
    """Several values in one file are changed by one call, so that none is changed alone."""
    text, path = errand.text, one_file(errand, "change", may_search=True)
    if _BY_AN_AMOUNT.search(bare := QUOTED.sub("_", text)) and not _TO_A_VALUE.search(bare):
        raise Refusal("I changed nothing. Give me the new value itself, not how much it changes.")
    content = _text_of(errand, path)
    rows, pair = content.split("\n"), lines.replacement(content, text)
    if pair and _ALL.search(text) and content.count(pair[0]) > 1:
        done = f"I replaced every “{pair[0]}” in {path} by “{pair[1]}”."
        errand.finish(done, "edit_file", path=path, old=pair[0], new=pair[1], all=True)
    changed = dict[int, str]()
    for clause in clauses_in(text):
        now = [changed.get(at, row) for at, row in enumerate(rows)]
        found = await _changed_line(errand, path, now, clause)
        if found and fields.is_another(now, path.lower().endswith(".csv"), *found, clause):
            found = None
        if not (found and lines.is_accounted_for(now[found[0]], found[1], content, clause)):
            raise Refusal(
                f"Which one line of {path} should change, and how? Write it like this: "
                f'In {path}, replace "the old words" with "the new words".'
            )
        changed[found[0]] = found[1]
    said = " and ".join(lines.change_in_words(rows[at], new) for at, new in changed.items())
    span = range(min(changed), max(changed) + 1)
    new = [changed.get(at, rows[at]) for at in span]
    _replace_lines(errand, path, rows, span, new, f"I changed {said} in {path}.")


async def _changed_line(
    errand: Errand, path: str, rows: list[str], text: str
) -> tuple[int, str] | None:
    """The one line that the words mean, as they want it."""
    content, stem = "\n".join(rows), PurePosixPath(path).stem
    pair, is_table = lines.replacement(content, text), path.lower().endswith(".csv")
    if pair and not quoted_in(text) and words_of(pair[0]) <= words_of(stem):
        pair = None  # In "The quote on job 312 should be 96", that only names the file.
    if _TICKS.search(text) and "[ ]" in content:
        meant = await in_thread(lines.lines_meant, rows, text, stem)
        is_open = len(meant) == 1 and "[ ]" in rows[meant[0]]
        return (meant[0], rows[meant[0]].replace("[ ]", "[x]", 1)) if is_open else None
    is_literal = pair and not is_table and _is_value(pair[0], rows)
    if not is_literal and (found := await in_thread(fields.changed_line, rows, is_table, text)):
        return found
    if is_table and (found := await in_thread(fields.with_known_value, rows, text)):
        return found
    if not (pair or lines.has_new_value(text, content)):
        for call in (await errand.fill(text, [TOOLS["edit"]]))[:1]:
            pair = lines.confirmed(content, text, call.get("old", ""), call.get("new", ""))
    meant = await in_thread(lines.lines_meant, rows, text, stem)
    if pair and not any(pair[0] in rows[at] for at in meant):
        meant = [at for at, row in enumerate(rows) if pair[0] in row]
    if len(meant) != 1 or (is_table and meant == [0] and not _HEADER.search(text)):
        return None
    new = lines.with_new_value(line := rows[meant[0]], rows[0], text)
    if not new and pair and pair[1]:
        new = lines.with_replacement(line, *pair)
    new = new or await _rewritten(errand, line, text)
    if is_table and meant != [0] and new and not fields.keeps_key(rows, line, new):
        return None
    return (meant[0], new) if new and new != line else None


def _text_of(errand: Errand, path: str) -> str:
    if path.lower().endswith(_NO_PLAIN_TEXT):
        raise Refusal(f"With this model I can change only plain text, which {path} is not.")
    return errand.output("read_file", path=path)


def _is_value(words: str, rows: list[str]) -> bool:
    """Whether these words stand somewhere other than in a setting's name."""
    return any(lines.with_replacement(row, words, "") != row for row in rows)


async def _new_row(errand: Errand, path: str, rows: list[str]) -> str:
    columns = {name.strip(): f"The {name.strip()}" for name in rows[0].split(",")}
    tool = ToolSpec("add_row", "Add a row to the table.", object_schema(columns))
    calls = await errand.fill(FILE_NAME.sub("the table", errand.text), [tool])
    if not (calls and (row := fields.row_of(rows, calls[0], errand.text))):
        errand.ask_user(f"What should the row in {path} be? Quote it, with {rows[0]}.")
    return row


async def _rewritten(errand: Errand, line: str, text: str) -> str | None:
    request = FILE_NAME.sub("the text", text)
    prompt = f"Line: {line}\n\nChange: {request}\n\nWrite the updated line and nothing else."
    written = (await errand.write(prompt)).partition("\n")[0]
    if new := lines.checked(line, re.sub(r"^(?:Updated )?[Ll]ine: ", "", written), text):
        return new
    tool = tool_spec("replace_line", "Replace the line.", new_line="The whole updated line")
    found = await errand.fill(f"The file has this line:\n{line}\n\n{request}", [tool])
    return lines.checked(line, found[0].get("new_line", ""), text) if found else None


async def remove_line(errand: Errand, path: str) -> NoReturn:
    rows = _text_of(errand, path).split("\n")
    request = " ".join([FROM.split(errand.text)[0], *(f'"{e}"' for e in quoted_in(errand.text))])
    if _EVERY.search(QUOTED.sub("_", request)):
        raise Refusal("With this model I can remove only one line at a time, so I did nothing.")
    is_table = path.lower().endswith(".csv")
    meant = [at for at in lines.lines_meant(rows, request) if at or not is_table]
    is_loose = _ENGLISH_VERB.search(request) and not quoted_in(request)
    if len(meant) != 1 or (is_loose and lines.is_another_thing(rows[meant[0]], request, path)):
        near = "".join(f"\n- {literal(rows[at].strip('-* '))}" for at in meant[:MOST_OFFERED])
        errand.ask_user(f"Which line of {path} should I remove? Quote it.\n{near}".strip())
    if sum(bool(row.strip()) for row in rows) == 1:
        raise Refusal(f"That would leave {path} empty. To be rid of it, write: Delete {path}.")
    is_whole = is_table or re.search(r"\b(?:line|row|entry)\b", request)
    if not is_whole and lines.holds_more(rows[meant[0]], request):
        raise Refusal(
            f"I did nothing, since the line has more: “{rows[meant[0]].strip()}”. Ask me to remove "
            f'that line, or write: In {path}, replace "the old words" with "the new words".'
        )
    done = f"I removed “{rows[meant[0]].strip()}” from {path}."
    _replace_lines(errand, path, rows, range(meant[0], meant[0] + 1), [], done)


def _replace_lines(
    errand: Errand, path: str, rows: list[str], span: range, new: list[str], done: str
) -> NoReturn:
    """The lines around them are quoted too, as far as is needed to tell them from others."""
    whole, reach = "\n".join(rows), 0 if new else 1
    while True:
        before, after = rows[max(span[0] - reach, 0) : span[0]], rows[span.stop :][:reach]
        if whole.count(old := "\n".join([*before, *rows[span[0] : span.stop], *after])) == 1:
            errand.finish(
                done, "edit_file", path=path, old=old, new="\n".join(before + new + after)
            )
        reach += 1


def _is_what_was_said(added: str, text: str, path: str) -> bool:
    """Whether a line is in the user's words, and leaves out none of the message's numbers."""
    words, said = words_of(added), words_of(FILE_NAME.sub(" ", text))
    is_quoted = added in quoted_in(text)
    left_out = [] if is_quoted else list(filter(str.isdigit, said - words - words_of(path)))
    is_bare_number = not (is_quoted or re.search(r"[^\W\d]", added) or _ADDS.search(text))
    is_said = len(shared(words, said)) >= 0.85 * len(words)
    return bool(words) and is_said and not (left_out or is_bare_number)


def _between(errand: Errand) -> str:
    """What stands between the verb and the file, as in "Add green tea to the shopping list"."""
    found = _ADDS.search(errand.text)
    is_place = found and (errand.listing.mentioned(found[2]) or _END.fullmatch(found[2]))
    if not (found and is_place) or FILE_NAME.search(found[1]):
        return ""
    is_about = re.match(r"(?:it|that|this|them|these|an?|another|one|the|at)\b", found[1])
    return "" if is_about else found[1]


def _as_typed(written: str, text: str) -> str:
    """What the model has written, in the message's own letters if it is there."""
    found = re.search(rf"(?<![A-Za-z]){re.escape(written)}[a-z]*", text, re.IGNORECASE)
    return found[0] if found and written else written
