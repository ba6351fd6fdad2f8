"""What a message asks for, by its words. Those of English are known best, and the commonest of
German, French, Spanish, Italian and Chinese."""

import re
from collections.abc import Callable, Mapping, Set
from typing import Any, Literal, TypeVar

from tillerman.store.index_file import terms

T = TypeVar("T")
Change = Literal["rename", "delete", "move", "create", "append", "edit"]
FILE_NAME = re.compile(
    r"(?<![A-Za-z0-9@./_-])[A-Za-zÀ-ž0-9_][A-Za-zÀ-ž0-9_./-]*\.[A-Za-z][A-Za-z0-9]{1,4}"
    r"(?![A-Za-z0-9@/]|\.\w)"
)
QUOTED = re.compile(r"""["“„«「]\s*([^"“”„«»「」]+?)\s*["”“»」]|(?<!\w)['‘]([^'‘’]+)['’](?!\w)""")


def cue(starts: str, anywhere: str = "") -> re.Pattern[str]:
    """A pattern for words that begin with one of `starts`, and for text without spaces."""
    return re.compile(rf"\b(?:{starts}){'|' * bool(anywhere)}{anywhere}", re.IGNORECASE)


FOLDER = r"(?:(?:sub)?folder|directory|ordner|verzeichnis|dossier|carpeta|cartella)"
_ORDER = r"(?:^\W*|[.,;:!?-] |\b(?:please|pls|you|to|and|so|just|then|now|also|can|mind|kindly) )"
"""What comes before a verb that is an order, and not a noun."""
CHANGES: dict[Change, re.Pattern[str]] = {
    "rename": cue(
        r"renam|(?:its|the|file) ?name(?: (?:of|from)\b.*)? to\b"
        r"|(?:should|must|to) be (?:called|named)|give (?!me\b).* name"
        r"|umbenenn|benenne|renomm|renombr"
        r"|cambia.* nombre|rinomin"
        r"|(?:call|name) (?:it|the file) _",
        "重命名|改名",
    ),
    "delete": re.compile(
        rf"{_ORDER}(?:delet(?:e|ing)|remov(?:e|ing)|erase|trash|discard|get rid|throw|scrap"
        r"|bin|ditch|chuck|(?:take|cross|strike)\b.{1,40}\b(?:off|out))\b"
        r"|\bbe (?:deleted|removed)\b|删"
        r"|\b(?:lösch|entfern|streich|supprim|effac|enlèv|borr[ae]|elimin[ae]r?\b|quita|cancella"
        r"|togli|rimuov)",
        re.IGNORECASE,
    ),
    "move": cue(
        rf"mov(?:e|ing)\b|relocat|shift _|(?:belongs?|live) (?:in|under|with)"
        rf"|(?:put|stick|drop|goes|go|shift|tuck"
        rf"|take|get|bring)\b.*(?:\b(?:in|into|under)\b|{FOLDER})|file (?:it|the|away)\b"
        r"|verschieb|déplac|muev|mover|sposta",
        "移|放到.*文件夹",
    ),
    "create": cue(
        r"creat|(?:make|start|write) _"
        r"|(?:make|start|write|draft|need|want|d like|I have|do me)\b.{0,12}\b(?:a|an|new)\b"
        r"|new\b.{0,12}\b"
        r"(?:file|document|note)|sav(?:e|ing)\b|erstell|speicher|cré[e]|enregistr|crea\b|guard"
        r"|set up\b|fresh\b|(?:file|document)\b.{0,10}(?:named|called)",
        "创建|新建|保存",
    ),
    "append": cue(
        r"add(?:ing)?\b(?! (?:\w+ )?(?:up|together))|append|(?:at|to|for|on) the (?:end|bottom)|jot"
        r"|(?:^|you |please )(?:log|note|record) "
        r"|(?:put|stick|pop|write|tack|goes)\b.* (?:on|onto|to|in|into|under)\b"
        r"|(?:one more|another|new|next) (?:line|entry"
        r"|item|row)|hinzu|füg|ergänz|a[nm]s? ende|ajout|rajout|añad|agreg|aggiung",
        "添加|加到|加上|末尾|追加",
    ),
    "edit": cue(
        r"chang(?:e|ing)\b|set\b|updat(?:e|ing)\b|replac|fix\b|correct\b|swap|switch|turn\b|edit\b"
        r"|make (?:the |it |our |my )?\w+.{0,30} \D?\d|in place of|instead|amend|mark\b|bump"
        r"|raise|lower\b|increase"
        r"|reduce|(?:should|must|(?:ought|needs?|has) to) (?:be|say|read)\b|make (?:it|that) \w"
        r"|(?:like|want)\b.* to be\b|from \S*\d\S* to \D?\d|drop .* to \D?\d"
        r"|(?:wrong|mistyp|miscount).*(?:was|is|be) \D?\d|put \w+ (?:right|back)|mov\w+ .*to \D?\d"
        r"|(?:is|are) now|(?:up|down) to \D?\d|go(?:es|ne|ing)? (?:up|down)"
        r"|änder|ersetz|setze|korrigier|remplac|modifi"
        r"|corrig|cambi|reemplaz|actualiz|sostitu"
        r"|rather than|misspel|typo|tick\b",
        "改|替换|设|->|→",
    ),
}
_ASKS = re.compile(
    r"(?:^|[.!?,:;]\s+|\b(?:and|so|but)\s+)(?:what(?!ever)|whats|which|who|whose|when|where|why|how"
    r"(?! about| \w+[,!])|(?:is|are|was|were|do|does|did|has|have|should)"
    r" (?:there|the|my|our|we|i|it|this|that|any)\b(?!.*\.$)"
    r"|wie|wann|wo|wer|welch\w+|warum|quel\w*|combien|quand|où|qui)\b"
    r"|\bhow (?:many|much)\b|\b(?:tell|remind|show) me\b"
    r"|¿(?!pued|podr)|什么|多少|哪|几",
    re.IGNORECASE,
)
_WANTS_TO_KNOW = re.compile(
    r"\b(?:(?:give|read|get|find) me|to know|look (?:\w+ )?up|dig (?:\w+ )?out|ask(?:s|ed|ing) wh"
    r"|(?:n.t|not) (?:remember|recall)|forgot|out of my head|how (?:often|long|far|soon)"
    r"|(?:need|want)s? (?:the|our|my|their)\b(?!.* (?:to|in|into|\w+ed)\b))"
    rf"|{_ORDER}(?:find|check)\b",
    re.IGNORECASE,
)
_ORDERS = re.compile(
    rf"(?!to ){_ORDER}(?:add|amend|append|bring|bump|change|correct|create|delete|drop|edit"
    r"|file|fix|get rid|increase|jot|log|lower|make|mark|move|note|pop|put|raise|record|reduce"
    r"|remove|rename|replace|save|set|start|stick|swap|switch|take|turn|update|write) ",
    re.IGNORECASE,
)
"""A verb of change as an order, unlike in "He has no change"."""
_FORBIDS = cue(
    r"(?:do ?n[o'’]?t|never|without|not to) (?:\w+ )?(?:delet|remov|chang|edit|mov|renam|touch)"
    r"|nicht\b.*(?:lösch|änder)|lösche\b.*nicht|ne\b.*\bpas\b|no (?:borr|elimin|cambi)",
    "不要|别",
)
_NEXT = re.compile(
    r"(?:[,;.]? (?:and )?(?:then|after that|afterwards),? |[,;.]? (?:and )?also,? |,? and |; | \+ "
    r"|[.?!] (?:and,? |once you.ve [\w ]+, |(?:and )?while you.re (?:there|at it),? )|\? )"
    r"(?=(?:please )?(?:get rid|add|append|change|set|update|replace|rename|move|put|delete|stick"
    r"|remove|create|make|save|write|tell|remind|let me know|what|how|which|when|who|where)\b)",
    re.IGNORECASE,
)
_JOINT = re.compile(r"(?:[.;!]|,? and|, then|,? und|,? et|,? y) ")
_LOOKS_UP = cue(
    r"(?:find|look up|(?:check|see) wh\w+|get the|dig out|work out|add up|count|total)\b"
)
_GIVES_A_VALUE = re.compile(r"\w (?:to (?!the |my |our )\S|\D?\d[\d.:]*\W*(?:$| in | from now))")
_LEADS_IN = re.compile(
    r"\W*(?:\w+ ){0,3}(?:open|look (?:in|at)|go|read|check|take)\b", re.IGNORECASE
)
_COMMON = frozenset(
    terms("""
    a about again all also am an and any are as at be been but by can could did do does file files
    for from get got had has have how i if in into is it its just know let like look many me much
    my need no not now of on one or our out per please pls s say says should so some t tell thanks
    hasn haven isn aren wasn didn doesn don
    that the their them then there these they this to up us ve want was we were what whats when
    where which who will with would you your
    am bitte das dem den der die ein eine für ich im ist mit und von was wie wir zu
    au dans de des du est et la le les pour que quel un une el en es lo los por qué
    """)
)


