"""Giving skills to a model: the list of them, a skill's body, and the `skill` tool."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from tillerman.core.errors import ToolError
from tillerman.core.loaded_skills import loaded_skills, skill_document
from tillerman.core.messages import Document
from tillerman.core.schemas import object_schema
from tillerman.system.decoding import plain_text
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.skills.skill import MAX_FILE_BYTES, Skill
from tillerman.tools.text_pages import page_from
from tillerman.tools.tool import Tool, ToolContext, ToolOutput
from tillerman.undo.paths import printable

LISTED_CHARACTERS = 24_000
"""How much of the prompt all the descriptions together may take."""
SHORTEST_DESCRIPTION = 48


def body_of(skill: Skill) -> Document:
    """The skill's instructions, with its folder and the files that are there. Blocks."""
    text = skill.body
    if skill.compatibility:
        text += f"\n\nWhat the skill needs: {skill.compatibility}"
    if names := ", ".join(map(printable, skill.files())):
        text += (
            f"\n\nThe skill's folder is {printable(str(skill.folder))}, and its paths are relative "
            f"to that. Read one with the skill tool's file argument. Its files: {names}"
        )
    return skill_document(skill.name, text)


def skill_tool(skills: Sequence[Skill], tool: Tool | None = None) -> Tool:
    """The tool that loads one of these skills. Its instructions list those meant for the model.

    `tool` is an earlier one, whose policy and time limit are kept.
    """
    by_name = {skill.name.lower(): skill for skill in skills}

    def load(
        context: ToolContext, /, name: str, file: str = "", offset: int = 0
    ) -> str | ToolOutput:
        return _load(by_name, context, name.strip().lstrip("/").lower(), file, int(offset))

    listed = [skill for skill in skills if skill.is_for_model]
    room = max(LISTED_CHARACTERS // (len(listed) or 1), SHORTEST_DESCRIPTION)
    lines = [f"- {skill.name}: {skill.description[:room]}" for skill in listed]
    intro = "When the request fits one of these skills, first load it with the skill tool:"
    optional = {"file": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}}
    schema = object_schema({"name": {"type": "string"}}, optional)
    about = "Load a skill's instructions, or a file of it."
    tool = tool or Tool("skill", about, schema, load, read_only=True, source="built-in")
    instructions = ""
    if lines:
        instructions = "\n".join([intro, *lines])
    return replace(tool, handler=load, instructions=instructions)


def _load(
    skills: Mapping[str, Skill], context: ToolContext, name: str, file: str, offset: int
) -> str | ToolOutput:
    loaded = loaded_skills(context.messages)
    skill = skills.get(name)
    if skill is None or not (skill.is_for_model or skill.name in loaded):
        names = [each.name for each in skills.values() if each.is_for_model]
        nearest = ", ".join(get_close_matches(name, names, 10, 0)) or "none"
        raise ToolError(f"There is no skill {name!r}. The nearest: {nearest}.")
    if file and skill.name in loaded and file.lower() != "skill.md":
        return page_from(_file(Workspace(skill.folder), file), offset, context.page_size)
    if offset and skill.name in loaded:
        return page_from(loaded[skill.name].text, offset, context.page_size)
    body = body_of(skill)
    if loaded.get(skill.name) == body:
        return "That skill is loaded already. Follow its instructions above."
    return ToolOutput(body.text, skill=skill.name)


def _file(folder: Workspace, name: str) -> str:
    try:
        real = folder.resolve(name)
    except ToolError:
        raise ToolError(f"{name} is outside the skill's folder.") from None
    if folder.is_secret(real, name):
        raise ToolError(f"{name} may hold secrets, so it is not read.")
    return plain_text(folder.read(real, MAX_FILE_BYTES), name)
