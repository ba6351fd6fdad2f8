"""The actions that change nothing: sums, and answers from the folder."""

from collections.abc import Sequence

from tillerman.core.messages import Request, Source
from tillerman.host.small_model import finding, grammars
from tillerman.host.small_model.asking import Model
from tillerman.host.small_model.errand import Errand, quoted
from tillerman.host.small_model.finding import words_in

TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
MOST_FILES = 2
LONGEST_DOCUMENT = 2400


async def calculate(errand: Errand, model: Model) -> str:
    """Return the sum with its result, or "" if the model wrote none from the user's numbers."""
    expression = await model.fill(errand.dialogue, "expression", grammars.ANY_LINE)
    if "calculator" not in errand.offered or not _numbers(expression) & _numbers(
        errand.users_words
    ):
        return ""
    [result] = errand.attempt("calculator", expression=expression).results
    if result.is_error or result.content == expression:
        return ""
    return f"{quoted(expression)} = {result.content}"


async def look_up(errand: Errand, model: Model, files: Sequence[str]) -> str:
    """Return an answer from the likeliest files with its citation, or "" if they give none."""
    passages = finding.passages_for(errand)
    scores = finding.ranked(errand.message.text, files, model.known["last_file"], passages)
    for path in list(scores)[:MOST_FILES]:
        own = [each for each in passages if each.path == path]
        text = _document(errand, path, own)
        # Without this start, the model often refuses to answer.
        start = f"According to {quoted(path)},"
        request = Request(errand.dialogue)
        answer = await model.write(request, start, documents=[{"title": path, "text": text}])
        if _is_grounded(answer.text, f"{path} {text}", errand.users_words):
            model.known["file"] = path
            said = set(words_in(answer.text))
            own.sort(key=lambda each: -len(said.intersection(words_in(each.text))))
            # The model imitates the labels of earlier answers, and those would cite other files.
            unlabelled = answer.text.partition(" [S")[0]
            return start + unlabelled + "".join(f" [{each.label}]" for each in own[:1])
    return ""


def _document(errand: Errand, path: str, passages: Sequence[Source]) -> str:
    """What the model is shown of a file: its passages or its start, and a table's totals."""
    found = "\n".join(each.text for each in passages)[:LONGEST_DOCUMENT]
    if not path.lower().endswith(TABLES):
        return found or errand.output("read_file", path=path)[:LONGEST_DOCUMENT]
    table = errand.output("read_file", path=path, totals=True)
    if len(table) <= LONGEST_DOCUMENT:
        return table
    whole_lines = table[:LONGEST_DOCUMENT].rpartition("\n")[0]
    return f"{whole_lines}\n{found}"


def _is_grounded(answer: str, document: str, asked: str) -> bool:
    """True if the answer takes a word from the document, and makes up no number and no name."""
    new = set(words_in(answer)) - set(words_in(asked))
    made_up = new - set(words_in(document))
    sentences = answer.replace("\n", ". ").split(". ")
    names = [word for each in sentences for word in each.split()[1:] if word.istitle()]
    facts = _numbers(answer).union(words_in(" ".join(names)))
    return made_up != new and not facts & made_up


def _numbers(text: str) -> set[str]:
    return {word for word in words_in(text) if word.isdigit()}
