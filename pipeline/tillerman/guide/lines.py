"""Which line of a text an edit means, and what it becomes. Only the user's words go into it."""

import re
from difflib import SequenceMatcher, get_close_matches

from tillerman.guide.fields import cells_of
from tillerman.guide.wording import FILE_NAME, best_of, quoted_in, shared, words_of

LONGEST_QUOTED = 60
_REMOVING = "remove delete take cross strike get rid off line row entry item"
_VALUE = re.compile(
    r"(?P<mail>[\w.+-]+@[\w-]+(?:\.[\w-]+)+)|(?P<date>\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}"
    r"|\d\d? (?:Jan|Febr)uary|\d\d? (?:March|April|May|June|July|August|[A-Z][a-z]{3,5}ber)\b)"
    r"|(?P<time>\d\d?:\d\d)|(?P<phone>\+?\d{3,5}[ -]\d{3,}(?:[ -]\d{2,})*)"
    r"|(?P<number>(?<![A-Za-z\d])\d+(?:\.\d+)?)"
    r"|(?P<day>\b(?:[Mm]on|[Tt]ues|[Ww]ednes|[Tt]hurs|[Ff]ri|[Ss]atur|[Ss]un)day\b)"
)
_TOKEN = re.compile(r"[\w@+-]+(?:[.:][\w@+-]+)*|.")
_PLACE = r"(?: (?:in|on|im|dans|en|please|pls|bitte|everywhere|instead)\b.*|[,;!?].*|\.(?: .*)?)?$"
_OLD_THEN_NEW = re.compile(
    rf"(?P<before>.+) (?:to|with|for|into|by|durch|zu|auf|par|en|por|a|should (?:be|say|read))"
    rf" (?P<new>.+?){_PLACE}",
    re.IGNORECASE,
)
_IS_LOOSE = re.compile(r"(?i)^(?!.*(?:chang|replac|swap|switch|correct|fix|should|set )).* the ")
"""English in which "to" or "for" may join any two things."""
_NEW_THEN_OLD = re.compile(r",? (?:instead of|rather than|in place of|not|statt|au lieu de) ", re.I)
_LEADS_UP = re.compile(
    r"\b(?:says?|be|is|was|are|to|for|use|on|at|as|it|read|put|write|want|_)\b|[,:-] "
)
_NAMES_A_HEADING = re.compile(r"head(?:ing|er|line)|title|spel|typo|replac|from .* to", re.I)
_ENDS = r"\b(?:open|start|begin|from)", r"\b(?:clos|shut|end|finish|until|till)"
_KEYED = re.compile(r"""(\W*[\w -]+["']? ?[:=] *["']?)(.*?)(["']?,?\s*)""")


def lines_meant(lines: list[str], request: str, name: str = "") -> list[int]:
    """The lines that have most of the request's words. A rare word and a heading count too.

    The words of the file's `name` count only if no other does.
    """
    for quoted in quoted_in(request):
        if holding := [at for at, line in enumerate(lines) if _find(quoted, line)]:
            return holding
    bare, heading, scores = FILE_NAME.sub(" ", request), set[str](), {}
    for value in (new := _new_values(request, "\n".join(lines))):
        bare = bare.replace(value[0], " ")
    said = words_of(bare)
    found = [shared(said - words_of(name), words_of(line)) for line in lines]
    found = found if any(found) else [shared(said, words_of(line)) for line in lines]
    counts = {word: sum(word in each for each in found) for word in said}
    kinds = {each.lastgroup for each in new}
    for at, line in enumerate(lines):
        if is_heading := line.startswith(("#", "[")):
            heading = found[at]
        if found[at] or heading:
            score = sum(1 / counts[word] for word in found[at]) + 0.3 * len(heading - found[at])
            fits = bool(kinds & {each.lastgroup for each in _VALUE.finditer(line)})
            scores[at] = score * (0.4 if is_heading else 1) * (1 if fits or not kinds else 0.3)
    return [at for at in best_of(scores) if found[at]]


