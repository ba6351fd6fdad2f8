"""Which of a table's worked-out figures a question asks for."""

import re

from tillerman.core.markdown import literal
from tillerman.guide.wording import FILE_NAME, cue, shared, words_of

CANNOT_FILTER = "With this model I cannot pick out those rows. Over all rows:"
CANNOT_COMBINE = "With this model I cannot combine two conditions. Each alone:"
SUM_ROW = re.compile(r"(?:grand |sub)?totals?\b|sum(?:me)?\b|gesamt|合计", re.IGNORECASE)
_PLAIN_REMARK = re.compile(r"\[(?:Text or dates|Outside the table|Sheet “[^”]*”\]$)")
_FIGURES = {
    "Average": cue(r"av[ae]rage|mean\b|durchschnitt|moyen|promedio", "平均"),
    "Highest": cue(
        r"biggest|largest|highest|most\b(?! recent)|maximum|best\b|longest|busiest|top\b"
        r"|oldest|dearest|heaviest|tallest|priciest",
        "最[大高多]",
    ),
    "Lowest": cue(
        r"smallest|lowest|least\b|fewest|cheapest|minimum|shortest|youngest|lightest", "最[小低少]"
    ),
    "Total": cue(
        r"total|sum\b|add\b.*\b(?:up|together)|(?:al)?together|in all\b|all in\b|overall|combined"
        r"|summe|gesamt|insgesamt|somme|suma|comes? to\b|tot up|tally"
        r"|how much (?:did|have|has) (?:i|we)\b",
        "总|合计|一共",
    ),
    "Number": cue(r"how many|count\b|number of|wie viele|combien de|cuánt[oa]s", "多少|几"),
}
DENIES = cue(r"not\b|no\b|un(?:paid|done)|without|outstanding", r"n['’]t\b")
_LEAVES_OUT = cue(
    r"without|except|exclud|apart from|other than|besides|not (?:counting|including)|leav\w+ out"
)
_COMPARES = cue(
    r"(?:over|under|above|below|(?:more|less|fewer) than|at (?:least|most)|between) \D?\d"
    r"|(?:before|after|since|until) (?:the )?(?:\d|(?-i:[A-Z]))|(?:last|this) (?:week|month)"
)
_MONTH = cue(
    r"(?:(?:jan|febr)uary|march|april|(?-i:May)|june|july|august|(?:septem|octo|novem|decem)ber)\b"
)


def wants_a_figure(text: str) -> bool:
    return any(each.search(text) for each in _FIGURES.values())


def figure_for(figures: str, table: str, question: str) -> str:
    """The figures that answer the question. Empty if it is about one row."""
    lines = figures.split("\n")[1:]
    remarks = [each for each in lines if each.startswith("[") and not _PLAIN_REMARK.match(each)]
    is_one_reading = sum(each.startswith("Number of rows:") for each in lines) == 1
    if not is_one_reading or re.search("two readings|no single total", figures, re.IGNORECASE):
        return "  \n".join(map(literal, lines))
    kind = next(name for name, pattern in _FIGURES.items() if pattern.search(question))
    asked, every = words_of(FILE_NAME.sub(" ", question)), figures.split("\n")[1:]
    parsed = [
        m for m in map(re.compile(r"(\w+) (.*?)(?: where (.*) is (.*))?: ").match, every) if m
    ]
    asked |= words_of("age") if re.search(r"oldest|youngest", question) else set()
    asked |= {"no", "false"} if DENIES.search(question) else {"yes", "true"}

    def is_asked(words: str) -> bool:
        own = words_of(words) or {words.lower()}
        return shared(own, asked) == own

    def is_group(m: re.Match[str]) -> bool:
        is_flag = m[4].lower() in ("yes", "no", "true", "false")
        return is_asked(m[4]) and (not is_flag or bool(shared(words_of(m[3]), asked)))

    groups = [m for m in parsed if m[4] and is_group(m)]
    is_met = _is_met(question, " ".join(m[4] for m in groups))
    chosen = groups * is_met or [m for m in parsed if not m[4]]
    names = {re.split(r"[,;:\t|]", row.strip("|- "))[0] for row in table.split("\n")[1:]}
    names = {name for name in names if not SUM_ROW.match(name.strip())}
    is_about_a_row = any(words_of(name) and is_asked(name) for name in names)
    if is_about_a_row and is_met and not chosen[0][4] and kind in ("Number", "Total"):
        return ""
    if kind == "Number":
        counted = words_of(" ".join(_FIGURES[kind].split(question)[1].split()[:2]))
        if not groups and is_met:  # "How many teams?" is answered by the rows of each.
            chosen = [m for m in parsed if m[4] and shared(words_of(m[3]), counted)] or chosen
            chosen = [m for m in chosen if m[1] == "Number"] if chosen[0][4] else chosen
        counted |= words_of("quantity qty count stock number")
        if any(m[1] == "Total" and shared(words_of(m[2]), counted) for m in chosen):
            kind = "Total"
    chosen = [m for m in chosen if m[1] == kind]
    chosen = [m for m in chosen if shared(words_of(m[2]), asked)] or chosen
    caveats = [CANNOT_FILTER] * (not is_met) + [CANNOT_COMBINE] * (len({m[3] for m in chosen}) > 1)
    answers = [f"{m.string}." for m in chosen]
    answers += [literal(each[1:-1]) for each in remarks if answers]
    return "  \n".join(caveats + answers)


def rows_with_flag(rows: list[list[str]], question: str) -> str:
    """The first cells of the rows with yes, or with no, in the one column that is asked about."""
    asked = words_of(FILE_NAME.sub(" ", question))
    body = [row for row in rows[1:] if len(row) == len(rows[0])]
    asked |= {word.removeprefix("un") for word in asked}
    for at, name in enumerate(rows[0] if body else ()):
        if shared(words_of(name), asked) and all(r[at].lower() in ("yes", "no") for r in body):
            flag = "no" if DENIES.search(question) else "yes"
            names = ", ".join(literal(row[0]) for row in body if row[at].lower() == flag)
            return f"The rows where {literal(name)} is {flag}: {names or 'none'}."
    return ""


def _is_met(question: str, groups: str) -> bool:
    """Whether the question has no condition on the rows, other than these values of a column."""
    bare, is_flag = FILE_NAME.sub(" ", question), re.search(r"\b(?:no|false)\b", groups, re.I)
    months = (each[:3].lower() for each in _MONTH.findall(bare))
    is_left_out = (_LEAVES_OUT.search(bare) or (groups and DENIES.search(bare))) and not is_flag
    return not (is_left_out or _COMPARES.search(bare)) and all(m in groups.lower() for m in months)
