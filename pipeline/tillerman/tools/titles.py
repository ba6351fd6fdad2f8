"""The names of tools and their sources, as people read them."""

import re

from tillerman.tools.tool import Tool

BUILT_IN = {
    "calculator": "Calculate",
    "read_file": "Read a file",
    "list_files": "List files",
    "search_files": "Search in files",
    "write_file": "Write a file",
    "edit_file": "Edit a file",
    "append_file": "Add to a file",
    "move_files": "Move files",
    "delete_file": "Delete",
    "shell": "Run a command",
    "check_command": "Check on a command",
    "python": "Run Python",
    "fetch_url": "Read a web page",
    "web_search": "Search the web",
    "notes": "Keep notes",
    "ask_user": "Ask you a question",
    "remember": "Remember a fact",
    "read_result": "Read more of a result",
    "find_tools": "Find more tools",
}


def title_of(tool: Tool | str) -> str:
    """The title of a tool, or of one that is known only by its name."""
    if isinstance(tool, str):
        return BUILT_IN.get(tool) or in_words(tool.partition("__")[2] or tool)
    return " ".join(tool.title.split())[:80] or title_of(tool.name)


def server_of(tool: Tool | str) -> str:
    """The title of the MCP server that a tool is from. Empty for any other tool."""
    if isinstance(tool, str):
        return in_words(tool.partition("__")[0]) if "__" in tool else ""
    return in_words(tool.source.removeprefix("mcp:")) if tool.source.startswith("mcp:") else ""


def in_words(name: str) -> str:
    """An identifier as a phrase: `get_time` and `getTime` both give "Get time"."""
    words = re.sub(r"(?<=[a-z0-9])[A-Z](?=[a-z])", lambda first: f" {first[0].lower()}", name)
    words = " ".join(re.split(r"[\s_-]+", words)).strip()
    return words[:1].upper() + words[1:] or name
