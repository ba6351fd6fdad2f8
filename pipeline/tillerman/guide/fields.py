"""The named values of a file, such as settings and a table's cells, and giving one a new value."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tillerman.guide.wording import FILE_NAME, best_of, quoted_in, shared, words_of

_KEYED = re.compile(r"""(\W*[\w -]+["']? ?[:=：] *["']?)(.+?)(["']?,?\s*)""")
_SWITCHES = {"true": "false", "yes": "no", "on": "off"}
_ON = re.compile(r"\b(?:true|yes|enabled?|allow(?:ed)?|on(?! (?:the|my|our)\b))\b", re.IGNORECASE)
_OFF = re.compile(r"\b(?:false|no|disabled?|off)\b", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_TO_A_NUMBER = re.compile(r"\bto \D?\d[\d.]*")
_ANY_KIND = "new old current change set update"
_NEW = re.compile(
    r"(?:\b(?:to be|to|as|is now|now is|should be|auf)\b|改成|改为) ?(?!the \w+ (?:list|file))"
    r"([^,;!?。]+?)(?: (?:in|on|im|please|pls|now)\b|[,;!?。]|\.(?: |$)|$)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Field:
    line: int
    before: str
    value: str
    after: str
    name: str
    owner: str = ""
    """The rest of its row, or the heading of its section."""
    others: frozenset[str] = frozenset()
    """The values of its column."""


def cells_of(row: str) -> list[str]:
    """A row cut at its commas, but for those in quotes. The cells stay as they are written."""
    cells = [""]
    for piece in re.findall(r'"[^"]*"|[^,"]+|.', row):
        if piece == ",":
            cells.append("")
        else:
            cells[-1] += piece
    return cells


def changed_line(rows: list[str], is_table: bool, request: str) -> tuple[int, str] | None:
    """The line with the one field that the request names, as it is with the new value."""
    bare = FILE_NAME.sub("_", request)
    said, scores = words_of(_TO_A_NUMBER.sub(" ", bare)), dict[Field, float]()
    for field in _cells(rows) if is_table else _settings(rows):
        own, owner = words_of(field.name), len(shared(words_of(field.owner), said))
        if (named := len(shared(own, said))) and (owner or not is_table):
            scores[field] = named + (named == len(own)) + owner * (1 if is_table else 0.5)
    best = best_of(scores)
    if len(best) != 1 or not (new := _new_value(field := best[0], bare)) or new == field.value:
        return None
    line = field.before + new + field.after
    return (field.line, line) if not is_table or keeps_key(rows, rows[field.line], line) else None


def is_another(rows: list[str], is_table: bool, at: int, new: str, request: str) -> bool:
    """Whether a changed line has changed a value that the request may well not mean."""
    bare = FILE_NAME.sub("_", request)
    said = words_of(bare)
    if is_table:
        cells = list(zip(cells_of(rows[0]), cells_of(rows[at]), cells_of(new), strict=False))
        numbers = [each for each in cells if _NUMBER.fullmatch(each[1].lstrip("$€£"))]
        changed = [words_of(f"{name} {old}") for name, old, now in numbers if old != now]
        return len(numbers) > 1 and any(not shared(each, said) for each in changed)
    for field in _settings(rows[at : at + 1]):  # The "wifi code" is not the "Locker code".
        *kinds, thing = re.findall(r"[^\W_]+", field.name) or [""]
        asked = re.search(rf"(\w+) {re.escape(thing)}\b", bare, re.IGNORECASE)
        known = words_of(" ".join([*rows, _ANY_KIND]))
        other = words_of(asked[1]) - shared(words_of(asked[1]), known) if asked else set()
        is_short_for = any(word.startswith(kind.lower()) for word in other for kind in kinds)
        if other and kinds and not (is_short_for or shared(words_of(" ".join(kinds)), said)):
            return True
    return False


def with_known_value(rows: list[str], request: str) -> tuple[int, str] | None:
    """A row that the request names by its first cell, with a value that other rows have."""
    said, found = words_of(FILE_NAME.sub("_", request)), list[tuple[int, str]]()
    named = {at for at, row in enumerate(rows) if at and _is_among(cells_of(row)[0], said)}
    for field in _cells(rows) if len(named) == 1 else ():
        if field.line in named and field.before and not re.search(r"\d", field.value):
            others = (each for each in field.others - {field.value} if _is_among(each, said))
            found += ((field.line, field.before + each + field.after) for each in others)
    return found[0] if len(found) == 1 else None


def keeps_key(rows: list[str], line: str, new: str) -> bool:
    """Whether a changed row's first cell is as it was, or is a new one of the same kind."""
    old, key = cells_of(line)[0], cells_of(new)[0]
    is_taken = any(cells_of(row)[0] == key for row in rows)
    return old == key or (old.isdigit() == key.isdigit() and not is_taken)


