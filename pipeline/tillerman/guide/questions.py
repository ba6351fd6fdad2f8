"""The errands that change nothing: sums, look-ups, and talk."""

import re

from tillerman.core.markdown import literal
from tillerman.core.messages import Document, Source, ToolSpec
from tillerman.core.schemas import object_schema
from tillerman.documents.tables.report import HEADING
from tillerman.guide.errand import Errand, spoken
from tillerman.guide.figures import figure_for, rows_with_flag, wants_a_figure
from tillerman.guide.passages import (
    MOST_PASSAGES,
    OURS,
    best_part,
    focused,
    is_table,
    nearest_lines,
    remembered,
    searched,
)
from tillerman.guide.reply_checks import CLAIMS, is_grounded, refuse_claim
from tillerman.guide.targets import MOST_OFFERED
from tillerman.guide.wording import (
    FILE_NAME,
    changes_in,
    cue,
    is_question,
    is_talk,
    shared,
    wants_no_change,
    words_of,
)
from tillerman.tools.files.tables import rows_in, totals

NOT_FROM_FILES = "(This is not from your files.)"
NOT_FOUND = "I found nothing about that in the folder."
LONGEST_TABLE = 3000
UNSURE = "I am not sure."
LONGEST_ANSWER = 200
"""In tokens, since such a model can go on repeating a word."""
CALCULATOR = ToolSpec(
    "calculator",
    "Calculate an arithmetic expression.",
    object_schema({"expression": "Numbers and operators"}),
)
_NUMBER = cue(r"\d[\d.,]*|(?:two|three|four|five|six|seven|eight|nine|ten|twelve|half|dozen)\b")
_BARE_SUM = re.compile(
    r"(?:what(?: is|.?s) |calculate )?"
    r"((?:[-\d.,+*/x×÷^%$€£() ]|of\b|times|plus|minus|divided by)+?)[?=. ]*",
    re.IGNORECASE,
)
_OPERATION = cue(r"root|squared?\b|cubed?\b|factorial|percent|half\b|double")
_OUT_OF_REACH = re.compile(
    r"\W*(?:please |pls |(?:can|could|would|will) you )*(?:ring|phone|call|e-?mail|send|print"
    r"|fax|post|book|order|buy|pay|upload|text) "
    r"(?:the|my|our|an?|it|this|that|them|\S+\.\w+|(?-i:[A-Z][a-z]+ [A-Z][a-z]+))\b",
    re.IGNORECASE,
)
_LISTS = re.compile(
    r".{0,20}\b(?:(?:list|show|what|which) (?:\w+ ){0,3}files(?: (?:are|do|have|in|here|there)\b"
    r"(?!.*\b(?:about|mention|contain)).*)?|what(?:.s| is) in (?:\w+ ){1,2}folder)\W*",
    re.IGNORECASE,
)
_LISTED_NUMBER = re.compile(r"^.+: \D?[\d.,]+$", re.MULTILINE)
_GIVES_UP = cue(
    r"sorry|unable|cannot|can't|(?:not|n't) (?:\w+ )?(?:mention|provid|includ|specif|contain)"
)
_YES_OR_NO = re.compile(r"(?:has|have|is|are|was|did|does) .*\?", re.IGNORECASE)
_OWNER = re.compile(r"(?<=\w )([A-Z][a-z]+)['’]s\b")
_SAME = cue(r"(?:its?|that|there|now)\b")
_ENGLISH = cue(r"(?:the|what|which|who|how|when|where|is|are)\b")


async def answer(errand: Errand) -> str:
    text, listing = errand.text, errand.listing
    if _OUT_OF_REACH.match(text):
        return "I cannot do that. I can answer questions, and read and change a folder's files."
    if _LISTS.fullmatch(text) and errand.turn.tree.workspace:
        listed = errand.output("list_files", path=listing.destination(text) or ".")
        return "\n".join(f"- {literal(each)}" for each in listed.split("\n"))
    named, last = listing.named(text), errand.progress.file
    if errand.progress.said and last in listing.files and not listing.mentioned(text) - {last}:
        named = named or [last] * bool(_SAME.search(text) or wants_a_figure(text))
    if not named and (result := await _calculated(errand)):
        return result
    is_short = listing.files and len(text) < 200 and not is_talk(text)
    if is_short and not named and (missing := listing.unknown(text)):
        return f"There is no file {missing[0]} in this folder."
    if named:
        paths, found = named[:MOST_PASSAGES], list[Source]()
    elif found := remembered(errand):
        paths = []
    else:
        found = searched(errand)
        paths = [each.path for each in found] or (
            fitting
            if len(fitting := listing.described(text, 0.5)) == 1 and is_question(text)
            else []
        )
    if figures := _figures(errand, [*named, *listing.described(text, 0.5)], found):
        return figures
    if paths and not found:
        found = [
            Source(text=best_part(errand.output("read_file", path=p), text), path=p) for p in paths
        ]
    if not found:
        _ask_for_table(errand)
        refuse_claim(errand, reply := await errand.answer())
        is_own = is_short and is_question(text) and not CLAIMS.search(reply)
        return reply + f"\n\n{NOT_FROM_FILES}" * bool(is_own)
    errand.progress.file = found[0].path or errand.progress.file
    context = "\n\n".join(focused(each, text).strip() for each in found)
    held = words_of(" ".join(f"{each.path} {each.text}" for each in found))
    if any(words_of(name) - held for name in _OWNER.findall(text)):
        return NOT_FOUND
    if is_table(found[0].path):
        cited = f" [{found[0].label}]" * bool(found[0].label)
        if named_rows := _flagged(errand, found[0].path):
            return named_rows
        if _YES_OR_NO.fullmatch(text) and (rows := focused(found[0], text)) != found[0].text:
            cells = (map(literal, each.split(": ", 1)) for each in rows.split("\n") if each)
            rows = ", ".join(map(": ".join, cells))
            return f"{found[0].path} says: {rows}.{cited}"
    question = FILE_NAME.sub("the context", text)
    reply = await errand.answer(
        f"Context:\n{context}\n\nQuestion: {question}\nAnswer briefly, from the context.",
        LONGEST_ANSWER,
    )
    refuse_claim(errand, reply, context)
    is_echo = words_of(reply) == words_of(text)
    gives_up = is_echo or (_GIVES_UP.search(reply) and not _GIVES_UP.search(context))
    if gives_up or (_ENGLISH.search(text) and not is_grounded(reply, context, text)):
        if "values of formulas" in found[0].text:
            advice = "Open it in a spreadsheet program, save it, and ask again."
            return f"{UNSURE} The values of {found[0].path}'s formulas were not saved. {advice}"
        _ask_for_table(errand)
        where, nearest = found[0].path or "My memory", nearest_lines(found[0].text, text)
        if not (named or shared(words_of(text), words_of(f"{where} {nearest}"))):
            return NOT_FOUND
        reply = f"{UNSURE} {where} says:\n\n{nearest}"
    used = max(found, key=lambda each: len(shared(words_of(reply), words_of(each.text))))
    is_used = shared(words_of(reply), words_of(used.text)) or not _ENGLISH.search(text)
    return reply + f" [{used.label}]" * bool(used.label and is_used)