def with_new_value(line: str, header: str, request: str) -> str | None:
    """The line with its number, time, date or address replaced by the one in the request."""
    if len(new := _new_values(request, line)) != 1:
        return None
    said = {each[0] for each in _VALUE.finditer(FILE_NAME.sub(" ", request))}
    old = [each for each in _VALUE.finditer(line) if each.lastgroup == new[0].lastgroup]
    if len(old) > 1 and "," in header:
        asked, names = words_of(request), header.split(",")
        columns = [at for at, name in enumerate(names) if shared(words_of(name), asked)]
        old = [e for e in old if len(cells_of(line[: e.start()])) - 1 in columns] or old
    if len(old) > 1:
        is_replaced = (
            r"(?:from|not|instead of|change|replace|says|was) \D?{0}\b|\b{0} (?:to|with)\b"
        )
        old = [e for e in old if re.search(is_replaced.format(re.escape(e[0])), request)] or [
            each for each in old if each[0] not in said
        ]
    if len(old) == 2 and new[0].lastgroup == "time":
        opens, closes = (re.search(each, request, re.IGNORECASE) for each in _ENDS)
        old = old[1:] if closes else old[:1] if opens else old
    return line[: old[0].start()] + new[0][0] + line[old[0].end() :] if len(old) == 1 else None


def replacement(text: str, request: str) -> tuple[str, str] | None:
    """The words of the text that the request replaces, as the text spells them, and by what."""
    quoted, bare = quoted_in(request), FILE_NAME.sub("_", request)
    if len(quoted) == 2 and len(known := [each for each in quoted if _find(each, text)]) == 1:
        return _find(known[0], text), quoted[quoted[0] == known[0]]
    if re.search(r"spel|typo", bare, re.IGNORECASE) and (pair := _misspelled(text, bare)):
        return pair
    if len(sides := _NEW_THEN_OLD.split(bare)) == 2:
        words = re.findall(r"[\w@:-]+(?:\.\w+)*", sides[1])[:5]
        olds = (" ".join(words[:count]) for count in range(len(words), 0, -1))
        new = _LEADS_UP.split(sides[0])[-1].strip(" \"'“”")
        if old := next((each for each in olds if words_of(each) and _find(each, text)), ""):
            return (_find(old, text), new) if 0 < len(new.split()) < len(old.split()) + 2 else None
    ends = [m.end() for m in re.finditer(r"\S+", bare)] * (not _IS_LOOSE.search(bare))
    for match in filter(None, (_OLD_THEN_NEW.fullmatch(bare[:end]) for end in ends)):
        before = re.sub(r"(?: (?:in|on|im|dans|en) .*_)$", "", match["before"]).split()
        olds = (" ".join(before[at:]).strip("\"'“”„«»") for at in range(len(before)))
        if old := next((each for each in olds if words_of(each) and _find(each, text)), ""):
            rest = re.match(rf"(.+?){_PLACE}", bare[match.start("new") :], re.IGNORECASE)
            return _find(old, text), rest[1].strip("\"'“”„«» ") if rest else ""
    return None


def confirmed(text: str, request: str, old: str, new: str) -> tuple[str, str] | None:
    """A model's replacement, if both of its sides are the user's words."""
    is_said = old and new and _find(old, request) and _find(new, request) and not _find(new, text)
    return (_find(old, text), _find(new, request)) if is_said and _find(old, text) else None


def has_new_value(request: str, text: str) -> bool:
    return bool(_new_values(request, text))


def with_replacement(line: str, old: str, new: str) -> str:
    """The name in a line such as "name: value" is not replaced."""
    keyed = _KEYED.fullmatch(line)
    if keyed and keyed[2] and old in keyed[1] and not _find(old, keyed[2]):
        return line
    if len(new.split()) == 1 < len(old.split()) and (
        near := get_close_matches(new, old.split(), 1)
    ):
        new = old.replace(near[0], new)  # Only the misspelled word of a quoted phrase.
    return re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", lambda _: new, line, count=1)


def checked(line: str, written: str, request: str) -> str | None:
    """The line as a model has rewritten it, if that changes one place to words of the request."""
    old, new = _TOKEN.findall(line.strip()), _TOKEN.findall(written.strip())
    start = _alike(old, new)
    end = _alike(old[start:][::-1], new[start:][::-1])
    gone, come = ("".join(each[start : len(each) - end]) for each in (old, new))
    is_spelling = _find(gone, request) and SequenceMatcher(None, gone, come).ratio() > 0.7
    loses_name = start == 0 and _KEYED.fullmatch(line) and not _find(gone, request)
    is_asked = _find(gone, request) or (re.search(r"\d", gone) and re.search(r"\d", come))
    is_small = len(gone.split()) < 5 and len(come.split()) < 5 and not loses_name
    if gone and come and is_asked and is_small and (_find(come, request) or is_spelling):
        return line.replace(line.strip(), written.strip())
    return None


