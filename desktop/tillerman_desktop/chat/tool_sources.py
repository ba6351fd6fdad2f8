"""Which tools a chat offers the model, by source, and why it does not offer the others."""

from dataclasses import dataclass, field

from tillerman.host.chats import web_switch
from tillerman.host.chats.session import ChatSession
from tillerman.host.mcp_servers import McpServers
from tillerman.tools.modes import is_withheld
from tillerman.tools.titles import in_words, server_of
from tillerman.tools.tool import Tool
from tillerman_desktop.chat.tool_names import source_title
from tillerman_desktop.ui.words import one_line, tr


@dataclass(frozen=True, slots=True)
class ChatTool:
    """A tool, and whether one chat offers it to the model."""

    tool: Tool
    is_on: bool
    """The chat's own switch for it."""
    obstacle: str = ""
    """Why it is not offered, whatever that switch says."""
    lacks_folder: bool = False

    @property
    def is_offered(self) -> bool:
        return self.is_on and not self.obstacle


@dataclass(frozen=True, slots=True)
class ToolSource:
    """The built-in tools, the user's commands, the plug-ins, or one MCP server."""

    title: str
    key: str
    tools: list[ChatTool] = field(default_factory=list)
    obstacle: str = ""
    """Why a server has no tools."""
    has_failed: bool = False

    @property
    def offered(self) -> int:
        return sum(each.is_offered for each in self.tools)


def tool_sources(chat: ChatSession) -> list[ToolSource]:
    """Group all tools by source. The servers come last, and are listed even without tools."""
    toolbox = chat.host.toolbox
    servers = chat.host.servers
    has_folder = bool(chat.plan().workspace)
    off = set(chat.settings.tools_off)
    searches = web_switch.is_on(chat.host, chat.settings)
    enabled = {tool.name: tool for tool in toolbox.enabled()}
    sources = {key: ToolSource(source_title(key), key) for key in ("built-in", "command", "plugin")}
    sources |= {f"mcp:{name}": _server(servers, name) for name in servers.configured()}
    tools = {tool.name: tool for tool in toolbox.everything()} | enabled
    for name, tool in tools.items():
        lacks_folder = False
        if name not in enabled:
            obstacle = tr("Turned off in the settings")
        elif tool.policy == "deny":
            obstacle = tr("Denied in the settings")
        elif name == web_switch.TOOL and name not in off and not searches:
            obstacle = tr("Web search is off in this chat")
        elif tool.needs_workspace and not has_folder:
            lacks_folder = True
            obstacle = tr("Needs a folder")
        elif is_withheld(tool, chat.mode):
            obstacle = tr("Needs Look only") if tool.proposes else tr("Not in Look only")
        else:
            obstacle = tr(chat.instructions.obstacle(tool))
        if tool.source not in sources:
            sources[tool.source] = ToolSource(server_of(tool) or tr("Other tools"), tool.source)
        sources[tool.source].tools.append(ChatTool(tool, name not in off, obstacle, lacks_folder))
    return [source for source in sources.values() if source.tools or source.obstacle]


def _server(servers: McpServers, name: str) -> ToolSource:
    connection = servers.connections.get(name)
    obstacle = ""
    has_failed = False
    if not servers.configured()[name].enabled:
        obstacle = tr("This server is turned off in the settings.")
    elif connection is None or connection.status in ("starting", "stopped"):
        obstacle = tr("This server is starting…")
    elif connection.status == "failed":
        has_failed = True
        obstacle = tr("This server failed. {}").format(one_line(connection.error, 240))
    elif not connection.tools:
        obstacle = tr("This server has no tools.")
    return ToolSource(in_words(name), f"mcp:{name}", [], obstacle, has_failed)