def about_attachment(errand: Errand) -> str:
    """A figure of the latest attached table, or why it cannot be changed. Else nothing. Blocks."""
    text, messages = errand.text, spoken(errand.request.messages)
    recent = messages[-1:] if errand.turn.tree.workspace else messages
    tables = [p for m in recent for p in m.parts if isinstance(p, Document) and is_table(p.name)]
    if not tables or is_talk(text):
        return ""
    known = words_of(f"rows table {tables[-1].name} {tables[-1].text[:20_000]}")
    if tables[-1] not in messages[-1].parts and not shared(words_of(text), known):
        return ""
    if not wants_a_figure(text):
        is_change = {"edit", "append", "delete"} & {*changes_in(text)} and not wants_no_change(text)
        return "I cannot change an attachment. Choose its folder, and ask again." * bool(is_change)
    if not tables[-1].name.lower().endswith((".csv", ".tsv")):  # Its text is only the display.
        return "I cannot add up an attached workbook. Choose its folder, and ask again."
    figures = totals(rows_in(tables[-1].text))
    return figure_for(figures, tables[-1].text, text) if figures else ""


def _figures(errand: Errand, paths: list[str], found: list[Source]) -> str:
    """What the question asks of a table, worked out by the tool and not by the model."""
    lists = (each for each in found if len(_LISTED_NUMBER.findall(each.text)) > 2)
    titles = {each.path: f"{each.path} {each.text.splitlines()[0]}" for each in lists}
    listed = [p for p, title in titles.items() if shared(words_of(errand.text), words_of(title))]
    tables = [each for each in (*paths, *(each.path for each in found)) if is_table(each)]
    tables = tables or errand.listing.named(errand.text) or listed
    if not (tables and wants_a_figure(errand.text)):
        return ""
    figures, _, table = errand.output("read_file", path=tables[0], totals=True).partition("\n\n")
    table = table.partition("\n")[2]
    return figure_for(figures, table, errand.text) if figures.startswith(HEADING) else ""


def _flagged(errand: Errand, path: str) -> str:
    """The answer to such as "Who has not paid?", if the whole table fits in one reading."""
    if not re.match(r"\W*(?:who|which)\b", errand.text, re.IGNORECASE):
        return ""
    content = errand.output("read_file", path=path)
    return rows_with_flag(rows_in(content), errand.text) if len(content) < LONGEST_TABLE else ""


def _ask_for_table(errand: Errand) -> None:
    """Ask which table a question about the user's own figures means, if it has named none."""
    text, tables = errand.text, list(filter(is_table, errand.listing.files))
    if tables and wants_a_figure(text) and OURS.search(text) and not errand.listing.named(text):
        errand.ask_user(f"Which table is that in? There are {', '.join(tables[:MOST_OFFERED])}.")


async def _calculated(errand: Errand) -> str:
    numbers = _NUMBER.findall(errand.text)
    is_sum = len(numbers) > 1 or (numbers and _OPERATION.search(errand.text))
    if not (is_sum and errand.can("calculator")) or errand.listing.described(errand.text, 1):
        return ""
    if bare := _BARE_SUM.fullmatch(errand.text):
        expression = bare[1]
    else:
        calls = await errand.fill(errand.text, [CALCULATOR])
        expression = calls[0].get("expression", "") if calls else ""
    if not re.search(r"[\d)%] *(?:[-+*/x×÷^]|[a-z ]+\d)|\w\(", expression):
        return ""
    result = errand.result("calculator", expression=expression).results[0]
    shown = expression.replace("**", "^").replace("*", "×")
    return "" if result.is_error else f"{shown} = {result.content}"
