"""Which file of the folder a message means."""

import re
from difflib import get_close_matches

from tillerman.guide.errand import Errand, Refusal
from tillerman.guide.wording import (
    cue,
)

MOST_OFFERED = 6
IT = cue(r"(?:it|that|this|too|also|as well|there|the file)\b")
_IS_OBJECT = re.compile(r"(?:please |then )*\w+(?: rid of)? (?:it|th(?:e|at) file)\b", re.I)
_PLACE = cue(r"(?:to|onto|in|into|on|under)\b(?!-)")


def is_object(errand: Errand) -> bool:
    """Whether a file is mentioned before the place, unlike in "Put eggs in the shopping list"."""
    *first, _ = parts = _PLACE.split(errand.text)
    text = " ".join(first or parts)
    return bool(errand.listing.mentioned(text) or (errand.progress.file and IT.search(text)))


def several_files(errand: Errand) -> list[str]:
    """The files, if the message names several, each by a name of its own, in one list."""
    paths = errand.listing.named(errand.text)
    names = "|".join(re.escape(each.rpartition("/")[2]) for each in paths)
    joints = re.findall(
        rf"(?:{names})\W{{0,3}}(?:,|and|und|et|y|和)\W{{1,3}}\S*?(?={names})", errand.text
    )
    return paths if len(paths) > 1 and len(joints) == len(paths) - 1 else []


def one_file(
    errand: Errand,
    verb: str,
    least: float = 0,
    besides: list[str] | None = None,
    without: str = "",
    may_search: bool = False,
    may_recall: bool = True,
) -> str:
    """The file that is meant. `besides` are names, and `without` is text, that do not say which."""
    text, listing, last = errand.text.replace(without, ""), errand.listing, errand.progress.file
    found = [each for each in listing.named(text) if each not in (besides or ())]
    if not found and (missing := [e for e in listing.unknown(text) if e not in (besides or ())]):
        near = get_close_matches(missing[0], listing.files, 1, 0.75)
        hint = "".join(f" Did you mean {each}?" for each in near)
        raise Refusal(f"There is no file {missing[0]} in this folder, so I did nothing.{hint}")
    is_sole = may_recall and IT.search(text) and not set(listing.described(text)) - {last}
    is_it = errand.progress.said and not errand.progress.answer
    is_it = is_it and bool(_IS_OBJECT.match(text) or is_sole)
    found = found or [last] * bool(is_it and last) or listing.described(text, least)
    if len(found) > 1 and len(last_named := listing.described(_PLACE.split(text)[-1], least)) == 1:
        found = [each for each in found if each in last_named] or found
    is_same = errand.progress.said or IT.search(text)
    if not found and may_recall and last in listing.files and is_same:
        found = [last]
    if len(found) != 1 and may_search and errand.can("search_documents"):
        hits = [each.path for each in errand.result("search_documents", query=text).sources]
        found = [each for each in hits if each in found or not found][:1] or found
    if len(found) != 1:
        choices = f" There are {', '.join(found[:MOST_OFFERED])}." * bool(found)
        errand.ask_user(f"Which file should I {verb}?{choices}")
    errand.progress.file = found[0]
    return found[0]
