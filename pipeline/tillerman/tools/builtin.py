"""The tools that ship."""

from tillerman.tools.calculator import CALCULATOR
from tillerman.tools.commands.python import python_tool
from tillerman.tools.commands.shell import SHELL
from tillerman.tools.files.reading import READING_TOOLS
from tillerman.tools.files.searching import SEARCH_FILES
from tillerman.tools.files.writing import WRITING_TOOLS
from tillerman.tools.thinking import ASK_USER, NOTES_TOOL
from tillerman.tools.tool import Tool
from tillerman.tools.web.fetching import fetch_tool


def builtin_tools() -> dict[str, Tool]:
    """Return the built-in tools by name. Those that write, run or fetch have the policy "ask"."""
    tools = (
        CALCULATOR,
        *READING_TOOLS,
        SEARCH_FILES,
        *WRITING_TOOLS,
        SHELL,
        python_tool(),
        fetch_tool(),
        NOTES_TOOL,
        ASK_USER,
    )
    return {tool.name: tool for tool in tools}
