"""The `web_search` tool, and its backends."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import httpx2

from tillerman.core.citations import HOW_TO_CITE
from tillerman.core.codec import well_formed
from tillerman.core.errors import ToolError
from tillerman.core.messages import Source
from tillerman.core.records import Preview
from tillerman.core.schemas import object_schema
from tillerman.system import network, worker
from tillerman.system.threads import in_thread
from tillerman.tools.access import folder_context
from tillerman.tools.tool import Tool, ToolContext
from tillerman.tools.web.fetching import HEADERS, SECONDS, TOOL_OPTIONS, download

MOST_RESULTS = 8
Backend = Literal["keyless", "searxng", "brave", "tavily"]
ADDRESSES = {
    "keyless": "https://duckduckgo.com",
    "brave": "https://api.search.brave.com",
    "tavily": "https://api.tavily.com",
}
KEYLESS_ENGINES = "DuckDuckGo, Brave and Mojeek"


def destination(backend: Backend, address: str) -> str:
    """Who gets the queries, in words for the user."""
    if backend == "keyless" and not address:
        return KEYLESS_ENGINES
    return httpx2.URL(network.checked_url(address or ADDRESSES.get(backend, ""))).netloc.decode()


def search_tool(backend: Backend, address: str, key: Callable[[], Awaitable[str | None]]) -> Tool:
    """Make the tool. With the keyless backend, `address` replaces DuckDuckGo and all others."""
    base = network.checked_url(address or ADDRESSES.get(backend, "")).rstrip("/")

    async def ask_server(query: str) -> bytes:
        secret = "" if backend == "searxng" else await key()
        if secret is None:
            raise ToolError(
                f"Web search needs a key for {backend}. The user can add it in Settings."
            )
        async with network.client(headers=HEADERS) as client:
            response, body = await download(client, _request(client, backend, base, secret, query))
        if not response.is_success:
            hint = "Its JSON format must be enabled." if backend == "searxng" else "Check the key."
            raise ToolError(f"The search failed with HTTP {response.status_code}. {hint}")
        return body

    def ask_engines(query: str, context: ToolContext) -> bytes:
        request = {"address": address, "proxy": network.proxy_for(base), "most": MOST_RESULTS}
        module = "tillerman.tools.web.keyless_search"
        data = well_formed(query).encode()
        try:
            return worker.ask(module, request, data, context.token, SECONDS)[1]
        except worker.WorkerError:
            raise ToolError("The search did not finish.") from None

    async def search(context: ToolContext, /, query: str) -> str:
        if backend == "keyless":
            body = await in_thread(ask_engines, query, context)
        else:
            body = await ask_server(query)
        answer = json.loads(body)
        if backend == "brave":
            answer = answer.get("web", {})
        results = answer.get("results", [])
        return _listed(results[:MOST_RESULTS], context) or "No results."

    def preview(context: ToolContext, /, query: str) -> Preview:
        host = httpx2.URL(base).netloc.decode()
        where = destination(backend, address)
        return Preview(query, grant=f"search:{host}", grant_label=f"searches at {where}")

    schema = object_schema({"query": "What to search for"})
    return Tool("web_search", "Search the web.", schema, search, preview=preview, **TOOL_OPTIONS)


def _listed(results: list[dict[str, Any]], context: ToolContext) -> str:
    blocks = []
    labels = []
    for result in results:
        title, url, *texts = (
            str(result.get(key) or "") for key in ("title", "url", "content", "description")
        )
        text = "\n".join(filter(None, texts))
        label = folder_context(context).cite(Source("", title, url, text))
        labels.append(label)
        block = "\n".join(filter(None, (title, url, text)))
        if label:
            block = f"[{label}] {block}"
        blocks.append(block)
    if labels and labels[0]:
        blocks.append(HOW_TO_CITE.format(labels[0]))
    return "\n\n".join(blocks)


def _request(
    client: httpx2.AsyncClient, backend: Backend, base: str, key: str, query: str
) -> httpx2.Request:
    if backend == "brave":
        headers = {"X-Subscription-Token": key, "Accept": "application/json"}
        return client.build_request(
            "GET", f"{base}/res/v1/web/search", params={"q": query}, headers=headers
        )
    url = f"{base.removesuffix('/search')}/search"
    if backend == "tavily":
        body = {"query": query, "max_results": MOST_RESULTS}
        return client.build_request(
            "POST", url, json=body, headers={"Authorization": f"Bearer {key}"}
        )
    return client.build_request("GET", url, params={"q": query, "format": "json"})
