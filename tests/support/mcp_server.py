"""A small, noisy MCP server, on standard input and output or behind OAuth over HTTP."""

import base64
import json
import sys
from urllib.parse import parse_qs, urlencode, urlsplit

from tests.support.samples import PNG
from tests.support.script import Raw
from tests.support.web import Web

TOOLS = ["picture", "slow", "grow", "die"]


def answers(message):
    method, params = message.get("method"), message.get("params") or {}

    def result(**fields):
        return {"id": message["id"], "result": fields}

    match method, params.get("name"):
        case "initialize", _:
            yield result(
                protocolVersion="2025-06-18",
                capabilities={"tools": {"listChanged": True}},
                serverInfo={"name": "t", "version": "1"},
            )
        case "tools/list", _ if "grown" in TOOLS and "--mute" in sys.argv:
            print("not answering", file=sys.stderr, flush=True)
        case "tools/list", _:
            at = int(params.get("cursor") or 0)
            tool = {
                "name": TOOLS[at],
                "description": "word " * 200,
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": True},
            }
            yield result(tools=[tool], **({"nextCursor": str(at + 1)} if TOOLS[at + 1 :] else {}))
        case "tools/call", "picture":
            yield result(
                content=[
                    {
                        "type": "image",
                        "mimeType": "image/png",
                        "data": base64.b64encode(PNG).decode(),
                    }
                ]
            )
        case "tools/call", "slow":
            yield {
                "method": "notifications/progress",
                "params": {
                    "progressToken": params["_meta"]["progressToken"],
                    "progress": 1,
                    "total": 9,
                },
            }
        case "tools/call", "grow":
            TOOLS.append("grown")
            yield {"method": "notifications/tools/list_changed"}
            yield result(content=[])
        case "tools/call", "die":
            sys.exit("Last words")
        case "notifications/cancelled", _:
            print("cancelled", file=sys.stderr, flush=True)
        case _ if "id" in message:
            yield {"id": message["id"], "error": {"code": -32601, "message": "Unknown method"}}


class Sessions(Web):
    """Speaks the protocol with sessions at /mcp. `results` overrides the answers to methods."""

    def __init__(self, unknown=404, capabilities=None, **results):
        super().__init__({"/mcp": self._serve})
        self.sessions, self.calls = set(), []
        self._unknown, self._capabilities, self.results = unknown, capabilities, results

    def _serve(self, exchange):
        if exchange.command != "POST":
            return Raw(405)
        message, session = json.loads(exchange.content), exchange.headers.get("mcp-session-id")
        method = message.get("method", "")
        if method == "initialize":
            self.sessions.add(session := str(len(self.asked)))
        if session not in self.sessions:
            error = {"code": -32000, "message": "No valid session ID provided"}
            return Raw(
                self._unknown if session else 400, {"jsonrpc": "2.0", "id": None, "error": error}
            )
        self.calls += [message["params"]["name"]] if method == "tools/call" else []
        if own := self.results.get(method.replace("/", "_")):
            if (fields := own(exchange) if callable(own) else own) is None:
                return None
            reply = {"id": message["id"], **fields}
        elif not (reply := next(answers(message), None)):
            return Raw(202)
        if method == "initialize" and self._capabilities is not None:
            reply["result"]["capabilities"] = self._capabilities
        return Raw(200, {"jsonrpc": "2.0", **reply}, {"mcp-session-id": session})

    def answer(self, exchange):
        exchange.path = urlsplit(exchange.path).path  # As sent to a proxy.
        return super().answer(exchange)


def protected():
    """It takes the token "granted", which its sign-in gives to anyone."""
    web = Web()
    issuer = {
        "issuer": web.url,
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    }
    issuer |= {
        f"{name}_endpoint": f"{web.url}/{name}"
        for name in ("authorization", "token", "registration")
    }

    def authorize(exchange):
        query = parse_qs(urlsplit(exchange.path).query)
        answer = urlencode({"code": "c", "state": query["state"][0]})
        return Raw(302, "", {"location": f"{query['redirect_uri'][0]}?{answer}"})

    def serve(exchange):
        if exchange.headers.get("authorization") != "Bearer granted":
            return Raw(
                401, "", {"www-authenticate": f'Bearer resource_metadata="{web.url}/resource"'}
            )
        if exchange.command == "GET":
            return Raw(405)
        reply = next(answers(json.loads(exchange.content)), None)
        return Raw(body={"jsonrpc": "2.0", **reply}) if reply else Raw(202)

    web.pages = {
        "/mcp": serve,
        "/resource": Raw(body={"resource": f"{web.url}/mcp", "authorization_servers": [web.url]}),
        "/.well-known/oauth-authorization-server": Raw(body=issuer),
        "/registration": lambda exchange: Raw(
            201, json.loads(exchange.content) | {"client_id": "id"}
        ),
        "/authorization": authorize,
        "/token": Raw(body={"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}),
    }
    return web


if __name__ == "__main__":
    print("noise\n" * 50_000, file=sys.stderr, flush=True)
    for line in sys.stdin:
        for answer in answers(json.loads(line)):
            print(json.dumps({"jsonrpc": "2.0", **answer}), flush=True)
