"""What the Tools sheet and the settings call tools and their sources."""

from tillerman.tools.titles import in_words, server_of, title_of
from tillerman.tools.tool import Tool
from tillerman_desktop.ui.words import tr


def full_title(tool: Tool | str) -> str:
    """A tool's title, with its server's if it has one: "Get current time, from Time"."""
    if server := server_of(tool):
        return tr("{}, from {}").format(title_of(tool), server)
    return title_of(tool)


def source_title(source: str) -> str:
    own = {"built-in": tr("Built in"), "command": tr("Your commands"), "plugin": tr("Plug-ins")}
    return own.get(source) or in_words(source.removeprefix("mcp:"))


def tool_count(count: int) -> str:
    if count == 1:
        return tr("1 tool")
    return tr("{} tools").format(count)