def is_accounted_for(line: str, new: str, text: str, request: str) -> bool:
    """Whether a changed line has each new value of the request, and has lost nothing unasked."""
    is_heading = re.fullmatch(r"\[.*\]\s*|#+ .*|.*:\s*", line)
    if is_heading and not (quoted_in(request) or _NAMES_A_HEADING.search(request)):
        return False
    owners = [] if re.search(r"\bname\b", request) else re.findall(r"(\w{3,})['’]s\b", request)
    if any(_find(owner, line) and not _find(owner, new) for owner in owners):
        return False
    known = {each[0] for each in _VALUE.finditer(text)}
    wanted = [each for each in _VALUE.finditer(FILE_NAME.sub(" ", request)) if each[0] not in known]
    kinds = {each.lastgroup for each in _VALUE.finditer(text)}
    is_missed = any(e[0].lower() not in new.lower() for e in wanted if e.lastgroup in kinds)
    lost = [e[0] for e in _VALUE.finditer(line) if e[0] not in new and e[0] not in request]
    return not is_missed and len(lost) <= sum(e[0] not in line for e in _VALUE.finditer(new))


def change_in_words(line: str, new: str) -> str:
    """A line before and after. Of a long one, only the words around the change."""
    sides = [each.split() for each in (line, new)]
    if len(line) > LONGEST_QUOTED:
        start = max(_alike(*sides) - 3, 0)
        end = max(_alike(*(each[start:][::-1] for each in sides)) - 1, 0)
        sides = [each[start : len(each) - end] for each in sides]
    return "“{}” to “{}”".format(*map(" ".join, sides))


def holds_more(line: str, request: str) -> bool:
    """Whether a line lists several things, and the request means only some of them."""
    label, _, rest = line.rpartition(": ")
    said, parts = words_of(request), re.split(r",|;| and ", rest)
    is_meant = [bool(shared(words_of(each), said)) for each in parts if words_of(each)]
    is_its_name = shared(words_of(label), said) or (
        is_meant[:1] == [True] and not label and " and " not in rest
    )
    return any(is_meant) and not all(is_meant) and not is_its_name


def is_another_thing(line: str, request: str, path: str) -> bool:
    """Whether a line has only a word in common with it, as "paper cups" with "paper plates"."""
    said = words_of(FILE_NAME.sub(" ", request)) - words_of(f"{path} {_REMOVING}")
    found = shared(said, own := words_of(line))
    return len(said) >= 2 * len(found) and len(found) < len(own)


def end_of_section(lines: list[str], request: str) -> int | None:
    """The last line under the one heading that the request names, unless that ends the text."""
    headings = [at for at, line in enumerate(lines) if line.startswith("##")]
    named = [at for at in headings if shared(words_of(lines[at]), words_of(request))]
    if len(named) != 1 or named[0] == headings[-1]:
        return None
    following = headings[headings.index(named[0]) + 1]
    return max(at for at in range(named[0], following) if lines[at].strip())


def like_the_last(text: str, added: str) -> str:
    """A new line with the bullet, the number or the commas of the text's last one."""
    last = text.rstrip().rpartition("\n")[2]
    if "," in last and ", " not in last:
        return re.sub(r", +", ",", added)
    if not (mark := re.match(r" *(?:[-*] (?:\[.\] )?|(\d+)\. )", last)) or added.startswith("- "):
        return added
    return (f"{int(mark[1]) + 1}. " if mark[1] else mark[0].replace("[x]", "[ ]")) + added


def _misspelled(text: str, request: str) -> tuple[str, str] | None:
    """A word of the text that is nearly one of the request's, and no other form of it."""
    known = set(re.findall(r"[^\W\d_]{4,}", text))
    for word in re.findall(r"[^\W\d_]{5,}", request):
        for near in () if word in known else get_close_matches(word, known, 1, 0.85):
            if words_of(near) != words_of(word) and near[0] == word[0] and words_of(word):
                return near, word
    return None


def _alike(one: list[str], other: list[str]) -> int:
    pairs = list(zip(one, other, strict=False))
    return next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _new_values(request: str, text: str) -> list[re.Match[str]]:
    known = {each[0] for each in _VALUE.finditer(text)}
    found = [each for each in _VALUE.finditer(FILE_NAME.sub(" ", request)) if each[0] not in known]
    after = [e for e in found if re.search(r"\b(?:to|now|be|auf|à) \D?$", e.string[: e.start()])]
    return after if len(after) == 1 else found


def _find(words: str, text: str) -> str:
    """The words as the text spells them. Empty if it does not have them."""
    found = re.search(rf"(?<![^\W_]){re.escape(words)}(?![^\W_])", text, re.IGNORECASE)
    return found[0] if found else ""
