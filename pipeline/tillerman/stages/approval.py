"""Whether a call may run: its preview, and the user's answer where one is needed."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tillerman import threads
from tillerman.records import Preview
from tillerman.tools.access import FolderContext
from tillerman.tools.tool import Tool, ToolContext


async def preview_of(tool: Tool, context: ToolContext, arguments: Mapping[str, Any]) -> Preview:
    if tool.preview:
        preview: Preview = await threads.call(tool.preview, context, **arguments)
        return preview
    return plain_preview(tool, arguments)


def plain_preview(tool: Tool, arguments: Mapping[str, Any]) -> Preview:
    body = json.dumps(arguments, indent=2, ensure_ascii=False)
    return Preview(body, grant=f"tool:{tool.name}", grant_label=tool.name)


def needs_approval(tool: Tool, context: FolderContext, preview: Preview) -> bool:
    is_free = context.mode == "auto" and preview.contained
    return preview.sensitive or not (tool.policy == "allow" or is_free)


def with_warning(preview: Preview, warning: str) -> Preview:
    return replace(preview, warning=f"{preview.warning} {warning}".strip())
