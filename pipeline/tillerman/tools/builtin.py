"""The tools that ship."""

from tillerman.tools.calculator import CALCULATOR
from tillerman.tools.commands import SHELL
from tillerman.tools.reading import READING_TOOLS
from tillerman.tools.thinking import ASK_USER, NOTES_TOOL
from tillerman.tools.tool import Tool
from tillerman.tools.web import fetch_tool
from tillerman.tools.writing import WRITING_TOOLS


def builtin_tools() -> dict[str, Tool]:
    """Return the built-in tools by name. Those that write, run or fetch have the policy "ask"."""
    tools = CALCULATOR, *READING_TOOLS, *WRITING_TOOLS, SHELL, fetch_tool(), NOTES_TOOL, ASK_USER
    return {tool.name: tool for tool in tools}
