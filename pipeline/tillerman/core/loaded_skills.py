"""How a skill's body stands in a conversation: attached to a message, or as a tool's result."""

import re
from collections.abc import Iterable

from tillerman.core.messages import Document, Message, Part, ToolResult

_OPENING = re.compile(r"Follow these instructions of the skill (\S+):\n")


def skill_document(name: str, text: str) -> Document:
    return Document(f"Skill {name}", f"Follow these instructions of the skill {name}:\n\n{text}")


def skill_in(part: Part) -> str:
    """The name of the skill whose body this part is. Empty for any other part."""
    if isinstance(part, ToolResult) and part.name == "skill":
        found = _OPENING.match(part.content)
    elif isinstance(part, Document) and part.name.startswith("Skill "):
        found = _OPENING.match(part.text)
    else:
        found = None
    return found[1] if found else ""


def loaded_skills(messages: Iterable[Message]) -> dict[str, Document]:
    """The latest body of each skill that these messages have loaded, by name."""
    return {
        name: Document(f"Skill {name}", part.content) if isinstance(part, ToolResult) else part
        for message in messages
        for part in message.parts
        if isinstance(part, Document | ToolResult) and (name := skill_in(part))
    }