def row_of(rows: list[str], filled: Mapping[str, str], request: str) -> str | None:
    """A table's new row from a value for each column, if all are the user's words and fit."""
    names, last = (cells_of(each) for each in (rows[0], rows[-1]))
    table = [cells_of(row) for row in rows[1:]] or [["a b c"] * len(names)]
    column = dict(zip(names, zip(*table, strict=False), strict=False))
    cells, request = [], FILE_NAME.sub("_", request)
    for name, like in zip(names, last, strict=False):
        value = filled.get(name.strip(), "").strip()
        if _NUMBER.fullmatch(bare := like.lstrip("$€£")) and len(rows) > 1:
            value = "".join(_NUMBER.findall(value)[:1])
            found = re.search(rf"(?<![\d.-]){re.escape(value)}(?:\.?0+)?(?![\d-])", request)
            cells.append(like.removesuffix(bare) + found[0] if found and value else "")
        else:
            found = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", request, re.IGNORECASE)
            is_alike = bool(re.match(r"\d", value)) == bool(re.match(r"\d", like)) or len(rows) == 1
            is_short = len(value.split()) <= max(
                len(each.split()) for each in column.get(name, [""])
            )
            cells.append(found[0] if found and is_alike and is_short and "," not in value else "")
    return ",".join(cells) if all(cells) and len(set(cells)) == len(names) else None


def fits(rows: list[str], added: str) -> bool:
    """Whether a row has the table's columns, with numbers where its last row has them."""
    like, cells = cells_of(rows[-1]), [each.strip() for each in cells_of(added)]
    pairs = zip(like, cells, strict=False) if len(rows) > 1 else ()
    numbers = [b for a, b in pairs if _NUMBER.fullmatch(a.lstrip("$€£"))]
    return len(cells) == len(like) and all(_NUMBER.fullmatch(b.lstrip("$€£-")) for b in numbers)


def has_name_of(rows: list[str], added: str) -> bool:
    """Whether a new line such as "Price: 5" gives a second value to a name."""
    names = {each.name.casefold() for each in _settings(rows)}
    return any(each.name.casefold() in names for each in _settings([added]))


def is_given_a_name(rows: list[str], request: str, path: str) -> bool:
    """Whether the request adds to a line such as "Apologies: Tom", and so not to the end."""
    found = re.search(r"\bto the (\w+) (?:in|of)\b", request)
    said = words_of(found[1]) - words_of(path) if found else set()
    return any(_is_among(each.name, said) for each in _settings(rows))


def _is_among(cell: str, said: set[str]) -> bool:
    return bool(own := words_of(cell)) and shared(own, said) == own


def _settings(rows: list[str]) -> Iterator[Field]:
    heading = ""
    for at, row in enumerate(rows):
        heading = row if row.startswith(("[", "#")) or row.endswith(":") else heading
        if (keyed := _KEYED.fullmatch(row)) and len(keyed[1].split()) < 6:
            yield Field(at, keyed[1], keyed[2], keyed[3], keyed[1].strip(" \"'-*:=："), heading)


def _cells(rows: list[str]) -> Iterator[Field]:
    table = [cells_of(row) for row in rows]
    body = {at: row for at, row in enumerate(table) if at and len(row) == len(table[0])}
    for column, name in enumerate(table[0]):
        others = frozenset(row[column] for row in body.values())
        for at, row in body.items():
            before, after = row[:column], row[column + 1 :]
            ends = "".join(f"{each}," for each in before), "".join(f",{each}" for each in after)
            yield Field(at, ends[0], row[column], ends[1], name, " ".join(before + after), others)


def _new_value(field: Field, request: str) -> str | None:
    """A switch stays a switch, and a value with digits is left to `lines.with_new_value`."""
    for on, off in _SWITCHES.items():
        if field.value.lower() in (on, off):
            is_on, is_off = bool(_ON.search(request)), bool(_OFF.search(request))
            return None if is_on == is_off else on if is_on else off
    if _NUMBER.fullmatch(bare := field.value.lstrip("$€£")):
        known = _NUMBER.findall(f"{field.owner} {field.name} {bare}")
        new = [each for each in _NUMBER.findall(request) if each not in known]
        return field.value.removesuffix(bare) + new[0] if len(new) == 1 else None
    if re.search(r"\d|@", field.value) or len(field.value.split()) > 4:
        return None
    known = [o for o in field.others - {field.value} if re.search(rf"\b{re.escape(o)}\b", request)]
    stated = quoted_in(request) or [each[1].strip() for each in _NEW.finditer(request)]
    new = known if len(known) == 1 else [e for e in stated if "_" not in e.split()][-1:]
    is_plain = new and len(new[0].split()) < 5 and not re.search(r'[",]|\b(?:the|my|our)\b', new[0])
    return new[0] if is_plain and not shared(words_of(field.name), words_of(new[0])) else None
