"""The rules of approval: a call's preview, and whether it must ask. `approving` asks."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tillerman.core.records import Preview
from tillerman.core.state import DOUBTED
from tillerman.stages.turn import Turn
from tillerman.system import threads
from tillerman.tools.access import FolderContext
from tillerman.tools.tool import Tool, ToolContext

SMALL_MODEL = "This small model can misunderstand you, so check that this is what you meant."


async def preview_of(tool: Tool, context: ToolContext, arguments: Mapping[str, Any]) -> Preview:
    if tool.preview:
        preview: Preview = await threads.call(tool.preview, context, **arguments)
        return preview
    return plain_preview(tool, arguments)


def plain_preview(tool: Tool, arguments: Mapping[str, Any]) -> Preview:
    body = json.dumps(arguments, indent=2, ensure_ascii=False)
    return Preview(body, grant=f"tool:{tool.name}", grant_label=tool.name)


def note_model(turn: Turn) -> None:
    """Have it stored with the next reply whether its model's changes always ask.

    The calls of that reply may run after a restart, or after another model has been picked.
    """
    if turn.info.is_small or turn.info.changes_ask:
        turn.state[DOUBTED] = True
    else:
        turn.state.pop(DOUBTED, None)


def is_doubted(turn: Turn, tool: Tool) -> bool:
    """True if the small model has made the call, and it can change something outside the chat."""
    return bool(turn.state.get(DOUBTED)) and not (tool.read_only or tool.resumable)


def as_shown(turn: Turn, tool: Tool, preview: Preview) -> Preview:
    """Return the preview to show. The small model's changes always ask, with no "always"."""
    if not is_doubted(turn, tool):
        return preview
    return with_warning(replace(preview, sensitive=True, grant=""), SMALL_MODEL)


def needs_approval(tool: Tool, context: FolderContext, preview: Preview) -> bool:
    is_free = context.mode == "auto" and preview.contained
    return preview.sensitive or not (tool.policy == "allow" or is_free)


def with_warning(preview: Preview, warning: str) -> Preview:
    return replace(preview, warning=f"{preview.warning} {warning}".strip())
