"""A Word document's tracked changes: accepted, or shown in place with their authors."""

from typing import Any

from lxml import etree

from tillerman.documents.readers.draft import W
from tillerman.documents.readers.word.markup import IS_OURS, child, has_text, new_run, prepend

_VERBS = {
    f"{W}ins": "Inserted",
    f"{W}del": "Deleted",
    f"{W}moveFrom": "Moved away",
    f"{W}moveTo": "Moved here",
    f"{W}cellIns": "Inserted",
    f"{W}cellDel": "Deleted",
}
_REMOVALS = (f"{W}del", f"{W}moveFrom", f"{W}cellDel")
_OF_TABLES = {f"{W}trPr": "this row", f"{W}tcPr": "this cell"}
_OF_FORMATS = tuple(f"{W}{each}PrChange" for each in ("r", "p", "tbl", "tr", "tc", "sect"))


def has_changes(root: Any) -> bool:
    return next(root.iter(*_VERBS), None) is not None


def count_format_changes(root: Any) -> int:
    return sum(1 for _ in root.iter(*_OF_FORMATS))


def accept(root: Any) -> None:
    joined = []
    for change in list(root.iter(*_REMOVALS)):
        parent = change.getparent()
        if parent.tag in _OF_TABLES:
            _drop(parent.getparent())
        elif (paragraph := _ended_by(change)) is not None:
            joined.append(paragraph)
        else:
            _drop(change)
    _join(joined)
    etree.strip_tags(root, *_VERBS)


def show(root: Any) -> set[Any]:
    """Put each change in brackets. Returns the paragraphs whose ends are deleted."""
    for text in root.iter(f"{W}delText"):
        text.tag = f"{W}t"
    for text in root.iter(f"{W}delInstrText"):
        text.tag = f"{W}instrText"
    removed = set()
    changes = list(root.iter(*_VERBS))
    for change in changes:
        parent = change.getparent()
        paragraph = _ended_by(change)
        if parent.tag in _OF_TABLES:
            inner = list(parent.getparent().iter(f"{W}p"))
            if inner:
                prepend(inner[0], f"{_opening(change)}{_OF_TABLES[parent.tag]}] ")
            if change.tag in _REMOVALS:
                removed.update(inner)
        elif paragraph is not None:
            if _keeps_text(paragraph, change):
                paragraph.append(new_run(f"{_opening(change)}¶]"))
            if change.tag in _REMOVALS:
                removed.add(paragraph)
    _bracket([each for each in changes if len(each) and each.getparent().tag != f"{W}rPr"])
    etree.strip_tags(root, *_VERBS)
    return removed


def _bracket(changes: list[Any]) -> None:
    """Bracket changes of text. Neighbours of one kind and author share their brackets."""
    closings: dict[Any, Any] = {}
    for change in changes:
        if not has_text(change) and change.find(f".//{W}drawing") is None:
            continue
        previous = change.getprevious()
        if previous in closings and _opening(previous) == _opening(change):
            previous.remove(closings[previous])
        else:
            change.insert(0, new_run(_opening(change)))
        closings[change] = new_run("]")
        change.append(closings[change])


def _opening(change: Any) -> str:
    author = " ".join(change.get(f"{W}author", "").split())
    return f"[{_VERBS[change.tag]} by {author or 'someone'}: "


def _ended_by(change: Any) -> Any:
    """The paragraph whose end this change is about, or None if it is about something else."""
    properties = change.getparent().getparent()
    if change.getparent().tag == f"{W}rPr" and properties.tag == f"{W}pPr":
        return properties.getparent()
    return None


def _keeps_text(paragraph: Any, change: Any) -> bool:
    """True if a paragraph was split or joined, and not inserted or deleted as a whole."""
    texts = (each for each in paragraph.iter(f"{W}t") if each.getparent().get(IS_OURS) is None)
    return any(next(each.iterancestors(change.tag), None) is None for each in texts)


def _join(paragraphs: list[Any]) -> None:
    """Give the content of paragraphs whose ends are deleted to the next that stays."""
    ending = set(paragraphs)
    waiting: dict[Any, list[Any]] = {}
    for paragraph in dict.fromkeys(paragraphs):
        following = next(paragraph.itersiblings(f"{W}p", f"{W}tbl"), None)
        content = waiting.pop(paragraph, [])
        if following is None or following.tag != f"{W}p":
            _start_with(paragraph, content)
            if not has_text(paragraph) and paragraph.find(f".//{W}drawing") is None:
                _drop(paragraph)
            continue
        content.extend(each for each in paragraph if each.tag != f"{W}pPr")
        if following in ending:
            waiting[following] = content
        else:
            _start_with(following, content)
        _drop(paragraph)


def _start_with(paragraph: Any, content: list[Any]) -> None:
    start = 0 if child(paragraph, "pPr") is None else 1
    paragraph[start:start] = content


def _drop(element: Any) -> None:
    if element.getparent() is not None:
        element.getparent().remove(element)
