"""Which tools the model is offered."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tillerman.core.errors import ToolError
from tillerman.core.messages import ToolSpec
from tillerman.core.schemas import map_schema, object_schema
from tillerman.stages import budget, searching
from tillerman.stages.briefing import is_briefed
from tillerman.stages.turn import Turn
from tillerman.tools.modes import in_mode
from tillerman.tools.text_pages import page_from
from tillerman.tools.tool import Tool, ToolContext

LOADED = "__loaded_tools"
FOUND_AT_ONCE = 5
MOST_LOADED = 15
ALWAYS_OFFERED = 128 - MOST_LOADED - 2
"""Further tools may be left for `find_tools`, so that a request fits the smallest limit."""
_ONLY_CHECKED = ("minLength", "maxLength", "minItems", "maxItems", "minProperties")


def specs(turn: Turn, tools: Mapping[str, Tool]) -> list[ToolSpec]:
    """Describe the tools. Where a briefing needs the room, the built-in schemas are made brief."""
    is_brief = is_briefed(turn, tools)
    described = []
    for tool in tools.values():
        schema = tool.schema
        if is_brief and (tool.source == "built-in" or tool is READ_RESULT):
            schema = map_schema(schema, _brief)
        described.append(ToolSpec(tool.name, tool.description, schema))
    return described


def _brief(schema: dict[str, Any]) -> dict[str, Any]:
    """Leave out the bounds that a sensible call keeps anyway. Calls are still checked by them."""
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]
    if not schema.get("required"):
        schema.pop("required", None)
    return {keyword: value for keyword, value in schema.items() if keyword not in _ONLY_CHECKED}


def usable(turn: Turn) -> dict[str, Tool]:
    """Return the tools that may be called now. Settings can change between any two steps."""
    own = [
        tool
        for tool in turn.setup.tools
        if tool.policy != "deny" and (turn.tree.workspace or not tool.needs_workspace)
    ]
    access = turn.tree.access
    allowed = in_mode(own, access) if access else own
    tools = {tool.name: tool for tool in allowed}
    for tool in [tool for tool in tools.values() if not tool.on_demand][ALWAYS_OFFERED:]:
        tools[tool.name] = replace(tool, on_demand=True)
    deferred = [tool for tool in tools.values() if tool.on_demand]
    helpers = [READ_RESULT]
    if deferred:
        helpers.append(_find_tools_tool(deferred))
    return tools | {helper.name: helper for helper in helpers if helper.name not in tools}


def offer(turn: Turn, shortened: bool) -> dict[str, Tool]:
    if tool_mode(turn) == "none":
        return {}
    tools = usable(turn)
    if searching.is_by_provider(turn):
        tools.pop(searching.TOOL, None)
    if turn.info.is_small:
        tools = {
            name: t for name, t in tools.items() if not (t.delegates or t.proposes or t.is_for_user)
        }
    # A tool that appears midway costs the provider's cache, so long work has this from the start.
    is_wanted = shortened or is_briefed(turn, tools)
    if not is_wanted and tools["read_result"] is READ_RESULT:
        del tools["read_result"]
    if not any(tool.on_demand for tool in tools.values()):
        return tools
    window = budget.window_of(turn)
    whole = {name: tool for name, tool in tools.items() if tool.source != "finder"}
    is_too_many = len(whole) > (turn.info.max_tools or len(whole))
    if not is_too_many and (
        window is None or budget.tools_tokens(specs(turn, tools)) <= window / 4
    ):
        return whole
    loaded = turn.state.get(LOADED, ())
    return {name: tool for name, tool in tools.items() if not tool.on_demand or name in loaded}


def tool_mode(turn: Turn) -> str:
    chosen = turn.setup.options.tool_mode
    if chosen in (None, "auto"):
        return turn.info.tools
    return str(chosen)


def _find_tools_tool(tools: list[Tool]) -> Tool:
    async def find(context: ToolContext, /, query: str) -> str:
        words = re.findall(r"[^\W_]+", query.casefold())

        def score(tool: Tool) -> int:
            name = tool.name.casefold()
            text = tool.description.casefold()
            points = 0
            for word in words:
                if word in name:
                    points += 3
                if word in text:
                    points += 1
            return points

        found = sorted(filter(score, tools), key=score, reverse=True)[:FOUND_AT_ONCE]
        if not found:
            return f"No tool matches. There are: {', '.join(tool.name for tool in tools[:200])}"
        names = [tool.name for tool in found]
        older = [name for name in context.state.get(LOADED, ()) if name not in names]
        context.state[LOADED] = [*older, *names][-MOST_LOADED:]
        return "You can now call:\n" + "\n".join(f"{t.name}: {t.description[:200]}" for t in found)

    sources = ", ".join(sorted({tool.source for tool in tools}))
    origin = f" (from {sources})" if sources else ""
    description = f"Search {len(tools)} more tools{origin} and load the best matches."
    schema = object_schema({"query": "Keywords for what you need to do"})
    return Tool("find_tools", description, schema, find, source="finder", resumable=True)


async def _read_result(context: ToolContext, /, id: str, offset: int = 0) -> str:
    message = next((m for m in reversed(context.messages) if m.id == id and m.results), None)
    if message is None:
        raise ToolError(f"There is no stored result {id!r}.")
    return page_from(message.results[0].content, int(offset), context.page_size)


READ_RESULT = Tool(
    "read_result",
    "Read the part of a long tool result that was left out.",
    object_schema({"id": "As given in the result"}, {"offset": {"type": "integer", "minimum": 0}}),
    _read_result,
    read_only=True,
)
