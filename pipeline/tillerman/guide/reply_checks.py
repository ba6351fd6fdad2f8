"""Checks on a small model's reply: that it claims no work, and keeps to its passage."""

import re

from tillerman.guide.errand import Errand, Refusal
from tillerman.guide.wording import (
    FILE_NAME,
    cue,
    is_talk,
    shared,
    wants_no_change,
    words_of,
)

_DONE = (
    r"(?:put|set|made|written|wrote|taken|took|cut|(?:chang|updat|increas|decreas|rais|lower|reduc"
    r"|add|remov|delet|renam|mov|creat|sav|replac|edit|correct|fix|mark|tick|append|adjust|copi)ed)"
)
CLAIMS = cue(
    rf"I(?:.ve| have)? (?:\w+ly |just |now )?{_DONE}\b|ha(?:s|ve) been (?:\w+ly )?{_DONE}\b"
    r"|I(?:.ll| will) (?:put|set|change|update|increase|add|remove|delete|rename|move)\b"
)
_ASKS_US = cue(r"(?:can|could|would|will) you")
_BIDS = cue(r"(?:can|could|would|will) you|wh(?:at|en|ere|o|ich)\b|how\b")


def refuse_claim(errand: Errand, reply: str, context: str = "") -> None:
    """Refuse a reply that says that something was done, when no call did anything."""
    claim, text = CLAIMS.search(reply), errand.text
    if not (claim and errand.turn.tree.workspace) or is_talk(text):
        return
    if wants_no_change(text) or ("?" in text and not _ASKS_US.search(text)):
        is_retold = any(reply.strip() in each.text for each in errand.turn.messages)
        if FILE_NAME.search(reply) and not is_retold:
            raise Refusal("I changed nothing in this turn.")
    elif claim[0].lower() not in f"{text} {context}".lower():
        errand.ask_user("I changed nothing. Name the file, and quote the old and the new words.")


def is_grounded(reply: str, context: str, question: str) -> bool:
    """Whether a reply adds something from the passage, and no number that is not there."""
    if re.match(r"\W*(?:yes|no)\b", reply, re.IGNORECASE) and not _BIDS.search(question):
        return True
    new, known = words_of(reply) - words_of(question), words_of(context)
    numbers = {each.lstrip("0") for each in known | {"00"} if each.isdigit()}
    is_invented = any(each.isdigit() and each.lstrip("0") not in numbers for each in new)
    return bool(shared(new, known)) and not is_invented
