"""Saying in words what has changed in the instructions and skills that are held back. It blocks."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from textwrap import indent

from tillerman.core.listing import capped, listed
from tillerman.tools.skills.contents import FileState, Item
from tillerman.tools.skills.trust import HeldBack, Trusted

MOST_NAMED = 3


def titles(items: Sequence[Item]) -> str:
    """Such as "AGENTS.md and the skill poem"."""
    return listed(capped([item.title for item in items], MOST_NAMED))


def why_held(held: HeldBack) -> str:
    """Two sentences on what is not used, and why."""
    reasons = {
        "changed": "This folder's instructions have changed since you trusted them.",
        "unrecorded": "You trusted this folder before the app kept track of changes to its "
        "instructions.",
        "unasked": "An assistant has changed this folder's instructions without being approved.",
    }
    return f"{reasons[held.reason]} Not used until you have looked: {titles(held.items)}."


def differences(held: HeldBack) -> str:
    """Each file that is not as it was trusted, with the lines that were added and removed."""
    paragraphs = (each for item in held.items for each in _paragraphs(item, held))
    return "\n\n".join(paragraphs)


def _paragraphs(item: Item, held: HeldBack) -> Iterator[str]:
    before = held.trusted.digests_of(item)
    for name, file in item.files.items():
        label = _label(item, name)
        if name not in before:
            if held.reason == "changed":
                yield f"{label} is new. {_whole(file)}"
            else:
                yield f"{label}. {_whole(file)}"
        elif before[name] != file.digest:
            yield f"{label} has changed. {_change(name, file, held.trusted)}"
    for name in sorted(before.keys() - item.files.keys()):
        yield f"{_label(item, name)} has been removed."


def _label(item: Item, name: str) -> str:
    if item.skill is None:
        return name
    inner = name.removeprefix(f"{item.name}/")
    if inner == item.skill.path.name:
        return f"The skill {item.skill.name}"
    return f"The file {inner} of the skill {item.skill.name}"


def _whole(file: FileState) -> str:
    if file.text is None:
        return "Its content cannot be shown here."
    return f"It says:\n{indent(file.text.strip(), '    ')}"


def _change(name: str, file: FileState, trusted: Trusted) -> str:
    if file.text is None or name not in trusted.texts:
        return _whole(file)
    old = trusted.texts[name].splitlines()
    new = file.text.splitlines()
    added: list[str] = []
    removed: list[str] = []
    for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            removed += filter(str.strip, old[old_start:old_end])
            added += filter(str.strip, new[start:end])
    sections = []
    for heading, lines in (("It now also says:", added), ("It no longer says:", removed)):
        if lines:
            sections += [heading, *(f"    {line}" for line in lines)]
    return "\n".join(sections) or "Only its spacing differs."
