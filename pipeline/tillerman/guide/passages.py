"""The passages of the folder, or the memories, that a question is about."""

import re

from tillerman.core.messages import Source
from tillerman.guide.errand import Errand
from tillerman.guide.figures import DENIES
from tillerman.guide.wording import (
    FILE_NAME,
    best_of,
    cue,
    is_question,
    is_talk,
    shared,
    words_of,
)
from tillerman.tools.files.tables import TABLES, rows_in
from tillerman.tools.index.passages import passages_of

MOST_PASSAGES = 2
OURS = cue(r"(?:my|our|we|us|files?|notes|folder|mein\w*|unser\w*|mon|ma|notre|mi|nuestr\w+)\b")


def searched(errand: Errand) -> list[Source]:
    """The best passages, if they have enough to do with the question."""
    text = errand.text
    if not (errand.listing.files and errand.can("search_documents")) or is_talk(text):
        return []
    if not (asked := words_of(text)):
        return []
    denied = {f"un{word}" for word in asked if DENIES.search(text)}
    result = errand.result("search_documents", query=text[:2000])
    held = {each: words_of(f"{each.path} {each.text}") for each in result.sources}
    scores = {s: len(shared(asked, own)) + 2 * len(shared(denied, own)) for s, own in held.items()}
    best = max(scores.values(), default=0)
    if "by words only" not in result.results[0].content and is_question(text) and best < 2:
        return list(result.sources[:1])  # Found by meaning, perhaps in another language.
    if best >= min(2 if len(asked) < 7 or OURS.search(text) else 3, len(asked)) or (
        best * (5 if OURS.search(text) else 2) >= len(asked)
    ):
        return [each for each, score in scores.items() if score == best][:MOST_PASSAGES]
    return []


def remembered(errand: Errand) -> list[Source]:
    """The memories that share a word with a question about the user."""
    asked, found = words_of(errand.text), []
    for name, fact in errand.turn.facts.items() if OURS.search(errand.text) else ():
        text = "My " + re.sub(r'[{}"_]', " ", fact.partition(": ")[2]).replace(" : ", " is ")
        if name.startswith("memory ") and shared(asked, words_of(text)):
            found.append(Source(text=" ".join(text.split())))
    return found[:MOST_PASSAGES] if is_question(errand.text) else []


def is_table(path: str) -> bool:
    return path.lower().endswith(TABLES)


def best_part(content: str, question: str) -> str:
    """The passages of a file that fit the question best, or else its first ones."""
    asked, found = words_of(question), [each.whole for each in passages_of(content)]
    best = sorted(found, key=lambda each: -len(shared(asked, words_of(each))))[:MOST_PASSAGES]
    return "\n".join(each for each in found if each in best)


def focused(passage: Source, question: str) -> str:
    """The rows, the sentence or the section that the question is about. Else the whole passage."""
    asked = words_of(FILE_NAME.sub(" ", question))
    if is_table(passage.path) and (rows := rows_in(passage.text)):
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


def nearest_lines(passage: str, question: str) -> str:
    asked, rows = words_of(question), [each for each in passage.split("\n") if each.strip()]
    near = [each for each in rows if shared(asked, words_of(each))] or rows
    cells = (each.strip("| ").replace(" | ", ", ") if each[0] == "|" else each for each in near[:4])
    return "  \n".join(f"> {each}" for each in [*cells, *["…"] * (len(near) > 4)])
