"""Messages that begin with the name of a skill or a saved prompt, such as `/tidy-folder`."""

import re
from collections.abc import Sequence

from tillerman.core.loaded_skills import loaded_skills, skill_in
from tillerman.core.messages import Message, Part
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.instructions import ChatInstructions
from tillerman.tools.skills.loading import body_of

_COMMAND = re.compile(r"\s*/(\S+)(.*)", re.DOTALL)


def is_command(draft: Draft) -> bool:
    """Whether `expand` could change the message."""
    return bool(_COMMAND.match(draft.text)) or any(map(skill_in, draft.attached))


def expand(draft: Draft, instructions: ChatInstructions, earlier: Sequence[Message]) -> list[Part]:
    """Return the message's parts, with a /skill attached or a /prompt filled in. Blocks.

    A body that the earlier messages hold is not attached again. An unknown /word stays text.
    """
    text = draft.text
    attached = tuple(part for part in draft.attached if not skill_in(part))
    if command := _COMMAND.match(text):
        name = command[1].lower()
        rest = command[2].strip()
        if skill := instructions.skills.get(name):
            body = body_of(skill)
            if loaded_skills(earlier).get(skill.name) != body:
                attached = (body, *attached)
        elif prompt := instructions.profile.prompts.get(name):
            text = f"{prompt}\n\n{rest}".strip()
    return Draft(text, attached).parts
