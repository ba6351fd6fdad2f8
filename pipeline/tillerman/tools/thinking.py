"""Tools whose only effects are within the conversation: notes, and questions to the user."""

import math

from tillerman.core.errors import ToolError
from tillerman.core.schemas import object_schema
from tillerman.core.state import NOTES
from tillerman.tools.tool import Tool, ToolContext

MAX_NOTES_CHARACTERS = 20_000
MOST_OPTIONS = 8
ASKED = {"ask_user": "question", "propose_plan": "plan"}
"""The tools whose result is the user's answer, each with the argument that the user is shown."""


async def _notes(context: ToolContext, /, action: str, text: str | None = None) -> str:
    notes = str(context.state.get(NOTES, ""))
    if action == "read":
        return notes or "(The notes are empty.)"
    if text is None:
        raise ToolError(f"To {action}, give the text.")
    if action == "append" and notes:
        notes += f"\n{text}"
    else:
        notes = text
    if len(notes) > MAX_NOTES_CHARACTERS:
        raise ToolError(f"The notes hold {MAX_NOTES_CHARACTERS:,} characters. Write them shorter.")
    context.state[NOTES] = notes
    return "Saved."


async def _ask_user(context: ToolContext, /, question: str, options: object = None) -> str:
    return await context.ask(question)  # Whoever shows it reads the options from the call.


async def _propose_plan(context: ToolContext, /, plan: str) -> str:
    return await context.ask(plan)


NOTES_TOOL = Tool(
    "notes",
    "Keep your plan and findings during long work. They outlast summaries and restarts, and the "
    "user can read them.",
    object_schema(
        {"action": {"type": "string", "enum": ["read", "write", "append"]}},
        {"text": "What to write or append"},
    ),
    _notes,
    source="built-in",
    resumable=True,
)
ASK_USER = Tool(
    "ask_user",
    "Ask the user something that you need to know to go on, and wait for the answer. "
    "Later calls in the same reply are not run.",
    object_schema(
        {"question": {"type": "string", "minLength": 1}},
        {
            "options": {
                "type": "array",
                "items": {"type": "string"},
                "maxItems": MOST_OPTIONS,
                "description": f"Up to {MOST_OPTIONS} short answers, as buttons",
            }
        },
    ),
    _ask_user,
    read_only=True,
    timeout=math.inf,
    source="built-in",
    asks=True,
)
PROPOSE_PLAN = Tool(
    "propose_plan",
    "When the job needs changes, look first, and then show the user your plan. Its buttons leave "
    "Look only and have you start. A typed answer changes no mode.",
    object_schema(
        {"plan": {"type": "string", "minLength": 1, "description": "Each file and its change"}}
    ),
    _propose_plan,
    read_only=True,
    timeout=math.inf,
    source="built-in",
    needs_workspace=True,
    asks=True,
    proposes=True,
)
