"""The errands that change nothing: sums, look-ups, and talk."""

import re
from collections.abc import Sequence

from tillerman.guide.errand import Errand
from tillerman.guide.wording import FILE_NAME, best_of, cue, shared, wants_no_change, words_of
from tillerman.index.passages import passages_of
from tillerman.markdown import literal
from tillerman.messages import Source, ToolSpec
from tillerman.schemas import object_schema
from tillerman.tools.tables import HEADING, TABLES, rows_in

MOST_PASSAGES = 2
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
_OURS = cue(r"(?:my|our|we|us|files?|notes|folder|mein\w*|unser\w*|mon|ma|notre|mi|nuestr\w+)\b")
_FIGURES = {
    "Average": cue(r"av[ae]rage|mean\b|durchschnitt|moyen|promedio", "平均"),
    "Highest": cue(
        r"biggest|largest|highest|most\b|maximum|best\b|longest|busiest|top\b", "最[大高多]"
    ),
    "Lowest": cue(r"smallest|lowest|least\b|fewest|cheapest|minimum|shortest", "最[小低少]"),
    "Total": cue(
        r"total|sum\b|add\b.*\b(?:up|together)|(?:al)?together|in all\b|all in\b|overall|combined"
        r"|summe|gesamt|insgesamt|somme|suma|comes? to\b|tot up|tally"
        r"|how much (?:did|have|has) (?:i|we)\b",
        "总|合计|一共",
    ),
    "Number": cue(r"how many|count\b|number of|wie viele|combien de|cuánt[oa]s", "多少|几"),
}
_OUT_OF_REACH = re.compile(
    r"\W*(?:please |pls |(?:can|could|would|will) you )*(?:ring|phone|call|e-?mail|send|print"
    r"|fax|post|book|order|buy|pay|upload|text) (?:the|my|our|an?|it|this|that|them|\S+\.\w+)\b",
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
_ENGLISH = cue(r"(?:the|what|which|who|how|when|where|is|are)\b")
_DENIES = cue(r"not\b|no\b|un(?:paid|done)|without|outstanding", r"n['’]t\b")


def wants_a_figure(text: str) -> bool:
    return any(each.search(text) for each in _FIGURES.values())


async def answer(errand: Errand) -> str:
    text, listing = errand.text, errand.listing
    if _OUT_OF_REACH.match(text):
        return "I cannot do that. I can answer questions, and read and change a folder's files."
    if _LISTS.fullmatch(text) and errand.turn.tree.workspace:
        listed = errand.output("list_files", path=listing.destination(text) or ".")
        return "\n".join(f"- {literal(each)}" for each in listed.split("\n"))
    named = listing.named(text)
    if not named and (result := await _calculated(errand)):
        return result
    is_short = listing.files and len(text) < 200 and not _is_talk(text)
    if is_short and not named and (missing := listing.unknown(text)):
        return f"There is no file {missing[0]} in this folder."
    if named:
        paths, found = named[:MOST_PASSAGES], list[Source]()
    elif found := _remembered(errand):
        paths = []
    else:
        found = _passages(errand)
        paths = [each.path for each in found] or (
            fitting
            if len(fitting := listing.described(text, 0.5)) == 1 and _is_question(text)
            else []
        )
    if figures := _figures(errand, [*named, *listing.described(text, 0.5)], found):
        return figures
    if paths and not found:
        found = [
            Source(text=_part(errand.output("read_file", path=p), text), path=p) for p in paths
        ]
    if not found:
        return await errand.answer()
    errand.progress.file = found[0].path or errand.progress.file
    context = "\n\n".join(_focused(each, text).strip() for each in found)
    question = FILE_NAME.sub("the context", text)
    reply = await errand.answer(
        f"Context:\n{context}\n\nQuestion: {question}\nAnswer briefly, from the context.",
        LONGEST_ANSWER,
    )
    if _GIVES_UP.search(reply) and not _GIVES_UP.search(context):
        where, nearest = found[0].path or "My memory", _nearest(found[0].text, text)
        reply = f"I am not sure. {where} says:\n\n{nearest}"
    used = max(found, key=lambda each: len(shared(words_of(reply), words_of(each.text))))
    is_used = shared(words_of(reply), words_of(used.text)) or not _ENGLISH.search(text)
    return reply + f" [{used.label}]" * bool(used.label and is_used)


def _figures(errand: Errand, paths: list[str], found: list[Source]) -> str:
    """What the question asks of a table, worked out by the tool and not by the model."""
    listed = [each.path for each in found if len(_LISTED_NUMBER.findall(each.text)) > 2]
    tables = [each for each in (*paths, *(each.path for each in found)) if _is_table(each)]
    tables = tables or errand.listing.named(errand.text) or listed
    if not (tables and wants_a_figure(errand.text)):
        return ""
    figures, _, table = errand.output("read_file", path=tables[0], totals=True).partition("\n\n")
    fitting = _fitting(figures, table, errand.text) if figures.startswith(HEADING) else ()
    return "  \n".join(f"{each}." for each in fitting)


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


def _passages(errand: Errand) -> list[Source]:
    """The best passages, if they have enough to do with the question."""
    text = errand.text
    if not (errand.listing.files and errand.can("search_documents")) or _is_talk(text):
        return []
    if not (asked := words_of(text)):
        return []
    asked |= {f"un{word}" for word in asked} if _DENIES.search(text) else set()
    result = errand.result("search_documents", query=text[:2000])
    scores = {s: len(shared(asked, words_of(f"{s.path} {s.text}"))) for s in result.sources}
    best = max(scores.values(), default=0)
    if "by words only" not in result.results[0].content and _is_question(text) and best < 2:
        return list(result.sources[:1])  # Found by meaning, perhaps in another language.
    if best >= min(2 if len(asked) < 7 or _OURS.search(text) else 3, len(asked)) or (
        best * (5 if _OURS.search(text) else 2) >= len(asked)
    ):
        return [each for each, score in scores.items() if score == best][:MOST_PASSAGES]
    return []


def _remembered(errand: Errand) -> list[Source]:
    """The memories that share a word with a question about the user."""
    asked, found = words_of(errand.text), []
    for name, fact in errand.turn.facts.items() if _OURS.search(errand.text) else ():
        text = "My " + re.sub(r'[{}"_]', " ", fact.partition(": ")[2]).replace(" : ", " is ")
        if name.startswith("memory ") and shared(asked, words_of(text)):
            found.append(Source(text=" ".join(text.split())))
    return found[:MOST_PASSAGES] if _is_question(errand.text) else []


def _is_question(text: str) -> bool:
    return ("?" in text or "？" in text or wants_no_change(text)) and "are you" not in text


def _is_talk(text: str) -> bool:
    """Whether the message brings its own subject, as "Translate this: …" does."""
    asks = r"\b(?:translat|rewrit|rephras|reword|this sentence|following|write (?:me )?an?\b)"
    return bool(re.search(asks, text, re.IGNORECASE))


def _is_table(path: str) -> bool:
    return path.lower().endswith(TABLES)


def _part(content: str, question: str) -> str:
    """The passages of a file that fit the question best, or else its first ones."""
    asked, found = words_of(question), [each.whole for each in passages_of(content)]
    best = sorted(found, key=lambda each: -len(shared(asked, words_of(each))))[:MOST_PASSAGES]
    return "\n".join(each for each in found if each in best)


def _focused(passage: Source, question: str) -> str:
    """The rows, the sentence or the section that the question is about. Else the whole passage."""
    asked = words_of(FILE_NAME.sub(" ", question))
    if _is_table(passage.path) and (rows := rows_in(passage.text)):
        scores = [len(shared(asked, words_of(" ".join(row)))) for row in rows[1:]]
        best = [rows[at + 1] for at in best_of(dict(enumerate(scores))) if scores[at]]
        pairs = ([f"{k}: {v}" for k, v in zip(rows[0], row, strict=False)] for row in best)
        return "\n\n".join(map("\n".join, pairs)) if 0 < len(best) < 4 else passage.text
    sentences = re.split(r"(?<=[a-z0-9][.!?])\s+(?=[A-Z])", passage.text)
    scores = [len(shared(asked, words_of(each))) for each in sentences]
    if len(sentences) > 3 and max(scores) > 1 and scores.count(max(scores)) == 1:
        return " ".join(sentences[scores.index(max(scores))].split())
    return _section(passage.text, question)


def _section(passage: str, question: str) -> str:
    """The one section whose heading the question names, or else the whole passage."""
    asked, parts = words_of(question), re.split(r"\n(?=\[.+\]\n|#{2,} )", f"\n{passage}")[1:]
    named = [each for each in parts if shared(words_of(each.partition("\n")[0]), asked)]
    return named[0] if len(named) == 1 else passage


def _nearest(passage: str, question: str) -> str:
    asked, rows = words_of(question), [each for each in passage.split("\n") if each.strip()]
    near = [each for each in rows if shared(asked, words_of(each))] or rows
    return "  \n".join(f"> {each}" for each in near[:4])


def _fitting(figures: str, table: str, question: str) -> Sequence[str]:
    """The figures that answer the question. None do if it is about one row."""
    kind = next(name for name, pattern in _FIGURES.items() if pattern.search(question))
    asked, every = words_of(FILE_NAME.sub(" ", question)), figures.split("\n")[1:]
    parsed = [
        m for m in map(re.compile(r"(\w+) (.*?)(?: where (.*) is (.*))?: ").match, every) if m
    ]
    asked |= {"no", "false"} if _DENIES.search(question) else {"yes", "true"}

    def is_asked(words: str) -> bool:
        own = words_of(words) or {words.lower()}
        return shared(own, asked) == own

    def is_group(m: re.Match[str]) -> bool:
        is_flag = m[4].lower() in ("yes", "no", "true", "false")
        return is_asked(m[4]) and (not is_flag or bool(shared(words_of(m[3]), asked)))

    chosen = [m for m in parsed if m[4] and is_group(m)] or [m for m in parsed if not m[4]]
    names = {re.split(r"[,;:\t|]", row.strip("|- "))[0] for row in table.split("\n")[1:]}
    is_about_a_row = any(words_of(name) and is_asked(name) for name in names)
    if is_about_a_row and not chosen[0][4] and kind in ("Number", "Total"):
        return []
    if kind == "Number":
        counted = words_of(" ".join(_FIGURES[kind].split(question)[1].split()[:2]))
        counted |= words_of("quantity qty count stock number")
        if any(m[1] == "Total" and shared(words_of(m[2]), counted) for m in chosen):
            kind = "Total"
    chosen = [m for m in chosen if m[1] == kind]
    return [m.string for m in [m for m in chosen if shared(words_of(m[2]), asked)] or chosen]
