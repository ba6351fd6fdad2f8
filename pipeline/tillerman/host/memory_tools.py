"""The tools by which the assistant remembers and forgets facts about the user."""

from dataclasses import replace
from typing import Any

from tillerman.core.errors import ToolError
from tillerman.core.schemas import object_schema
from tillerman.host.profiles import Profiles, memory_key
from tillerman.tools.tool import Tool, ToolContext


def memory_tools(profiles: Profiles) -> list[Tool]:
    async def remember(context: ToolContext, /, key: str, value: Any) -> str:
        if not value:
            await profiles.forget(context.scope.user, memory_key(key))
            return "Forgotten."
        await profiles.remember(context.scope.user, key, value)
        return "Remembered."

    async def forget(context: ToolContext, /, key: str) -> str:
        known = (await profiles.load(context.scope.user)).memories
        if key not in known:
            raise ToolError(f"Nothing is remembered as {key!r}. The keys: {', '.join(known)}")
        await profiles.forget(context.scope.user, key)
        return "Forgotten."

    fields = {"key": "A short name, such as home_town", "value": "The fact"}
    about = "Remember a lasting fact about the user for later conversations."
    about_forgetting = "Forget a fact that you remember of the user."
    tools = (
        Tool("remember", about, object_schema(fields), remember),
        Tool("forget", about_forgetting, object_schema({"key": {"type": "string"}}), forget),
    )
    return [replace(tool, policy="ask", source="built-in") for tool in tools]