def changes_in(text: str) -> list[Change]:
    """The changes that the words may ask for, the most telling first."""
    bare = _bare(text)
    return [change for change, pattern in CHANGES.items() if pattern.search(bare)]


def wants_no_change(text: str) -> bool:
    """Whether the message asks something, or forbids a change."""
    bare = _bare(text).strip()
    is_curious = _WANTS_TO_KNOW.search(bare) and not (_ORDERS.search(bare) or "->" in bare)
    return bool(is_curious or _ASKS.search(bare) or _FORBIDS.search(bare))


def clauses_in(text: str) -> list[str]:
    """An edit cut where it goes on to a second value, as in "Set a to 1 and b to 2"."""
    masked = FILE_NAME.sub(_mask, QUOTED.sub(_mask, text))
    for joint in re.finditer(r",? and |, ", masked):
        first, rest = masked[: joint.start()], masked[joint.end() :]
        goes_on = re.match(r"(?:not|so|but|it|that|then|please|instead|from|to)\b", rest)
        if all(map(_GIVES_A_VALUE.search, (first, rest))) and not goes_on:
            return [text[: joint.start()], *clauses_in(f"Set {text[joint.end() :]}")]
    return [text]


def errands_in(text: str, files_in: Callable[[str], Set[str]]) -> list[str]:
    """A message cut where a further errand begins. What goes into a new file stays with it."""
    found, start = [], 0
    masked = QUOTED.sub(_mask, text)
    sure = {each.start(): each for each in _NEXT.finditer(masked)}
    for at, joint in sorted(({e.start(): e for e in _JOINT.finditer(masked)} | sure).items()):
        first, rest = text[start:at], text[joint.end() :]
        changes, is_lookup = changes_in(first), _LOOKS_UP.search(first)
        if at in sure:
            is_content = "create" in changes and "move" not in changes
            is_content &= not (FILE_NAME.search(rest) and "." in first)
            is_question = wants_no_change(first) and not _LEADS_IN.match(first)
            is_new = not is_content and bool(changes or is_lookup or is_question)
            is_new &= not re.search(r"\btake\b.*\bout\b", first, re.IGNORECASE)
        else:
            ours, theirs = files_in(first), files_in(rest)
            has_both = (ours and changes) or is_lookup
            is_new = bool(has_both and theirs - ours and changes_in(rest))
        if is_new and first.strip():
            found.append(first)
            start = joint.end()
    found = [each for each in found if words_of(each) or each is found[0]]  # Not "Tell me".
    return [part for each in (*found, text[start:]) for part in _by_file(each, files_in)]


