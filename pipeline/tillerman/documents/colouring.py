"""Colouring code, in a child process: Pygments' lexers can take minutes over a few characters."""

from collections.abc import Iterator
from contextlib import suppress

from pygments.lexers import get_lexer_by_name

from tillerman.system.serving import Fields, serve

_COLOURS = {
    "Comment": "muted",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal.String": "string",
    "Literal": "number",
    "Name.Function": "name",
    "Name.Class": "name",
    "Name.Builtin": "name",
    "Name.Tag": "name",
    "Name.Decorator": "number",
    "Name.Attribute": "number",
}


def main(arguments: list[str]) -> None:
    serve(_answer)


def _answer(request: Fields, data: bytes) -> tuple[Fields, bytes]:
    """Each block, a code and its language, is answered by its pieces with their colours."""
    return {"blocks": [list(_pieces(*block)) for block in request["blocks"]]}, b""


def _pieces(code: str, language: str) -> Iterator[tuple[str, str]]:
    shown = 0
    with suppress(Exception):  # An unknown language, or what a lexer fails on, stays plain.
        for _, kind, text in get_lexer_by_name(language).get_tokens_unprocessed(code + "\n"):
            text = text[: len(code) - shown]
            if code.startswith(text, shown):
                shown += len(text)
                yield text, _colour_of(str(kind).removeprefix("Token."))
    yield code[shown:], "text"


def _colour_of(kind: str) -> str:
    for prefix, colour in _COLOURS.items():
        if kind.startswith(prefix):
            return colour
    return "text"
