"""The tools of an agent."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.core.schemas import check_schema
from tillerman.system.validation import bounded_violations
from tillerman.tools import functions
from tillerman.tools.tool import Tool

ToolLike = Tool | Callable[..., Any]


class ToolRegistry:
    """An agent's tools, each under a unique name.

    `source` gives further tools. It is called before each step, so they may come and go.
    """

    def __init__(
        self, tools: Iterable[ToolLike] = (), *, source: Callable[[], Iterable[Tool]] = tuple
    ) -> None:
        self._tools: dict[str, Tool] = {}
        self._source = source
        for tool in tools:
            self.add(tool)

    def add(self, tool: ToolLike) -> Tool:
        if not isinstance(tool, Tool):
            tool = functions.tool(tool)
        elif not tool.source:  # Ours are known to be sound, and the check is slow to load.
            check_schema(tool.schema)
        if tool.name in self._tools:
            raise ConfigError(f"There are two tools named {tool.name!r}.")
        self._tools[tool.name] = tool
        return tool

    def __iter__(self) -> Iterator[Tool]:
        return iter(({tool.name: tool for tool in self._source()} | self._tools).values())


async def argument_problem(tool: Tool, arguments: Mapping[str, Any]) -> str | None:
    problems = await bounded_violations(arguments, tool.schema, tool.source.startswith("mcp:"))
    if not problems:
        return None
    return f"The arguments are wrong, so nothing was run. {'; '.join(problems)}"
