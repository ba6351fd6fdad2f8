"""An MCP server made with the official SDK, with more than tools. Arguments: transport and port.

Over SSE it speaks the protocol with sessions, and otherwise the one without.
"""

import asyncio
import os
import socket
import sys
from contextlib import asynccontextmanager
from typing import Annotated, Literal

from tests.support.command import started
from tests.support.samples import picture
from tillerman import McpServer

TRANSPORTS = "stdio", "streamable-http", "sse"
INSTRUCTIONS = "Ask for the menu before ordering."


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@asynccontextmanager
async def shop(transport, port=None):
    """Gives the server's configuration, which never names its transport."""
    arguments = "-m", __name__, transport, str(port := port or free_port())
    if transport == "stdio":
        yield McpServer("shop", (sys.executable, *arguments))
        return
    async with started(*arguments, program=sys.executable, stdout=-3, stderr=-3) as process:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None
            await asyncio.sleep(0.05)
        path = "sse" if transport == "sse" else "mcp"
        yield McpServer("shop", url=f"http://127.0.0.1:{port}/{path}")


def serve(transport, port):
    from mcp.server.mcpserver import Context, Elicit, ElicitationResult, MCPServer, Resolve
    from mcp.types import ResourceLink
    from pydantic import BaseModel, Field

    server = MCPServer("shop", instructions=INSTRUCTIONS)

    class Order(BaseModel):
        name: str = Field(title="Your name")
        cups: int = Field(1, title="Cups", ge=1, le=9)
        tea: Literal["green", "black"] = Field(title="Tea")
        milk: bool = Field(False, title="With milk")

    def ask():
        return Elicit("What will it be?", Order)

    @server.tool()
    def order(answer: Annotated[ElicitationResult[Order], Resolve(ask)]) -> str:
        return f"Ordered {answer.data}" if answer.action == "accept" else answer.action

    @server.tool(structured_output=False)
    def link():
        return ResourceLink(name="Menu", uri="shop://menu")

    @server.tool()
    def client(context: Context) -> str:
        return context.session.client_params.client_info.name

    @server.tool()
    def crash(trace: str) -> str:
        with open(trace, "a") as file:
            file.write("ran")
        os._exit(1)

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "New.", "grown")
        await context.notify_tools_changed()
        return "Grown."

    server.resource("shop://menu", name="Menu")(lambda: "Green tea, black tea.")
    server.resource("shop://tea/{kind}", name="Tea")(lambda kind: f"All about {kind} tea.")
    server.resource("shop://sign", name="Sign", mime_type="image/png")(lambda: picture(1200, 9000))

    @server.prompt(title="Review a tea")
    def review(tea: str, mood: str = "calm") -> str:
        return f"Review {tea} in a {mood} mood."

    server.run(transport, **{} if transport == "stdio" else {"port": int(port)})


if __name__ == "__main__":
    serve(*sys.argv[1:])
