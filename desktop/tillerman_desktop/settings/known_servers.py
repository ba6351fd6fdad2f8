"""Well-known MCP servers that need no account, with the commands that their makers give."""

from dataclasses import dataclass

from tillerman.system.spawn import which
from tillerman.tools.mcp.config import McpServer
from tillerman_desktop.ui.words import tr

_INSTALLED_WITH = {"uvx": "uv", "npx": "Node.js"}


@dataclass(frozen=True, slots=True)
class KnownServer:
    server: McpServer
    purpose: str

    def missing(self) -> str:
        """Name what must be installed before the server can start, if anything. This blocks."""
        if not self.server.command:
            return ""
        program = self.server.command[0]
        if which(program):
            return ""
        return _INSTALLED_WITH[program]


def known_servers() -> list[KnownServer]:
    return [
        KnownServer(
            McpServer("time", ("uvx", "mcp-server-time")),
            tr("Tells the time, and converts between time zones."),
        ),
        KnownServer(
            McpServer("git", ("uvx", "mcp-server-git")),
            tr("Reads, compares and commits in Git repositories."),
        ),
        KnownServer(
            McpServer("playwright", ("npx", "-y", "@playwright/mcp@latest")),
            tr("Opens pages in a browser, clicks and fills in forms."),
        ),
        KnownServer(
            McpServer("context7", url="https://mcp.context7.com/mcp"),
            tr("Looks up the documentation of libraries. Queries go to this address."),
        ),
    ]
