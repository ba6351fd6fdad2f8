"""Turning a formula, as a person types it into Excel, into the form that a file stores."""

import re
from dataclasses import dataclass

from tillerman.core.errors import ConfigError
from tillerman.documents.workbooks import engine, formulas, functions
from tillerman.documents.workbooks.areas import Place
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.formulas import Token

LONGEST = 8192
_OPENING = ("(", ",")
_CLOSING = (")", ",")


@dataclass(frozen=True, slots=True)
class Entered:
    text: str
    is_array: bool = False
    """True if it works on ranges cell by cell. Without this, Excel would use one cell of each."""


def entered(book: Book, typed: str, place: Place) -> Entered:
    text = typed.strip().removeprefix("=").strip()
    if not text or len(text) > LONGEST or not text.replace("\n", "").isprintable():
        raise ConfigError(f"A formula has 1 to {LONGEST:,} printable characters.")
    tokens = list(formulas.tokens(text))
    has_variables = any(
        each["function"] and each["function"].upper() in functions.WITH_VARIABLES for each in tokens
    )
    stored = formulas.with_tokens(text, lambda token: _stored(book, place, token, has_variables))
    if not _is_balanced(tokens) or not engine.can_read(stored):
        raise ConfigError(
            f"={text} is not a formula that can be read. Use English names of functions, "
            "commas between arguments, and double quotes around text."
        )
    return Entered(stored, _is_array(book, list(formulas.tokens(stored))))


def _is_balanced(tokens: list[Token]) -> bool:
    depth = 0
    for token in tokens:
        depth += token.lastgroup == "function" or token[0] == "("
        depth -= token[0] == ")"
        if depth < 0:
            return False
    return depth == 0


def _stored(book: Book, place: Place, token: Token, has_variables: bool) -> str:
    if formulas.is_external(token) or token[0] == "|":
        raise ConfigError("A new formula cannot refer to another file or program.")
    for name in formulas.sheets_of(token):
        if book.index_of(name) is None:
            raise ConfigError(f"The formula names a sheet “{name}”, which the workbook lacks.")
    prefix = token["prefix"] or ""
    rest = token[0].removeprefix(prefix)
    if prefix and ":" not in prefix:
        prefix = formulas.qualified(formulas.sheets_of(token)[0], "")
    match token.lastgroup:
        case "function":
            return prefix + _function(book, token)
        case "columns":
            return _table_reference(book, place, token)
        case "area":
            return prefix + str(formulas.reference_in(token["area"]) or token["area"])
        case "name" if not _is_known(book, token["name"]):
            if not has_variables:
                raise ConfigError(
                    f"The workbook has no name {token[0]}. Put text in double quotes."
                )
            return "_xlpm." + token["name"].removeprefix("_xlpm.")
    return prefix + rest


def _is_known(book: Book, name: str) -> bool:
    defined = {each.get("name", "").casefold() for each in book.names()}
    return name.casefold() in {*defined, "true", "false"} or bool(book.table_named(name))


def _function(book: Book, token: Token) -> str:
    name = formulas.function_of(token)
    if name in functions.REACHING_OUT:
        raise ConfigError(f"{name} would contact a server or a program when the file is opened.")
    if _is_known(book, token["function"]):
        return f"{token['function']}("
    return f"{functions.prefix_of(name)}{name}("


def _table_reference(book: Book, place: Place, token: Token) -> str:
    """A file always names the table, and has [#This Row] for @."""
    table = book.table_for(token["table"], place)
    if table is None:
        raise ConfigError(f"{token[0]} names no table of this workbook.")
    columns = token["columns"].strip()
    for item in formulas.table_items(columns):
        if not item.startswith("#") and table.column_named(formulas.column_name(item)) is None:
            raise ConfigError(f"The table “{table.name}” has no column “{item}”.")
    if columns == "@":
        columns = "#This Row"
    elif columns.startswith("@["):
        columns = f"[#This Row],{columns[1:]}"
    elif columns.startswith("@"):
        columns = f"[#This Row],[{columns[1:]}]"
    return f"{table.name}[{columns}]"


def _is_array(book: Book, tokens: list[Token]) -> bool:
    """True unless each range is an argument that takes one. Refuses a formula of many values."""
    is_array = False
    calls: list[str] = []
    for at, token in enumerate(tokens):
        name = formulas.function_of(token) if token.lastgroup == "function" else ""
        if name in functions.SPILLING or _is_range(book, token):
            if functions.ELEMENTWISE.issuperset(filter(None, calls)):
                raise ConfigError(
                    f"{name or token[0]} gives many values, which would spill into other cells. "
                    "Write a formula for one cell, and give a range as `cell` to fill it."
                )
            is_array |= bool(name) or not _is_taken_whole(tokens, at, calls)
        if name or token[0] == "(":
            calls.append(name)
        elif token[0] == ")":
            calls.pop()
    return is_array


def _is_taken_whole(tokens: list[Token], at: int, calls: list[str]) -> bool:
    if [each for each in calls if each][-1] == "SUMPRODUCT":
        return True
    is_alone = tokens[at - 1][0].endswith(_OPENING) and tokens[at + 1][0] in _CLOSING
    return is_alone and calls[-1] in functions.TAKING_RANGES


def _is_range(book: Book, token: Token) -> bool:
    if token.lastgroup == "area":
        reference = formulas.reference_in(token["area"])
        return bool(reference and reference.area.size > 1)
    if token.lastgroup == "columns":
        return not re.search("(?i)#This Row|#Totals|#Headers", token["columns"])
    if token.lastgroup == "name":
        named = [
            each for each in book.names() if each.get("name").casefold() == token["name"].casefold()
        ]
        return any(re.fullmatch(r"[^(]+![$\w]+:[$\w]+", each.text or "") for each in named)
    return False
