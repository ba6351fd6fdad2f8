"""Signing in to a remote MCP server through the browser. Importing this is slow."""

import sys
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import httpx2
from mcp.client import oauth

from tillerman.system.network import ProxyRouter
from tillerman.tools.mcp.config import REDIRECT_URL, McpServer


def browser_auth(
    server: McpServer,
    store: Any,
    issuer_key: str,
    open_url: Callable[[str], Awaitable[object]] | None,
) -> oauth.BrowserAuth:
    """The SDK's handler for a server whose variables are expanded.

    A registered client belongs to one issuer, which configurations do not name. So the first that
    the server names is kept in `store` under `issuer_key`, and the secret goes to no other.
    """
    general = oauth.ServerSettings(
        scopes=server.scopes or None,
        redirect_uri=_redirect_url(server),
        allow_fixed_redirect_uri=bool(_redirect_url(server)),
    )

    async def settings(context: oauth.AuthContext) -> oauth.ServerSettings:
        if not server.client_id:
            return general
        issuer = await store.get(issuer_key)
        if issuer is None:
            found = await oauth.OAuthSteps().discover(
                oauth.StepContext(server_url=context.server_url, http_client_factory=_http_client)
            )
            issuer = found.authorization_server.issuer
            await store.compare_and_set(issuer_key, None, issuer, None)
        client = oauth.RegisteredClient(
            issuer=issuer, client_id=server.client_id, client_secret=server.client_secret or None
        )
        return replace(general, client=client)

    return oauth.BrowserAuth(
        "Tillerman",
        store=store,
        server_settings=settings,
        http_client_factory=_http_client,
        open_url=open_url,
    )


async def open_browser(url: str) -> None:
    """Open an address, in a thread that nobody waits for, since some browsers never return."""
    if sys.stderr:
        sys.stderr.write(f"To sign in, open {url} in a browser on this computer.\n")
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _http_client() -> httpx2.AsyncClient:
    """A client that reads the proxy variables as the server's own requests do."""
    return httpx2.AsyncClient(transport=ProxyRouter(), trust_env=False)


def _redirect_url(server: McpServer) -> str | None:
    """None leaves it to the SDK, which takes a free port and registers that."""
    if server.client_id:
        return server.redirect_url or REDIRECT_URL
    return server.redirect_url or None


def is_refusal(error: BaseException) -> bool:
    """True if a sign-in has failed in a way that waiting does not mend."""
    is_outage = isinstance(error, oauth.OAuthUnavailableError)
    return isinstance(error, oauth.OAuthError) and not is_outage


def explain(error: BaseException, server: McpServer) -> str:
    """Say why a sign-in has failed and what to do. Empty for any other error."""
    if not isinstance(error, oauth.OAuthError):
        return ""
    redirect = server.redirect_url or REDIRECT_URL
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return (
            "This service lets in only apps that are registered with it. In its settings for "
            "developers, you or your administrator can register an app with the redirect address "
            f"{redirect} and get a client ID. Then edit this server, and enter that ID and its "
            "secret, if it has one. In a JSON file they are oauth.clientId and oauth.clientSecret."
        )
    if error.error_code in ("invalid_client", "unauthorized_client"):
        return "The service does not accept the client ID or its secret. Edit the server."
    if error.error_code in ("invalid_scope", "insufficient_scope"):
        return "The service does not grant these permissions. Edit the server's scopes."
    match error.reason:
        case "access_denied":
            return "The sign-in was declined. Restart the server to try again."
        case "port_unavailable":
            return (
                f"Another program or sign-in is using {redirect}, where this sign-in returns. "
                "Restart the server when that has finished."
            )
        case "issuer_not_listed" | "client_issuer_mismatch":
            return (
                "The server now signs in at another service, so the client ID and its secret were "
                "not sent. If you expected that, remove the server and add it again."
            )
    return f"The sign-in failed: {str(error).rstrip('.')}."
