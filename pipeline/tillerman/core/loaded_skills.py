"""The skills in a conversation: attached to a message, or loaded as a tool's result."""

from collections.abc import Iterable

from tillerman.core.messages import Document, Message, Part, ToolResult


def skill_document(name: str, text: str) -> Document:
    text = f"Follow these instructions of the skill {name}:\n\n{text}"
    return Document(f"Skill {name}", text, skill=name)


def skill_in(part: Part) -> str:
    """Return the skill's name if this part holds a skill's instructions, or else ""."""
    return part.skill if isinstance(part, Document | ToolResult) else ""


def loaded_skills(messages: Iterable[Message]) -> dict[str, Document]:
    """The latest instructions of each skill that these messages have loaded, by name."""
    skills = {}
    for message in messages:
        for part in message.parts:
            if isinstance(part, Document) and part.skill:
                skills[part.skill] = part
            elif isinstance(part, ToolResult) and part.skill:
                skills[part.skill] = Document(f"Skill {part.skill}", part.content, skill=part.skill)
    return skills
