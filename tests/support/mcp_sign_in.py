"""An MCP server that takes only a registered client, and a browser to sign in with."""

import asyncio
import base64
import socket
from urllib.parse import parse_qs, urlsplit

import httpx2

from tests.support.mcp_server import protected
from tests.support.script import Raw


def registered_only(redirect, secret="s3cret-value"):
    """Like `protected`, but it registers nobody, and knows only the client "office"."""
    web = protected()
    del web.pages["/.well-known/oauth-authorization-server"].body["registration_endpoint"]
    authorize = web.pages["/authorization"]
    granted = web.pages["/token"]

    def checked(exchange):
        query = parse_qs(urlsplit(exchange.path).query)
        if (query["client_id"], query["redirect_uri"]) != (["office"], [redirect]):
            return Raw(400, "Unknown client or redirect address")
        return authorize(exchange)

    def token(exchange):
        basic = "Basic " + base64.b64encode(f"office:{secret}".encode()).decode()
        if secret and exchange.headers.get("authorization") != basic:
            return Raw(401, {"error": "invalid_client"})
        return granted

    web.pages |= {"/authorization": checked, "/token": token}
    return web


def free_redirect():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://localhost:{listener.getsockname()[1]}/callback"


class Browser:
    """Plays the user's browser, in which every sign-in is accepted."""

    def __init__(self):
        self.visits = []

    async def open(self, url):
        self.visits.append(asyncio.create_task(self._follow(url)))

    async def _follow(self, url):
        async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as client:
            await client.get(url)

    async def aclose(self):
        await asyncio.gather(*self.visits)
