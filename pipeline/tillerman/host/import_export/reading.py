"""What the readers of the export formats share: names, trees of messages, times."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from tillerman.core import citations
from tillerman.core.codec import to_json
from tillerman.core.messages import Message, Part, Source, Text
from tillerman.core.records import Leaf, Record, RunRecord


def session_name(source: str, id: object, conversation: Mapping[str, Any]) -> str:
    """Return a session name that is the same in every export, so importing twice adds nothing."""
    if not (isinstance(id, str) and 0 < len(id) < 100 and id.isprintable()):
        id = hashlib.sha256(to_json(conversation).encode()).hexdigest()[:32]
    return f"{source}-{id}"


def linked(nodes: Mapping[str, tuple[Any, Sequence[Message]]], current: Any) -> list[Record]:
    """Link nodes into a tree of messages. A node has its parent's key and a list of messages.

    Parents come first. The leaf is at the node `current`, or else the newest.
    """
    children: dict[str | None, list[str]] = {}
    for key, (parent, _) in nodes.items():
        if not isinstance(parent, str) or parent not in nodes or parent == key:
            parent = None
        children.setdefault(parent, []).append(key)
    messages: list[Message] = []
    ends: dict[str, str | None] = {}
    waiting: list[tuple[str, str | None]] = [(key, None) for key in children.get(None, ())]
    for key, above in waiting:
        for index, message in enumerate(nodes[key][1]):
            message_id = f"{key}.{index}" if index else key
            messages.append(replace(message, id=message_id, parent=above))
            above = message_id
        ends[key] = above
        ordered = sorted(children.get(key, ()), key=lambda child: _time(nodes[child][1]))
        waiting += [(child, above) for child in ordered]
    if len(ends) < len(nodes):
        raise ValueError("its messages refer to each other in a circle")
    parents = {message.parent for message in messages}
    leaves = [message for message in messages if message.id not in parents]
    newest = max(reversed(leaves), key=lambda message: message.created, default=None)
    chosen = ends.get(current) if isinstance(current, str) else None
    if not chosen:
        chosen = newest.id if newest else None
    return [*messages, Leaf(chosen)]


def _time(messages: Sequence[Message]) -> float:
    return messages[0].created if messages else 0


def check_trees(records: Iterable[Record]) -> None:
    """Raise ValueError unless ids are unique and parents come first, which rules out cycles."""
    seen: set[tuple[type, str | None]] = {(Message, None), (RunRecord, None)}
    for record in records:
        if isinstance(record, Message | RunRecord):
            if (type(record), record.parent) not in seen or (type(record), record.id) in seen:
                raise ValueError("its messages do not form a tree")
            seen.add((type(record), record.id))


def moment(value: object, default: float | None = None) -> float:
    """Read a Unix time or an ISO 8601 time as seconds since 1970, or else `default` or now."""
    if isinstance(value, str):
        try:
            parsed = datetime.fromisoformat(value)
            value = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
        except ValueError:
            value = None
    if isinstance(value, int | float) and 0 < value < 1e13:
        if value >= 1e10:  # Milliseconds.
            return value / 1000
        return float(value)
    return time.time() if default is None else default


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def objects(value: object) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


class Labels:
    """Gives each address that an imported conversation cites a label of its own."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self._by_place: dict[str, str] = {}

    def marker(self, found: Iterable[Mapping[str, Any]]) -> str:
        """Give each page or file a citation label, and return the labels to put in the text."""
        labels = []
        for each in found:
            url = text_of(each.get("url"))
            title = text_of(each.get("title") or each.get("name"))
            place = url or title
            if place:
                label = self._by_place.setdefault(place, citations.label(len(self._by_place) + 1))
                text = text_of(each.get("text") or each.get("snippet"))
                self.sources.setdefault(label, Source(label, title, url, text))
                labels.append(f"[{label}]")
        return "".join(dict.fromkeys(labels))

    def cited_in(self, parts: Iterable[Part]) -> tuple[Source, ...]:
        text = "".join(part.text for part in parts if isinstance(part, Text))
        return citations.cited(text, self.sources)
