"""What the model may write as an argument. Each grammar is GBNF, and defines the rule `value`."""

import json
from collections.abc import Iterable
from itertools import groupby

ANY_LINE = r'value ::= ([^"\\\x00-\x1f] | "\\" ["\\t])+'
ANY_TEXT = r'value ::= ([^"\\\x00-\x1f] | "\\" ["\\tn])+'


def one_of(choices: Iterable[str]) -> str:
    return "value ::= " + " | ".join(map(_literal, choices))


def stretch_of(text: str) -> str:
    """Any unbroken stretch of the text that begins with a word and splits none."""
    pieces: list[str] = []
    for is_word, characters in groupby(text, str.isalnum):
        if is_word:
            pieces.append("".join(characters))
        else:
            pieces.extend(characters)
    starts = [f"p{at}" for at, piece in enumerate(pieces) if piece.isalnum()]
    rules = [f"p{at} ::= {_literal(piece)} p{at + 1}?" for at, piece in enumerate(pieces)]
    return "\n".join(
        ["value ::= " + " | ".join(starts or ["p0"]), *rules, f'p{len(pieces)} ::= ""']
    )


def _literal(text: str) -> str:
    """Escape the text twice: for the JSON that the model writes, and then for the grammar."""
    in_json = json.dumps(text, ensure_ascii=False)[1:-1]
    return json.dumps(in_json, ensure_ascii=False)