def _by_file(errand: str, files_in: Callable[[str], Set[str]]) -> list[str]:
    """An edit's clauses as errands of their own, if each is about another file."""
    clauses = clauses_in(errand) if changes_in(errand) == ["edit"] else [errand]
    files = [frozenset(files_in(each)) for each in clauses]
    return clauses if all(files) and len(set(files)) == len(clauses) else [errand]


def quoted_in(text: str) -> list[str]:
    return [each[1] or each[2] for each in QUOTED.finditer(text)]


def words_of(text: str) -> set[str]:
    """The words that say what a text is about, without their endings."""
    return {_stem(word) for word in terms(text) if word not in _COMMON}


def shared(ours: set[str], theirs: set[str]) -> set[str]:
    """Our words that they have too. Long ones need only begin alike."""
    starts = {word[:6] for word in theirs if word.isalpha()}
    return {word for word in ours if word in theirs or (word.isalpha() and word[:6] in starts)}


def best_of(scores: Mapping[T, Any]) -> list[T]:
    """The keys that share the highest score."""
    highest = max(scores.values(), default=None)
    return [key for key, score in scores.items() if score == highest]


def _mask(found: re.Match[str]) -> str:
    return "_" * len(found[0])


def _stem(word: str) -> str:
    if not word.isalpha() or len(word) < 4:
        return word
    return re.sub(r"(?<=\w{3})(?:ies|ing|ed|es|e|y|(?<!s)s)$", "", word)


def _letters(word: str) -> str:
    return word[0].lower() + "".join(sorted(word[1:].lower()))


_VERBS = {_letters(verb): verb for verb in ("change", "rename", "update", "replace", "append")}
"""By their letters, which fast typing swaps."""


def _bare(text: str) -> str:
    """Without quotations, file names and dictated text, whose words ask for nothing."""
    bare = FILE_NAME.sub("_", QUOTED.sub("_", text))
    bare = re.sub(r"\w+", lambda word: _VERBS.get(_letters(word[0]), word[0]), bare)
    first, _, rest = bare.partition(": ")
    is_dictated = any(CHANGES[each].search(first) for each in ("create", "append"))
    return first if rest and is_dictated else bare


def is_question(text: str) -> bool:
    return ("?" in text or "？" in text or wants_no_change(text)) and "are you" not in text


def is_talk(text: str) -> bool:
    """Whether the message brings its own subject, as "Translate this: …" does."""
    asks = r"\b(?:translat|rewrit|rephras|reword|this sentence|following|write (?:me )?an?\b)"
    return bool(re.search(asks, text, re.IGNORECASE))
