"""Naming things in a sentence, or the first few of many."""

from collections.abc import Sequence


def listed(names: Sequence[str]) -> str:
    """The names as in a sentence: "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def capped(names: Sequence[str], most: int) -> list[str]:
    """The first `most` names, and then one entry for the rest, such as "3 more"."""
    if len(names) > most:
        return [*names[:most], f"{len(names) - most:,} more"]
    return list(names)


def first_few(names: Sequence[str], most: int) -> str:
    """The names as "a, b", or if there are more than `most`, as "a, b and 3 more"."""
    if len(names) > most:
        return listed(capped(names, most))
    return ", ".join(names)
